#!/usr/bin/env bats
# Efficiencies and rates are over the allocation, however Slurm counts its CPUs.
# shellcheck disable=SC2016 # jq's variables
load lib

setup() {
    export DB=$BATS_TEST_TMPDIR/db
}

# shares NCPUS THREADS BUSY: Slurm gives a job NCPUS for 100 s, which are so many threads of
# two-thread cores. Its step keeps BUSY of them at work for half that time. Print cpu_eff and
# busy_share, from acct and from summary.
shares() {
    rm -f "$DB"*
    make_db 'two_threads_a_core("n1"), {job: {uid: 7, time_start: 1000, time_end: 1100, ncpus: $ncpus}},
        {record: {cluster: "", node: "n1", job_id: 1, uid: 7, step: "0", revision: 1, state: "ended", group: "",
                  start_ms: 1000000, end_ms: 1050000, elapsed: 50, cpus: $threads, job_cpus: $threads,
                  quantities: {cpu_time: (50 * $busy)}}}' --argjson ncpus "$1" --argjson threads "$2" --argjson busy "$3"
    acct -XnP -j 1 -o cpu_eff,busy_share
    summary -j 1 --json -o cpu_eff,busy_share | jq -r '.total.metrics | "\(.cpu_eff.value)|\(.busy_share.value)"'
}

@test "where a CPU is a thread, one thread on each core uses half the CPUs and all the cores" {
    prints $'0.25|0.5\n0.25|0.5' shares 8 8 4
    prints $'0.5|0.5\n0.5|0.5' shares 8 8 8
}

@test "where a CPU is a core, one busy thread fills it, and two do no more" {
    prints $'0.5|0.5\n0.5|0.5' shares 4 8 4
    prints $'0.5|0.5\n0.5|0.5' shares 4 8 8
}

@test "where a CPU is a socket, it is as busy as its cores" {
    prints $'0.25|0.25\n0.25|0.25' shares 1 8 2
}

@test "a partial value's rate is over the time that was counted" {
    make_db 'def half($value): {value: $value, quality: "partial", coverage: 0.5, reason: "a gap"};
        job({time_start: 1000, time_end: 1010}; {flops: half(50), energy: half(600), core_time: half(5)})'
    prints '50|10|120|partial' acct -XnP -j 1 -o flops,flop_rate,power,power_quality
}

@test "a meter that is missing does not raise the power of the others" {
    make_db 'job({time_start: 1000, time_end: 1010}; {core_time: 10, energy_package: 600,
        energy_dram: {value: null, quality: "unavailable", reason: "it failed"}})'
    prints '60|partial' acct -XnP -j 1 -o power,power_quality
}
