#!/usr/bin/env bats
# What real programs read, write and wait for, on real Slurm and the real kernel.
load ../lib
load jobs

setup_file() {
    local cgroup=()
    if [ -w /sys/fs/cgroup/cpuset/cpuset.cpus ] && [ -w /sys/fs/cgroup/memory ]; then
        cgroup=(--cgroup-memory)
    fi
    cluster_start --plugin-args timeout=5000 "${cgroup[@]}"
    cp "$BUILD/t/cluster/burn" "$CLUSTER/work"
}

teardown_file() {
    cluster_stop
}

@test "a step has the bytes of dd and of sort, which have ended, and not slurmstepd's" {
    steps_have_their_bytes
}

@test "a process that outlives its parent keeps its bytes, marked partial" {
    local id
    id=$(submit --wrap 'srun sh -c "(sh -c \"head -c 20000000 /dev/zero >/dev/null; sleep 2.5\" &); sleep 5"')
    holds "$(job_json "$id" 'any(.steps[]; .step == "0" and .state == "COMPLETED")')" \
        'step("0").quantities.io_write_bytes | .quality == "partial" and (.value | near(2e7; 0.02))'
}

@test "four threads on one CPU are four that are ready, and as busy as each other" {
    local id
    id=$(submit -c 1 --wrap 'for i in 1 2 3 4; do timeout 4 ./burn 100 & done; wait')
    job_json "$id" >/dev/null
    holds "$(jobmeter acct -X -j "$id" --json -o ready_threads,parallelism,io_stall_share)" \
        '.jobs[0].metrics | (.ready_threads.value | near(4; 0.25)) and (.parallelism.value | near(4; 0.25)) and
        .io_stall_share.value < 0.2'
}

@test "one thread has a parallelism of 1" {
    local id
    id=$(submit --exclusive --wrap 'timeout 3 ./burn 100; true')
    job_json "$id" >/dev/null
    holds "$(jobmeter acct -X -j "$id" --json -o parallelism)" '.jobs[0].metrics.parallelism.value | near(1; 0.1)'
}

@test "a step that waits for its disk is stalled, and one that sleeps is not" {
    local id
    [ "$(stat -f -c %T "$CLUSTER/work")" != tmpfs ] || skip "needs a temporary folder on a disk"
    id=$(submit -c 1 --wrap 'srun timeout 4 dd if=/dev/zero of=synced bs=4k oflag=dsync; srun sleep 2')
    # Whenever dd neither ran nor waited for a CPU, it waited for the disk.
    holds "$(job_json "$id")" '(step("0").quantities | .io_stall_time.value > 0 and
        .io_stall_time.value + .cpu_time.value + .cpu_wait_time.value > 2.5) and
        step("1").quantities.io_stall_time.value < 0.5'
}

@test "the kernel's kill for want of memory is counted" {
    local id
    [ -L "$CLUSTER/cgroup/memory" ] || skip "needs root and cgroup v1"
    id=$(submit --mem 50M --wrap 'srun true; srun sh -c "head -c 300M /dev/zero | tail"')
    holds "$(job_json "$id")" \
        '[step("0", "1").quantities.oom_kills | .value, .quality] == [0, "measured", 1, "measured"]'
}
