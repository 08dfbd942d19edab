#!/usr/bin/env bats
# The agent on modelled GPUs that fail, and when it has them open.
# shellcheck disable=SC2016 # variables of jq and of other shells
load lib

teardown() {
    if [ "${FREEZER:-}" ]; then echo THAWED >"$FREEZER/freezer.state"; fi
    agent_teardown
    if [ "${FREEZER:-}" ]; then wait_until rmdir "$FREEZER"; fi
}

# gpus N[,SWITCH...]: a step's number for a GPU is NVML's, since no Slurm gives device files.
gpus() {
    agent_setup icx "nvml_library = $BUILD/t/model/bin/libnvidia-ml.so" 'sample_interval = 0.5' 'report_interval = 0.5'
    model-gpu create "$CLUSTER/model" "$1"
    agent_start
    export SLURM_GPUS_ON_NODE=1 SLURM_STEP_GPUS=0
}

fault() {
    model-gpu set "$CLUSTER/model" "$@"
}

gpus_are() {
    model-gpu status "$CLUSTER/model" | jq -e "$1" >/dev/null
}

helpers() {
    pgrep --parent "$(daemon_pid agent)" jobmeter-helper
}

no_helper() {
    ! helpers
}

@test "a GPU is open only while a job has it, and its neighbour loses nothing when it is let go" {
    gpus 3
    hold 1 0 0
    SLURM_STEP_GPUS=1 hold 2 0 1
    wait_until gpus_are '[.cards[].is_open] == [true, true, false]'
    run ! model-gpu reset "$CLUSTER/model" 1
    release 2 0
    wait_until -2 model-gpu reset "$CLUSTER/model" 1
    release 1 0
    holds "$(record 1 0)" '.elapsed as $s | .quantities | (.gpu_busy_time | .value == 0 and .quality != "partial") and
        .gpu_mem_bytes.value == 0 and (.energy_gpu.value | near(120 * $s; 0.01; 15))'
    wait_until no_helper
    opens=$(model-gpu status "$CLUSTER/model" | jq -c '[.cards[].opens]')
    sleep 2
    gpus_are "[.cards[].opens] == $opens and all(.cards[]; .is_open | not)"
    holds "$(record 0 0 true)" '.gpus == 3 and .quantities.energy_gpu.quality == "estimated"'
}

@test "a step does not get the work or the memory of the one before it" {
    gpus 1
    SLURM_JOB_GPUS=0 hold 1 batch 0
    step 1 0 0 model-gpu gemm --memory 90 0.7
    step 1 1 0 model-gpu idle --memory 1 0.7
    holds "$(record 1 0)" '.quantities | .gpu_memory_peak.value == 90e9 and (.gpu_busy_time.value | near(0.7; 0.15))'
    holds "$(record 1 1)" '.quantities | .gpu_memory_peak.value == 1e9 and .gpu_busy_time.value < 0.001 and .gpu_mem_bytes.value < 1e9'
}

@test "a GPU before Hopper gives busy time, memory and energy, and says why it has no FLOP" {
    gpus 1,a100
    step 1 0 0 model-gpu gemm --busy 0.5 2
    holds "$(record 1 0)" '.quantities | (.gpu_busy_time.value | near(1; 0.15)) and .gpu_memory_peak.value == 20e9 and
        (.energy_gpu.value | near(810; 0.1)) and all(.gpu_flops, .gpu_mem_bytes; .value == null and (.reason | test("Hopper")))'
}

@test "a GH200's energy is the GPU's own, without the CPU that its meter covers too" {
    gpus 1,gh200
    step 1 0 0 model-gpu triad 2
    holds "$(record 1 0)" '.quantities.energy_gpu | .quality == "estimated" and (.value | near(1100; 0.1))'
}

@test "a call that NVML refuses costs only what needs it" {
    gpus 1,refuse=NumGpuCores
    step 1 0 0 model-gpu triad 0.5
    holds "$(record 1 0)" '.quantities | .gpu_flops.value == null and .gpu_mem_bytes.value > 0 and .energy_gpu.value > 0'
    fault refuse=TotalEnergy
    step 2 0 0 model-gpu triad 1.5
    holds "$(record 2 0)" '.quantities | .gpu_flops.value > 0 and .energy_gpu.value == null and .energy.quality == "partial"'
}

