#!/usr/bin/env bats
# Jobs of several nodes, and Slurm as the source of their facts, with slurmdbd. n2 is another CPU.
load ../lib
load lib

setup_file() {
    cluster_start --accounting --nodes 2 --model icx --model zen2 --plugin-args timeout=5000 \
        --jobmeter-conf '[server]' --jobmeter-conf 'slurm_interval = 0.5' \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 1' --jobmeter-conf 'report_interval = 1'
    add_peer
}

teardown_file() {
    cluster_stop
}

agent_up() {
    daemon_start "agent-$1"
    daemon_await "agent-$1" grep -q " $CLUSTER/run/agent-$1.sock" /proc/net/unix
}

@test "a job on two kinds of CPU is one job, partial in what one of them cannot count" {
    id=$(submit -N 2 --exclusive --wrap 'srun model-dgemm 1')
    job=$(job_json "$id")
    holds "$job" 'step("0").quantities | .flops.quality == "measured" and .flops.value > 0'
    holds "$job" 'step("0").quantities.energy_dram | .quality == "partial" and (.coverage | near(0.5; 0.4))'
    sql_is "SELECT count(*), abs(sum(r.flops) / s.flops - 1) < 1e-9
        FROM jobs JOIN steps s ON s.job = id JOIN records r USING (job, step_id)
        WHERE job_id = $id AND step_id = 0" '2|1'
}

@test "a node that never reports halves the coverage" {
    daemon_kill agent-n2
    id=$(submit -N 2 --wrap 'srun sleep 1')
    job=$(job_json "$id" '.state == "COMPLETED" and any(.steps[]; .step == "0" and .state == "COMPLETED") and
        ([.steps[] | select(.nodes_reported == 1 and .running == false)] | length) == (.steps | length)')
    agent_up n2
    holds "$job" 'step("0").quantities.cpu_time | .quality == "partial" and .coverage == 0.5'
    holds "$job" '.quantities.cpu_time.quality == "partial" and step("batch").quantities.cpu_time.quality == "measured"'
}

flops_on_n2() {
    jobmeter show "$1" --json | jq -en 'input.nodes[] | select(.node == "n2").figures.flops.value | select(. > 0)'
}

@test "a node that loses its state folder mid-job costs only its unsent part, marked partial" {
    id=$(submit -N 2 --exclusive --wrap "srun sh -c 'until [ -e go ]; do model-dgemm 0.5; done'")
    of_node="FROM records r JOIN jobs j ON j.id = r.job JOIN nodes n ON n.id = r.node
        WHERE job_id = $id AND step_id = 0 AND n.name ="
    wait_until flops_on_n2 "$id"
    daemon_kill agent-n2 KILL
    sent=$(flops_on_n2 "$id")
    rm -r "$CLUSTER/state/agent-n2"
    agent_up n2
    sleep 2
    touch "$CLUSTER/work/go"
    job=$(job_json "$id" '.state == "COMPLETED" and any(.steps[]; .step == "0" and .state == "COMPLETED")')
    wait_until sql_is "SELECT r.state, json_extract((SELECT json FROM marks WHERE id = r.marks), '$.flops.quality')
        $of_node 'n1'" '1|measured'
    whole=$(sql "SELECT r.flops $of_node 'n1'")
    job=$(job_json "$id" ".quantities.flops.value >= ($whole + $sent) * 0.999999")
    holds "$job" '[., step("0") | .quantities.flops | .quality == "partial" and .coverage < 1] | all'
    sql_is "SELECT count(*) FROM jobs WHERE job_id = $id" 1
}

@test "the parts of a heterogeneous job, and an array's tasks, stay apart" {
    het=$(submit -n 1 -w n1 : -n 1 -w n2 --wrap 'srun --het-group=0,1 true')
    array=$(submit -n 1 -a 1-3 --wrap 'srun true')
    wait_until -120 queue_empty
    wait_until agrees_with_sacct
    wait_until sql_is "SELECT count(*), sum(nodes_reported), sum(running) FROM jobs
        WHERE het_job_id = $het OR array_job_id = $array" '5|5|0'
}

@test "a server that was down catches up, also on a job that no node saw" {
    daemon_kill server KILL
    ran=$(submit -n 1 -J $'a|b\nc' --wrap 'srun true')
    never=$(submit -n 1 --begin now+1 -w n1 -N 1 --exclusive --dependency "afternotok:$ran" --wrap true)
    scancel "$never"
    wait_until queue_empty
    server_up
    holds "$(job_json "$ran")" '.name == "a|b\nc"'
    wait_until agrees_with_sacct
}

@test "a server that hangs or is killed at any stage of a step costs the job nothing" {
    cd "$CLUSTER/work"
    for signal in STOP KILL; do
        for stage in waiting running ended; do
            rm -f running ended release finish
            [ $stage != waiting ] || daemon_kill server $signal
            id=$(submit -n 1 --wrap "srun sh -c 'touch running; until [ -e release ]; do sleep 0.1; done'
                touch ended; until [ -e finish ]; do sleep 0.1; done")
            wait_until test -e running
            [ $stage != running ] || daemon_kill server $signal
            touch release
            wait_until test -e ended
            [ $stage != ended ] || daemon_kill server $signal
            touch finish
            wait_until job_in_state "$id" COMPLETED
            daemon_kill server CONT
            server_up
            ids+=${ids:+,}$id
        done
    done
    wait_until sql_is "SELECT count(*), sum(r.state = 1) FROM jobs JOIN records r ON job = id
        WHERE job_id IN ($ids)" '18|18'
    wait_until agrees_with_sacct
    no_node_drained
}

@test "while slurmdbd is down squeue stands in, and sacct has the last word afterwards" {
    daemon_kill slurmdbd KILL
    id=$(submit -n 1 -J meanwhile --wrap 'srun true; exit 3')
    holds "$(job_json "$id")" '.name == "meanwhile" and .state == "FAILED"'
    status_holds '.slurm | .source == "squeue" and (.problem | test("sacct"))'
    daemon_start slurmdbd
    wait_until -120 sql_is "SELECT source FROM jobs WHERE job_id = $id" 2
    wait_until -120 agrees_with_sacct
    jobmeter db check
}
