#!/usr/bin/env bats
# Modelled GPUs under real Slurm. Their device files are numbered against NVML's order.
# shellcheck disable=SC2016 # variables of jq and of other shells
load ../lib
load lib

setup_file() {
    ((EUID == 0)) || return 0
    cluster_start --model icx --gpus 8 --plugin-args timeout=5000 --slurm-conf PrologFlags=Contain
}

setup() {
    need_root
}

teardown_file() {
    cluster_stop
}

@test "a job's GPUs each have their figures, peaks and tracks, and the unused one shows" {
    job=$(submit --gres=gpu:2 --wrap 'srun model-gpu triad --gpus 1 2')
    job_json "$job" >/dev/null
    holds "$(sqlite3 -json "$CLUSTER_DB" "SELECT d.* FROM devices d JOIN jobs j ON j.id = d.job
        WHERE j.job_id = $job AND step_id = 0")" '
        (map(.quantities | fromjson | .gpu_busy_time.value | round) | sort == [0, 2]) and
        all(.model == "NVIDIA H200" and (.memory | near(150.8e9; 0.01)) and
            (.peak_bandwidth | near(4814e9; 0.001)) and (.peak_flops_dp | near(67e12; 0.01)))'
}

@test "an allocation that runs no step has its GPUs from its start, and leaves no file" {
    job=$(salloc --no-shell --gres=gpu:3 2>&1 | sed -n 's/.*Granted job allocation //p')
    wait_until test -s "$CLUSTER/run/agent-n1.sock.job.$job"
    sleep 3
    scancel "$job"
    holds "$(job_json "$job" '.steps != [] and (.steps[0].state | test("RUNNING") | not)')" 'step("extern") |
        .elapsed as $s | .quantities | (.energy_gpu.value | near(360 * $s; 0.05)) and
        (.gpu_time.value | near(3 * $s; 0.01)) and .gpu_busy_time.value == 0'
    wait_until test ! -e "$CLUSTER/run/agent-n1.sock.job.$job"
}

@test "a job without GPUs has none, although the node has" {
    holds "$(job_json "$(submit --wrap 'sleep 0.2')")" '.quantities | .energy.quality != "partial" and
        all(.energy_gpu, .gpu_time, .gpu_flops; .reason == "the job has no GPU on the node")'
}
