# Hold what jobmeter reported for one scenario against the model's truth and Slurm's own record.
# t/scenarios/judge supplies the variables. Each check gives one object: what was checked, its
# quality, its relative error where it has one, and a member "wrong" if it failed.
include "truth";

def TOLERANCE: {measured: 0.01, scaled: 0.03, apportioned: 0.35};
def COVERAGE_TOLERANCE: 0.05;
def LAUNCH_SECONDS: 0.5; # for which a step holds its cores before its tasks run
def GPU_IDLE_WATTS: 120;
def TOTALS: "cpu_time", "instructions", "cycles", "flops", "mem_bytes", "energy";
def RATES: {flop_rate: "flops", mem_bw: "mem_bytes", power: "energy"};

# A task runs for a moment before its counters start and after they stop, and a socket's interval
# may be 0.1 s off a step's edge. So this much for each step is allowed beside the tolerance: 30 ms
# of a shell on one core, and for shared meters 30 ms of a streaming core.
def EDGE: {cpu_time: 0.03, instructions: 2e8, cycles: 1e8, flops: 7e7, mem_bytes: 3e8, energy: 0.4};

def sum(f): [f] | add // 0;
def significant: if fabs >= 1e6 then "\(. / 1e6 | round)M" else . * 1000 | round / 1000 end;
def is_whole: .quality | IN("partial", "unavailable") | not;
def table($text): $text | split("\n") | map(select(. != "") | split("|"));
def threads_of($slurm_cpus): $slurm_cpus * $scenario.cores * $scenario.threads / $scenario.slurm_cpus;
def node($name): first($before[] | select(.node == $name));

# ---- The truth ----

# Seconds from the first of these tasks' starts to their last end.
def span: (map(.end) | max) - (map(.start) | min);

# Tasks of one step on one node, with the CPUs that they were bound to together.
def placements:
    group_by([.job, .restarts, .step, .node])
    | map({step: .[0].step, node: .[0].node, tasks: ., cpus: ([.[].cpus[]] | unique | length), seconds: span});

# Did one of these tasks work on a CPU at the same time as a task that is not among them? Its counts
# are then estimated, which a partial value does not show.
def shares_cpus:
    . as $own | map(select(.step >= 0 or .work.cpu_time > 0.5) as $task | $tasks[]
        | select(.node == $task.node and .step >= 0 and .start < $task.end and .end > $task.start
                 and (.cpus - $task.cpus) != .cpus and (IN($own[]) | not)))
    | . != [] or ($scenario.bound | not);

# A core's static power under these tasks. A requeued job's attempts may run on unlike nodes, so each
# weighs as long as it ran.
def static_watts:
    if . == [] then $before[0].static_watts else
        group_by(.restarts)
        | map({watts: (sum(.[] | node(.node).static_watts) / length), seconds: (span + 1e-9)})
        | sum(.[] | .watts * .seconds) / sum(.[].seconds)
    end;

# The truth of these tasks, on an allocation of that many thread-seconds. Energy is the work's own
# and the static power of the cores held.
def truth($thread_seconds):
    . as $tasks
    | {tasks: ., $thread_seconds, static: (static_watts / $scenario.threads * $thread_seconds), steps: (placements | length), shares_cpus: shares_cpus}
    | reduce TOTALS as $name (.; .[$name] = sum($tasks[].work[$name]))
    | .energy += .static;

# The least and the most of a quantity that lie in any part of the allocation of that size.
def part_of($name; $share; $order):
    . as $truth
    | [.tasks | placements[] | select(.step >= 0 or sum(.tasks[].work.cpu_time) > 0.5)
       | {size: (.cpus * (.seconds - (.tasks | map(.halted) | min))), work: sum(.tasks[].work[$name])}] as $busy
    | ([sum($busy[].size), .thread_seconds] | max) as $all
    | $busy + [{size: ($all - sum($busy[].size)), work: 0}] | map(select(.size > 0))
    | ([([$share, 0] | max), 1] | min) as $share
    | reduce sort_by($order * .work / .size)[] as $piece ({left: ($share * $all), work: 0};
        ([.left, $piece.size] | min) as $taken | .work += $piece.work * $taken / $piece.size | .left -= $taken)
    | .work + if $name == "energy" then $share * $truth.static else 0 end;

