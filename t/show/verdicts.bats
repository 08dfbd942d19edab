#!/usr/bin/env bats
# Modelled jobs under real Slurm get the verdict that their work deserves.
load ../lib

setup_file() {
    cluster_start --nodes 3 --model icx --model icx --model icx,no-perf,no-msr,no-powercap \
        --plugin-args timeout=5000
}

teardown_file() {
    cluster_stop
}

# judged JOB: wait for its records, and print what show makes of it.
judged() {
    job_json "$1" '.state == "COMPLETED" and all(.steps[]; .state == "COMPLETED") and
        .quantities.core_time.quality != "partial"' >/dev/null && jobmeter show "$1" --json
}

# The step alone is asked about where a slow start on a loaded machine could make the job idle.
leads() {
    judged "${1%.*}" >/dev/null
    holds "$(jobmeter show "$1" --json)" ".verdicts[0].verdict == \"$2\" ${3:+and ($3)}"
}

@test "DGEMM is compute-bound and gets no advice, and STREAM is bandwidth-bound" {
    dgemm=$(submit -w n1 --exclusive --wrap 'srun -c32 model-dgemm 2')
    stream=$(submit -w n2 --exclusive --wrap 'srun -c32 model-stream 2')
    leads "$dgemm.0" compute-bound '.verdicts | length == 1 and .[0].advice == null'
    leads "$stream.0" bandwidth-bound '.verdicts | length == 1 and .[0].advice != null'
}

@test "a job's own group gives its figures, and MEM_DP keeps the FLOP, the roofline and the verdict" {
    dgemm=$(submit -w n1 --exclusive --jobmeter=MEM_DP --wrap 'srun -c32 model-dgemm 2')
    caches=$(submit -w n2 --exclusive --jobmeter=L2 --wrap 'srun -c32 model-stream 2')
    leads "$dgemm.0" compute-bound '.figures | .flops.value == null and (.dp_share.value | near(0.85; 0.3))'
    [[ $(jobmeter show "$dgemm" --html) == *"Arithmetic, DP"*"job, DP only"* ]]
    holds "$(judged "$caches")" '.figures | .l2_load_bytes.unit == "B" and .l2_load_bandwidth.value > 1e9'
    [[ $(jobmeter acct -X "$caches" -o l2_load_bandwidth) == *" GB/s"* ]]
}

@test "idle and scalar jobs are named so; a healthy one gets no advice, and idle cores need no counters" {
    idle=$(submit -w n1 -c4 --wrap 'model-idle 2')
    scalar=$(submit -w n1 -c4 --wrap 'srun -c4 model-scalar 2')
    healthy=$(submit -w n2 --exclusive --wrap 'srun -c32 model-mixed 2')
    uncounted=$(submit -w n3 -c4 --wrap 'model-idle 2')
    leads "$idle" "idle cores"
    leads "$scalar.0" "not vectorised"
    judged "$healthy" >/dev/null
    # Modelled work has no threads to count.
    holds "$(jobmeter show "$healthy.0" --json)" '.verdicts == [] and .unchecked - ["more threads than cores"] == []'
    holds "$(judged "$uncounted")" '.verdicts[0].verdict == "idle cores" and .figures.flops.quality == "unavailable"'
}

@test "uneven work is an imbalance" {
    leads "$(submit -w n1,n2 --exclusive --wrap 'srun -c32 model-imbalanced 2')" imbalanced \
        '.figures.most_flop_node.value == "n1"'
}

@test "a low clock is a slow node" {
    # shellcheck disable=SC2016 # the task expands it
    job=$(submit -w n1,n2 --exclusive --wrap \
        'srun -c32 sh -c "exec model-mixed --clock \$((10 - 4 * SLURM_NODEID))e-1 3"')
    leads "$job" "slow node" '.figures.slowest_node.value == "n2"'
}

@test "a job whose socket another saturates has a noisy neighbour" {
    loud=$(submit -w n1 -c12 -m block:block --wrap 'model-stream --bandwidth 1.25 600')
    wait_until job_in_state "$loud" RUNNING
    victim=$(submit -w n1 -c4 -m block:block --wrap 'srun -c4 model-stream --bandwidth 0.25 2')
    leads "$victim.0" "noisy neighbour" '.figures.others_share.value > 0.8'
    scancel "$loud"
}
