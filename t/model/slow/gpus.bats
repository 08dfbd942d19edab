#!/usr/bin/env bats
# Known and recorded work on eight modelled GPUs at once. Their readings must be on time, so this
# needs a machine on which nothing else runs.
# shellcheck disable=SC2016 # variables of jq and of other shells
load ../../lib
load ../lib

setup_file() {
    ((EUID == 0)) || return 0
    cluster_start --model icx --gpus 8 --plugin-args timeout=5000 --slurm-conf PrologFlags=Contain
    # Here eight jobs start at once on a machine of few CPUs, and the readings must still be on time.
    renice -n -15 -p "$(daemon_pid agent-n1)" >/dev/null || true
}

setup() {
    need_root
}

teardown_file() {
    cluster_stop
}

# What a step's GPUs should have used: their idle power all the time, and the workloads' on top.
TRUE_ENERGY='(.truth.gpu_active_energy + 120 * (step("0") | .quantities.gpu_time.value))'

@test "each kind of work gets its FLOP, bytes, busy time, memory and energy, on its own GPU" {
    local -A jobs
    for kind in gemm dgemm sgemm triad h2d spin idle; do
        jobs[$kind]=$(submit --gres=gpu:1 --wrap "srun model-gpu $kind --memory 7 --truth $kind.truth 4")
    done
    for kind in "${!jobs[@]}"; do
        holds "$(job_and_truth "${jobs[$kind]}" "$kind")" '.truth as $truth | '"$TRUE_ENERGY"' as $joules |
            (.quantities | .gpu_flops.quality == "estimated" and .gpu_memory_peak.value == 7e9) and
            (step("0") | .elapsed as $s | .quantities |
                ([to_entries[] | select(.key | test("^gpu_(flops|mem_|pcie|busy|sm)")) |
                    .key as $name | .value.value | near($truth[$name]; 0.05)] | length == 8 and all) and
                (.gpu_capped_time.value | near($truth.gpu_capped_time; 0.1)) and
                (.gpu_time.value | near($s; 0.01)) and (.energy_gpu.value | near($joules; 0.01; 100)))'
    done
    (($(wc -l <"$CLUSTER/model/n1/gpu-tasks.truth") == 7))
}

# Pieces are named by their line, since the recording has some kinds of work twice.
@test "each piece of the H200's recording gets its energy, bytes and FLOP" {
    recording=${JOBMETER_TEST_DATA:-/nowhere}/h200
    [ -d "$recording" ] || recording=$TOP/t/model/gpu/h200
    mapfile -t pieces < <(tail -n +2 "$recording/work.csv" | cut -d , -f 1)
    for i in "${!pieces[@]}"; do
        jobs[i]=$(submit --gres=gpu:1 --wrap "srun model-gpu --recording $recording --truth $i.truth $((i + 1))")
    done
    for i in "${!pieces[@]}"; do
        case ${pieces[i]} in
        fma_* | gemm_fp64 | gemm_fp32) flops='near($truth.known_flops; 0.05)' ;;
        gemm_bf16 | train) flops='near($truth.known_flops; 0.06)' ;;
        add_fp64 | gemm_tf32) flops='near(2 * $truth.known_flops; 0.1)' ;;
        gemm_fp8) flops='near($truth.known_flops / 2; 0.1)' ;;
        *) flops='. >= 0' ;;
        esac
        [[ ${pieces[i]} =~ copy|triad|decode ]] && bytes='near($truth.known_bytes; 0.03)' || bytes='. >= 0'
        record=$(job_and_truth "${jobs[i]}" "$i")
        jq -r --arg piece "${pieces[i]}" 'def step($name): .steps[] | select(.step == $name);
            def ratio($a; $b): if $b > 0 then $a / $b * 1000 | round / 1000 else "-" end;
            (step("0") | .quantities) as $got | "\($piece): FLOP \(ratio($got.gpu_flops.value; .truth.known_flops)),
            bytes \(ratio($got.gpu_mem_bytes.value; .truth.known_bytes)),
            energy \(ratio($got.energy_gpu.value; '"$TRUE_ENERGY"'))" | gsub("\n *"; " ")' <<<"$record"
        holds "$record" '.truth as $truth | '"$TRUE_ENERGY"' as $joules | step("0") | .quantities |
            (.energy_gpu.value | near($joules; 0.01; 70)) and (.gpu_flops.value | '"$flops"') and
            (.gpu_mem_bytes.value | '"$bytes"')'
    done
}
