#!/usr/bin/env bats
# jobmeter nodes, and the same problems in /metrics. The peer stands in for the agents.
load ../lib
load lib

setup() {
    server_start 'slurm_interval = 0.1'
    VERSION=$(jobmeter --version | cut -d ' ' -f 2)
}

teardown() {
    cluster_stop
}

# report NODE [JQ]: the report of a healthy node, changed by the filter.
report() {
    peer batch "$1" 1 1000 | jq -c "del(.records, .series) | .report.version = \"$VERSION\" |
        .self_check = {fingerprint: \"f\", result: \"passed\"} | ${2:-.}" | peer post /v2/batch >/dev/null
}

# slurm_lists 'NAME|HOST|STATE'...
slurm_lists() {
    mock sinfo "printf '%s\n' ${*@Q}"
    daemon_kill server HUP
}

problems() {
    jobmeter nodes --json | jq -r '[.nodes[] | [.node, .problems[].problem] | join(":")] | join(" ")'
}

problems_are() {
    [ "$(problems)" = "$1" ]
}

counted() {
    web "$CLUSTER_URL/metrics" | awk -v name="jobmeter_problem_nodes{problem=\"$1\"}" '$1 == name { print $2 }'
}

@test "nodes are held against Slurm's list: without an agent, silent, powered down, removed or renamed" {
    for node in asleep removed dead old-name; do report $node '.report_age = 200'; done
    report n2
    report n10
    run -0 jobmeter nodes
    [[ $output == *'no list of nodes from Slurm'* ]]
    slurm_lists 'asleep|asleep|idle~' 'dead|dead|down*' 'n2|old-name.example.org|mixed' 'n10|n10|idle' \
        'n10|n10|idle' 'bare|bare|allocated' 'cloud|cloud|idle~'
    wait_until problems_are 'asleep bare:no_agent cloud dead:silent n2 n10'
    [ "$(counted no_agent) $(counted silent) $(metric silent_nodes) $(metric slurm_nodes)" = '1 1 1 6' ]
    metric_is 'node_problem{node="bare",problem="no_agent"}' 1
    [[ $(web "$CLUSTER_URL/metrics") != *bare* ]]
    run -0 jobmeter nodes
    [ "${lines[0]}" = '6 nodes: 2 up, 2 powered down, 1 silent, 1 without an agent. 2 have a problem.' ]
    [[ $output == *'No agent (1)'*'bare: no agent'*'Fix: Install'*'Silent (1)'*'Slurm has it down'*'3 min'* ]]

    report bare
    problems_are 'asleep bare cloud dead:silent n2 n10'
    slurm_lists 'n2|n2|idle' 'n10|n10|idle' 'bare|bare|idle' 'cloud|cloud|idle'
    wait_until problems_are 'bare cloud:no_agent n2 n10'
}

@test "a meter is dead once three reports have lacked it, also after a restart, and lives again" {
    report n1 '.report_age = 100'
    report never-had-one '.report_age = 100 | del(.report.rates.energy)'
    report never-had-one 'del(.report.rates.energy)'
    report n1 '.report_age = 98 | del(.report.rates.energy)'
    report n1 '.report_age = 60 | del(.report.rates.energy)'
    problems_are 'n1 never-had-one'
    report n1 'del(.report.rates.energy)'
    problems_are 'n1:dead_meter never-had-one'
    [ "$(counted dead_meter)" = 1 ]
    daemon_kill server KILL
    server_up
    report n1 '.report.rates = {}'
    report n1 'del(.report.rates.energy)'
    holds "$(jobmeter nodes -N n1 --json)" '.nodes[0].problems[0].detail == "it no longer reads energy"'
    report n1
    [ "$(counted dead_meter)" = 0 ]
}

@test "an old version, a self-check that failed or is missing, and records that wait, each with its fix" {
    report a '.report.version = "0.0.9"'
    report b '.self_check += {result: "failed", failed: {flops: "2.0 times the work"}}'
    report c 'del(.self_check)'
    report d '.outbox = {items: 5000, bytes: 1, dropped_series: 0, dropped_records: 0} | .self_check.result = "waiting"'
    report e '.self_check.result = "off" | .report.version = "99.0"'
    problems_are 'a:old_version b:failed_self_check c:no_self_check d:records_waiting:no_self_check e'
    run -0 jobmeter nodes --all
    [[ $output == *'b: flops counted 2.0 times the work'* ]]
    [ "$(grep -c '^  Fix: ' <<<"$output")" = 4 ]
    [ -z "$(awk 'length > 100' <<<"$output")" ]
    [ "$(jobmeter nodes --problem ' Old_Version, records_waiting' --csv -n | cut -d , -f 1 | xargs)" = 'a d' ]
    run -2 jobmeter nodes --problem no_agnet
    [[ $output == *'did you mean no_agent?'* ]]
    run -1 jobmeter nodes -N nowhere
}

@test "the server tells a user nothing of the fleet" {
    need_root
    report n1
    run -1 as_user nobody jobmeter nodes --json
    [[ $output == *'only admins'* && $output != *n1* ]]
}
