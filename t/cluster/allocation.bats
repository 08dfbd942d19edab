#!/usr/bin/env bats
# Real jobs on modelled nodes that do not use all that Slurm gives them. Slurm has no extern step
# here, and counts a core of two threads as one CPU.
# shellcheck disable=SC2016 # jq's and the jobs' variables
load ../lib

setup_file() {
    cluster_start --accounting --nodes 2 --model icx,cores=8,threads=2 --plugin-args timeout=5000 \
        --node-spec 'CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2' --slurm-conf PrologFlags=Alloc
    cd "$CLUSTER/work" || return
    submit -N2 -n2 -c2 --wrap 'srun model-dgemm 4; scontrol update job $SLURM_JOB_ID NumNodes=1
        . ./slurm_job_${SLURM_JOB_ID}_resize.sh; srun -N1 -n1 model-dgemm 4' >resized
    submit -w n2 -c2 --wrap 'srun sh -c "touch up; exec model-dgemm 4"' >suspended
    salloc -Q -J idle -w n1 -n4 sh -c 'echo $SLURM_JOB_ID >idle; sleep 4; srun -n1 -c4 model-dgemm 2; sleep 2' 3>&- &
    salloc -Q -J forgotten -w n1 -n2 sh -c 'echo $SLURM_JOB_ID >forgotten; sleep 5' 3>&- &
    salloc -Q -J narrow -w n2 -n4 sh -c 'echo $SLURM_JOB_ID >narrow; srun -n1 --exact model-dgemm 3' 3>&- &
    wait_until test -e up
    scontrol suspend "$(<suspended)"
    sleep 6
    scontrol resume "$(<suspended)"
    wait_until -60 queue_empty
}

teardown_file() {
    cluster_stop
}

setup() {
    cd "$CLUSTER/work" || return
}

same_rows() {
    local fields=JobID,JobName,State,Submit,Start,End,Elapsed,Suspended,NCPUS,NodeList
    [[ $(sacct -nPX -j "$1" -o State | tail -1) == COMPLETED ]] &&
        diff <(sacct -DP -j "$1" -o $fields) <(jobmeter acct -DP -j "$1" -o $fields)
}

# figures ID: once sacct has told of its end, the job's record with some metrics.
figures() {
    wait_until -30 same_rows "$1" >/dev/null || same_rows "$1" >&2 || return
    job_json "$1" '.running == false' >/dev/null
    jobmeter acct --json -j "$1" -o cpu_eff,busy_share,cpu_seconds_allocated,power |
        jq '.jobs[-1] | . + (.metrics | map_values(.value))'
}

@test "time without a step counts against an salloc, and lacks its energy" {
    holds "$(figures "$(<idle)")" '(2 / .elapsed) as $used | (.elapsed - .slurm_elapsed | fabs) <= 1.5 and
        .elapsed > 7 and (.cpu_eff | near($used; 0.1)) and (.busy_share | near($used; 0.1)) and
        .quantities.cpu_time.quality == "measured" and
        (.quantities.energy | .quality == "partial" and (.coverage | near($used; 0.25))) and
        (step("0") as $step | .power | near($step.metrics.power.value; 0.05))'
}

@test "an salloc that ran no step is all waste" {
    holds "$(figures "$(<forgotten)")" '.cpu_eff == 0 and .quantities.energy.value == null'
    figures "$(<idle)"
    holds "$(jobmeter summary --waste --json --threshold 50)" '[.jobs[].name] | contains(["idle", "forgotten"])'
}

@test "one busy core of four is a quarter, though both its threads work" {
    holds "$(figures "$(<narrow)")" '(0.75 / .elapsed) as $used | (.cpu_eff | near($used; 0.1)) and
        (.metrics.busy_share | .quality == "measured" and (.value | near($used; 0.1)))'
}

@test "jobs that are not yet eligible have sacct's rows, also once cancelled" {
    ids=$(submit --begin now+1hour --wrap true),$(submit --hold --wrap true)
    rows_are() {
        jobmeter acct -nP -j "$ids" -o JobID,State,Eligible >ours 2>/dev/null && (($(grep -c "$1" ours) == 2)) &&
            sacct -nP -j "$ids" -o JobID,State,Eligible | cmp -s - ours
    }
    wait_until rows_are PENDING
    scancel "${ids%,*}" "${ids#*,}"
    wait_until rows_are CANCELLED
}

@test "a suspended job is charged only the time that it ran" {
    holds "$(figures "$(<suspended)")" '.suspended >= 5 and (.elapsed - .slurm_elapsed | fabs) <= 1.5 and
        .cpu_seconds_allocated == 2 * .elapsed and .cpu_eff > 0.5 and .cpu_eff < 1.01 and
        step("0").elapsed < 6'
}

@test "a resized job has sacct's rows, and is one job with both its sizes" {
    id=$(<resized)
    holds "$(figures "$id")" '.attempt == 1 and .cpu_eff > 0.6 and .cpu_eff < 1.05'
    wide=$(sacct -nPXD -j "$id" -o ElapsedRaw | head -1)
    seconds=$(jobmeter acct -nPX -j "$id" -o seconds | tail -1)
    holds "$(jobmeter summary -j "$id" --json)" ".total | .jobs == 1 and
        (.cpu_seconds_allocated | near(2 * $wide + 2 * $seconds; 0.001)) and
        (.quantities.cpu_time | .quality == \"measured\" and (.value | near(48; 0.05)))"
    holds "$(jobmeter show "$id" --json)" '.figures.cpu_time.value | near(48; 0.05)'
}
