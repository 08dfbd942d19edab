#!/usr/bin/env bats
# A database and an outbox that version 1 of each schema wrote must open whole, now and later.
load ../lib
load lib

setup_file() {
    server_start_stored 1
}

teardown_file() {
    cluster_stop
}

@test "the stored database ends up with the schema of a new one" {
    has_schema_of_a_new_one
}

@test "every job, step, record and series of the stored database is read" {
    run -0 jobmeter db check
    [[ $output == *"4 jobs, 11 steps, 14 records and 3 time series from 2 nodes"* ]]
    [ "$(jobmeter acct -j 1,2 -X -n -P -o JobID,JobName,Account,State,ExitCode,NNodes)" = \
        $'1|dgemm|physics|COMPLETED|0:0|2\n2_1|it\'s|physics|COMPLETED|0:0|1\n2_2|it\'s|physics|FAILED|1:0|1' ]
    holds "$(jobmeter acct -j 1 --json | jq '.jobs[0]')" '
        (.quantities.energy | .quality == "measured" and (.value | near(2660; 0.01))) and
        (.quantities.flops | .quality == "partial" and .coverage < 1 and .reason != null) and
        (step("0") | .quantities.flops.value / .elapsed | near(3.77e12; 0.01)) and
        step("1").quantities.branches.value > 0'
    jobmeter show 1 --html | grep -q '<svg'
}

@test "a backup of format 1 is read as it is, and gives what the migrated database gives" {
    before=$(cksum <"$CLUSTER/state/backup.db")
    for report in 'acct -j 1,2 --json' 'show 1 --json' 'show 1 --html' 'summary -j 1,2 --by node --csv'; do
        # shellcheck disable=SC2086 # a command and its options
        diff <(jobmeter $report --db "$CLUSTER/state/backup.db" || echo failed) <(jobmeter $report)
    done
    jobmeter db check --db "$CLUSTER/state/backup.db"
    [ "$(cksum <"$CLUSTER/state/backup.db")" = "$before" ]
    logged server 'migrating .* from format 1 to 2'
}

@test "every item of the stored outbox is delivered" {
    before=$(sql 'SELECT cpu_time FROM jobs WHERE job_id = 4')
    holds "$(peer deliver n1 await empty)" '.dropped_records == 0'
    metric_is server_records_total 4
    metric_is server_series_total 1
    holds "$(jobmeter acct -D -X -j 4 --json)" "[.jobs[].quantities.cpu_time.value > $before] == [true]"
}

# block LANGUAGE PAGE: the example in that language.
block() {
    awk -v start='```'"$1" '/^```/ { inside = $0 == start; next } inside' "$TOP/doc/$2"
}

@test "the manual's query and batch work, and it lists every metric" {
    [[ $(sql "$(block sql schema.md)") == physics\|4\|0.001 ]]
    holds "$(block json http.md | peer post /v2/batch)" '. == {stored: 1, rejected: 0, hold: 0}'
    peer deliver n1 report null await acknowledged
    peer batch n1 99 1000 | peer post /v2/batch
    mock sinfo "echo 'n1|n1|idle'"
    daemon_kill server HUP
    wait_until metric_is slurm_nodes 1
    diff <(scrape | sed -n 's/^# TYPE jobmeter_\(\w*\).*/\1/p' | sed -E 's/^(node|cluster|account|partition)_//' | sort -u) \
        <(sed -n '/^## Prometheus/,/^## [^P]/p' "$TOP/doc/http.md" | grep '^| `' | cut -d '|' -f 2 | grep -oE '\w+' |
            sed -E 's/^(node|cluster|LEVEL)_//' | grep -vx server_slurm_age_seconds | sort -u)
}

@test "steps and records have the columns and values of format 1, in old rows and in new" {
    for table in steps records; do
        columns=$(sqlite3 "$CLUSTER/state/backup.db" "SELECT group_concat(name) FROM pragma_table_info('$table')")
        [[ $(sql "SELECT group_concat(name) FROM pragma_table_info('$table')") == "$columns",* ]]
        diff <(sqlite3 "$CLUSTER/state/backup.db" "SELECT * FROM $table WHERE job < 4") \
            <(sql "SELECT $columns FROM $table WHERE job < 4")
    done
    peer batch n1 77 1000 | jq '.records[].quantities.cpu_time.value = 1.234567 | .records[].elapsed = 0.25 |
        .records += (.records | map(.step = "1", (.step = "1" | .start_ms += 1)))' | peer post /v2/batch
    job='job = (SELECT id FROM jobs WHERE job_id = 77)'
    sql_is "SELECT DISTINCT cpu_time, elapsed, group_name FROM records WHERE $job" '1.234567|0.25|default'
    sql_is "SELECT state, cpu_time, elapsed, group_name FROM steps WHERE $job AND step_id = -5" \
        'COMPLETED|1.234567|0.25|default'
    sql_is "SELECT state, cpu_time, group_name FROM stored_steps WHERE $job AND step_id = -5" 'C|-1234567.0|'
}