# Where Slurm counts a core of two threads as one CPU, one busy thread uses that CPU up. The truth
# does not say for how long a step was suspended, which leaves only bounds.
def as_slurm_counts:
    if .threads_per_cpu == 1 then . else
        (.tasks | placements | map(. as $own | [1, .cpus / $scenario.threads * .seconds / (sum(.tasks[].work.cpu_time) + 1e-9)]
            | min * $scenario.threads | . as $factor | $own.tasks[] | .work.cpu_time *= $factor)) as $tasks
        | .tasks = $tasks | .cpu_time = ([sum($tasks[].work.cpu_time), .thread_seconds] | min)
    end;

# ---- One value ----

def outcome($what; $value; $low; $high; $truth):
    {$what, quality, error: (if $truth > 0 then ($value / $truth - 1 | fabs) else null end)}
    + if $value >= $low and $value <= $high then {}
      else {wrong: "is \($value | significant) (\(.quality)\(if .coverage then ", coverage \(.coverage | significant)" else "" end)), not \($low | significant) to \($high | significant)"} end;

# What the node's daemons do on a job's CPUs counts for the job. Opening NVML takes up to 0.3 s.
def gpu_helper($name): if $gpu_tasks != [] and $name != "cpu_time" then 10 * EDGE[$name] else 0 end;

