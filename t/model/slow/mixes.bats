#!/usr/bin/env bats
# The errors of a shared socket, the whole way from sbatch to acct. The jobs are like those of the
# splitting benchmark's tuned world, but each workload has a fixed share of writes.
# shellcheck disable=SC2016 # jq's variables
load ../../lib
load ../lib

JOBS=120
LEARNING=30 # jobs

setup_file() {
    local i names=(dgemm scalar stream stream idle)
    cluster_start --model icx,fast,sockets=1,cores=32 --plugin-args timeout=20000
    RANDOM=1
    for ((i = 1; i <= JOBS; i++)); do
        submit -H -c $((2 + RANDOM % 11)) --wrap "exec model-${names[RANDOM % 5]} --truth $i.truth \
            --power $((85 + RANDOM % 31))e-2 --missed $((RANDOM % 21))e-2 \
            --busy $((85 + RANDOM % 16))e-2 $((600 + RANDOM % 3000))" >/dev/null
    done
    scontrol release "$(seq -s, $JOBS)"
    wait_until -900 queue_empty
    for ((i = LEARNING + 1; i <= JOBS; i++)); do job_and_truth $i $i; done >"$BATS_FILE_TMPDIR/jobs"
}

teardown_file() {
    cluster_stop
}

# errors QUANTITY: of the jobs that have any, in percent.
errors() {
    jq -sc -L "$TOP/t/model" --arg name "$1" 'include "truth";
        map(with_held_time | select(.truth[$name] > 0)
            | 100 * (.quantities[$name].value / .truth[$name] - 1 | fabs)) | sort
        | {jobs: length, median: .[length / 2 | floor], p95: .[length * 0.95 | floor], worst: .[-1]}
    ' "$BATS_FILE_TMPDIR/jobs" | tee >(sed "s/^/# $1: /" >&3)
}

@test "energy is within 5% at the median and 15% at the 95th percentile" {
    holds "$(errors energy)" '.jobs > 80 and .median <= 5 and .p95 <= 15'
}

@test "traffic is within 5% at the median" {
    holds "$(errors mem_bytes)" '.jobs > 50 and .median <= 5'
}

@test "FLOP are within 0.1%" {
    holds "$(errors flops)" '.jobs > 50 and .worst <= 0.1'
}
