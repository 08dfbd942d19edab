#!/usr/bin/env bats
# Real jobs with slurmdbd, and so with an extern step.
load ../lib
load jobs

setup_file() {
    cluster_start --plugin-args timeout=5000 --accounting
}

teardown_file() {
    cluster_stop
}

@test "each step has its own CPU time, and the job is their sum" {
    steps_have_their_cpu_time
}

@test "a cancelled job gets its records" {
    a_cancelled_job_is_recorded
}

@test "a requeued job gets a record for each attempt" {
    a_requeued_job_has_a_record_for_each_attempt
}

@test "a forged account changes nothing" {
    a_forged_account_changes_nothing
}

@test "where Slurm does not allocate memory, a job that asked for none is not said to have asked for the node's" {
    local none some
    none=$(submit --wrap true) some=$(submit --mem=100M --wrap true)
    memory_asked_is() {
        [ "$(jobmeter acct -nPX -j "$1" -o ReqMem,memory_asked | tr -d '^')" = "$2" ]
    }
    wait_until job_left_queue "$none"
    wait_until memory_asked_is "$some" '100M|104857600'
    wait_until memory_asked_is "$none" "$(sinfo -h -o %m)M|"
}
