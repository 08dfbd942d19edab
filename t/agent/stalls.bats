#!/usr/bin/env bats
# A step in a real cgroup of version 2.
load lib

setup() {
    agent_setup host 'sample_interval = 0.2' 'report_interval = 0.2'
}

teardown() {
    agent_teardown
    if [ "${CGROUP:-}" ]; then wait_until -10 find "$CGROUP" -depth -type d -delete; fi
}

start_with_cgroup() {
    need_root
    local top
    top=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
    [[ -w $top/cgroup.procs && -r /proc/pressure/cpu ]] || skip "needs cgroup v2 with pressure figures"
    CGROUP=$(mktemp -d "$top/jobmeter.XXXXXX")
    mkdir "$CGROUP/step_0"
    agent_start
}

@test "two threads on one CPU are stalled all the time, by the kernel's own count" {
    start_with_cgroup
    STEP_CGROUP=$CGROUP/step_0 step 1 0 0 sh -c 'timeout 2 yes >/dev/null & timeout 2 yes >/dev/null; wait'
    # shellcheck disable=SC2016 # jq's variable
    holds "$(record 1 0)" '.elapsed as $time | .quantities | .memory_stall_time.quality == "measured" and
        (.cpu_stall_time | .quality == "measured" and (.value | near($time; 0.2))) and .io_write_bytes.value > 1e6'
}

@test "a thread that sleeps through many samples is counted once, and again when it wakes" {
    start_with_cgroup
    cd "$BATS_TEST_TMPDIR"
    mkfifo worked wake never
    # Three threads work one after the other. Counted again at the waking, they would seem parallel.
    # shellcheck disable=SC2016 # for that shell
    STEP_CGROUP=$CGROUP/step_0 step 1 0 0 bash -c '
        for _ in 1 2 3; do
            (for ((i = 0; i < 200000; i++)); do :; done; echo >worked; read -r <wake) &
            read -r <worked
            read -rt 0.3 <>never
        done
        read -rt 1.5 <>never
        printf "%3000000s" "" >/dev/null
        until [ -e seen ]; do sleep 0.1; done
        : >wake
        wait' 3>&- &
    record 1 0 '.state == "running" and .quantities.io_write_bytes.value >= 3e6'
    touch seen
    wait $!
    holds "$(record 1 0)" '.quantities | .max_thread_time.value / .cpu_time.value > 0.85'
}
