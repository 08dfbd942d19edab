#!/usr/bin/env bats
# The reports on modelled GPUs under real Slurm.
# shellcheck disable=SC2016 # jq's variables
load ../lib

setup_file() {
    ((EUID == 0)) || return 0
    cluster_start --model icx --gpus 8 --plugin-args timeout=5000
}

setup() {
    need_root
}

teardown_file() {
    cluster_stop
}

# A job's only step is judged, since a slow start on a loaded machine would dilute the job.
leads() {
    job_json "$1" '.state == "COMPLETED" and all(.steps[]; .state == "COMPLETED") and
        .quantities.core_time.quality != "partial"' >/dev/null
    lead=$(jobmeter show "$1.0" --json | jq -r '.verdicts[0].verdict')
    echo "job $1: $lead"
    [ "$lead" = "$2" ]
}

@test "replayed from a real H200, each kind of work gets its verdict" {
    recording=${JOBMETER_TEST_DATA:-/nowhere}/h200
    [ -d "$recording" ] || recording=$TOP/t/model/gpu/h200
    local -A jobs verdicts=([spin]="GPU busy but nearly empty" [idle]="GPU never used" [triad]="GPU memory-bound"
        [gemm_bf16]="GPU compute-bound" [fma_fp64]="GPU compute-bound" [decode]="GPU memory-bound"
        [h2d]="GPU starved by transfers")
    for piece in "${!verdicts[@]}"; do
        jobs[$piece]=$(submit --gres=gpu:1 --wrap "srun model-gpu --recording $recording $piece")
    done
    for piece in "${!verdicts[@]}"; do leads "${jobs[$piece]}" "${verdicts[$piece]}"; done
    holds "$(jobmeter show "${jobs[gemm_bf16]}.0" --json)" '.verdicts[1].verdict == "GPU power-capped"'
}

names_idle() {
    jobmeter top --json | jq -e --arg job "$1" "[.idle_gpus[]? | select(.job == \$job)] | length == $2" >/dev/null
}

@test "top names the GPUs that a job leaves idle, and show tells of them" {
    job=$(submit --gres=gpu:3 --wrap 'srun model-gpu gemm --gpus 1 600')
    wait_until names_idle "$job" 2
    run -0 jobmeter top --jobs
    echo "$output"
    [[ $output =~ "GPU FLOP/s".*"Idle GPUs".*"job $job of "[a-z]+": n1 GPU "[0-7]", "[0-7]", for " ]]
    scancel "$job"
    job_json "$job" '.state | test("CANCELLED")' >/dev/null
    holds "$(jobmeter show "$job" --json)" '.verdicts[0].verdict == "some GPUs unused" and
        ([.gpus[].figures.gpu_util.value > 0] | sort) == [false, false, true]'
    jobmeter acct -j "$job" | head -n 1 | grep -E 'energy +gpu_util +gpu_flop_rate +gpu_mem_bw'
    curl -s --noproxy '*' "$CLUSTER_URL/metrics" | grep -E '^jobmeter_cluster_gpu_busy_seconds_total [0-9]'
}
