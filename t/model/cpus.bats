#!/usr/bin/env bats
# Every group on every modelled CPU, through `jobmeter run`, against the truth.
# shellcheck disable=SC2016 # jq's variables
load ../lib
load lib

declare -gA GROUP_GIVES=(
    [default]=default_quantities
    [FLOPS_DP]='"flops_dp"'
    [FLOPS_SP]='"flops_sp"'
    [MEM]='"mem_bytes", "mem_read_bytes", "mem_write_bytes"'
    [MEM_DP]='"mem_bytes", "flops_dp"'
    [ENERGY]='"energy", "energy_package", "energy_dram"'
    [CLOCK]='"cycles"'
    [BRANCH]='"branches", "branch_misses"'
    [L2]='"l2_load_bytes", "l2_evict_bytes", "l2_fetch_bytes", "l2_misses"'
    [L3]='"l3_load_bytes", "l3_evict_bytes", "l3_misses"'
)

# measure_group CPU GROUP SECONDS [SETTING...]: leave the record and its truth in the node's folder.
# It starts no jq, which would take longer than all the rest.
measure_group() {
    local record
    node "$1,fast,cores=4" "${@:4}"
    record=$(on_node jobmeter run -a -g "$2" --json model-mixed --truth "$NODE/truth" "$3")
    echo "{\"cpu\": \"$1\", \"asked\": \"$2\", \"truth\": $(<"$NODE/truth"), ${record#\{}" >"$NODE/result"
}

# measure_groups CPUS [SETTING...]: every group on each CPU at once, each on a node of its own.
measure_groups() {
    local cpu group seconds pid pids=()
    for cpu in $1; do
        for group in "${!GROUP_GIVES[@]}"; do
            # Static power also counts in the real seconds that a busy machine takes to start it.
            seconds=100
            [[ ! $group =~ default|MEM_DP|ENERGY ]] || seconds=$(long_on "$cpu" 3600)
            measure_group "$cpu" "$group" "$seconds" "${@:2}" 3>&- &
            pids+=($!)
        done
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    cat "$BATS_TEST_TMPDIR"/*/result
}

# each_group CHECK CPUS [SETTING...]: CHECK(cpu; quantity) holds for all that each group gives.
each_group() {
    local group records filter=no_wrong_number
    for group in "${!GROUP_GIVES[@]}"; do
        filter+=", (select(.asked == \"$group\") | $1(.cpu; ${GROUP_GIVES[$group]}))"
    done
    records=$(measure_groups "${@:2}")
    [ "$(wc -l <<<"$records")" = $((${#GROUP_GIVES[@]} * $(wc -w <<<"$2"))) ]
    check "$records" "\"\\(.cpu) \\(.asked): \" + ($filter)"
}

groups_match_truth() {
    each_group exact_if_countable "$*"
}

msr_matches_truth() {
    each_group exact_if_msr_can "$*" 'backends = msr' 'msr_writes = yes'
}

@test "Haswell-EP to Cascade Lake: each group matches the truth" {
    groups_match_truth hsx bdx skx clx
}

@test "Ice Lake to Clearwater Forest: each group matches the truth" {
    groups_match_truth icx spr emr gnr srf cwf
}

@test "Zen2 to Zen6: each group matches the truth" {
    groups_match_truth zen2 zen3 zen4 mi300a zen5 zen6
}

@test "A64FX and Neoverse: each group matches the truth" {
    groups_match_truth a64fx n1 v1 v2 grace graviton2 graviton3 graviton4
}

@test "later Arm cores: each group matches the truth" {
    groups_match_truth n2 n3 v3 vera monaka ampereone
}

@test "Intel through MSRs alone: each group matches the same truth" {
    msr_matches_truth hsx bdx skx clx icx spr emr gnr srf
}

@test "AMD through MSRs alone: each group matches the same truth" {
    msr_matches_truth zen2 zen3 zen4 zen5
}
