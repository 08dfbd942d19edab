#!/usr/bin/env bats
# Who may ask the server what, and how much. A refused request changes nothing.
load ../lib
load lib

setup_file() {
    server_start
    cp "$JOBMETER_CONF" "$CLUSTER/etc/first.conf"
}

teardown_file() {
    cluster_stop
}

setup() {
    JOB=$((100 + BATS_TEST_NUMBER)) BODY=$CLUSTER/work/body SEALED=$CLUSTER/work/sealed
    peer batch n1 "$JOB" 1000 >"$BODY"
    install -m 666 /dev/null "$SEALED"
}

teardown() {
    daemon_kill relay KILL
    daemon_kill other-munged KILL
    munged_up
    if ! cmp -s "$JOBMETER_CONF" "$CLUSTER/etc/first.conf"; then
        cp "$CLUSTER/etc/first.conf" "$JOBMETER_CONF"
        daemon_kill server
    fi
    server_up
}

# refused STATUS TEXT: of the last "run http".
refused() {
    echo "$output"
    [[ ${lines[-1]} = "$1" && $output == *"$2"* ]] && none_stored "$JOB" "$JOB"
}

# post_refused PATH STATUS TEXT: of $BODY.
post_refused() {
    run -1 peer post "$1" <"$BODY"
    echo "$output"
    [[ $output == *"refused ($2)"*"$3"* ]] && none_stored "$JOB" "$JOB"
}

# seal PATH: put $BODY into $SEALED, and print its credential.
seal() {
    peer seal "$1" "$SEALED" <"$BODY"
}

connect() {
    exec {FD}<>"/dev/tcp/127.0.0.1/$(server_port)"
}

@test "a batch from the agent's user is stored, and storing it again changes nothing" {
    holds "$(peer post /v2/batch <"$BODY")" '.stored == 2 and .rejected == 0'
    peer post /v2/batch <"$BODY"
    stored "$JOB" "$JOB"
    sql_is 'SELECT count(*) FROM series' 1
}

@test "a job is in the live view from its first batch" {
    jq -c --argjson id "$JOB" '.records[0].state = "running" |
        .report.jobs = [{job_id: $id, uid: 1000, cpus_held: 4, per_second: {flops: 5}}]' "$BODY" |
        peer post /v2/batch
    holds "$(jobmeter top --jobs --json)" '[.jobs[].flop_rate.value] == [5]'
    peer post /v2/batch <"$BODY"
    holds "$(jobmeter top --jobs --json)" '.jobs == []'
}

@test "no path but /metrics answers without a valid credential" {
    for path in /v2/batch /v2/query /v2/status; do
        run http "$path" "$BODY"
        refused 401 "no MUNGE credential"
        run http "$path" "$BODY" MUNGE:AAAA:
        refused 401 credential
    done
    run http /v3/batch "$BODY"
    refused 404 "no such path"
    run http /metrics "$BODY"
    refused 405 "use GET"
}

@test "a relay between client and server sees no job's name, and no record" {
    port=$(free_ports 1)
    daemon_define relay peer relay "$port" "$CLUSTER/work/heard"
    daemon_start relay
    daemon_await relay port_listens "$port"
    configure cluster server "127.0.0.1:$port"
    peer deliver overheard-node jobs "$JOB-$JOB" await empty
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "UPDATE jobs SET name = 'secret-name' WHERE job_id = $JOB"
    [ "$(jobmeter acct -X -n -P -j "$JOB" --name secret-name -o JobName)" = secret-name ]
    run -1 peer post /v2/query <<<'{"ids": ["secret-typo"]}'
    [[ $output == *secret-typo* ]]
    (($(grep -ac 'HTTP/1.1 [24]00' "$CLUSTER/work/heard") >= 3))
    run ! grep -aE 'secret|overheard|job_id|stored' "$CLUSTER/work/heard"
}

@test "a body that was altered, cut short, added to or never sealed is refused" {
    for change in 'printf xxxxxxxx | dd bs=1 seek=99 conv=notrunc of=@' 'truncate -s -1 @' 'echo >>@' "cp $BODY @"; do
        credential=$(seal /v2/batch)
        eval "${change/@/$SEALED}"
        run http /v2/batch "$SEALED" "$credential"
        refused 401 "another message"
    done
}

@test "a credential for another path, or for something else altogether, is refused" {
    run http /v2/batch "$SEALED" "$(seal /v2/status)"
    refused 401 "another message"
    run http /v2/batch "$BODY" "$(munge --no-input --socket "$CLUSTER/run/munge.sock")"
    refused 401 "another message"
}

@test "a replay is refused, also after munged has restarted and forgotten it" {
    credential=$(seal /v2/status)
    run http /v2/status "$SEALED" "$credential"
    [ "${lines[-1]}" = 200 ]
    run http /v2/status "$SEALED" "$credential"
    refused 401 eplay
    daemon_kill munged KILL
    munged_up
    run http /v2/status "$SEALED" "$credential"
    refused 401 "is a replay"
}

