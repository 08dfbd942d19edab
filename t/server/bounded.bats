#!/usr/bin/env bats
# What one user or one stranger can cost the server. slow/bounded.bats has the full sizes, and
# bench/bounded the times.
load ../lib
load lib
load bounded

setup_file() {
    ((EUID == 0)) || return 0
    server_with_jobs 20000
}

teardown_file() {
    cluster_stop
}

setup() {
    need_root
}

teardown() {
    daemon_kill server CONT
    for name in crowd client reader1 reader2; do daemon_kill "$name" KILL; done
}

@test "a node delivers while half-sent requests are open, none of which has to be closed for it" {
    server_afresh
    for habit in first-line long-head; do
        : >"$CLUSTER/log/crowd.log"
        daemon_define crowd "${AS_NOBODY[@]}" crowd "$habit" 900 60
        daemon_start crowd
        wait_until logged crowd ready
        delivery_ms
        metric_is server_refusals_total 0
        daemon_kill crowd KILL
    done
}

@test "a node delivers beside requests that are refused, and those that a user never finishes or reads" {
    for habit in no-credential bad-credential batch half-query unread-query; do
        holds "$(beside_crowd "$habit" 900 0.3)" '.mib < 100 and .opened >= 900'
    done
}

@test "a client that finds the server's backlog full soon connects anew, and then gets through" {
    (($(</proc/sys/net/core/somaxconn) < 7900 && $(ulimit -Hn) > 9000)) || skip "cannot fill the backlog"
    daemon_kill server STOP
    : >"$CLUSTER/log/crowd.log"
    daemon_define crowd crowd silent $(($(</proc/sys/net/core/somaxconn) + 50)) 60
    daemon_start crowd
    wait_until logged crowd ready
    daemon_define client strace -e trace=connect jobmeter acct -j 1
    daemon_start client
    has_tried() { (($(grep -c "htons($(server_port))" "$CLUSTER/log/client.log") == 5)); }
    wait_until -10 has_tried
    daemon_kill server CONT
    wait_until logged client "exited with 0"
}

@test "the longest list of ids takes under 64 MiB, which the server gives back" {
    holds "$(with_lists 2 ids objects)" '.mib < 64 and .kept_mib < 32'
    logged lists 'more than 256 members'
}

@test "a long list selects what a short one does" {
    name=$'it\'s "\\odd"\t\xff\xc3\xa9'
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "UPDATE jobs SET name = CAST(x'$(printf %s "$name" | basenc --base16)' AS TEXT)
        WHERE id = 7"
    task=$(sql "SELECT array_job_id || '_[' || array_task_id || ']' FROM jobs WHERE array_task_id > 0 LIMIT 1")
    for filter in "-j $(sql 'SELECT job_id FROM jobs WHERE id = 7'),$task" "-u 0$(id -u nobody)" "--name $name" \
        "-A $(sql 'SELECT upper(account) FROM jobs WHERE id = 7')" "-N $(sql 'SELECT name FROM nodes LIMIT 1')"; do
        listed() { jobmeter acct -a -X -n -P -S 2020-01-01 -o JobID "${filter%% *}" "${filter#* }$1"; }
        short=$(listed '')
        [[ $short && $(listed ",$(seq -s, 90000000 90000200)") = "$short" ]]
    done
    run -2 jobmeter acct -s "$(printf 'CD,%.0s' {1..2000})F"
    [[ $output == *"at most 100 states"* ]]
}

@test "a query ends when its client goes" {
    # Each job is compared with each word, which takes long and gives no row.
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "UPDATE jobs SET constraints = printf('%.*c', 5000, 'x') || 'y'"
    server_afresh
    before=$(cpu_ms server)
    daemon_define client jobmeter acct -a -o JobID -S 2020-01-01 -C "$(printf 'xxy,%.0s' {1..99})z"
    daemon_start client
    has_worked() { (($(cpu_ms server) > before + 100)); }
    wait_until has_worked
    metric_is server_queries_total 0
    daemon_kill client KILL
    before=$(cpu_ms server)
    wait_until metric_is server_queries_total 1
    (($(cpu_ms server) - before < 300))
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" 'UPDATE jobs SET constraints = NULL'
}

@test "queries that overlap make way for the log to start over, and none of them fails" {
    server_afresh
    delivery_ms
    for name in reader1 reader2; do
        daemon_define "$name" bash -c 'while jobmeter acct -a -S 2020-01-01 -P >/dev/null; do :; done'
        daemon_start "$name"
    done
    truncate -s 100M "$CLUSTER_DB-wal"
    is_small() { (($(log_mib) < 64)); }
    wait_until is_small
    daemon_pid reader1
    daemon_pid reader2
    jobmeter db check
}

@test "with TLS, a node delivers beside more half-made handshakes and requests than there is room for" {
    switch_to_tls
    for habit in greeting half-query; do
        holds "$(beside_crowd "$habit" 900 0.3)" '.mib < 100 and .opened >= 900'
    done
}
