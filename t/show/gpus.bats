#!/usr/bin/env bats
# The reports on made-up jobs with GPUs. Each lasts 100 s, and its GPUs have round peaks.
# shellcheck disable=SC2016 # jq's variables
load ../acct/lib

setup_file() {
    export DB=$BATS_FILE_TMPDIR/db JOBMETER_CONF=/dev/null
    make_db '
        at("2026-03-02T08:00:00") as $t |
        # Shares of the time, and of the peaks while busy.
        def gpu: ({busy: 1, fill: 0.95, tensor: 0, dp: 0, bw: 0.1, pcie: 1e6, capped: 0, memory: 6e10} + .) |
            (100 * .busy) as $s | {gpu_time: 100, gpu_busy_time: $s, gpu_sm_time: ($s * .fill),
                gpu_capped_time: (100 * .capped), gpu_memory_peak: .memory, gpu_mem_bytes: ($s * .bw * 4e12),
                gpu_pcie_bytes: (100 * .pcie), gpu_link_bytes: 0, gpu_flops_sp: 0, energy_gpu: (1e4 + 400 * $s),
                gpu_flops_dp: ($s * .dp * 5e13), gpu_flops_tensor: ($s * .tensor * 1e15)} |
            .gpu_flops = .gpu_flops_dp + .gpu_flops_tensor;
        def marked: with_entries(if .key | test("gpu_flops") then .value |= {value: ., quality: "estimated"} else . end);
        def total: . as $all | .[0] | with_entries(.key as $k | .value = ($all | map(.[$k]) |
            if $k == "gpu_memory_peak" then max else add end));
        def host($cpus): {cpu_time: (100 * $cpus), core_time: 400, instructions: 1e11, cycles: 1e11, flops: 3e13,
            flops_dp: 3e13, flops_sp: 0, mem_bytes: 1e12, energy_package: 1e4};
        def gpu_job($id; $cpus; $works): ($works | map(gpu)) as $gpus |
            {job: {job_id: $id, name: "job\($id)", user: "ann", account: "a", ncpus: 4, time_start: $t, time_end: ($t + 100)},
             steps: [{gpus: ($gpus | length), quantities: (host($cpus) + ($gpus | total | marked)),
                devices: [$gpus | to_entries[] | {kind: "gpu", name: "\(.key)", model: "<b>G1", quantities: (.value | marked),
                    memory: 1e11, peak_flops_dp: 5e13, peak_flops_sp: 5e13, peak_flops_tensor: 1e15, peak_bandwidth: 4e12}]}]};
        def series($id; $busy): {series: {cluster: "", node: "n1", job_id: $id, uid: 1000, start_ms: ($t * 1000), point_ms: 10000,
            points: {gpu_time: ($busy | map(10)), gpu_busy_time: $busy, flops: ($busy | map(3e12)),
                gpu_flops: ($busy | map((. // 0) * 8e14))}}};
        def without($pattern): walk(if type == "object" and has("gpu_time") then with_entries(
            if .key | test($pattern) then .value = {value: null, quality: "unavailable", reason: "too old"} else . end) else . end);
        {cluster: "c"},
        {node: "n1", report: {interval: 30, rates: {}, jobs: [], hardware: {arch: "x", cpu: "X", sockets: 1, cores: 4,
            cpus: 4, gpus: 12, peak_flops_dp: 4e11, peak_flops_sp: 8e11, peak_bandwidth: 1e11}}},
        gpu_job(1; 4; [{tensor: 0.8, capped: 0.9}, {tensor: 0.6, capped: 0.9}]),
        gpu_job(2; 4; [{busy: 0, memory: 0}]),
        gpu_job(3; 0.1; [{busy: 0.3, tensor: 0.8}]), series(3; [10, 10, 10, 0, 0, 0, 0, 0, 0, 0]),
        gpu_job(4; 1; [{tensor: 0.8}] + [range(11) | {busy: 0}]),
        gpu_job(5; 1; [{busy: 0, pcie: 2e10}]),
        gpu_job(6; 1; [{busy: 0.3, tensor: 0.8}]), series(6; [range(10) | 3]),
        gpu_job(7; 0.1; [{busy: 0.3, tensor: 0.8}]), series(7; [10, 10, 10, 0, 0, 0, 0, 0, null, 0]),
        gpu_job(8; 1; [{fill: 0.01, bw: 0, memory: 1e9}]),
        gpu_job(9; 1; [{bw: 0.85, dp: 0.01}]),
        gpu_job(10; 1; [{tensor: 0.2, bw: 0.3}]),
        (gpu_job(11; 1; [{busy: 0, pcie: 0}]) | without("flops|bytes|sm_")),
        (gpu_job(12; 1; [{busy: 0}]) | without("gpu_[^t]")),
        (gpu_job(13; 1; [{tensor: 0.8}]) | .job.time_end += 300 | .steps[0] += {step: "0", time_end: ($t + 100)}),
        job({job_id: 14, name: "cpu", user: "bob", account: "a", ncpus: 4, time_start: $t, time_end: ($t + 100)};
            host(1) + ({} | gpu | map_values({value: null, quality: "unavailable", reason: "no GPU", applies: false})))'
}

show() {
    jobmeter show --db "$DB" "$@"
}

verdicts() {
    show "$1" --json | jq -r '[.verdicts[].verdict] | join(" + ")'
}

@test "each kind of GPU job gets its verdicts, and none for the work of its CPUs" {
    prints "GPU compute-bound + GPU power-capped" verdicts 1
    prints "GPU never used" verdicts 2
    prints "GPU left idle" verdicts 3
    prints "some GPUs unused" verdicts 4
    prints "GPU starved by transfers" verdicts 5
    prints "GPU starved by the CPU" verdicts 6
    prints "GPU busy but nearly empty + would fit a smaller GPU" verdicts 8
    prints "GPU memory-bound" verdicts 9
    prints "" verdicts 10
    prints "compute-bound" verdicts 14
    [[ $(words show 3) == *"idle since 2026-03-02 08:00:30: the last 1 min 10 s of 1 min 40 s"* ]]
    [[ $(show 4) == *"11 of the job's 12 GPUs"*"Ask for 1,"* ]]
}

@test "time that was not counted is not idle, and a GPU without counters is judged by what it has" {
    prints "GPU mostly idle" verdicts 7
    prints "GPU never used" verdicts 11
    holds "$(show 12 --json)" '.verdicts == [] and (.unchecked | index("GPU never used"))'
    [[ $(show 11) == *"GPU arithmetic   -"*"gpu_mem_bytes, gpu_flops unavailable: too old"* ]]
}

@test "the GPUs' figures are over the allocation and their peaks, alike in show and acct" {
    holds "$(show 1 --json)" '.figures | (.gpu_flop_rate | .quality == "estimated" and .value == 1.4e15) and
        (map_values(.value) | .gpu_util == 1 and .gpu_seconds == 200 and .gpu_mem_bw == 8e11 and .gpu_memory_share == 0.6 and
            (.gpu_flop_share | near(0.7; 1e-9)) and (.gpu_mem_bw_share | near(0.1; 1e-9)) and .gpu_model == "<b>G1")'
    prints $'1|1|0.7|0|\n3|0.3|0.24|0|70\n14||||' \
        acct -XnP -j 1,3,14 -o jobid,gpu_util,gpu_flop_share,unused_gpus,gpu_idle_seconds
    holds "$(show 13 --json)" '[.figures, .gpus[0].figures] |
        all(.gpu_seconds == (.gpu_seconds + {value: 400, quality: "measured"}) and .gpu_util.value == 0.25)'
    holds "$(show 13.0 --json)" '.figures.gpu_util.value == 1 and .gpus[0].figures.gpu_util.value == 1'
}

@test "FLOP a joule has the GPUs on both sides, or is unavailable" {
    holds "$(show 1 --json)" '.figures.flop_per_joule | .quality == "estimated" and (.value | near((1.4e17 + 3e13) / 11e4; 1e-6))'
    holds "$(show 11 --json)" '.figures.flop_per_joule | .value == null and .reason == "too old"'
    holds "$(show 14 --json)" '.figures.flop_per_joule.value == 3e9'
}

@test "show has a line for each GPU, says what FLOP assume, and calls the CPUs' figures theirs" {
    run -0 show 1
    [[ $output == *"2 GPUs (<b>G1)"*"GPU arithmetic   1.40 PFLOP/s^"*"CPU arithmetic"*"full multiply-add"* ]]
    grep -E '^n1 +1 +100% +95% +600 TFLOP/s\^ +400 GB/s +55.9 GiB +500 W$' <<<"$output"
    show 3 | grep '^GPU FLOP/s .* up to 800 TFLOP/s^'
    run -1 grep -E '^(Arithmetic|Bandwidth|FLOP/s) ' <(show 3)
    [[ $(show 4) == *"least busy of 12 GPUs"* && $(show 4 --nodes | grep -cE '^n1 +[0-9]+ +[0-9]+%  .*GiB') == 12 ]]
    for job in 1 3 4 11; do fits_100_columns show "$job"; done
    [[ $(show 14) != *GPU* && $(show 14 --html) != *GPU* ]]
    [[ $(jobmeter compare --db "$DB" 1 9) == *"GPU FLOP "*"CPU FLOP "*"full multiply-add"* ]]
}

@test "the page has the GPUs' roofline, table and timelines" {
    run -0 show 3 --html
    [[ $output == *"GPU roofline"*"tensor 1.00 PFLOP/s"*"job: 240 TFLOP/s at 2000 FLOP/B"*"CPUs alone"*"CPUs: 300 GFLOP/s"* ]]
    [[ $output == *"<h2>GPUs</h2>"*">Busy GPUs</text>"* && $output != *"<b>G1"* ]]
}

@test "acct's table has the GPUs' columns on a cluster with GPUs, and the fields for programs stay" {
    [[ $(words acct -X -j 1) == *"energy gpu_util gpu_flop_rate gpu_mem_bw"*"100% 1.40 PFLOP/s^ 800 GB/s"*"multiply-add"* ]]
    [[ $(acct -P -j 1) != *gpu_* && $(acct --csv -j 1) != *gpu_* ]]
    DB=$BATS_TEST_TMPDIR/db
    make_db 'two_threads_a_core("n1"), job({time_start: 1000, time_end: 1100}; {cpu_time: 1})'
    [[ $(acct -j 1) == *flop_rate* && $(acct -j 1) != *gpu* ]]
}

@test "nodes without GPUs take nothing from top's sum of the GPUs" {
    DB=$BATS_TEST_TMPDIR/db
    make_db 'def node($name; $gpus; $rates): {node: $name, seen_ms: (now * 1000 | floor), report: {interval: 3000, jobs: [],
            rates: ($rates + {flops: 1e9}), hardware: {arch: "x", cpu: "X", sockets: 1, cores: 4, cpus: 4, gpus: $gpus}}};
        node("c1"; 0; {flops: 2e9}), node("g1"; 4; {gpu_time: 3, gpu_busy_time: 1, gpu_flops: 5e14})'
    [[ $(words jobmeter top --db "$DB") == *"2.00 GFLOP/s on CPUs 3.0 GPUs held, 1.0 busy, 500 TFLOP/s^ Node"*" g1 "*" c1 "* ]]
}

@test "summary has GPU-hours held and used, and a job whose use is unknown weighs by its GPUs" {
    holds "$(summary -j 1,3,13,14 --json)" '.total | .gpu_seconds.value == 700 and .quantities.gpu_busy_time.value == 330 and
        (.gpu_util.value | near(330 / 700; 1e-9))'
    holds "$(summary -j 4,12,14 --json)" '.total | .gpu_seconds == {value: 1300, quality: "measured"} and
        (.gpu_util | .quality == "partial" and (.value | near(1 / 12; 1e-9)))'
    holds "$(summary -S 2026-03 --json)" '.total.gpu_seconds == .all_jobs.gpu_seconds'
    [[ $(words summary -j 4) == *"GPU-hours GPU-h used CPU FLOP energy GPU FLOP"*" 0.333 0.0278 "*"full multiply-add"* ]]
    [[ $(summary -j 14) != *GPU* && $(summary -j 4 --csv | head -n 1) == "$(summary -j 14 --csv | head -n 1)" ]]
}

@test "--waste ranks GPU jobs by their idle GPU time, apart from the others" {
    holds "$(summary --waste --top 2 -S 2026-03 --json)" '.not_judged == 1 and
        [.jobs[] | [.job_id, .wasted_gpu_seconds, .wasted_core_seconds]] == [[4, 1100, null], [13, 300, null], [14, null, 300]]'
    holds "$(summary --waste --by account -S 2026-03 --json)" '.groups[0] | .wasted_core_seconds == 300 and .wasted_gpu_seconds == 1910'
    [[ $(words summary --waste --top 1 -S 2026-03) == *"GPU-hours"*" job4 0.333 8.3% 0.306 "*"core-hours"*" cpu "* ]]
    fits_100_columns summary --waste -S 2026-03
}