# Judge an amount which, times $factor, is the total of the quantity $name.
def judge($what; $name; $factor; $truth; $slack):
    (EDGE[$name] * ([$truth.steps, 1] | max) + $slack + gpu_helper($name)) as $edge
    | if .quality == "unavailable" then
        {$what, quality} + if .value == null and .reason != null then {} else {wrong: "has a value, or no reason"} end
    elif .quality == "partial" then
        (.coverage // 1) as $coverage
        | (if ($truth.shares_cpus and $name != "cpu_time") or (.reason | contains("the rest is estimated")) then infinite
           else TOLERANCE[if $name | IN("mem_bytes", "energy") then "apportioned" else "scaled" end] end) as $tolerance
        | outcome($what; .value * $factor;
            ($truth | part_of($name; $coverage - COVERAGE_TOLERANCE; 1)) * ([0, 1 - $tolerance] | max) - $edge;
            (($truth | part_of($name; $coverage + COVERAGE_TOLERANCE; -1)) + 1e-9) * (1 + $tolerance) + $edge; 0)
    else
        (TOLERANCE[.quality] // infinite) as $tolerance | $truth[$name] as $true
        | outcome($what; .value * $factor; $true - ($true + 1e-9) * $tolerance - $edge; $true + ($true + 1e-9) * $tolerance + $edge;
            if $true > 20 * $edge then $true else 0 end)
    end | .quantity = $name;

# Judge every total, rate and efficiency of one line of a report. The rate of a partial value is
# over the time that it covers. $slack is the truth's own doubt about each quantity.
def judge_line($what; $truth; $slack):
    . as $line | .seconds.value as $seconds
    | def covered: if .quality == "partial" then .coverage // 1 else 1 end;
    (TOTALS as $name | .[$name] | judge("\($what) \($name)"; $name; 1; $truth; $slack[$name] // 0)),
    (select($seconds > 0) | RATES | to_entries[] as {$key, $value} | $line[$key]
        | judge("\($what) \($key)"; $value; $seconds * covered; $truth; $slack[$value] // 0)),
    (.cpu_eff | judge("\($what) cpu_eff"; "cpu_time"; $truth.thread_seconds * covered; $truth | as_slurm_counts;
        ($slack.cpu_time // 0) + $truth.cpu_time * ($slack.allocation // 0)
        + if $truth.threads_per_cpu == 1 then 0 elif $slack.was_suspended then $truth.cpu_time
          else LAUNCH_SECONDS * sum($truth.tasks | placements[] | select(.step >= 0).cpus) end)),
    (.cpu_eff | select(.value > 1.02 and $scenario.bound) | {what: "\($what) cpu_eff", wrong: "is \(.value | significant)"}),
    (.ipc | select(is_whole) | judge("\($what) ipc"; "instructions"; $truth.cycles; $truth;
        ($slack.instructions // 0) + 3 * EDGE.cycles * $truth.steps));

# ---- Jobs ----

# Rows of one id, split into its attempts. A resize ends a row, but not the attempt.
def attempts(state):
    reduce .[] as $row ([[]]; .[-1] += [$row] | if ($row | state) == "RESIZING" then . else . + [[]] end)
    | map(select(. != []));

def seconds_of_clock: split(":") | map(tonumber) | reduce .[] as $part (0; . * 60 + $part);

# A resized job's last row has the first Start, unless slurmdbd was down until after the resize.
def elapsed_of_sizes: if .[0][6] == .[-1][6] then .[-1][8] | tonumber else sum(.[][8] | tonumber) end;

# Slurm's elapsed time and last number of CPUs for each attempt. squeue has the last one. sacct has
# the others, but now and then without a start or with a suspension since 1970, and then says 0.
def slurm_attempts($id; $count):
    first(table($squeue)[] | select(.[0] == "\($id)")) as $row
    | if $scenario.accounting then
        table($sacct) | map(select(.[1] == "\($id)")) | attempts(.[3])
        | map({elapsed: (elapsed_of_sizes | if . == 0 then null else . end), cpus: (.[-1][9] | tonumber)})
    else [range($count) | {cpus: ($row[4] | tonumber)}] end
    | .[-1].elapsed //= ($row[3] | seconds_of_clock);

# Slurm rounds each suspension to whole seconds. Under gang scheduling one comes every 5 s.
def suspension_doubt($seconds; $kind):
    if $scenario.gang then 2 + $seconds / 5 elif $kind == "suspend" then 1 else 0 end;

# The static energy of that doubt.
def static_doubt($seconds; $kind): .static * suspension_doubt($seconds; $kind) / ([$seconds, 0.1] | max);

# Slurm counts whole seconds, from before the launch. A killed job's steps get 2 s to end, but one that
# was launched just then escapes the signal. The model tells for how long it worked on.
def judge_seconds($what; $slurm; $kind; $tasks):
    select($slurm.elapsed and .value) | (1.5 + suspension_doubt($slurm.elapsed; $kind)) as $slack
    | (if $kind | IN("cancel", "requeue") | not then $slurm.elapsed
       else [$slurm.elapsed + 2, ($tasks | select(. != [] and ($scenario.gang | not)) | span)] | max end) as $most
    | outcome("\($what) seconds"; .value; $slurm.elapsed - $slack; $most + $slack; 0);

# A resized job gives back one of its two nodes at some time in the pause between its two steps.
def pause: (map(select(.step == 1).start) | min) - (map(select(.step == 0).end) | max);

def thread_seconds($slurm; $seconds; $kind):
    threads_of($slurm.cpus) * ($seconds + if $kind == "resize" and any(.[]; .step == 1)
        then (map(select(.step == 0).end) | max) + pause / 2 - (map(.start) | min) else 0 end);

# Slurm tells when to the second. Without slurmdbd or an extern step, only the next poll shows it.
def RESIZE_SECONDS: if $scenario.accounting or $scenario.contain then 1 else 3 end;

# Slurm may count one CPU for a task and still give it a whole core, as under CR_CPU.
def threads_per_cpu($slurm_cpus; $kind):
    [threads_of(1), (select($scenario.bound and $scenario.select != "linear")
        | [(group_by(.restarts) | last // []) | placements | group_by(.node)[] | map(.cpus) | max] | if $kind == "resize" then max else add end
        | (. // 0) / $slurm_cpus)] | max;

def gpus_of($id): first(table($squeue)[] | select(.[0] == "\($id)"))[6] | capture(":(?<n>[0-9]+)$").n // 0 | tonumber;

# A job's GPUs, like its cores, draw their idle power all the time. Their FLOP are estimated with the
# model's own weights, so that only sampling and bookkeeping are judged, to a tenth of a second.
def judge_gpus($what; $id; $seconds):
    . as $line | [$gpu_tasks[] | select(.job == $id) | .work // .] as $work | (gpus_of($id) * $seconds) as $held
    | {gpu_time: $held, energy_gpu: (GPU_IDLE_WATTS * $held + sum($work[].gpu_active_energy)),
       gpu_flops: sum($work[].gpu_flops), gpu_mem_bytes: sum($work[].gpu_mem_bytes)}
    | to_entries[] as {$key, $value} | $line[$key] | select(.value)
    | ((TOLERANCE[.quality] // 0.05) + 0.1 / $seconds) as $tolerance
    | (if $key | IN("gpu_time", "energy_gpu") then LAUNCH_SECONDS * $value / $seconds else 0 end) as $launch
    | outcome("\($what) \($key)"; .value; if is_whole then $value * (1 - $tolerance) - $launch else 0 end; $value * (1 + $tolerance); $value);

# Take the GPUs' part out of a line's energy, as judge_gpus has judged it.
def without_gpus:
    if .energy_gpu.value == null then .
    elif .energy | is_whole then .energy.value -= .energy_gpu.value | .power.value = .energy.value / .seconds.value
    else (.energy, .power) = {quality: "unavailable", reason: "not judged"} end;

def judge_job($what; $tasks; $slurm; $kind):
    ($tasks | thread_seconds($slurm; 0; $kind)) as $before_resize
    | ($tasks | threads_per_cpu($slurm.cpus; $kind)) as $per_cpu
    | ($tasks | truth(thread_seconds($slurm; $slurm.seconds; $kind) * $per_cpu / threads_of(1))
        | .threads_per_cpu = $per_cpu) as $truth
    | (if $before_resize > 0 then (RESIZE_SECONDS + ($tasks | pause) / 2) * threads_of($slurm.cpus) / $truth.thread_seconds else 0 end) as $doubt
    | (.seconds | judge_seconds($what; $slurm; $kind; $tasks)),
      (select($tasks != [] and gpus_of($tasks[0].job) > 0) | judge_gpus($what; $tasks[0].job; $slurm.seconds)),
      (without_gpus | judge_line($what; $truth; {allocation: $doubt, was_suspended: (suspension_doubt(0; $kind) > 0),
          energy: ($doubt * $truth.static + ($truth | static_doubt($slurm.seconds; $kind)))}));

# The shell and srun of the batch step run on a numbered step's CPUs too. A step that is bound to
# one thread of a core may hold both.
def judge_step($what; $tasks; $kind):
    (.step | tonumber) as $step | .metrics.seconds.value as $seconds
    | ($tasks | map(select(.step == $step))) as $own
    | select($own != [] and $seconds)
    | ($own | truth(sum(placements[].cpus) * $seconds)) as $truth
    | (.metrics | without_gpus) as $line | TOTALS as $name
    | select($name != "energy" or ($scenario.bound and all($tasks[] | select(.step >= 0 and .step != $step);
        .start > ($own | map(.end) | max) or .end < ($own | map(.start) | min))))
    | $line[$name] | judge("\($what) \($name)"; $name; 1; $truth; sum($tasks[] | select(.step < 0).work[$name])
        + if $name == "energy" then $truth | static_doubt($seconds; $kind) + .static * ($scenario.threads - 1) else 0 end);

# With no fault and an extern step, what the CPU can count is whole.
def count_whole($what; $tasks; $kind):
    select($scenario.faults == [] and $scenario.contain and $kind != "other-group" and $tasks != [])
    | TOTALS as $name | select(all($tasks[]; can_count(node(.node).cpu; $name)))
    | {what: "\($what) \($name)", quantity: $name, whole: (.[$name] | is_whole), reason: .[$name].reason};

# Without slurmdbd, nothing is left of an earlier attempt whose records a full outbox dropped.
def of_known_attempts($count):
    (if $scenario.accounting or all($scenario.faults[]; startswith("full-outbox") | not) then 0
     else [(map(.restarts) | max // 0) + 1 - $count, 0] | max end) as $lost
    | map(.restarts -= $lost | select(.restarts >= 0));

def judge_attempt($own; $slurm):
    .[-1].name as $kind | "\($kind) \(.[-1].id)" as $name
    | ($slurm + {seconds: (.[-1].metrics.seconds.value // 0)}) as $slurm
    | (.[].steps[] | select(.step | test("^[0-9]+$")) | judge_step("acct \($kind) \(.id)"; $own; $kind)),
      (.[-1].metrics | count_whole("acct \($name)"; $own; $kind)),
      (.[].metrics.cpu_eff | select(.value > 1.02 and $scenario.bound) | {what: "acct \($name) cpu_eff", wrong: "is \(.value | significant)"}),
      (.[-1].metrics | judge_job("acct \($name)"; $own; $slurm; $kind));

def judge_id:
    .[0].job_id as $id | .[-1].name as $kind | "\($kind) \(.[-1].id)" as $name
    | attempts(.state) as $attempts | slurm_attempts($id; $attempts | length) as $slurm
    | ($tasks | map(select(.job == $id)) | of_known_attempts($attempts | length)) as $own
    | if ($slurm | length) != ($attempts | length) or any($own[]; .restarts >= ($attempts | length)) then
        {what: "acct \($name)", wrong: "has \($attempts | length) attempts"}
    elif $own == [] then
        .[].metrics | TOTALS as $total | select(.[$total].value > EDGE[$total] and $total != "energy")
        | {what: "acct \($name) \($total)", wrong: "has a value, and the job never ran"}
    else
        (range($attempts | length) as $index | $attempts[$index] | judge_attempt($own | map(select(.restarts == $index)); $slurm[$index])),
        ($show[] | select(.job_id == $id).figures | .seconds.value as $seconds
            | judge_job("show \($name)"; $own | map(select(.restarts == ($attempts | length) - 1)); $slurm[-1] + {seconds: ($seconds // 0)}; $kind)),
        ($summary[] | select(.job_id == $id).metrics | .seconds.value as $seconds
            | judge_job("summary \($name)"; $own;
                {cpus: $slurm[-1].cpus, elapsed: (if $slurm | length == 1 then $slurm[0].elapsed else null end), seconds: ($seconds // 0)}; $kind))
    end;

# Slurm gives all tasks of a heterogeneous job its first id, so only its components' sum has a truth.
def judge_heterogeneous:
    . as $rows | "acct heterogeneous \(.[0].het_job_id)" as $what
    | ($tasks | map(select(.job | IN($rows[].job_id)))
        | truth(sum($rows[] | threads_of(slurm_attempts(.job_id; 1)[0].cpus) * (.metrics.seconds.value // 0)))) as $truth
    | (TOTALS as $name | map(.metrics[$name]) | select(all(is_whole))
        | {value: sum(.[].value), quality: (map(.quality) | max_by(TOLERANCE[.] // infinite))}
        | judge("\($what) \($name)"; $name; 1; $truth; 0)),
      (.[] | (., .steps[]) | .metrics.cpu_eff | select(.value > 1.02 and $scenario.bound) | {what: "\($what) cpu_eff", wrong: "is \(.value | significant)"});

# ---- The cluster ----

# A slurmctld that is restarted has slurmdbd forget who cancelled a job.
def rows($text):
    table($text | if any($scenario.faults[]; startswith("slurmctld")) then gsub("CANCELLED by [0-9]+"; "CANCELLED") else . end);

def judge_rows:
    (rows($sacct) - rows($acct_rows) | .[] | {what: "acct", wrong: "lacks sacct's row \(join("|"))"}),
    (rows($acct_rows) - rows($sacct) | .[] | {what: "acct", wrong: "has a row that sacct lacks: \(join("|"))"}),
    (table($squeue)[] | select(.[0] | tonumber | IN($acct_file[0].jobs[].job_id) | not) | {what: "acct", wrong: "lacks job \(.[0])"});

# A node's jobs and its idle line add up to its meters, since its agent first started. That may take
# it a second.
def judge_meters:
    $after[] as $last | node($last.node) as $first
    | ("energy_package", "energy_dram", "mem_bytes") as $name
    | (($last | .[$name]) - ($first | .[$name]) * (1 - $first.agent_age / $first.time)) as $meter
    | [$nodes_file[0].groups[], $nodes_file[0].idle_groups[] | select(.node == $last.node).quantities[$name]]
    | select(any(.value)) | all(is_whole) as $is_whole | sum(.[].value) as $value
    | {quality: (if $is_whole then "meter" else "partial" end)}
    | outcome("summary \($last.node) and its idle line, \($name)"; $value;
        if $is_whole then 0.99 * $meter - ($first | .[$name] / .time) else 0 end; 1.01 * $meter; if $is_whole then $meter else 0 end);

# The sum over all jobs is that of acct's rows.
def judge_sums:
    TOTALS as $name | $users_file[0].all_jobs.metrics[$name] | select(.value)
    | sum($acct_file[0].jobs[].metrics[$name].value) as $rows
    | outcome("summary of all jobs, \($name)"; .value; 0.9999 * $rows; 1.0001 * $rows; 0) | .quality = "sum";

{jobs: ($acct_file[0].jobs | unique_by(.job_id) | length)},
($acct_file[0].jobs | map(select(.het_job_id == null)) | group_by(.job_id)[] | judge_id),
($acct_file[0].jobs | map(select(.het_job_id)) | group_by(.het_job_id)[] | judge_heterogeneous),
judge_rows, judge_meters, judge_sums
| .seed = $scenario.seed
