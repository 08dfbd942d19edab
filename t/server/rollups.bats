#!/usr/bin/env bats
# The server keeps the roll-ups. t/acct/rollups.c holds them to the scan.
load ../lib
load lib

teardown() {
    cluster_stop
}

# year [OPTION...]
year() {
    jobmeter summary --by account -S 2025-01-01 -E 2026-01-01 -n -P -o cpu_time "$@"
}

all_made() {
    sql_is 'SELECT count(DISTINCT plan), count(*), sum(version > 0) FROM rollups WHERE NOT is_of_idle' '3|3|3'
}

@test "roll-ups are made of what release 0.1.0 stored, and anew after a late record" {
    server_start 'slurm_interval = 0.1'
    daemon_kill server
    old=$CLUSTER/state/old.db
    sqlite3 "$old" <"$BATS_TEST_DIRNAME/stored/server-1.sql"
    # Its jobs move to noon of 15 June 2025, and all have ended.
    back=$(($(sqlite3 "$old" 'SELECT min(time_submit) FROM jobs') - $(date -d '2025-06-15 12:00' +%s)))
    sqlite3 "$old" "DELETE FROM idle; UPDATE stored_records SET start_ms = start_ms - ${back}000;
        UPDATE jobs SET time_submit = time_submit - $back, time_eligible = time_eligible - $back,
            time_start = time_start - $back, time_end = coalesce(time_end, end_ms / 1000) - $back,
            start_ms = start_ms - ${back}000, end_ms = end_ms - ${back}000"
    rm "$CLUSTER_DB"*
    install -o "$(cluster_server_user)" -m 600 "$old" "$CLUSTER_DB"
    server_up
    wait_until all_made
    [[ $(year) == physics\|4\|* ]]
    [ "$(year)" = "$(year --db "$old")" ]

    peer batch n1 900 1000 | jq -c --argjson at "$(date -d '2025-06-15 13:00' +%s)000" \
        'del(.series) | .records[0] += {start_ms: $at, end_ms: ($at + 10000)}' | peer post /v2/batch
    year | grep -qx '|1|40|measured'
    wait_until all_made
    sql_is 'SELECT count(*) FROM rollup_sums WHERE uid = 1000' 1
    year | grep -qx '|1|40|measured'
}
