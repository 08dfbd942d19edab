#!/usr/bin/env bats
# Jobs of real Slurm on every modelled CPU, against the truth.
# shellcheck disable=SC2016 # jq's variables
load ../lib
load lib

# Long enough for every energy register to wrap (Intel's holds 262,144 J), and for the real seconds
# that a busy machine takes to launch a step not to matter.
SECONDS_OF_WORK=10800
OTHER_NODES=("zen4,old-kernel" "spr,generic-names,no-power-pmu" "zen4,no-perf,no-powercap"
    "icx,no-perf,no-powercap" icx)
# A node costs seconds here, so those whose default group is another's are left to cpus.bats.
mapfile -t CPUS < <(printf '%s\n' "${MODELLED_CPUS[@]}" | grep -vxE 'cwf|zen6|n2|n3|v3|ampereone')
SPECS=("${CPUS[@]}" "${OTHER_NODES[@]}")
SPARE=n${#SPECS[@]}

setup_file() {
    local options=() spec i
    for spec in "${SPECS[@]}"; do options+=(--model "$spec,fast"); done
    cluster_start --nodes "${#SPECS[@]}" "${options[@]}" --plugin-args timeout=20000 \
        --jobmeter-conf '[counters]' --jobmeter-conf 'msr_writes = yes' \
        --jobmeter-conf '[agent]' --jobmeter-conf 'report_interval = 1h' \
        --jobmeter-conf 'sample_interval = 30s'
    for ((i = 1; i < ${#SPECS[@]}; i++)); do
        submit -w "n$i" --exclusive \
            --wrap "srun model-mixed --truth n$i.truth $(long_on "${SPECS[i - 1]}" $SECONDS_OF_WORK)" \
            >"$CLUSTER/work/n$i.id"
    done
}

teardown_file() {
    cluster_stop
}

# whole_node_job SPEC: the record of the job that had that node, with its truth.
whole_node_job() {
    local i=0
    while [ "${SPECS[i++]}" != "$1" ]; do :; done
    # All the nodes work at once, and other test files beside them.
    wait_until -600 job_left_queue "$(<"$CLUSTER/work/n$i.id")"
    job_and_truth "$(<"$CLUSTER/work/n$i.id")" "n$i"
}

whole_node_job_matches_truth() {
    check "$(whole_node_job "$1")" "\"$1: \" + (
        exact_if_countable(\"${1%%,*}\"; default_quantities), no_wrong_number, within(\"cpu_time\"; 0.001))"
}

@test "on every CPU, a whole-node job gets its FLOP, bytes and joules, or the reason why not" {
    local cpu failed=0
    for cpu in "${CPUS[@]}"; do whole_node_job_matches_truth "$cpu" || failed=1; done
    ((!failed))
}

@test "those jobs outlast a wrap of each socket's energy register" {
    holds "$(whole_node_job icx)" '.quantities.energy_package.value > 2 * 262144'
    holds "$(whole_node_job hsx)" '.quantities.energy_package.value > 2 * 262144'
}

@test "so does a job under a kernel without amd_umc, or with generic names and only powercap" {
    whole_node_job_matches_truth zen4,old-kernel
    whole_node_job_matches_truth spr,generic-names,no-power-pmu
}

@test "so does a job that is measured through MSRs alone" {
    whole_node_job_matches_truth zen4,no-perf,no-powercap
    check "$(whole_node_job icx,no-perf,no-powercap)" '
        exact("instructions", "cycles", "flops", "energy_package", "energy_dram"), withheld("mem_bytes")'
}

@test "tasks that Slurm does not bind apart still share their step's CPUs without overlap" {
    id=$(submit -w "$SPARE" --exclusive --wrap 'srun -n 4 --cpu-bind=none model-dgemm --truth 4.truth 600')
    job=$(job_and_truth "$id" 4)
    check "$job" 'exact("flops", "mem_bytes"), within("cpu_time"; 0.001)'
    holds "$job" '.truth.cpu_time | near(32 * 600; 1e-6)'
}

@test "another user's ordinary program counts as scalar work" {
    need_root
    id=$(as_user nobody sbatch --parsable -w "$SPARE" --export=NONE \
        --wrap 'i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done')
    holds "$(job_json "$id")" '.quantities | .cpu_time.value as $seconds
        | $seconds > 0.05 and (.flops.value | near($seconds * 0.7 * 2.9e9; 0.1))'
}
