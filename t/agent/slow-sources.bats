#!/usr/bin/env bats
# Nothing slow runs where hooks are answered. A step here gives up on the agent after the plugin's
# usual time, so a hook that waited behind a source would leave it partial or unrecorded.
# shellcheck disable=SC2016 # variables of jq and of other shells

load lib

teardown() {
    agent_teardown
}

gpu_setup() {
    agent_setup icx "nvml_library = $BUILD/t/agent/.libs/libnvml.so" 'sample_interval = 0.5' 'report_interval = 0.5'
    export SLURM_GPUS_ON_NODE=1 SLURM_STEP_GPUS=0
}

helpers() {
    pgrep --parent "$(daemon_pid agent)" jobmeter-helper
}

@test "NVML is loaded only in a helper, which gives each GPU's figures and ends with the agent" {
    gpu_setup
    agent_start STANDIN_GPUS=100,200
    SLURM_GPUS_ON_NODE=2 SLURM_STEP_GPUS=0,1 step 1 0 0 sleep 0.5
    holds "$(record 1 0)" '.elapsed as $s | [.devices[] | [.kind, .name, (.quantities.energy_gpu.value / $s / 20 | round)]] ==
        [["gpu", "0", 5], ["gpu", "1", 10]]'
    hold 2 0 0
    record 2 0 '.quantities.energy_gpu.value > 0'
    helper=$(helpers)
    grep -q libnvml "/proc/$helper/maps"
    run -1 grep -q libnvml "/proc/$(daemon_pid agent)/maps"
    daemon_kill agent KILL
    wait_until process_gone "$helper"
}

@test "while NVML hangs, steps are measured, and only their GPUs' energy is missing" {
    gpu_setup
    agent_start STANDIN_GPUS=100 "STANDIN_HANG=$CLUSTER/hang"
    touch "$CLUSTER/hang"
    TIMEOUT=2000 SLURM_JOBMETER=summary step 1 0 0 model-dgemm 0.3
    SLURM_GPUS_ON_NODE='' TIMEOUT=2000 step 2 0 0 model-dgemm 0.3
    holds "$(record 1 0)" '.quantities | .flops.quality == "measured" and .energy.quality == "partial" and
        (.energy_gpu | .value == null and (.reason | test("does not answer")))'
    holds "$(record 2 0)" '.quantities | .flops.quality == "measured" and .energy.quality == "apportioned"'
    (($(helpers | wc -l) == 1))

    rm "$CLUSTER/hang"
    record 0 0 '.quantities.energy_gpu | .quality == "partial" and (.reason | test("too late"))'
    step 3 0 0 sleep 0.3
    holds "$(record 3 0)" '.quantities.energy_gpu.quality == "measured"'
}

@test "an agent starts and measures although NVML hangs from the first call" {
    gpu_setup
    touch "$CLUSTER/hang"
    agent_start STANDIN_GPUS=100 "STANDIN_HANG=$CLUSTER/hang"
    TIMEOUT=2000 step 1 0 0 model-dgemm 0.2
    holds "$(record 1 0)" '.quantities | .flops.quality == "measured" and .energy_gpu.value == null'
}

@test "a helper that dies is replaced, and the time between is marked" {
    gpu_setup
    agent_start STANDIN_GPUS=100
    hold 1 0 0
    record 1 0 '.quantities.energy_gpu.value > 50'
    first=$(helpers)
    kill -s KILL "$first"
    record 1 0 '.quantities.energy_gpu | .quality == "partial" and .value > 150'
    release 1 0
    holds "$(record 1 0)" '.elapsed as $all | .quantities.energy_gpu | .value / .coverage / $all | near(100; 0.05)'
    [ "$(helpers)" != "$first" ]
}

@test "the GPUs are read before a reload, so switching off loses none of their energy" {
    nvml="nvml_library = $BUILD/t/agent/.libs/libnvml.so"
    agent_setup icx "$nvml"
    agent_start STANDIN_GPUS=100
    SLURM_GPUS_ON_NODE=1 SLURM_STEP_GPUS=0 hold 1 0 0
    sleep 1
    agent_reload "$nvml" 'enabled = no'
    holds "$(record 1 0 '.elapsed > 1')" '.quantities.energy_gpu.value / .elapsed | near(100; 0.05)'
}

@test "while the agent is switched off, a step's survivors are still looked for" {
    agent_setup host
    agent_start
    hold 1 0 0 "($BUILD/t/cluster/burn 0.5; touch $CLUSTER/worked; exec sleep 3) &"' :'
    agent_reload 'enabled = no'
    wait_until test -e "$CLUSTER/worked"
    release 1 0
    holds "$(record 1 0)" '.quantities.cpu_time | .value > 0.3 or .quality == "partial"'
}

@test "reloads, switching off and the agent's end while NVML hangs leave no process or descriptor behind" {
    gpu_setup
    settings=("nvml_library = $BUILD/t/agent/.libs/libnvml.so" 'sample_interval = 0.1')
    agent_start STANDIN_GPUS=100 "STANDIN_HANG=$CLUSTER/hang"
    before=$(agent_descriptors)
    touch "$CLUSTER/hang"
    for job in 1 2 3; do
        SLURM_JOBMETER=summary step $job 0 0 sleep 0.1 &
        agent_reload "${settings[@]}" 'enabled = no'
        agent_reload "${settings[@]}"
        wait $!
    done
    rm "$CLUSTER/hang"
    settled() { (($(helpers | wc -l) == 1 && $(agent_descriptors) == before)); }
    wait_until settled

    helper=$(helpers)
    touch "$CLUSTER/hang"
    SLURM_JOBMETER=summary hold 4 0 0 true
    touch "$CLUSTER/4.0.release"
    daemon_kill agent HUP
    daemon_kill agent TERM
    wait_until process_gone "$helper"
    holds "$(record 4 0 true)" '.quantities.energy_gpu.value == null'
}

@test "a peaks.json that cannot be read holds nothing up" {
    agent_setup icx 'sample_interval = 0.2' 'report_interval = 0.2'
    mkdir "$CLUSTER/state"
    mkfifo "$CLUSTER/state/peaks.json"
    agent_start
    TIMEOUT=2000 step 1 0 0 model-dgemm 0.5
    holds "$(record 1 0)" '.quantities.flops.quality == "measured"'
}

@test "the thread that answers hooks never lists /proc" {
    agent_setup icx 'sample_interval = 0.1' 'report_interval = 10'
    agent_start
    hold 1 0 0 "for i in \$(seq 300); do sleep 100 & echo \$!; done >$CLUSTER/sleepers"
    reads() { awk '$1 == "syscr:" { print $2 }' "$1/io"; }
    agent=/proc/$(daemon_pid agent)
    all=$(reads "$agent") own=$(reads "$agent/task/${agent##*/}")
    has_scanned() { (($(reads "$agent") - all > 5000)); }
    wait_until -90 has_scanned
    all=$(($(reads "$agent") - all)) own=$(($(reads "$agent/task/${agent##*/}") - own))
    xargs kill <"$CLUSTER/sleepers"
    ((own < all / 4))
}
