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

@test "two threads on one CPU are stalled all the time, by the kernel's own count" {
    need_root
    local top
    top=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
    [ -w "$top/cgroup.procs" ] && [ -r /proc/pressure/cpu ] || skip "needs cgroup v2 with pressure figures"
    CGROUP=$(mktemp -d "$top/jobmeter.XXXXXX")
    mkdir "$CGROUP/step_0"
    agent_start
    STEP_CGROUP=$CGROUP/step_0 step 1 0 0 sh -c 'timeout 2 yes >/dev/null & timeout 2 yes >/dev/null; wait'
    # shellcheck disable=SC2016 # jq's variable
    holds "$(record 1 0)" '.elapsed as $time | .quantities | .memory_stall_time.quality == "measured" and
        (.cpu_stall_time | .quality == "measured" and (.value | near($time; 0.2))) and .io_write_bytes.value > 1e6'
}
