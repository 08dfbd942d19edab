#!/usr/bin/env bats
# The server beside nodes and clients of earlier and later releases.

load ../lib
load lib

setup_file() {
    server_start
}

teardown_file() {
    cluster_stop
}

# post JOB FILTER: send that job's batch, changed by the jq filter, and print the answer.
post() {
    peer batch n1 "$1" 1000 | jq -c "$2" | peer post "${3:-/v2/batch}"
}

@test "a later release's quantities are kept and summed, each by its own rule" {
    holds "$(post 1 '.records[0].quantities += ([range(30) | {"later_\(.)": {value: ., quality: "estimated"}}] | add)
        | .records[0].quantities.later_peak = {value: 5, quality: "measured", max: true}
        | .records += [.records[0] | .step = "0"] | .news = {}')" '.stored == 3 and .rejected == 0'
    sql_is "SELECT json_extract(extras, '$.later_29.value'), json_extract(extras, '$.later_peak.value')
        FROM jobs WHERE job_id = 1" '58.0|5.0'
}

@test "a quantity that an earlier server kept among the extras is read like any other" {
    batch=$(peer batch n1 2 1000)
    peer post /v2/batch <<<"$batch"
    daemon_kill server
    sqlite3 "$CLUSTER_DB" "INSERT INTO marks SELECT NULL, json_remove(json, '$.flops') FROM marks
            WHERE id = (SELECT marks FROM jobs WHERE job_id = 2);
        UPDATE jobs SET marks = last_insert_rowid(), flops = NULL,
            extras = '{\"flops\": {\"value\": 7, \"quality\": \"scaled\"}}' WHERE job_id = 2"
    server_up
    holds "$(jobmeter acct -X -j 2 --json)" '.jobs[0].quantities.flops | .value == 7 and .quality == "scaled"'
    jq -c '.records[0].revision += 1' <<<"$batch" | peer post /v2/batch
}

@test "each device's figures and a group's definitions are stored with their record" {
    post 3 '.records[0] += {group: "MINE", definitions: {twice: {unit: "B", formula: "2 * flops"}},
        devices: [{kind: "gpu", name: "1", model: "H200", quantities: {energy_gpu: {value: 9, quality: "measured"}}}]}'
    sql_is "SELECT kind, name, model, json_extract(quantities, '$.energy_gpu.value') FROM devices" 'gpu|1|H200|9'
    sql_is 'SELECT name, group_name, unit, formula FROM definitions' 'twice|MINE|B|2 * flops'
}

@test "what was rejected is stored once a server can read it" {
    holds "$(post 4 '.records[0].state = "paused"')" '.rejected == 1'
    run -0 jobmeter db check --db "$CLUSTER_DB"
    [[ $output == *'keeps 1 items'* ]]
    daemon_kill server
    sqlite3 "$CLUSTER_DB" "UPDATE rejected SET json = json_set(json, '$.state', 'ended')"
    server_up
    stored 4 4
    metric_is server_rejected_items 0
}

@test "what was rejected takes at most 256 MiB, and its series go first" {
    unreadable='.records[0].state = "paused" | .series[0].points = "!" * 6000'
    post 6 "$unreadable"
    batch=$(peer batch n1 7 1000 | jq -c "$unreadable")
    peer post /v2/batch <<<"$batch"
    peer post /v2/batch <<<"$batch"
    sql_is 'SELECT bytes FROM rejected_size' "$(sql 'SELECT 4 * 1024 + sum(length(json)) FROM rejected')"
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" 'UPDATE rejected_size SET bytes = 256 * 1024 * 1024'
    post 8 '.records[0].state = "paused"'
    sql_is "SELECT kind, count(*) FROM rejected GROUP BY kind" $'record|3\nseries|1'
    logged server 'has dropped its 1 oldest'
}

@test "programs of 0.1.0 are told to upgrade, and the records that its nodes have kept are taken" {
    for path in /v1/batch /v1/query /v1/status; do
        run -1 post 5 . "$path"
        [[ $output == *'(426)'*'upgrade jobmeter on this host'* ]]
    done
    none_stored 5 5
    holds "$(post 5 'del(.records[0].format)')" '.stored == 2'
    stored 5 5
}
