#!/usr/bin/env bats
# jobmeter db import, with a stand-in for sacct. t/cluster/import.bats has the real one.
load ../lib
load lib

# job ID START SECONDS [FIELD=VALUE...]; an ID with a dot is a step. Times count from three days ago.
job() {
    echo "$1 $1 $((T + $2)) $((T + $2)) $((T + $2)) $((T + $2 + $3)) COMPLETED ExitCode=0:0 NTasks=1" \
        "AllocCPUS=4 NodeList=n1 Elapsed=0:$3 TotalCPU=00:00:00 SystemCPU=00:00:00 ${*:4}"
}

setup_file() {
    server_start 'slurm_interval = 100'
    T=$(($(date +%s) - 3 * 86400))
    mock scontrol 'printf "Configuration\nJobAcctGatherFrequency  = energy=5,task=60\n"'
    peer batch n1 10 1000 | jq -c --argjson at "${T}000" 'del(.series) |
        .records[0] += {start_ms: $at, end_ms: ($at + 10000)}' | peer post /v2/batch
    {
        job 1 0 1000 AllocTRES=cpu=4,mem=8000M
        job 1.batch 0 1000 TotalCPU=00:00.500 MaxRSS=1000000
        job 1.0 0 1000 NTasks=4 TotalCPU=16:39.500 SystemCPU=00:07.250 MaxRSS=1024K TRESUsageInTot=cpu=00:16:00,mem=4000000,vmem=9
        job 2 0 1000
        job 2.batch 0 1000
        job 3 0 1000 State=TIMEOUT
        job 3.batch 0 1000 State=CANCELLED ExitCode=0:15 TotalCPU=00:00.002 MaxRSS=5000 TRESUsageInTot=cpu=00:10:00
        job 4 0 50
        job 4.batch 0 50 TotalCPU=00:40.000 MaxRSS=5000
        job 5 0 1000 NNodes=2 'NodeList=n[1-2]'
        job 5.0 0 1000 NNodes=2 NTasks=4 TotalCPU=10:00.000 MaxRSS=3000 TRESUsageInTot=mem=8000
        job 6 0 1000
        job 6.0 0 1000 TotalCPU=10:00.000 MaxRSS=3000
        job 6.1 0 1000 TotalCPU=10:00.000 MaxRSS=2000
        job 7 0 100000
        job 7.0 0 100 TotalCPU=01:00.000 MaxRSS=3000
        job 7.1 200 99800 TotalCPU=1-00:00:00 MaxRSS=2000
        job 8 0 1000 AllocTRES=cpu=4,gres/gpu:h100=2,gres/gpu=2
        job 8.0 0 1000 TotalCPU=00:01.000 MaxRSS=3000
        job 9 0 1000
        job 9.1 0 1000 TotalCPU=10:00.000 MaxRSS=3000
        job 10 0 10
        job 10.0 0 10 TotalCPU=00:07.000
        job 11 -900000 10
    } | sacct_knows
    echo 20000 >"$CLUSTER/work/range"
    jobmeter db import -S now-4days >"$CLUSTER/work/said"
}

teardown_file() {
    cluster_stop
}

# is ID QUANTITY VALUE QUALITY REASON
is() {
    holds "$(jobmeter acct -j "$1" --json)" ".jobs[0].quantities.$2 |
        .value == $3 and .quality == \"$4\" and (.reason | test(\"Slurm.*$5\"))"
}

@test "Slurm's CPU time and memory are marked as its own, and serve the waste report" {
    grep '^Imported 9 jobs' "$CLUSTER/work/said"
    is 1 cpu_time 1000 estimated accounting
    is 1 system_time 7.25 estimated accounting
    is 1 memory_peak 4000000 estimated accounting
    is 1 energy null unavailable 'only CPU time and memory'
    [[ $(jobmeter acct -j 1 -o jobid,cpu_eff,cpu_time) == *"25%^"*"imported from Slurm's accounting"* ]]
    [ "$(jobmeter summary -a -S now-4days --waste --json | jq -c '[.. | .job_id? // empty] | sort')" = '[1,4,5,6,7]' ]
    jobmeter db check
}

@test "what Slurm did not count is not taken for 0, nor a part for the whole" {
    is 2 cpu_time null unavailable 'did not count'
    is 3 cpu_time 600 partial killed
    is 4 memory_peak null unavailable 'few samples'
    is 5 memory_peak 4000 partial 'tasks on each node'
    is 6 memory_peak 3000 partial 'run together'
    is 9 cpu_time 600 partial 'every step'
    none_stored 11 11
}

@test "a job of several slices has all its steps, and nodes add up to their jobs" {
    is 7 cpu_time 86460 estimated accounting
    [ "$(jobmeter summary -S now-4days -j 5 --by node -n -P -o cpu_time | xargs)" = 'n1|1|300|estimated n2|1|300|estimated' ]
}

@test "a measured job keeps its numbers, and a second import changes nothing" {
    holds "$(jobmeter acct -j 10 --json)" '.jobs[0].quantities.cpu_time | .value == 40 and .quality == "measured"'
    dump() { sql '.dump jobs steps imported_jobs imported_steps marks'; }
    before=$(dump)
    run -0 jobmeter db import --since now-4days
    [[ $output == "Imported 0 jobs from Slurm. 10 more"* ]]
    [ "$(dump)" = "$before" ]
}

@test "a record that comes after the import replaces Slurm's figures" {
    at=$(sql 'SELECT time_start FROM jobs WHERE job_id = 8')
    peer batch n1 8 1000 | jq -c --argjson at "${at}000" 'del(.series) |
        .records[0] += {start_ms: $at, end_ms: ($at + 10000)}' | peer post /v2/batch
    stored 8 8
    jobmeter db check
}

@test "a failure of sacct is told, and a job that it cut short shows no sum" {
    T=$(($(date +%s) - 7200))
    { job 20 0 1000 && job 20.0 0 500 TotalCPU=01:00.000 && job 20.1 500 500 TotalCPU=01:00.000; } | sacct_knows
    mock sacct "$CLUSTER/bin/sacct-mock \"\$@\" | $(command -v head) -n 2; printf 'sacct: error: gone, in Latin-1 \351\n' >&2; exit 1"
    run -1 jobmeter db import -S now-3hours
    [[ $output == *"error: gone, in Latin-1 ?"* ]]
    sql_is 'SELECT count(cpu_time) FROM jobs WHERE job_id = 20' 0
    mock sacct "exec $CLUSTER/bin/sacct-mock \"\$@\""
    jobmeter db import -S now-3hours
    is 20 cpu_time 120 estimated accounting
}

@test "the steps of a job that sacct cannot date do not pass to the job before it" {
    T=$(($(date +%s) - 2000))
    {
        job 30 0 100 && job 30.0 0 100 TotalCPU=01:00.000
        job 31 0 100 Submit=Unknown && job 31.0 0 100 TotalCPU=05:00.000
    } | sacct_knows
    jobmeter db import -S now-1hours
    is 30 cpu_time 60 estimated accounting
    none_stored 31 31
}

@test "it needs a time, and a server" {
    run -2 jobmeter db import
    run -2 jobmeter db import -S now-1days --before now-2days
    daemon_kill server
    run -1 jobmeter db import -S now-1days
    [[ $output == *"start it"* ]]
}
