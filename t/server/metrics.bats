#!/usr/bin/env bats
# /metrics: who gets what, its counters, and which nodes are silent.
load ../lib
load lib

setup() {
    server_start 'slurm_interval = 0.1'
    TOKEN=${CLUSTER_DB%/*}/metrics.token
    START=$(($(date +%s) - 600))
}

teardown() {
    cluster_stop
}

# report NODE [JQ]: a batch with only a report, changed by the filter.
report() {
    peer batch "$1" 1 1000 | jq -c "del(.records, .series) | ${2:-.}" | peer post /v2/batch >/dev/null
}

# step REVISION STATE JOULES: job 7 on n1 has used so much of its packages' energy.
step() {
    peer batch n1 7 1000 | jq -c --arg state "$2" "del(.series) | .records[0] |=
        (.start_ms = ${START}000 | .revision = $1 | .state = \$state | .quantities.energy_package.value = $3)" |
        peer post /v2/batch >/dev/null
}

public() {
    web "$CLUSTER_URL/metrics" | awk -v name="jobmeter_$1" '$1 == name { print $2 }'
}

joules_are() {
    metric_is 'node_energy_joules_total{node="n1",domain="package"}' "$1" &&
        metric_is 'account_energy_joules_total{account="physics",domain="package"}' "$1" &&
        metric_is 'partition_energy_joules_total{partition="main",domain="package"}' "$1" &&
        [ "$(public 'cluster_energy_joules_total{domain="package"}')" = "$1" ]
}

job_runs() {
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "INSERT INTO jobs (job_id, source, uid, time_submit, time_start, state,
        account, partition) VALUES (7, 2, 1000, $START, $START, 'RUNNING', 'physics', 'main')"
}

@test "without the token there are only the cluster's sums and the server's health" {
    job_runs
    step 1 running 100
    report n2
    run -0 web "$CLUSTER_URL/metrics"
    [[ $output != *@(node=|account=|partition=|job_id=|physics)* ]]
    [ "$(public cluster_power_watts) $(public cluster_cpus) $(public nodes)" = '200 128 2' ]
    metric_is 'node_power_watts{node="n2"}' 100
    [[ $(scrape) != *job_id=* ]]
}

@test "the token is private, lasts, and can be replaced; another is refused" {
    report n1
    [ "$(stat -c %a "$TOKEN")" = 600 ]
    first=$(cat "$TOKEN")
    ((${#first} == 64))
    daemon_kill server
    server_up
    [ "$(cat "$TOKEN")" = "$first" ]
    for wrong in "${first%?}" "${first}0" x; do
        run -0 web --write-out '%{http_code}' --oauth2-bearer "$wrong" "$CLUSTER_URL/metrics"
        [[ $output == *metrics.token*401 ]]
    done
    printf ' a-token-of-our-own-making\r\n' >"$TOKEN"
    web --header 'authorization: bearer a-token-of-our-own-making' "$CLUSTER_URL/metrics" | grep -q 'node="n1"'
    : >"$TOKEN"
    [[ $(scrape) != *'node="n1"'* ]]
}

@test "counters grow with a step's records, and count nothing twice" {
    job_runs
    step 1 running 100
    step 2 running 350
    step 2 running 350
    step 1 running 100
    joules_are 350
    daemon_kill server
    server_up
    step 3 running 400
    joules_are 50
    daemon_kill server KILL
    server_up
    step 4 running 500
    step 5 ended 520
    step 5 ended 520
    joules_are 20
    metric_is 'node_energy_joules_total{node="n1",domain="gpu"}' ''
    job_is 7 '.quantities.energy_package.value == 520'
}

@test "job_metrics adds the jobs that run, for the bearer of the token" {
    job_runs
    configure server job_metrics yes
    daemon_kill server HUP
    step 1 running 100
    wait_until metric_is \
        'job_energy_joules_total{job_id="7",user="1000",account="physics",partition="main",domain="package"}' 100
    [[ $(web "$CLUSTER_URL/metrics") != *job_id=* ]]
    command -v promtool >/dev/null || skip "needs promtool"
    scrape | promtool check metrics
    web "$CLUSTER_URL/metrics" | promtool check metrics
}

@test "the alert on dropped records needs no token, and no restart sets it off" {
    drops() {
        report "$1" ".outbox = {items: 0, bytes: 0, dropped_series: 0, dropped_records: $2}"
    }
    drops n1 0
    [ "$(public node_dropped_records_total)" = 0 ]
    drops n1 3
    drops n2 2
    drops n1 0
    daemon_kill server KILL
    server_up
    drops n2 2
    [ "$(public node_dropped_records_total)" = 5 ]
}

@test "a node that Slurm has powered down or removed is not silent" {
    for node in asleep removed dead by-host; do report $node '.report_age = 200'; done
    report alive
    [ "$(public silent_nodes)" = 4 ]
    mock sinfo "printf '%s\n' 'asleep|asleep|idle~' 'dead|dead|down*' 'alive|alive|idle' 'cn1|by-host.example.org|idle'"
    wait_until metric_is silent_nodes 2
    metric_is off_nodes 2
    metric_is 'node_up{node="asleep"}' ''
    metric_is 'node_up{node="dead"}' 0
    holds "$(jobmeter top --json)" '[.nodes[].node] | sort == ["alive", "by-host", "dead"]'

    report removed
    metric_is 'node_up{node="removed"}' 1
    mock sinfo "echo 'asleep|asleep|allocated'"
    wait_until metric_is 'node_up{node="asleep"}' 0
}

@test "a restart makes no node silent, and does not hide one that is" {
    report dead '.report_age = 200'
    report alive
    daemon_kill server
    sqlite3 "$CLUSTER_DB" "UPDATE nodes SET seen_ms = seen_ms - 500000"
    sqlite3 "$CLUSTER_DB" "UPDATE meta SET value = value - 500000 WHERE key = 'reports_written_ms'"
    server_up
    [ "$(public silent_nodes)" = 1 ]
    metric_is 'node_up{node="alive"}' ''
    metric_is 'node_up{node="dead"}' 0
}
