#!/usr/bin/env bats
# A database and an outbox of format 2 must open whole, now and later. stored/make wrote them.
load ../lib
load lib

setup_file() {
    server_start_stored 2
}

teardown_file() {
    cluster_stop
}

# job_named NAME [ACCT-OPTION...]
job_named() {
    jobmeter acct -a -S 2026-01-01 --name "$1" --json "${@:2}" | jq '.jobs[0]'
}

# Until format 2 is released, a change to its schema needs a run of stored/make.
@test "the stored database ends up with the schema of a new one" {
    has_schema_of_a_new_one
}

@test "every job and step has the values that it had, in the server and in a backup" {
    jobmeter db check
    jobmeter db check --db "$CLUSTER/state/backup.db"
    mapfile -t jobs <"$BATS_TEST_DIRNAME/stored/jobs-2.json"
    [ "$(jobmeter acct -a -X -n -P -S 2026-01-01 | wc -l)" = ${#jobs[@]} ]
    for job in "${jobs[@]}"; do
        id=$(jq -r .id <<<"$job")
        values_stay "$job" "$(jobmeter acct -j "$id" --json | jq '.jobs[0]')"
        values_stay "$job" "$(jobmeter acct -j "$id" --json --db "$CLUSTER/state/backup.db" | jq '.jobs[0]')"
    done
}

@test "its GPUs, groups, time series, imported job and forgotten user are read" {
    gpus=$(job_named "it's a GPU" | jq -r .id)
    holds "$(job_named dgemm)" '.quantities.energy.value > 0 and step("1").quantities.l2_load_bytes.value > 0'
    holds "$(job_named imported)" '.quantities.cpu_time | .quality == "estimated" and .value > 0'
    holds "$(jobmeter show "$gpus" --json)" '[.devices[] | select(.kind == "gpu" and .step == "batch")] | length == 2'
    jobmeter show "$gpus" --series --csv | grep -q gpu
    jobmeter show "$gpus" --html | grep -q '<svg'
    jobmeter summary -a -S 2026-01-01 --by user -n -P | grep '^(forgotten)|1|'
}

@test "every item of the stored outbox is delivered" {
    items=$(sqlite3 "$CLUSTER/state/agent-n1/outbox.db" 'SELECT sum(kind > 0), sum(kind = 0) FROM items')
    holds "$(job_named waiting)" 'step("1").quantities.gpu_flops.value // 0 == 0'
    holds "$(peer deliver n1 await empty)" '.dropped_records == 0'
    [ "$(metric server_records_total)|$(metric server_series_total)" = "$items" ]
    metric_is server_rejected_items 0
    holds "$(job_named waiting)" 'step("1").quantities.gpu_flops.value > 1e13'
    jobmeter db check
}
