#!/usr/bin/env bats
# run, topology and doctor on modelled GPUs, with no daemon.
# shellcheck disable=SC2016 # variables of jq and of other shells
load ../lib
load ../model/lib

# gpus N[,SWITCH...]
gpus() {
    node icx,unprivileged '[agent]' "nvml_library = $BUILD/t/model/bin/libnvidia-ml.so"
    model-gpu create "$NODE" "$1"
}

@test "run gives the FLOP, bytes and energy of the GPUs that its command used" {
    gpus 3
    record=$(measure -- sh -c 'CUDA_VISIBLE_DEVICES=1 model-gpu gemm --truth $TRUTH 1.5')
    holds "$record" '.truth as $truth | .elapsed as $s | [.gpus[].name] == ["1"] and (.quantities |
        (.gpu_flops.value | near($truth.gpu_flops; 0.05)) and .gpu_flops.quality == "estimated" and
        (.gpu_mem_bytes.value | near($truth.gpu_mem_bytes; 0.03)) and .cpu_time.quality == "measured" and
        (.energy_gpu.value | near($truth.gpu_active_energy + 120 * $s; 0.1)))'
    run -0 on_node jobmeter run model-gpu triad --gpus 1 1
    grep -E 'NVIDIA H200 +[0-9]+% .* TB/s .* W' <<<"$output"
    run -0 on_node jobmeter run --csv model-gpu triad 0.3
    (($(grep -c '^gpu,[0-2],.*,gpu_mem_bytes,[0-9]' <<<"$output") == 3))
}

@test "a field of run holds only the CPUs' FLOP against their energy, with GPUs or without" {
    fields=(-a --fields 'flop_per_joule,energy_scope,all_flops,gpu_flop_per_joule')
    of_cpus='.quantities as $of | .metrics | .energy_scope.value == "package+dram" and
        (.flop_per_joule.value | near($of.flops.value / $of.energy.value; 1e-6))'
    node icx '[agent]' "nvml_library = $BUILD/t/model/bin/libnvidia-ml.so"
    holds "$(measure "${fields[@]}" -- model-dgemm 0.1)" "$of_cpus"' and .all_flops.value == $of.flops.value'
    model-gpu create "$NODE" 1
    holds "$(measure "${fields[@]}" -- model-gpu gemm 0.3)" "$of_cpus"' and
        (.all_flops.value | near($of.flops.value + $of.gpu_flops.value; 1e-6)) and
        (.gpu_flop_per_joule.value | near($of.gpu_flops.value / $of.energy_gpu.value; 1e-6))'
}

@test "run keeps a GPU on which its command worked too briefly to be seen" {
    gpus 3
    holds "$(measure -- sh -c 'CUDA_VISIBLE_DEVICES=0 model-gpu gemm 0.6; CUDA_VISIBLE_DEVICES=1 model-gpu gemm 0.02
        sleep 0.3')" '[.gpus[].name] == ["0", "1"]'
}

@test "run does not give another program's work to its command" {
    gpus 2
    CUDA_VISIBLE_DEVICES=0 on_node model-gpu gemm 4 3>&- &
    holds "$(measure -- sleep 0.6)" '[.gpus[].name] == ["1"] and .quantities.gpu_flops.value == 0'
    holds "$(CUDA_VISIBLE_DEVICES=0 measure -- model-gpu spin 0.6)" '.quantities.gpu_flops |
        .value == null and (.reason | test("another program"))'
    wait $!
}

@test "run measures its command although the driver hangs" {
    gpus 1,hang
    record=$(measure -- model-dgemm 0.1)
    model-gpu set "$NODE" hang=0
    holds "$record" '.exit_status == 0 and (.quantities.gpu_flops.reason | test("does not answer"))'
}

@test "topology lists the GPUs with their memory and peaks" {
    gpus 2,mig=1/33/99
    holds "$(on_node jobmeter topology --json)" '[.gpus[].name] == ["0", "1.0", "1.1"] and (.gpus[0] |
        .model == "NVIDIA H200" and (.peak_bandwidth | near(4814e9; 0.001)) and (.peak_flops_sp | near(67e12; 0.01)))'
    on_node jobmeter topology | grep -E '^0 +NVIDIA H200 +/dev/nvidia'
}

@test "doctor says what the GPUs give, or why they give nothing" {
    gpus 2,a100
    run on_node jobmeter doctor hardware --json
    holds "$output" '[.. | objects | select(.topic == "gpus")] | length == 1 and
        (.[0] | tostring | test("GPU 0 to 1.*gives energy_gpu, gpu_busy_time.*Hopper"))'
    model-gpu set "$NODE" mismatch
    mkdir "$NODE/site/gpus"
    printf '[gpu]\r\nfp46 = 1\r\n' >"$NODE/site/gpus/mine.ini"
    run on_node jobmeter doctor hardware --json
    [[ $output == *"different versions"* && $output == *"mine.ini:2: there is no key fp46"* ]]
}

@test "a site's file gives a GPU its weights" {
    gpus 1
    mkdir "$NODE/site/gpus"
    printf '%s\r\n' '[GPU]' 'Match = capability 1.0 , name *h200' 'cores_per_sm = 128' 'fp32 = 128' >"$NODE/site/gpus/mine.ini"
    holds "$(measure -- sh -c 'model-gpu sgemm --truth $TRUTH 1')" '.truth as $truth | .quantities |
        (.gpu_flops_sp.value | near($truth.gpu_flops / 2; 0.05)) and .gpu_flops_dp.value == null and
        .gpu_flops.quality == "partial"'
}
