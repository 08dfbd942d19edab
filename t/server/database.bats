#!/usr/bin/env bats
# jobmeter db, and databases that the server must not use.
load ../lib
load lib

setup_file() {
    server_start
    peer deliver n1 report null jobs 1-300 await empty
}

teardown_file() {
    cluster_stop
}

setup() {
    COPY=$CLUSTER/work/copy-$BATS_TEST_NUMBER.db
}

teardown() {
    daemon_kill node KILL
}

# The server on $COPY, in the foreground: it is expected to refuse it.
serve_copy() {
    sed "s|^database = .*|database = $COPY|" "$JOBMETER_CONF" >"$COPY.conf"
    [ ! -e "$COPY" ] || chown "$(cluster_server_user)" "$COPY"
    env JOBMETER_CONF="$COPY.conf" "$@" bash "$CLUSTER/daemons/server"
}

@test "a backup taken while records arrive is whole, private and one file" {
    daemon_define node peer deliver n2 jobs 1000-3999 await empty
    daemon_start node
    wait_until stored 1000 1100
    jobmeter db backup "$COPY"
    [ "$(stat -c %a "$COPY"*)" = 600 ]
    jobmeter db check --db "$COPY"
    holds "$(jobmeter acct --db "$COPY" -j 300 --json)" '.jobs[0].quantities.cpu_time.value == 40'
    [ "$(echo "$COPY"*)" = "$COPY" ]
    wait_until logged node '"items":0'
}

