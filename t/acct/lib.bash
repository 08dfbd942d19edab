# For tests of reports on a database file, $DB. Times are UTC unless a test says otherwise.
load ../lib
export TZ=UTC
unset SACCT_FORMAT JOBMETER_FORMAT SLURM_TIME_FORMAT

# make_db JQ-PROGRAM [JQ-OPTION...]: add what it yields, as fixture.h describes. It may use
# at("2026-03-02T14:30:00"), job(FACTS; QUANTITIES) for a job of one step, two_threads_a_core(NODES) and
# idle(NODE; START; SECONDS; QUANTITIES).
make_db() {
    # shellcheck disable=SC2016 # jq's variables
    jq -nc "${@:2}" '
        def at($time): $time + "Z" | fromdate;
        def job($facts; $quantities): {job: $facts, steps: [{quantities: $quantities}]};
        def two_threads_a_core($nodes): {node: $nodes, report: {interval: 30, hardware: {
            arch: "icx", cpu: "Made-up CPU", sockets: 2, cores: 8, cpus: 16, gpus: 0}}};
        def idle($node; $start; $seconds; $quantities): {record: {
            cluster: "", node: $node, job_id: 0, uid: 0, step: "0", revision: 1, state: "ended",
            start_ms: ($start * 1000), end_ms: (($start + $seconds) * 1000), elapsed: $seconds,
            cpus: 0, gpus: 0, group: "", quantities: $quantities}};
    '"$1" | "$BUILD/t/acct/mkdb" "$DB"
}

acct() {
    jobmeter acct --db "$DB" "$@"
}

summary() {
    jobmeter summary --db "$DB" "$@"
}

# prints EXPECTED COMMAND...
prints() {
    local got
    got=$("${@:2}") && diff <(echo "$1") <(echo "$got")
}

# refuses PATTERN COMMAND...: it fails with one line on standard error, which has the pattern.
refuses() {
    local message
    if message=$("${@:2}" 2>&1 >/dev/null); then echo "it succeeded: ${*:2}" && return 1; fi
    echo "$message"
    [[ $message == *$1* && $message != *$'\n'* ]]
}

fits_100_columns() {
    "$@" | awk 'length > 100 { print "too wide: " $0; wide = 1 } END { exit wide || NR == 0 }'
}

# words COMMAND...: its output on one line, with single blanks.
words() {
    "$@" | xargs
}
