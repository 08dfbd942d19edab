#!/usr/bin/env bats
# Real jobs confined to cgroups.
load ../lib
load jobs

setup_file() {
    [ -w /sys/fs/cgroup/cpuset/cpuset.cpus ] || return 0
    cluster_start --plugin-args timeout=5000 --cgroup
}

teardown_file() {
    cluster_stop
}

setup() {
    [ "${CLUSTER:-}" ] || skip "needs root and cgroup v1; the arm64 guest has v2"
}

@test "each step has its own CPU time, and the job is their sum" {
    steps_have_their_cpu_time
}

@test "a cancelled job gets its records" {
    a_cancelled_job_is_recorded
}

@test "a step's time in the kernel is told apart" {
    kernel_time_is_told_apart
}
