#!/usr/bin/env bats
# The agent's delivery and the server lose no record, whatever fails between them.
load ../lib
load lib

setup_file() {
    server_start
    cp "$JOBMETER_CONF" "$CLUSTER/etc/first.conf"
}

teardown_file() {
    if mountpoint -q "$CLUSTER/state/small"; then umount -l "$CLUSTER/state/small"; fi
    cluster_stop
}

setup() {
    NODE=n$BATS_TEST_NUMBER FIRST=$((1000 * BATS_TEST_NUMBER))
    LAST=$((FIRST + 9))
}

teardown() {
    daemon_kill node KILL
    daemon_kill impostor KILL
    daemon_kill server CONT
    cp "$CLUSTER/etc/first.conf" "$JOBMETER_CONF"
    munged_up
    server_up
}

# deliver_meanwhile VERB ARG...: in the background, as the daemon "node".
deliver_meanwhile() {
    : >"$CLUSTER/log/node.log"
    daemon_define node peer deliver "$NODE" "$@"
    daemon_start node
}

# Root needs a capability for this that containers lack; the server's own user does not.
limit_files() {
    local as=()
    ((EUID)) || as=(as_user "$(cluster_server_user)")
    "${as[@]}" prlimit --pid "$(daemon_pid server)" --fsize="$1:"
}

waiting() {
    sqlite3 "$CLUSTER/state/agent-$NODE/outbox.db" 'SELECT count(*) FROM items'
}

@test "records wait while the server is down, and arrive once it is back" {
    daemon_kill server KILL
    deliver_meanwhile jobs "$FIRST-$((FIRST + 499))" await empty
    wait_until logged node "cannot reach jobmeter-server"
    server_up
    wait_until logged node '"items":0'
    stored "$FIRST" $((FIRST + 499))
    [ "$(grep -c "cannot reach" "$CLUSTER/log/node.log")" = 1 ]
}

@test "what an agent is handed while the server hangs survives kill -9 of both" {
    daemon_kill server STOP
    mkfifo "$CLUSTER/work/go"
    daemon_define node bash -c "exec peer deliver $NODE jobs $FIRST-$FIRST await input \
        jobs $FIRST-$LAST checkpoint saved await forever <$CLUSTER/work/go"
    daemon_start node
    sleep 0.5 >"$CLUSTER/work/go"
    wait_until grep -qsa "\"job_id\":$LAST," "$CLUSTER/state/agent-$NODE/outbox.db-wal"
    sleep 0.5
    daemon_kill node KILL
    daemon_kill server KILL
    server_up
    holds "$(peer deliver "$NODE" await empty)" '.restored == "saved"'
    stored "$FIRST" "$LAST"
}

@test "what the server has acknowledged survives its kill -9" {
    peer deliver "$NODE" jobs "$FIRST-$LAST" await empty
    daemon_kill server KILL
    server_up
    stored "$FIRST" "$LAST"
}

@test "a false server cannot make a node drop a record" {
    port=$(free_ports 1)
    configure cluster server "127.0.0.1:$port"
    for how in plain other-key other-body unfinished sealed; do
        if [ "$how" = sealed ]; then
            ((EUID == 0)) || continue
            daemon_define impostor setpriv --reuid nobody peer false-server "$port" "$how"
        elif ((EUID == 0)); then
            daemon_define impostor setpriv --reuid "$(cluster_server_user)" peer false-server "$port" "$how"
        else
            daemon_define impostor peer false-server "$port" "$how"
        fi
        daemon_start impostor
        daemon_await impostor port_listens "$port"
        holds "$(peer deliver "$NODE" jobs "$FIRST-$LAST" await problem)" \
            '.problem | test("has not proved to be jobmeter-server|cut short")'
        [ "$(waiting)" = 20 ]
        daemon_kill impostor KILL
    done
    cp "$CLUSTER/etc/first.conf" "$JOBMETER_CONF"
    peer deliver "$NODE" await empty
    stored "$FIRST" "$LAST"
}

@test "an agent that stops sends what is left, but does not wait long for a server that hangs" {
    peer deliver "$NODE" jobs "$FIRST-$LAST"
    stored "$FIRST" "$LAST"
    daemon_kill server STOP
    run -0 peer deliver "$NODE" jobs "$FIRST-$LAST"
    [[ $output == *"20 records and series are unsent"* ]]
}

@test "a node without a disk gets its calibration back, and does not overwrite it first" {
    peer deliver "$NODE" report null await acknowledged report '{"static":80}'
    rm -r "$CLUSTER/state/agent-$NODE"
    for _ in 1 2; do
        holds "$(peer deliver "$NODE" report '{"static":0}' await calibration)" '.calibration.static == 80'
    done
}

@test "what a full outbox dropped shows in /metrics, and it dropped no total" {
    configure agent outbox_size 2M # for 500 records of 3 kB, but not for all their series
    daemon_kill server
    peer deliver "$NODE" jobs "$FIRST-$((FIRST + 499))" await problem
    server_up
    peer deliver "$NODE" report null await empty
    stored "$FIRST" $((FIRST + 499))
    dropped=$(metric "node_dropped_series_total{node=\"$NODE\"}")
    ((dropped > 0))
    sql_is "SELECT count(*) FROM series JOIN nodes ON id = node WHERE name = '$NODE'" $((500 - dropped))
    metric_is "node_outbox_items{node=\"$NODE\"}" 0
}

