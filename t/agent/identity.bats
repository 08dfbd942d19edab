#!/usr/bin/env bats
# A node, its cluster and a step's processes go by their own names, wherever the agent can get them.
# shellcheck disable=SC2016 # variables of other shells
load lib

setup() {
    agent_setup host 'sample_interval = 0.2' 'report_interval = 0.2' '[node cn001]' 'measure = no'
    daemon_define agent jobmeterd -v
}

teardown() {
    agent_teardown
}

write_slurm_conf() {
    printf '%s\n' ClusterName=Big "NodeName=cn00[0-1] NodeHostname=other,${HOSTNAME%%.*}" >"$SLURM_CONF"
}

@test "a node has its names from slurm.conf before any step, also if that comes late" {
    write_slurm_conf
    agent_start
    log_has 'measuring cn001'
    holds "$(record 0 0)" '.node == "cn001" and .cluster == "big"'
    daemon_kill agent
    rm -r "$SLURM_CONF" "$CLUSTER/state"
    agent_start
    agent_await 'measuring cn001' write_slurm_conf
}

@test "without slurm.conf, the first step names the node, whose section holds for it and after a restart" {
    agent_configure 'report_interval = 0.2' 'sample_interval = 0.2' '[node cn001]' 'summary = yes'
    agent_start
    SLURMD_NODENAME=cn001 STEP_CLUSTER=big run -0 step 1 0 0 true
    [[ $output == *" ran for "* ]]
    holds "$(record 1 0)" '.node == "cn001" and .cluster == "big"'
    record 0 0 '.node == "cn001"'
    holds "$(outbox)" 'map(select(.job_id == 0) | .start_ms) | length == (unique | length)'
    daemon_kill agent
    agent_start
    log_has 'measuring cn001' 2
    daemon_kill agent
    run -1 jobmeter doctor agent
    [[ $output == *"so jobs go unmeasured"* ]]
}

@test "a name on the command line overrules Slurm's" {
    daemon_define agent jobmeterd -v -N n1
    write_slurm_conf
    agent_start
    SLURMD_NODENAME=cn001 step 1 0 0 true
    holds "$(record 1 0)" '.node == "n1" and .cluster == "big"'
}

@test "a step's name stays text, whatever bytes it has and however long it is" {
    agent_start
    export SLURM_JOBMETER_JOB_NAME=job
    SLURM_JOB_NAME=job step 1 0 0 /bin/true
    SLURM_JOB_NAME=$'a"\'\n\xff' step 1 1 0 true
    SLURM_JOB_NAME=$(printf 'é%.0s' {1..100}) step 1 2 0 true
    holds "$(record 1 0)" '.name == "true" and .step_tasks == 1'
    holds "$(record 1 1)" '.name == "a\"\u0027\n?"'
    holds "$(record 1 2)" '.name == "é" * 63'
}

# in_namespace JOB CORES COMMAND: a step whose slurmstepd is process 1 of its own PID namespace. Its task
# then has the id of a kernel thread.
in_namespace() {
    unshare --pid --fork --mount-proc "$BUILD/t/agent/stepd" "$BUILD/stage/lib/jobmeter/jobmeter.so" \
        "$1" 0 "$2" "socket=$SOCKET" timeout=60000 -- sh -c "$3
        until [ -e $CLUSTER/release ]; do sleep 0.1; done" >"$CLUSTER/$1.out" 3>&- &
    HELD+=($!)
}

@test "a step in a PID namespace has its own processes' CPU time, also if it started before the agent" {
    need_root
    unshare --pid --fork --mount-proc true || skip "needs a PID namespace"
    in_namespace 1 0 "$BUILD/t/cluster/burn 0.3"
    wait_until compgen -G "$SOCKET.step.*"
    agent_start
    in_namespace 2 0 "$BUILD/t/cluster/burn 0.6"
    record 1 0 '.state == "running" and (.quantities.cpu_time.value | . >= 0.28 and . < 0.55)'
    record 2 0 '.state == "running" and (.quantities.cpu_time.value | . >= 0.58 and . < 0.9)'
}

@test "two slurmstepds with one process id, each in its PID namespace, get their own energy for sacct" {
    need_root
    unshare --pid --fork --mount-proc true || skip "needs a PID namespace"
    export ENERGY_PLUGIN=$BUILD/stage/lib/jobmeter/acct_gather_energy_jobmeter.so
    [ -e "$ENERGY_PLUGIN" ] || skip "needs the energy plugin"
    agent_teardown
    agent_setup icx 'sample_interval = 0.2' 'report_interval = 0.2'
    export JOBMETER_SOCKET=$SOCKET JOBMETER_TIMEOUT=60000
    agent_start
    in_namespace 1 0-15 :
    record 1 0 '.elapsed > 1'
    in_namespace 2 16 :
    record 2 0 '.elapsed > 0.5'
    touch "$CLUSTER/release"
    wait "${HELD[@]}"
    for job in 1 2; do
        read -r joules _ <"$CLUSTER/$job.out"
        holds "$(record $job 0)" ".quantities.energy.value | near($joules; 0.3; 1)"
    done
}