@test "a credential under another MUNGE key is refused" {
    credential=$(seal /v2/batch)
    daemon_kill munged KILL
    head -c 128 /dev/urandom >"$CLUSTER/etc/munge.key"
    munged_up
    run http /v2/batch "$SEALED" "$credential"
    refused 401 "same MUNGE key"
}

@test "a user cannot pose as a node, and is told so also after a long body" {
    need_root
    printf '%900000s' '' >>"$BODY"
    run -1 as_user nobody peer post /v2/batch <"$BODY"
    [[ $output == *"(403)"*"not agent_user"* ]]
    none_stored "$JOB" "$JOB"
}

@test "only the server's user can open a credential, and it names the real caller" {
    need_root
    credential=$(as_user nobody peer seal /v2/status "$SEALED" <"$BODY")
    run ! as_user daemon unmunge --socket "$CLUSTER/run/munge.sock" <<<"$credential"
    holds "$(as_user nobody peer post /v2/status </dev/null)" ".uid == $(id -u nobody) and .admin == false"
}

@test "the server's user is an admin on the server's host, and not on another" {
    need_root
    status() { as_user "$(cluster_server_user)" peer post /v2/status </dev/null; }
    holds "$(status)" '.admin == true'
    daemon_define other-munged munged --foreground --force --key-file="$CLUSTER/etc/munge.key" --origin=192.0.2.7 \
        --socket="$CLUSTER/run/other.sock" --pid-file="$CLUSTER/run/other.pid" --seed-file="$CLUSTER/state/other.seed"
    daemon_start other-munged
    daemon_await other-munged test -S "$CLUSTER/run/other.sock"
    configure cluster munge_socket "$CLUSTER/run/other.sock"
    holds "$(status)" '.admin == false'
    status_holds '.admin == true'
}

@test "the server is unprivileged, and its files are for it alone" {
    [ "$(stat -c %u "/proc/$(daemon_pid server)")" != 0 ]
    [ "$(stat -c %a "$CLUSTER_DB"* | sort -u)" = 600 ]
    daemon_kill server
    chmod 644 "$CLUSTER_DB"
    server_up
    [ "$(stat -c %a "$CLUSTER_DB"* | sort -u)" = 600 ]
}

@test "a body over 1 MiB is refused before it is sent, and so are long headers" {
    connect
    printf 'POST /v2/batch HTTP/1.1\r\nContent-Length: 1048577\r\n\r\n' >&"$FD"
    read -r -t 9 line <&"$FD"
    [[ $line == *413* ]]
    [ "$(web -o /dev/null -w '%{http_code}' -H "X: $(printf %09000d 0)" "$CLUSTER_URL/metrics")" != 200 ]
}

@test "a batch that is too deep, too long, another cluster's or not JSON is refused" {
    jq -c '.records[0] as $r | .records = [range(1001) | {job_id: $r.job_id}]' "$BODY" >"$BODY.long"
    jq -c '.cluster = "other"' "$BODY" >"$BODY.other"
    printf '[%.0s' {1..100000} >"$BODY"
    post_refused /v2/batch 400 "nested more than 16"
    post_refused /v2/query 400 ""
    echo '{"node": "n1", "records": [' >"$BODY"
    post_refused /v2/batch 400 "not valid"
    mv "$BODY.long" "$BODY"
    post_refused /v2/batch 400 "more than 1000 items"
    configure cluster name mine
    daemon_kill server
    server_up
    mv "$BODY.other" "$BODY"
    post_refused /v2/batch 409 "serves the cluster mine"
}

@test "one impossible record is kept apart and counted, and the rest of its batch is stored" {
    batch=$(jq -c '.records += [.records[0] | .job_id = 99 | .quantities.flops.value = -1]' "$BODY")
    holds "$(peer post /v2/batch <<<"$batch")" '.rejected == 1 and (.reason | test("flops"))'
    stored "$JOB" "$JOB"
    none_stored 99 99
    peer post /v2/batch <<<"$batch"
    metric_is server_rejected_items 1
    sql_is "SELECT kind, json_extract(json, '$.job_id') FROM rejected" 'record|99'
}

@test "a request that trickles in is cut off, and others are served meanwhile" {
    connect
    printf 'POST /v2/batch HTTP/1.1\r\nAuthorization: MUNGE %s\r\nContent-Length: 1000\r\n\r\n' \
        "$(seal /v2/batch)" >&"$FD"
    status_holds .version
    sent=0
    while ((sent < 200)) && (printf x >&"$FD") 2>/dev/null; do
        sleep 0.5
        sent=$((sent + 1))
    done
    ((sent > 4 && sent < 200))
}

