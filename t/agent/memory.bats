#!/usr/bin/env bats
# memory_peak is what a step's processes needed together, without the page cache, or else marked.
# shellcheck disable=SC2016 # variables of other shells
load lib

MIB=1048576

setup() {
    agent_setup host 'sample_interval = 0.2' 'report_interval = 0.2'
}

teardown() {
    agent_teardown
    if [ "${CGROUP:-}" ]; then wait_until -10 find "$CGROUP" -depth -type d -delete; fi
}

# hold_hogs JOB [COMMAND]: a step that runs the command, and then four processes of 80 MiB.
hold_hogs() {
    local hog='dd if=/dev/zero bs=80M count=1 status=none | { head -c 1; until [ -e $0 ] || [ ! -d ${0%/*} ]; do sleep 0.1; done; }'
    hold "$1" 0 0 "${2:-:}; for i in 1 2 3 4; do sh -c '$hog' $CLUSTER/$1.0.release & done; wait"
    wait_until all_hogs_are_full "$1"
}

all_hogs_are_full() {
    (($(wc -c <"$CLUSTER/$1.0.out") == 4))
}

await_samples() {
    record "$1" 0 ".elapsed > $(record "$1" 0 true | jq .elapsed) + 0.8"
}

# peak_is JOB MIB QUALITY
peak_is() {
    holds "$(record "$1" 0)" ".quantities.memory_peak | .quality == \"$3\" and (.value | near($2 * $MIB; 0.05))"
}

# A memory cgroup of version 1 for steps, within the test's own.
make_memory_cgroup() {
    need_root
    local own
    own=/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
    [ -w "$own/memory.stat" ] || skip "needs cgroup v1's memory controller"
    CGROUP=$(mktemp -d "$own/jobmeter.XXXXXX")
    mkdir "$CGROUP/step_0"
    export STEP_CGROUP=$CGROUP/step_0
}

@test "without a memory cgroup, four processes are added up at the samples" {
    agent_start
    hold_hogs 1
    await_samples 1
    release 1 0
    peak_is 1 322 estimated
}

@test "without a memory cgroup, they are partial if no sample saw them" {
    agent_configure 'sample_interval = 30'
    agent_start
    hold_hogs 1
    release 1 0
    holds "$(record 1 0)" ".quantities.memory_peak | .quality == \"partial\" and .value > 80 * $MIB"
}

@test "a cgroup measures a peak that no sample saw" {
    make_memory_cgroup
    agent_configure 'sample_interval = 30'
    agent_start
    step 1 0 0 dd if=/dev/zero of=/dev/null bs=200M count=1
    peak_is 1 200 measured
}

@test "a cgroup's page cache is left out" {
    make_memory_cgroup
    [ "$(stat -fc %T "$BUILD")" != tmpfs ] || skip "needs a file on a disk"
    agent_start
    hold_hogs 1 "exec 4>$BUILD/cached.$$; rm $BUILD/cached.$$; head -c 150M /dev/zero >&4"
    await_samples 1
    (($(<"$STEP_CGROUP/memory.max_usage_in_bytes") > 460 * MIB))
    release 1 0
    peak_is 1 322 estimated
}
