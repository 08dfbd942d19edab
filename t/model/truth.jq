# Checks of a record that has a member "truth". Each gives a line for each fault, or nothing.

def shown($name): "\($name) is \(.quantities[$name] | tojson)";

def within($name; $tolerance):
    .quantities[$name].value as $value | .truth[$name] as $truth
    | select($value == null or ($value - $truth | fabs) > $tolerance * $truth)
    | "\(shown($name)), and the truth \($truth)";

def has_quality($name; qualities):
    select(.quantities[$name].quality | IN(qualities) | not)
    | "\(shown($name)), not \([qualities] | join(" or "))";

def says($name; $pattern):
    select(.quantities[$name].reason // "" | test($pattern; "i") | not)
    | "\(shown($name)), whose reason does not match \"\($pattern)\"";

# Counted in full, and within 0.1% of the truth; 2% where multiplexed.
def exact($name):
    if .quantities[$name].quality == "scaled" then within($name; 0.02)
    else has_quality($name; "measured"), within($name; 0.001) end;

def withheld($name; $pattern):
    has_quality($name; "unavailable"), says($name; $pattern),
    (select(.quantities[$name].value != null) | "\(shown($name)), which should have no value");
def withheld($name): withheld($name; ".");

# What the vendors' documents say that a CPU can count.
def can_count($cpu; $name):
    ["hsx", "bdx", "skx", "clx", "icx", "spr", "emr", "gnr", "srf", "cwf"] as $intel
    | ["srf", "cwf"] as $e_cores
    | ["zen2", "zen3", "zen4", "mi300a", "zen5", "zen6"] as $amd
    | {
        flops: ($cpu | IN("hsx", "n1", "graviton2", "ampereone") | not),
        flops_dp: ($cpu | IN($intel[1:][], "zen5", "a64fx", "vera", "monaka")),
        flops_sp: ($cpu | IN($intel[1:][], "zen5", "zen6", "a64fx", "vera", "monaka")),
        mem_bytes: ($cpu | IN("mi300a", "n1", "n2", "n3", "v1", "v2", "v3", "monaka", "ampereone") | not),
        mem_read_bytes: ($cpu | IN($intel[], "zen4", "zen5", "zen6", "a64fx", "grace", "vera")),
        mem_write_bytes: ($cpu | IN($intel[], "zen4", "zen5", "zen6", "a64fx", "grace", "vera")),
        energy: ($cpu | IN($intel[], $amd[], "a64fx", "grace")),
        energy_package: ($cpu | IN($intel[], $amd[], "a64fx", "grace")),
        energy_dram: ($cpu | IN($intel[], "a64fx")),
        l2_load_bytes: ($cpu | IN(($intel - $e_cores)[], $amd[], "a64fx", "vera", "monaka")),
        l2_fetch_bytes: ($cpu | IN($e_cores[]) | not),
        l2_evict_bytes: ($cpu | IN($intel[2:][], $amd[], "ampereone") | not),
        l2_misses: ($cpu | IN($amd[])),
        l3_load_bytes: ($cpu | IN($e_cores[]) | not),
        l3_evict_bytes: ($cpu | IN($e_cores[], $amd[]) | not),
        l3_misses: ($cpu | IN("a64fx", $amd[], "monaka", "ampereone") | not),
    }[$name] != false;

def exact_if_countable($cpu; $name):
    if can_count($cpu; $name) then exact($name) else withheld($name) end;

# No MSR reaches Intel's memory controllers. MSRs cannot be multiplexed, so the counters are too
# few for the eight channels of Zen2 and Zen3, and for Skylake's five FLOP events under SMT.
def exact_if_msr_can($cpu; $name):
    if ($name | startswith("mem_")) and ($cpu | IN("zen4", "zen5") | not)
        or $name == "flops" and ($cpu | IN("skx", "clx"))
    then withheld($name)
    elif $name == "cycles" and $cpu == "bdx" then empty # FLOP and the watchdog take every counter
    else exact_if_countable($cpu; $name) end;

def default_quantities:
    "instructions", "cycles", "flops", "mem_bytes", "mem_read_bytes", "mem_write_bytes", "energy",
    "energy_package", "energy_dram";

# A job holds its cores before and after its one workload too. While a neighbour's workload makes
# time run fast, that is long enough for their static power to count.
def with_held_time:
    .truth.energy += .truth.static_watts * (.quantities.core_time.value - .truth.core_time);

# Whatever has a value and a truth must agree, asked for or not.
def no_wrong_number:
    (.truth | keys[] | select(IN("cpu_time", "core_time", "elapsed") | not)) as $name
    | select(.quantities[$name].value != null) | exact($name);