@test "NaN, a counter that is reset and a GPU that falls off the bus each mark only their own values" {
    gpus 4
    for gpu in 0 1 2; do SLURM_STEP_GPUS=$gpu hold $((gpu + 1)) 0 $gpu; done
    record 3 0 '.quantities.energy_gpu.value > 100'
    fault zero=0 lost=1
    record 1 0 '.quantities.energy_gpu.quality == "partial"'
    fault nan
    record 3 0 '.quantities.gpu_mem_bytes.reason != null'
    for job in 1 3 2; do release $job 0; done
    holds "$(record 1 0)" '.elapsed as $s | .quantities | (.gpu_busy_time | .value == 0 and .quality != "partial") and
        (.energy_gpu | (.reason | test("reset")) and (.value / .coverage / $s | near(120; 0.1)))'
    holds "$(record 2 0)" '.quantities | .gpu_time.quality == "measured" and
        all(.energy_gpu, .gpu_busy_time; .quality != "measured" and (.reason | test("off the bus")))'
    holds "$(record 3 0)" '.quantities | (.gpu_mem_bytes.reason | test("cannot be")) and
        .gpu_flops.quality == "estimated" and .energy_gpu.quality != "partial"'
}

@test "a sample that was held up makes no window so short that an idle GPU shows traffic" {
    gpus 1,stall
    step 1 0 0 sleep 1.5
    holds "$(record 1 0)" '.quantities.gpu_mem_bytes.value == 0'
}

@test "a driver that does not match is asked ever more rarely, and the job keeps its CPUs' power" {
    gpus 1,mismatch
    step 1 0 0 sleep 5
    gpus_are '.starts <= 7'
    holds "$(record 1 0)" '.elapsed as $s | .quantities | (.gpu_time.value | near($s; 0.01)) and
        (.energy_gpu.reason | test("different versions"))'
}

@test "GPUs whose driver comes up after the agent are found without a job, and without a reload" {
    gpus 1,no-driver
    step 1 0 0 true
    holds "$(record 1 0)" '.quantities.energy_gpu.quality == "unavailable"'
    fault no-driver=0
    wait_until -60 gpus_are '.cards[0] | .opens > 0 and (.is_open | not)'
    step 2 0 0 model-gpu spin 0.5
    holds "$(record 2 0)" '.quantities.energy_gpu | .quality == "measured" and .value > 0'
}

@test "a new driver is used without a reload" {
    gpus 1
    step 1 0 0 true
    wait_until gpus_are 'all(.cards[]; .is_open | not)'
    fault new-driver
    step 2 0 0 model-gpu spin 0.5
    holds "$(record 2 0)" '.quantities.gpu_busy_time.value | near(0.5; 0.3)'
}

# A frozen process cannot be killed, like one that a driver holds.
@test "no second helper starts beside one that cannot be killed" {
    [ -w /sys/fs/cgroup/freezer ] || skip "needs root and cgroup v1"
    gpus 1
    hold 1 0 0
    record 1 0 '.quantities.energy_gpu.value > 0'
    first=$(helpers)
    FREEZER=/sys/fs/cgroup/freezer/${CLUSTER##*/}
    mkdir "$FREEZER"
    echo "$first" >"$FREEZER/cgroup.procs"
    echo FROZEN >"$FREEZER/freezer.state"
    agent_reload 'enabled = no'
    agent_reload "nvml_library = $BUILD/t/model/bin/libnvidia-ml.so" 'sample_interval = 0.5' 'report_interval = 0.5'
    TIMEOUT=2000 step 2 0 1 sleep 2
    holds "$(record 2 0)" '.quantities.energy_gpu.value == null'
    [ "$(helpers)" = "$first" ]
    echo THAWED >"$FREEZER/freezer.state"
    has_another() { helpers | grep -qvx "$first"; }
    wait_until has_another
}
