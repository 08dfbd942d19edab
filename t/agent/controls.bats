#!/usr/bin/env bats
# The admin's controls on a node, and the summary.
load lib

teardown() {
    agent_teardown
}

@test "partitions and nodes have their own group, switch and right to opt out" {
    agent_setup icx '[node n[1-2]]' 'group = flops_dp' '[partition quiet]' 'measure = no' \
        '[partition strict]' 'opt_out = no'
    agent_start
    step 1 batch 0 true
    SLURM_JOB_PARTITION=quiet step 2 batch 0 model-dgemm 0.1
    SLURM_JOB_PARTITION=quiet SLURM_JOBMETER=on step 3 batch 0 true
    SLURM_JOB_PARTITION=strict SLURM_JOBMETER=off step 4 batch 0 true
    SLURM_JOBMETER=nonsense step 5 batch 0 true
    holds "$(record 1 batch)" '.group == "FLOPS_DP"'
    holds "$(record 2 batch)" '.group == "off" and all(.quantities[]; .value == null)'
    holds "$(record 3 batch)" '.group != "off"'
    holds "$(record 4 batch)" '.group == "FLOPS_DP"'
    holds "$(record 5 batch)" '.group == "FLOPS_DP"'
    log_has 'job 5 .*nonsense'
}

@test "an inner step cannot claim another partition than its batch step's" {
    agent_setup icx '[partition strict]' 'opt_out = no'
    agent_start
    SLURM_JOB_PARTITION=strict hold 1 batch 0
    SLURM_JOB_PARTITION=other SLURM_JOBMETER=off step 1 0 0 true
    holds "$(record 1 0)" '.group == "default"'
}

@test "a step cannot claim another partition than the prolog has told its extern step" {
    agent_setup icx '[partition strict]' 'opt_out = no'
    agent_start
    { printf strict && head -c 1000 /dev/zero; } >"$SOCKET.job.1"
    hold 1 extern 0
    SLURM_JOB_PARTITION=other SLURM_JOBMETER=off step 1 0 0 true
    holds "$(record 1 0)" '.group == "default"'
}

@test "what a prolog left for an extern step that never came is removed" {
    agent_setup icx
    touch -d '2 hours ago' "$SOCKET.job.1"
    touch "$SOCKET.job.2"
    agent_start
    [ ! -e "$SOCKET.job.1" ]
    [ -e "$SOCKET.job.2" ]
}

@test "the off switch closes every counter and records nothing, until it is turned back" {
    agent_setup icx
    agent_start
    idle=$(agent_descriptors)
    hold 1 0 0-3
    agent_reload 'enabled = no'
    (($(agent_descriptors) < idle))
    step 2 0 4 model-dgemm 0.1
    agent_reload
    step 3 0 4 model-dgemm 0.1
    release 1 0
    holds "$(record 1 0)" '.quantities.energy | .quality == "partial" and (.reason | test("switched off"))'
    holds "$(record 3 0)" '.quantities.flops.quality == "measured"'
    holds "$(outbox)" 'all(.job_id != 2)'
}

@test "a reload leaves a running step its group and its counts, and a broken file changes nothing" {
    agent_setup icx
    agent_start
    hold 1 0 0-3 "model-dgemm --truth $CLUSTER/truth 0.1"
    wait_until test -s "$CLUSTER/truth"
    agent_reload '[jobs]' 'group = MEM'
    agent_reload 'sample_interval = soon'
    log_has 'keeping the old configuration: .*jobmeter.conf:[0-9]'
    step 2 0 4 true
    release 1 0
    holds "$(record 1 0)" ".group == \"default\" and (.quantities.flops.value | near($(jq .flops "$CLUSTER/truth"); 0.05))"
    holds "$(record 2 0)" '.group == "MEM"'
}

@test "jobmeterd -t names a group that does not exist" {
    agent_setup icx
    env "${ON_NODE[@]}" jobmeterd -t
    agent_configure '[partition gpu]' 'group = FLOPS_XP'
    run -1 env "${ON_NODE[@]}" jobmeterd -t
    [[ $output == *'no group "FLOPS_XP"'* ]]
}

@test "a job's summary comes once, from its batch step, and says when it covers one node of many" {
    agent_setup icx '[jobs]' 'summary = yes'
    agent_start
    SLURM_JOB_NUM_NODES=4 hold 1 batch 0-15
    run --separate-stderr -0 step 1 0 0-15 model-dgemm --truth "$CLUSTER/truth" 0.3
    [ -z "$stderr" ]
    release 1 batch
    run cat "$CLUSTER/1.batch.out"
    [[ $output == *"job 1 ran for"*"CPU package, DRAM"*"this node only"*"jobmeter show 1"* ]]
    holds "$(grep -oP 'floating point +\K[0-9.]+(?= GFLOP,)' <<<"$output")" \
        "near($(jq .flops "$CLUSTER/truth") / 1e9; 0.01)"
}