@test "an item that the disk has damaged is dropped and counted, and holds up no other" {
    daemon_kill server
    peer deliver "$NODE" jobs "$FIRST-$LAST" await problem
    sqlite3 "$CLUSTER/state/agent-$NODE/outbox.db" \
        "UPDATE items SET json = replace(json, ':', ';') WHERE kind = 2 AND key LIKE '% $LAST.%'"
    server_up
    holds "$(peer deliver "$NODE" await empty)" '.dropped_records == 1'
    stored "$FIRST" $((LAST - 1))
}

@test "a zeroed page of the outbox costs only its own records, and /metrics counts them" {
    daemon_kill server
    peer deliver "$NODE" jobs "$FIRST-$((FIRST + 499))" await problem
    box=$CLUSTER/state/agent-$NODE/outbox.db
    at=$(grep -abo '"state":"ended"' "$box" | sed -n '250s/:.*//p')
    dd if=/dev/zero of="$box" bs=4096 seek=$((at / 4096)) count=1 conv=notrunc status=none
    server_up
    peer deliver "$NODE" report null await empty
    dropped=$(metric "node_dropped_records_total{node=\"$NODE\"}")
    ((dropped >= 1 && dropped <= 3))
    sql_is "SELECT count(*) FROM jobs WHERE job_id BETWEEN $FIRST AND $((FIRST + 499)) AND cpu_time = 40" \
        $((500 - dropped))
}

@test "an agent that is out of descriptors keeps its records until it has some" {
    daemon_kill server
    deliver_meanwhile jobs "$FIRST-$LAST" await empty
    wait_until logged node "cannot reach"
    prlimit --pid "$(daemon_pid node)" --nofile=3:
    wait_until logged node "Too many open files"
    server_up
    prlimit --pid "$(daemon_pid node)" --nofile=256:
    wait_until stored "$FIRST" "$LAST"
}

@test "records wait while munged is down" {
    daemon_kill munged KILL
    deliver_meanwhile jobs "$FIRST-$LAST" await empty
    wait_until logged node "munged does not answer"
    munged_up
    wait_until stored "$FIRST" "$LAST"
}

@test "an agent whose state folder cannot be made still delivers" {
    configure agent state_dir "$CLUSTER/etc/first.conf/state"
    run -0 peer deliver "$NODE" jobs "$FIRST-$LAST" await empty
    [[ $output == *"records wait in memory"* ]]
    stored "$FIRST" "$LAST"
}

@test "a server that cannot write refuses, and the node keeps its records until it can" {
    limit_files 4096
    deliver_meanwhile jobs "$FIRST-$LAST" await empty
    wait_until logged node "refused (503)"
    metric_is server_writable 0
    none_stored "$FIRST" "$LAST"
    limit_files unlimited
    wait_until stored "$FIRST" "$LAST"
    wait_until metric_is server_writable 1
}

@test "on a disk that is really full, the server still answers and nothing is lost" {
    need_root
    mkdir "$CLUSTER/state/small"
    mount -t tmpfs -o size=1m,mode=777 jobmeter "$CLUSTER/state/small" || skip "may not mount"
    configure server database "$CLUSTER/state/small/jobmeter.db"
    daemon_kill server
    server_up
    deliver_meanwhile jobs "$FIRST-$((FIRST + 999))" await empty
    wait_until logged node "disk is full"
    status_holds '.store.problem | test("full")'
    mount -o remount,size=64m "$CLUSTER/state/small"
    wait_until logged node '"items":0'
    CLUSTER_DB=$CLUSTER/state/small/jobmeter.db stored "$FIRST" $((FIRST + 999))
    jobmeter db check
    daemon_kill server
}

@test "on a large cluster running totals wait, but not past a step's end or the agent's" {
    daemon_kill server
    sqlite3 "$CLUSTER_DB" "INSERT INTO nodes (name, seen_ms) SELECT 'many' || value, 1 FROM generate_series(1, 50000)"
    server_up
    first_report=(report null await acknowledged)
    deliver_meanwhile "${first_report[@]}" running "$FIRST-$FIRST" report null await forever
    wait_until metric_is "node_outbox_items{node=\"$NODE\"}" 2
    none_stored "$FIRST" "$FIRST"
    daemon_kill node KILL
    deliver_meanwhile "${first_report[@]}" running "$FIRST-$((LAST - 1))" jobs "$LAST-$LAST" await forever
    wait_until stored "$FIRST" "$LAST"
    daemon_kill node KILL
    peer deliver "$NODE" "${first_report[@]}" running $((LAST + 1))-$((LAST + 1))
    stored "$FIRST" $((LAST + 1))
}

@test "a wall clock that steps a day either way delays nothing, on the node or on the server" {
    preload=$(env_shim)
    export CLOCK_STEP_FILE=$CLUSTER/etc/step
    for seconds in -86400 86400; do
        daemon_kill server
        echo 0 >"$CLOCK_STEP_FILE"
        : >"$CLUSTER/log/node.log"
        daemon_define node peer deliver "$NODE" report null jobs "$FIRST-$LAST" await empty
        daemon_start node "$preload"
        wait_until logged node "cannot reach"
        echo "$seconds" >"$CLOCK_STEP_FILE"
        server_up "$preload"
        wait_until logged node '"items":0'
        stored "$FIRST" "$LAST"
        metric_is "node_up{node=\"$NODE\"}" 1
        echo 0 >"$CLOCK_STEP_FILE"
        metric_is "node_up{node=\"$NODE\"}" 0
        peer deliver "$NODE" report null await acknowledged
        metric_is "node_up{node=\"$NODE\"}" 1
        FIRST=$((FIRST + 100)) LAST=$((LAST + 100))
    done
    daemon_kill server
}
