#!/usr/bin/env bats
# jobmeter db forget. The names that must go all contain "zebra".
load ../lib
load lib

setup() {
    server_start 'slurm_interval = 0.1' 'job_metrics = yes'
    NOW=$(date +%s)
    LONG_AGO=$((NOW - 40 * 86400))
}

teardown() {
    cluster_stop
}

# ran NODE JOB UID START [FILTER]: send its record of ten seconds, and a report that is long past.
ran() {
    peer batch "$1" "$2" "$3" | jq -c --argjson at "${4}000" '.report_age = 1e5 | .series[0].start_ms = $at |
        .records[0] += {start_ms: $at, end_ms: ($at + 10000)} | '"${5:-.}" | peer post /v2/batch >/dev/null
}

# fill NODE NODELIST USER: jobs 1, 2 and 8 are the user's, and 2 and 3 ran on the node.
# sacct keeps listing 1 to 3.
fill() {
    local theirs="UID=1001 User=$3 GID=1001 Group=$3 JobName=$3-job WCKey=$3-key Constraints=$3-c Reservation=$3"
    local others='UID=1000 User=ada GID=100 Group=users JobName=plain' at=$((NOW - 30))
    ran n1 1 1001 "$at"
    ran n1 8 1001 "$LONG_AGO"
    ran "$1" 2 1001 "$at"
    ran "$1" 3 1000 "$at"
    ran n1 4 1000 "$LONG_AGO"
    ran "$1" 5 1001 "$at" '.records[0].elapsed = "unreadable" | del(.series)'
    sacct_knows <<END
1 1 $at $at $at $((at + 10)) COMPLETED $theirs Account=physics Partition=main NodeList=n1
2 2 $at $at $at $((at + 10)) COMPLETED $theirs Account=def-$3 Partition=main NodeList=$1
2.0 2.0 $at $at $at $((at + 10)) COMPLETED JobName=$3-step NodeList=$1
3 3 $at $at $at $((at + 10)) COMPLETED $others Account=physics Partition=main NNodes=5 NodeList=$2
3.1+0 3.1+0 $at $at $at $((at + 10)) COMPLETED NodeList=$1
END
    wait_until sql_is 'SELECT count(*) FROM jobs WHERE source = 2 AND job_id <= 3' 3
    mock scontrol true
    wait_until sql_is "SELECT count(*) > 0 FROM rollup_sums WHERE uid = 1001" 1
    sql_is 'SELECT count(*) FROM rejected' 1
}

# sums KEY [FIRST-COLUMN]
sums() {
    jobmeter summary -a -S now-100days --by "$1" -n -P | cut -d '|' -f "${2:-1}-" | sort | grep .
}

sweeps() {
    grep -c '^sacct ' "$CLUSTER/work/asked"
}

let_it_sweep() {
    local until=$(($(sweeps) + 4))
    has_swept() { (($(sweeps) >= until)); }
    wait_until has_swept
}

is_nowhere() {
    run -1 grep -la "$1" "$CLUSTER_DB"*
    scrape >"$CLUSTER/work/seen"
    jobmeter top --json >>"$CLUSTER/work/seen"
    run -1 grep "$1" "$CLUSTER/work/seen"
    jobmeter db check
}

@test "a forgotten user is in no listing and no byte of the file, and every sum stays" {
    fill n2 'n[2-6]' zebra
    scrape | grep def-zebra
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "INSERT INTO accounts VALUES ('def-zebra', 'physics')"
    before=$(sums month && sums node && sums user 2 && sums account 2)
    run -0 jobmeter db forget --user zebra --dry-run
    [ "$output" = "Would forget zebra, in 3 jobs. All sums stay." ]
    sql_is 'SELECT count(*) FROM jobs WHERE uid = 1001' 3

    run -0 jobmeter db forget --user zebra
    [[ $output == "Forgot zebra, in 3 jobs."* ]]
    is_nowhere zebra
    [ "$(sums month && sums node && sums user 2 && sums account 2)" = "$before" ]
    sums user | grep '^(forgotten)|3|'
    sums account | grep '^physics|2|'
    sql_is 'SELECT count(*) FROM rejected UNION ALL SELECT count(*) FROM series' $'0\n2'
    jobmeter summary -a -S now-100days --waste --threshold 100 | (! grep forgotten)

    # Neither a sweep, nor an import, nor a record that is sent again brings a job back.
    let_it_sweep
    jobmeter db import -S now-41days
    ran n2 2 1001 $((NOW - 30))
    [ "$(jobmeter acct -a -X -n -P -S now-100days -o jobid | sort | xargs)" = "3 4" ]
    is_nowhere zebra
    wait_until sql_is "SELECT count(*) > 0 FROM rollup_sums WHERE uid = 4294967295" 1
    [ "$(sums month && sums node && sums user 2 && sums account 2)" = "$before" ]

    ran n2 6 1001 "$NOW"
    stored 6 6
}

