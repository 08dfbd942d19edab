#!/usr/bin/env bats
# Jobs of real Slurm that share a socket, on each kind of CPU and on faulty ones.
# shellcheck disable=SC2016 # jq's variables
load ../lib
load lib

SOUND=(bdx skx icx gnr srf zen2 zen4 zen5 a64fx grace graviton3)
SPECS=("${SOUND[@]}" "icx,dead-core" "zen4,dead-flops" "zen2,instructions=16" "zen3,idle-poll"
    "bdx,phantom" "spr,dead-memory,dead-energy" "zen4,hog=5")
WORKLOADS=(dgemm stream idle)

# On each node, three jobs of four cores that start their work together. One job before them runs
# each workload alone, because a fit that has seen one load only cannot tell what costs the power.
setup_file() {
    local options=() spec name i cpus
    for spec in "${SPECS[@]}"; do options+=(--model "$spec,fast"); done
    cluster_start --nodes "${#SPECS[@]}" "${options[@]}" --plugin-args timeout=20000 \
        --jobmeter-conf '[agent]' --jobmeter-conf 'report_interval = 1h'
    cd "$CLUSTER/work" || return
    for ((i = 1; i <= ${#SPECS[@]}; i++)); do
        submit -w "n$i" -c "$(four_cores "n$i")" --wrap 'model-dgemm 300; model-stream 300' >/dev/null
    done
    wait_until -120 queue_empty
    exec {gate}>gate
    flock "$gate"
    for ((i = 1; i <= ${#SPECS[@]}; i++)); do
        cpus=$(four_cores "n$i")
        for name in "${WORKLOADS[@]}"; do
            submit -w "n$i" -c "$cpus" --wrap "touch n$i-$name.ready; flock -s gate true
                exec model-$name --truth n$i-$name.truth 900" >"n$i-$name.id"
        done
    done
    wait_until -120 all_ready
    exec {gate}>&-
}

# four_cores NODE: as a number of CPUs.
four_cores() {
    echo $((4 * $(sinfo -h -n "$1" -o %Z)))
}

all_ready() {
    local ready=(*.ready)
    [ ${#ready[@]} = $((${#SPECS[@]} * ${#WORKLOADS[@]})) ]
}

teardown_file() {
    cluster_stop
}

# job_on SPEC WORKLOAD: its record, with its truth.
job_on() {
    local i=0
    while [ "${SPECS[i++]}" != "$1" ]; do :; done
    job_and_truth "$(<"$CLUSTER/work/n$i-$2.id")" "n$i-$2"
}

# check_job SPEC WORKLOAD FILTER
check_job() {
    check "$(job_on "$1" "$2")" "\"$1, $2: \" + ($3)"
}

# check_split_by_cpu_time SPEC: the two busy jobs have the same CPU time, so each must get half of
# what they truly used together, and the idle job only its static power. Half is far from either's
# true traffic, which is therefore marked.
check_split_by_cpu_time() {
    check "[$(job_on "$1" dgemm), $(job_on "$1" stream)]" "\"$1: \" + ("'map(with_held_time)
        | (map(.truth) | {energy: (map(.energy) | add / 2), mem_bytes: (map(.mem_bytes) | add / 2)}) as $half
        | .[] | .truth = $half | has_quality("energy_package"; "apportioned"), has_quality("mem_bytes"; "estimated"),
        within("energy", "mem_bytes"; 0.02))'
    check_job "$1" idle 'with_held_time | within("energy"; 0.02)'
}

# The model's dgemm writes less for each read than its stream, which makes its traffic 6% too high.
@test "each job gets its own FLOP, and its share of traffic and energy" {
    local cpu name failed=0
    for cpu in "${SOUND[@]}"; do
        for name in dgemm stream; do
            check_job "$cpu" $name "exact(\"flops\", \"instructions\"),
                has_quality(\"mem_bytes\"; \"apportioned\"), within(\"mem_bytes\"; 0.07),
                (select(can_count(\"$cpu\"; \"energy\")) | with_held_time | within(\"energy\"; 0.02))" ||
                failed=1
        done
    done
    ((!failed))
}

@test "an idle job gets its cores' static power, and none of its neighbours' work" {
    local cpu failed=0
    for cpu in "${SOUND[@]}" zen3,idle-poll; do
        check_job "$cpu" idle "
            ((\"flops\", \"mem_bytes\", \"cycles\") as \$name
                | select(.quantities[\$name].value | . == null or . > 1e9) | shown(\$name)),
            (select(can_count(\"${cpu%,*}\"; \"energy\")) | with_held_time | within(\"energy\"; 0.02))" ||
            failed=1
    done
    ((!failed))
}

@test "with dead core counters, those are unavailable and the meters are split by CPU time" {
    check_job icx,dead-core dgemm 'withheld("flops", "instructions")'
    check_split_by_cpu_time icx,dead-core
    check_job zen4,hog=5 dgemm 'withheld("flops")'
    check_split_by_cpu_time zen4,hog=5
}

@test "with a dead FLOP counter, the meters are split by the other events" {
    check_job zen4,dead-flops dgemm 'withheld("flops"), exact("instructions"),
        within("mem_bytes"; 0.07), (with_held_time | within("energy"; 0.02))'
}

@test "an impossible count is withheld, and the rest stands" {
    check_job zen2,instructions=16 dgemm 'withheld("instructions"), exact("flops")'
    check_job bdx,phantom stream 'within("mem_bytes"; 0.02)'
}

@test "dead meters are unavailable, and the cores are still counted" {
    check_job spr,dead-memory,dead-energy stream 'withheld("mem_bytes", "energy"), exact("flops")'
}
