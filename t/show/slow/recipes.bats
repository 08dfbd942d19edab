#!/usr/bin/env bats
# Each recipe of doc/recipes.md, as it is written, on modelled nodes under real Slurm and slurmdbd.
load ../../lib

setup_file() {
    cluster_start --nodes 2 --model icx --accounting --plugin-args timeout=5000 \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 1' --jobmeter-conf 'report_interval = 1'
    cd "$CLUSTER/work" || return
    sacctmgr -i add account physics,biology
    sacctmgr -i add user "$(id -un)" account=physics,biology
    wait_until sbatch --test-only -A biology --wrap true
    printf '#!/bin/sh\nmodel-scalar 0.5\nsrun -c32 -J solve model-stream 10\n' >job.sh
    printf '#!/bin/sh\nexec model-dgemm 1\n' >solver
    chmod +x job.sh solver
    OLD=$(submit -w n1 --exclusive -A physics job.sh)
    NEW=$(submit -w n2 -c16 -A biology --wrap 'srun -c16 model-dgemm 4')
    LAZY=$(submit -w n2 -c8 -A biology -J lazy --wrap 'model-idle 4')
    export OLD NEW LAZY
    for job in "$OLD" "$NEW" "$LAZY"; do job_json "$job" >/dev/null; done
}

teardown_file() {
    cluster_stop
}

setup() {
    cd "$CLUSTER/work" || return
}

teardown() {
    scancel --me
}

# recipe [JOB]: run the commands under the heading that the test is named after.
recipe() {
    local commands
    commands=$(doc_commands recipes "$BATS_TEST_DESCRIPTION")
    commands=${commands//http:\/\/localhost:6831/$CLUSTER_URL}
    commands=${commands//1235/$NEW}
    run bash -e -c "${commands//1234/${1:-$OLD}}"
    echo "$output"
    ((status == ${EXPECTED_STATUS:-0}))
}

says() {
    grep -qE -- "$1" <<<"$output"
}

@test "Why was my job slow?" {
    recipe
    says '^Verdict +bandwidth-bound'
    says '^  Try '
    says '^IPC .*GHz'
}

@test "Profile without touching my script" {
    SBATCH_EXCLUSIVE=exclusive SBATCH_ERROR=errors SBATCH_OUTPUT=results recipe
    job_json "${output##* }" >/dev/null
    grep FLOP errors
    [ ! -s results ]
}

@test "Which step costs most?" {
    recipe
    says "^$OLD.0 +solve .*FLOP.* kJ"
}

show_says() {
    [[ $(jobmeter show "$1" "${@:3}" 2>&1) =~ $2 ]]
}

@test "Is my running job healthy?" {
    job=$(submit -c4 -J going --wrap 'model-mixed 600')
    wait_until show_says "$job" 'RUNNING for.*up to'
    recipe "$job"
    says "^$job .*going .*GFLOP/s.* s\$"
    says 'RUNNING for .* as of .* ago'
}

@test "Did the new build help?" {
    recipe
    says '^Energy .*J.*J.*%$'
    says 'allocation differed'
}

@test "Memory-bound or compute-bound?" {
    recipe
    grep -E '>DP [0-9.]+ TFLOP/s<' "$OLD.html"
}

@test "An array of many short tasks" {
    # shellcheck disable=SC2016 # the task expands it
    array=$(submit --array 1-12 --wrap 'model-dgemm $((SLURM_ARRAY_TASK_ID == 7 ? 8 : 1))')
    for task in {1..12}; do job_json "${array}_$task" >/dev/null; done
    recipe "$array"
    says '7 took'
    [ "$(wc -l <tasks.csv)" = 13 ]
}

@test "Run perf, LIKWID or VTune myself" {
    command -v perf >/dev/null || skip "needs perf"
    SLURM_JOB_NAME=profiled recipe
    says 'Performance counter stats'
    job=$(squeue -h -t all -n profiled -o %i)
    holds "$(job_json "$job")" 'step("0").quantities | .energy.value > 0 and .flops.value == null'
}

@test "Energy and CO2 for a paper" {
    recipe
    says 'kWh, .*g CO2 at 380 g/kWh, CPU package and DRAM only'
    says "^$OLD,[0-9.]+,.*package\\+dram"
}

@test "Killed, requeued, or a noisy neighbour" {
    job=$(submit --requeue --wrap 'model-mixed 600')
    wait_until show_says "$job" 'RUNNING for.*up to'
    scontrol requeue "$job"
    wait_until job_in_state "$job" PENDING
    wait_until show_says "$job" '^Job[^;]*REQUEUED' --attempt 1
    sleep 2 # slurmd refuses a job that starts in the second in which its credential was revoked
    wait_until scontrol update job "$job" StartTime=now
    wait_until -120 job_in_state "$job" RUNNING
    wait_until show_says "$job" 'RUNNING for.*attempt 2 of 2'
    recipe "$job"
    says "^$job .*REQUEUED"
    says '^REQUEUED after .*attempt 1 of 2'
}

@test "Try it on one node" {
    recipe
    says 'flops'
    says 'ok +plugin'
}

@test "Diskless nodes" {
    # shellcheck disable=SC2016 # Markdown's fences
    sed -n '/^```ini/,/^```$/{/```/!p}' "$TOP/doc/recipes.md" >diskless.conf
    JOBMETER_CONF=diskless.conf recipe
    echo 'outbox = 1M' >>diskless.conf
    JOBMETER_CONF=diskless.conf EXPECTED_STATUS=1 recipe
}

@test "Upgrade Slurm" {
    EXPECTED_STATUS=1 recipe
    says 'jobmeter.so.*25\.05'
}

@test "Monthly energy by account" {
    recipe
    says 'physics .*(J|Wh)'
    says biology
    says idle
}

@test "Which jobs waste nodes?" {
    recipe
    says "^$LAZY "
}

outbox_holds_some() {
    [[ $(jobmeter doctor agent) == *"waiting: "[1-9]* ]]
}

@test "The server is down, or its disk is full" {
    daemon_kill server KILL
    job=$(submit -w n1 --wait --wrap 'model-dgemm 1')
    wait_until -30 outbox_holds_some || true
    EXPECTED_STATUS=1 recipe || true
    daemon_start server
    ((status == 1))
    says 'waiting: [1-9]'
    holds "$(job_json "$job")" '.quantities.flops.value > 0'
    no_node_drained
}

@test "Prove the overhead" {
    recipe
    says "^$OLD .*[0-9]"
    holds "$(job_json "$OLD")" '.quantities | .agent_time.value < .cpu_time.value / 100'
}

@test "Privacy review" {
    need_root
    job=$(as_user nobody sbatch --parsable --wrap true)
    job_json "$job" >/dev/null
    recipe
    says "^$job +nobody"
    [[ $output != *root* ]]
}

@test "A new CPU, or a slow node" {
    recipe
    says '[Pp]ass|PASS'
    says '^n2 '
}

@test "Years of data, and dashboards" {
    recipe
    says '^jobmeter_cluster_energy_joules_total'
    jobmeter show "$OLD" --db jobmeter-backup.db | grep bandwidth-bound
}

@test "every recipe has a test above" {
    diff <(sed -n 's/^### //p' "$TOP/doc/recipes.md") <(sed -n 's/^@test "\([A-Z].*\)" {$/\1/p' "$BATS_TEST_FILENAME")
    [ "$(grep -c '^### ' "$TOP/doc/recipes.md")" = 20 ]
}