@test "a forgotten node is in no report and no byte of the file, and every sum stays" {
    fill zebra07 'n[08-10],zebra07,login' bob
    scrape | grep zebra07
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "INSERT INTO slurm_nodes VALUES ('zebra07', 'down');
        INSERT INTO node_findings VALUES ('zebra07', 'slower', '')"
    before=$(sums month && sums user && sums node 2)
    run -0 jobmeter db forget --node 'zebra[07]'
    [[ $output == "Forgot zebra[07], in 2 jobs."* ]]
    let_it_sweep
    is_nowhere zebra
    [ "$(sums month && sums user && sums node 2)" = "$before" ]
    [ "$(jobmeter acct -X -n -P -j 3 -o nodelist)" = 'n[08-10],(forgotten-2),login' ]
    daemon_kill server
    run -1 grep -la zebra "$CLUSTER_DB"*
}

@test "it works on a backup and without the server, and goes on where it was stopped" {
    peer deliver n1 jobs 1-2100 await empty
    jobmeter db backup "$CLUSTER/work/copy.db"
    run -0 jobmeter db forget -u 1000 --db "$CLUSTER/work/copy.db"
    [[ $output == "Forgot 1000, in 2100 jobs."* ]]
    jobmeter db check --db "$CLUSTER/work/copy.db"
    stored 1 2100

    step() {
        peer post /v2/forget <<<"{\"file\": \"$(stat -c %d:%i "$CLUSTER_DB")\", \"names\": \"1000\",
            \"nodes\": false, \"dry_run\": false, \"after\": $1}"
    }
    holds "$(step 0)" '.jobs == 2000 and (.done | not)'
    jobmeter db check
    holds "$(step 2000)" '.jobs == 100 and .done'
    daemon_kill server KILL
    jobmeter db forget -u 1000
    sql_is 'SELECT count(*), sum(cpu_time), max(job_id) FROM jobs' '2100|84000.0|0'
    run -1 jobmeter db forget -u 1000
    [[ $output == *'no user "1000" is on record'* ]]
}

@test "it changes nothing for a wrong name, a job that runs or a node that reports" {
    ran n1 1 1001 "$LONG_AGO"
    peer deliver n2 report null running 2-2 await empty
    run -1 jobmeter db forget -u 1001,nobdy
    [[ $output == *'no user "nobdy" is on record'* ]]
    run -1 jobmeter db forget -u 1001,1000
    [[ $output == *"job 2 has not ended"* ]]
    run -1 jobmeter db forget -N 'n[1-2]'
    [[ $output == *"node n2 still reports"* ]]
    run -1 jobmeter db forget -N 'n[1-'
    run -2 jobmeter db forget
    run -2 jobmeter db forget -u 1001 -N n1
    run -2 jobmeter db forget -u 1001 -u 1000
    run -2 jobmeter db forget -u ''
    sql_is 'SELECT group_concat(job_id) FROM jobs UNION ALL SELECT count(*) FROM forgotten_users' $'1,2\n0'
    run -1 logged server nobdy
}

# When this fails, deal with the new column in store/forget_users.c or store/forget_nodes.c, give it
# a "zebra" in fill() above, and add it here.
@test "every column that could name a user or a node has been thought of" {
    diff - <(sql "SELECT t.name || ': ' || group_concat(c.name, ' ') FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND (c.type IN ('TEXT', '') OR c.name IN ('uid', 'gid', 'node', 'cancelled_by'))
        GROUP BY t.name ORDER BY t.name") <<'END'
accounts: name parent
calibrations: json
coordinators: uid account
definitions: name group_name unit help formula
devices: node kind name model quantities
forgotten_users: uid
former_clusters: name
hardware: node arch cpu
idle: node
idle_ends: node
jobs: uid state cancelled_by name account partition nodelist array_tasks gid qos wckey constraints reservation req_mem extras
live: node
marks: json
meta: key value
node_findings: node problem detail
nodes: name version
nodes_off: node
rejected: key node kind reason json
rollup_sums: uid account partition qos node
rollups: plan
self_checks: node result json
series: node
slurm_nodes: name state
step_parts: state cancelled_by name nodelist
stored_records: node group_name extras
stored_steps: state cancelled_by name nodelist group_name extras
unmeasured: node
user_groups: gid name
users: uid name
END
}
