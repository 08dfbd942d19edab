# For tests on a modelled node. Load ../lib first.
PATH=$BUILD/t/model/bin:$PATH
# shellcheck disable=SC2034 # for the files that load this
MODELLED_CPUS=(hsx bdx skx clx icx spr emr gnr srf cwf zen2 zen3 zen4 mi300a zen5 zen6 a64fx n1 n2 n3
    v1 v2 v3 grace vera graviton2 graviton3 graviton4 monaka ampereone)

# node CPU[,SWITCH...] [LINE-OF-[counters]...]: make the node that the functions below use.
node() {
    NODE=$(mktemp -d "${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/node.XXX")
    jobmeter-model create "$NODE" "$1"
    mkdir "$NODE/site"
    printf '%s\n' '[agent]' "state_dir = $NODE/run" '[counters]' "site_dir = $NODE/site" "${@:2}" \
        >"$NODE/jobmeter.conf"
}

on_node() {
    JOBMETER_CONF=$NODE/jobmeter.conf jobmeter-model exec "$NODE" "$@"
}

# measure RUN-OPTION... -- COMMAND...: print the record of `jobmeter run`, with the sum of what
# the command's workloads wrote to $TRUTH as its member "truth".
measure() {
    : >"$NODE/truth"
    TRUTH=$NODE/truth on_node jobmeter run --json -o "$NODE/record" "$@" >&2 || return
    with_truth "$NODE/truth" <"$NODE/record"
}

# measure_work WORKLOAD SECONDS [RUN-OPTION...]: the same for one workload on the whole node.
measure_work() {
    measure -a "${@:3}" -- "model-$1" --truth "$NODE/truth" "$2"
}

# long_on CPU SECONDS: those seconds, or fewer on Grace, where each takes five polls and nothing wraps.
long_on() {
    if [ "$1" = grace ]; then echo 900; else echo "$2"; fi
}

with_truth() {
    jq -c --slurpfile parts "$1" '. + {truth: (reduce ($parts[] | to_entries[]) as $part
        ({}; .[$part.key] += $part.value))}'
}

# job_and_truth ID NAME: a Slurm job's record, once it has ended, with the truth in NAME.truth.
job_and_truth() {
    local job
    job=$(job_json "$1") && with_truth "$CLUSTER/work/$2.truth" <<<"$job"
}

# check JSON FILTER: the filter, which may use t/model/truth.jq, gives a line for each fault.
check() {
    local faults
    faults=$(jq -r -L "$TOP/t/model" "include \"truth\"; $2" <<<"${1:-null}") || return
    [ -z "$faults" ] && return
    echo "$faults" >&2
    return 1
}

# threads_running FOLDER N: do that many threads of workloads run on the node?
threads_running() {
    [[ $(jobmeter-model status "$1") == *\"threads\":$2,* ]]
}
