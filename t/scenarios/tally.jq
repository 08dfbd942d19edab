# Sum the checks of judge.jq up, and fail if one is wrong or a goal is missed.
def MEDIAN_APPORTIONED: 0.10;
def WHOLE_SHARE: 0.99;

def percent: "\(. * 10000 | round / 100)%";
def quantile($share): sort | .[(length - 1) * $share | round];
def errors: map(.error // empty);

def whole_share: if . == [] then 1 else (map(select(.whole)) | length) / length end;

map(select(has("whole") and .quantity != "cpu_time")) as $countable
| map(select(has("whole") and .quantity == "cpu_time")) as $cpu_times
| ($countable | whole_share) as $whole
| (map(select(.quality == "apportioned")) | errors | quantile(0.5) // 0) as $median
| [(.[] | select(.wrong) | "seed \(.seed): \(.what) \(.wrong)"),
   (select($median > MEDIAN_APPORTIONED) | "the median error of apportioned values is \($median | percent)"),
   (select($whole < WHOLE_SHARE) | $countable[] | select(.whole | not) | "seed \(.seed): \(.what) is not whole: \(.reason)")] as $faults
| $faults[],
  "\(map(.jobs // 0) | add) jobs in \(map(.seed) | unique | length) scenarios: \(map(select(.wrong)) | length) of \(map(select(.quality or .wrong)) | length) values are wrong",
  (map(select(.quality)) | group_by(.quality)[]
    | "  \(.[0].quality): \(length) values" + (errors | if . == [] then "" else
        "; error \(quantile(0.5) | percent) in the median, \(quantile(0.95) | percent) at the 95th percentile, \(max | percent) at most" end)),
  "  whole where nothing failed: \($whole | percent) of \($countable | length) counted values, \($cpu_times | whole_share | percent) of \($cpu_times | length) CPU times",
  (select($faults != []) | "" | halt_error(1))
