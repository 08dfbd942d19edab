#!/usr/bin/env bats
# Real jobs on real Slurm and the real kernel, with no slurmdbd.
load ../lib
load jobs

setup_file() {
    cluster_start --plugin-args timeout=5000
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

@test "each task of an array gets its records" {
    id=$(submit --array 1-3 --wrap 'srun true')
    for task in 1 2 3; do ended_as "${id}_$task" COMPLETED; done
    run -0 jobmeter acct -nPX -j "$id" -o jobid
    [ "$(sort <<<"$output" | xargs)" = "${id}_1 ${id}_2 ${id}_3" ]
}

@test "a job submitted with --export=NONE gets its records" {
    ended_as "$(submit --export=NONE --wrap "SLURM_CONF=$SLURM_CONF $(command -v srun) /bin/true")" COMPLETED
}

@test "what this machine cannot count has a reason and no value" {
    holds "$(ended_as "$(submit --wrap 'srun true')" COMPLETED)" '.quantities |
        has("flops") and has("mem_bytes") and has("energy") and
        all(if .quality == "unavailable" then .value == null and .reason != "" else .value >= 0 end)'
}

@test "a user sees their own jobs and no others" {
    need_root
    theirs=$(as_user nobody sbatch --parsable --wrap 'srun true')
    ended_as "$theirs" COMPLETED
    run -0 as_user nobody jobmeter acct -anPX -o jobid,user
    [ "$output" = "$theirs|nobody" ]
}

@test "an unknown job id gets one line that names it" {
    run -1 jobmeter acct -n -j 999999
    [ "${#lines[@]}" = 1 ]
    [[ $output == *999999* ]]
}

@test "no node was drained" {
    no_node_drained
}

@test "a step's time in the kernel is told apart" {
    kernel_time_is_told_apart
}

@test "without slurmdbd, short steps have the names and task counts that sacct would show" {
    id=$(submit -J job -n 2 -O --wrap 'srun -O /bin/true; srun -n 1 -J "a name" true
        srun -n 1 env | grep SLURM_JOBMETER_JOB_NAME && exit 1; srun -n 1 --export=NONE -J bare /bin/true')
    job_json "$id"
    run -0 jobmeter acct -nP -j "$id" -o jobname,ntasks
    [ "$(paste -sd , <<<"$output")" = "job|,batch|1,true|2,a name|1,env|1,bare|1" ]
}

@test "a step has the bytes of dd and of sort" {
    steps_have_their_bytes
}
