#!/usr/bin/env bats
# jobmeter topology and jobmeter groups.
load ../lib
load node

setup() {
    use_own_config
}

@test "topology agrees with the kernel about this machine" {
    holds "$(jobmeter topology --json)" ".cpus == $(getconf _NPROCESSORS_ONLN) and .cpus == (.per_cpu | length)"
}

@test "topology gives each CPU's place" {
    model skx,cores=4,numa=2
    run -0 on_model jobmeter topology
    [[ $output == *"2 sockets, 8 cores, 16 CPUs"* ]]
    holds "$(on_model jobmeter topology --json)" '(.numa_nodes | length == 4)
        and (.domains | map(.cores)) == [4, 4]
        and (.per_cpu | group_by(.core) | map(length) | unique) == [2]'
    [ "$(on_model jobmeter topology --csv | head -n 1)" = cpu,core,socket,l3,numa_node,domain ]
}

@test "topology assumes no L3, clock or dense core ids" {
    model a64fx,holes
    holds "$(on_model jobmeter topology --json)" \
        '(.domains | map(.cores)) == [6, 6, 6, 6] and all(.per_cpu[]; .l3 == null) and .model != ""'
    on_model jobmeter topology | grep '^CMG 3'
}

@test "topology prints each captured machine with all its CPUs" {
    [ -d "${JOBMETER_TEST_DATA:-}/topologies" ] || skip "needs JOBMETER_TEST_DATA"
    local file
    for file in "$JOBMETER_TEST_DATA"/topologies/*.xml; do
        HWLOC_XMLFILE=$file jobmeter topology >/dev/null
        holds "$(HWLOC_XMLFILE=$file jobmeter topology --json)" \
            ".cpus == $(grep -c 'type="PU" .*cpuset' "$file") and all(.per_cpu[]; .domain != null)"
    done
}

@test "the list of groups says which work on this CPU" {
    model hsx
    run -0 on_model jobmeter groups
    grep -E '^FLOPS_DP +(no|in part) ' <<<"$output"
    grep -E '^MEM +yes ' <<<"$output"
}

@test "a group, in any letter case, shows its sources and formulas" {
    model icx
    run -0 on_model jobmeter groups mem
    grep -E '^mem_read_bytes +B +perf_event, imc: 64' <<<"$output"
    grep ^Metric <<<"$output"
}

@test "--check is silent for a known group, and names the nearest to an unknown one" {
    run -0 jobmeter groups --check flops_dp
    [ -z "$output" ]
    run -3 jobmeter groups --check FLOP_DP
    one_line_with "the nearest is 'FLOPS_DP'"
}

@test "--check accepts a group that only other nodes can count, and the other commands say why" {
    model zen4
    printf '[group]\narchs = spr, emr\nquantities = cycles\n' >site/groups/DIVIDE.ini
    run -0 on_model jobmeter groups --check divide
    [ -z "$output" ]
    run -3 on_model jobmeter groups divide
    one_line_with "DIVIDE is only for spr, emr"
    run -125 on_model jobmeter run -g divide true
    one_line_with "DIVIDE is only for spr, emr"
    printf '[group]\nquantities = x\n[quantities]\nx = CAS_READ\n' >site/groups/INTEL.ini
    run -0 on_model jobmeter groups --check intel
}

@test "the agent takes a group of many quantities without complaint" {
    model icx
    printf '%s\n' '[group]' "quantities = $(echo x{1..30})" '[quantities]' x{1..30}' = cycles' \
        >site/groups/default.ini
    run -0 on_model jobmeterd -t
    [ -z "$output" ]
}