@test "unfinished requests cannot fill the server's memory" {
    before=$(metric server_refusals_total)
    for _ in {1..100}; do
        connect
        (printf 'POST /v2/query HTTP/1.1\r\nContent-Length: 1048576\r\n\r\n%01000000d' 0 >&"$FD") \
            2>/dev/null || true
    done
    status_holds .version
    (($(metric server_refusals_total) > before && $(peak_kib) < 80 * 1024))
}

@test "a query that is not read is ended before it lets the database's log fill the disk" {
    peer deliver n2 jobs 3000-3000 await empty
    sql_many="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)"
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "$sql_many INSERT INTO stored_steps (job, step_id, state, name)
        SELECT id, i, 'COMPLETED', printf('%1000d', i) FROM jobs, n WHERE job_id = 3000"
    mkfifo "$CLUSTER/work/pager"
    exec {pager}<>"$CLUSTER/work/pager"
    daemon_define reader bash -c "exec jobmeter acct -j 3000 -P >$CLUSTER/work/pager"
    daemon_start reader
    truncate -s 300M "$CLUSTER_DB-wal"
    wait_until logged server "ended a query"
    cat <&"$pager" >/dev/null 3>&- &
    wait_until logged reader "log grew too large"
    kill $!
}

@test "with its descriptors used up by idle connections, the server makes room" {
    daemon_kill server
    (ulimit -n 128 && server_up)
    for _ in {1..150}; do connect && printf G >&"$FD"; done
    wait_until status_holds .version
    daemon_kill server
}

@test "while munged is down, requests fail with the cause, and /metrics still answers" {
    credential=$(seal /v2/batch)
    daemon_kill munged KILL
    run http /v2/batch "$SEALED" "$credential"
    refused 503 "munged does not answer"
    run -1 jobmeter acct
    [[ $output == *"munged does not answer"* ]]
    metric_is server_writable 1
}

@test "/metrics is clean under promtool, whatever a node is called" {
    peer batch 'a"b\c' "$JOB" 1000 | peer post /v2/batch
    metric_is 'node_power_watts{node="a\\"b\\\\c"}' 100
    web --http1.0 "$CLUSTER_URL/metrics" | grep -q '^jobmeter_nodes '
    command -v promtool >/dev/null || skip "needs promtool"
    scrape | promtool check metrics
}

@test "a node that has gone silent shows as such, and its old rates do not" {
    jq -c '.node = "gone" | .report_age = 200' "$BODY" | peer post /v2/batch
    metric_is 'node_up{node="gone"}' 0
    metric_is 'node_flops{node="gone"}' ''
    metric_is silent_nodes 1
}

@test "a user's sums of the cluster are those of its nodes, and partial while one is silent" {
    need_root
    jq -c '.node = "gone" | .report_age = 200' "$BODY" | peer post /v2/batch
    peer post /v2/batch <"$BODY"
    holds "$(jobmeter top --json | jq --argjson user "$(as_user nobody jobmeter top --json)" '. + $user')" \
        '.cluster.nodes == (.nodes | length) and .cluster.silent_nodes == 1 and .cluster.power.value >= 100 and
        .cluster.power.value == ([.nodes[].power.value] | add) and .cluster.power.quality == "partial"'
}

@test "SIGHUP takes a good configuration and keeps the old one in place of a bad one" {
    configure cluster agent_user 4242
    daemon_kill server HUP
    wait_until logged server "read the configuration again"
    post_refused /v2/batch 403 "not agent_user"
    configure server admin_group no-such-group
    run -1 jobmeter-server -t
    [[ $output == *'"no-such-group"'* ]]
    daemon_kill server HUP
    wait_until logged server "old configuration stays: admin_group"
    status_holds .version
}

@test "a second server, or one under the wrong user, says why it cannot start" {
    run -1 bash "$CLUSTER/daemons/server"
    [[ $output == *"in use; stop the other jobmeter-server"* ]]
    configure cluster server_user 4242
    run -1 jobmeter-server
    [[ $output == *"but server_user is 4242"* ]]
}

@test "with TLS, a client talks only to a server whose certificate it trusts and names it" {
    make_certificate other
    serve_tls_as ours
    run -1 peer post /v2/batch <"$BODY"

    configure cluster server "https://127.0.0.1:$(server_port)"
    configure cluster tls_ca "$CLUSTER/etc/other.pem"
    run -1 peer post /v2/batch <"$BODY"
    [[ $output == *TLS*certificate* ]]
    configure cluster tls_ca "$CLUSTER/etc/ours.pem"
    configure cluster server "https://localhost:$(server_port)"
    run -1 peer post /v2/batch <"$BODY"
    [[ $output == *ostname\ mismatch* ]]
    none_stored "$JOB" "$JOB"

    configure cluster server "https://127.0.0.1:$(server_port)"
    peer deliver tls jobs 2000-2999 await empty
    [ "$(jobmeter acct -a -D -n -P -j "$(seq -s, 2000 2999)" -o ALL | wc -l)" = 2000 ]
}