@test "a backup overwrites nothing, and leaves nothing behind when the disk fills" {
    run -1 jobmeter db backup "$CLUSTER_DB"
    [[ $output == *exists* ]]
    run -1 bash -c "trap '' XFSZ; ulimit -f 64; jobmeter db backup $COPY"
    [ -z "$(find "$CLUSTER/work" -name "${COPY##*/}*")" ]
}

@test "prune drops the series of old jobs, online, and keeps every total" {
    peer batch n1 9000 1000 | peer post /v2/batch
    peer batch n1 9001 1000 | jq -c '.records[0] |= (.start_ms = 1000000000000 | .end_ms = 1000000010000) |
        .series[0].start_ms = 1000000000000 | .node = "old" | .report_age = 1e7' | peer post /v2/batch
    before=$(jobmeter acct -j 9000,9001 --json)
    run -0 jobmeter db prune --before now-30days --dry-run
    [[ $output == "Would drop 1 time series"* ]]
    run -0 jobmeter db prune --before now-30days
    [[ $output == "Dropped 1 time series"*"1 node silent"* ]]
    sql_is 'SELECT job_id FROM series JOIN jobs ON id = job WHERE job_id >= 9000' 9000
    [ "$(jobmeter acct -j 9000,9001 --json)" = "$before" ]
    metric_is 'node_up{node="old"}' ''
    holds "$(jobmeter top --json)" '[.nodes[].node] | index("n1") and (index("old") | not)'
    jobmeter db check
}

@test "prune keeps a node whose latest report is only in the server's memory" {
    for age in 1e7 0; do
        peer batch alive 1 1000 | jq -c "del(.records, .series) | .report_age = $age" | peer post /v2/batch
    done
    sql_is "SELECT seen_ms / 1000 < strftime('%s') - 9e6 FROM nodes WHERE name = 'alive'" 1
    for option in --dry-run ''; do
        run -0 jobmeter db prune --before now-30days $option
        [[ $output != *silent* ]]
    done
    metric_is 'node_up{node="alive"}' 1
}

# old_series FIRST COUNT: jobs that ended long ago, each with a series.
old_series() {
    for ((first = $1; first < $1 + $2; first += 100)); do
        peer batch n1 1 1000 | jq -c --argjson first "$first" 'del(.report) |
            .records[0] |= (.start_ms = 1000000000000 | .end_ms = 1000000010000) | .series[0].start_ms = 1000000000000 |
            (.records, .series) |= [.[0] + {job_id: range($first; $first + 100)}]' | peer post /v2/batch
    done >/dev/null
}

@test "prune goes through a server that runs, and writes by itself only if none does" {
    old_series 20000 1200
    jobmeter db backup "$COPY"
    ln -s "$CLUSTER_DB" "$COPY.link"
    sed "s/^server = .*/server = 127.0.0.1:$(free_ports 1)/" "$JOBMETER_CONF" >"$COPY.conf"
    JOBMETER_CONF=$COPY.conf run -1 jobmeter db prune --before now-30days --db "$COPY.link"
    [[ $output == *"cannot reach jobmeter-server"* ]]
    run -0 jobmeter db prune --before now-30days --db "$COPY.link"
    [[ $output == "Dropped 1200 time series"* ]]
    JOBMETER_CONF=$COPY.conf run -0 jobmeter db prune --before now-30days --db "$COPY"
    [[ $output == "Dropped 1200 time series"* ]]

    old_series 30000 100
    daemon_kill server
    run -0 jobmeter db prune --before now-30days
    [[ $output == "Dropped 100 time series"* ]]
    server_up
    jobmeter db check
}

@test "the server prunes only for root and its own user, and only its own file" {
    need_root
    request="{\"file\": \"$(stat -c %d:%i "$CLUSTER_DB")\", \"before\": 1, \"dry_run\": false, \"after\": 0}"
    run -1 as_user nobody peer post /v2/prune <<<"$request"
    [[ $output == *"(403)"* ]]
    for path in forget rewrite import; do
        run -1 as_user nobody peer post "/v2/$path" <<<"$request"
        [[ $output == *"(403)"* ]]
    done
    as_user "$(cluster_server_user)" peer post /v2/prune <<<"$request"
    jobmeter db backup "$COPY"
    run -1 flock "$COPY.lock" jobmeter db prune --before now-30days --db "$COPY"
    [[ $output == *"(409)"*"another database"* ]]
}

@test "prune does nothing without a time in the past" {
    run -2 jobmeter db prune
    run -2 jobmeter db prune --before now+90days
    run -2 jobmeter db prune --before now-90
    [[ $output == *now-90days* ]]
    run -2 jobmeter db purne
    [[ $output == *"the nearest is prune"* ]]
}

@test "check finds a wrong total, a lost step and a broken series" {
    jobmeter db backup "$COPY"
    sqlite3 "$COPY" "UPDATE jobs SET energy = 1 WHERE id = 1; DELETE FROM stored_steps WHERE job = 2;
        UPDATE jobs SET cpu_time = NULL WHERE id = 4; UPDATE series SET packed = x'00' WHERE job = 3"
    run -1 jobmeter db check --db "$COPY"
    [[ $output == *"1 records belong to no step"*"3 jobs have a total that is not the sum"*"1 time series cannot be read"* ]]
}

@test "a corrupt database is named as such by check, by reports and by the server" {
    jobmeter db backup "$COPY"
    tr '\0' x </dev/zero | dd of="$COPY" bs=4096 seek=1 count=60 iflag=fullblock conv=notrunc status=none
    run -1 jobmeter db check --db "$COPY"
    [[ $output == *"restore it from a backup"* ]]
    run -1 jobmeter acct --db "$COPY" -j 1
    [[ $output == *malformed* ]]
    run -1 serve_copy
    [[ $output == *"restore it from a backup"* ]]
}

@test "a server that meets damage refuses records, and takes them after a restore" {
    jobmeter db backup "$COPY"
    daemon_kill server
    page=$(sqlite3 "$CLUSTER_DB" "SELECT rootpage - 1 FROM sqlite_master WHERE name = 'stored_records'")
    dd if=/dev/zero of="$CLUSTER_DB" bs=4096 seek="$page" count=1 conv=notrunc status=none
    server_up
    daemon_define node peer deliver n3 jobs 5000-5009 await empty
    daemon_start node
    wait_until logged node "refused (503).*restore it from a backup"
    daemon_kill server
    jobmeter db restore "$COPY"
    server_up
    wait_until stored 5000 5009
    jobmeter db check
}

@test "restore takes only a sound backup and a stopped server, and keeps what it replaces" {
    jobmeter db backup "$COPY"
    run -1 jobmeter db restore "$COPY"
    [[ $output == *"systemctl stop jobmeter-server"* ]]
    # This job is only in the write-ahead log, which must not be played into the backup.
    peer deliver n1 jobs 6000-6000 await empty
    daemon_kill server KILL
    rm -f "$CLUSTER_DB".replaced-*
    cp "$COPY" "$COPY.bad"
    sqlite3 "$COPY.bad" 'DELETE FROM stored_steps WHERE job = 2'
    run -1 jobmeter db restore "$COPY.bad"
    [[ $output == *"nothing was changed"* ]]
    run -1 jobmeter db restore "$JOBMETER_CONF"
    run -1 jobmeter db restore "$COPY.absent"

    jobmeter db restore "$COPY"
    [ "$(stat -c %U:%a "$CLUSTER_DB")" = "$(cluster_server_user):600" ]
    jobmeter acct --db "$CLUSTER_DB".replaced-*Z -j 6000
    server_up
    none_stored 6000 6000
    stored 1 300
    jobmeter db check
}

@test "a backup is not called -, and one that is stopped leaves nothing" {
    mkdir "$COPY" && cd "$COPY"
    run -2 jobmeter db backup -
    [[ $output == *"cannot go through a pipe"* ]]
    run -1 strace -o /dev/null -e trace=pwrite64 -e inject=pwrite64:signal=INT:when=20 jobmeter db backup copy.db
    [[ $output == *stopped* ]]
    [ -z "$(ls)" ]
}

@test "the timer's commands keep three backups, and other files" {
    install -d -o "$(cluster_server_user)" "$COPY"
    touch "$COPY"/{jobmeter-2020010{1,2,3}T033000Z.db,jobmeter-mine.db}
    old_series 40000 100
    unit=$BUILD/stage/lib/systemd/system/jobmeter-upkeep.service
    sed -n "s/^Environment=\(.*\)/\1 BACKUPS=${COPY//\//\\/}/p; s|^ExecStart=[^ ]*/||p" "$unit" >"$COPY.sh"
    if ((EUID == 0)); then as_server=(as_user "$(cluster_server_user)"); fi
    run -0 "${as_server[@]}" sh -e "$COPY.sh"
    [[ $output == *"is sound"*Copied*"Removed $COPY/"*20200101T*"Dropped 100 time series"* ]]
    [ "$(find "$COPY" -type f | wc -l)" = 4 ]
    jobmeter db check --db "$COPY"/jobmeter-"$(date -u +%Y)"*.db
}

@test "a newer schema is refused, and left as it is" {
    jobmeter db backup "$COPY"
    sqlite3 "$COPY" 'PRAGMA user_version = 999'
    sum=$(cksum <"$COPY")
    run -1 serve_copy
    [[ $output == *"version 999, is newer than this program"* ]]
    run -1 jobmeter acct --db "$COPY"
    [ "$(cksum <"$COPY")" = "$sum" ]
}

@test "another program's file is refused" {
    sqlite3 "$COPY" 'CREATE TABLE theirs (x)'
    run -1 serve_copy
    [[ $output == *"not a jobmeter server database"* ]]
}

@test "a database on NFS is refused, but a backup there can be read" {
    preload=$(env_shim)
    run -1 serve_copy "$preload" PRETEND_NFS=1
    [[ $output == *"is on NFS"*"local disk"* && ! -e $COPY ]]
    jobmeter db backup "$COPY"
    env "$preload" PRETEND_NFS=1 jobmeter db check --db "$COPY"
}
