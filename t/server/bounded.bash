# Loads that one user or one stranger can put on a server, for its tests and its benchmark.
# Each prints its figures as JSON. Needs t/server/lib.bash, and root.

# shellcheck disable=SC2034 # for the tests and the benchmark
STRANGERS_HABITS=(silent greeting first-line long-head no-credential bad-credential scrape)
# shellcheck disable=SC2034
USERS_HABITS=(batch half-query query unread-query)
AS_NOBODY=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)

# server_with_jobs COUNT: a server whose jobs all belong to nobody.
server_with_jobs() {
    server_start && daemon_kill server || return
    install -m 755 "$BUILD/t/server/crowd" "$CLUSTER/bin"
    rm -f "${CLUSTER_DB:?}"*
    "$BUILD/t/acct/fill" "$CLUSTER_DB" "$1" >&2
    sqlite3 "$CLUSTER_DB" "UPDATE jobs SET uid = $(id -u nobody)"
    chown "$(cluster_server_user)" "$CLUSTER_DB"*
    server_up
}

# A new server, so that its peak of memory is that of one load.
server_afresh() {
    daemon_kill server && server_up
}

# From now on the server and its clients speak TLS.
switch_to_tls() {
    serve_tls_as server
    configure cluster server "https://127.0.0.1:$(server_port)"
    configure cluster tls_ca "$CLUSTER/etc/server.pem"
}

now_ms() {
    echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

log_mib() {
    echo $(($(stat -c %s "$CLUSTER_DB-wal") >> 20))
}

# Print how many ms a new node takes to have one job acknowledged.
delivery_ms() {
    local job=$((50000000 + RANDOM * 32768 + RANDOM)) began
    began=$(now_ms)
    timeout 20 peer deliver "n$job" jobs "$job-$job" await empty >/dev/null || return
    echo $(($(now_ms) - began))
}

# beside_crowd HABIT CONNECTIONS SECONDS: nodes deliver, one after the other, beside t/server/crowd.
beside_crowd() {
    local before slowest=0 took
    server_afresh
    before=$(peak_kib)
    : >"$CLUSTER/log/crowd.log"
    daemon_define crowd "${AS_NOBODY[@]}" crowd "$@"
    daemon_start crowd
    while daemon_pid crowd >/dev/null; do
        took=$(delivery_ms) || return
        slowest=$((took > slowest ? took : slowest))
        sleep 0.05
    done
    logged crowd ready || return
    echo "{\"mib\": $((($(peak_kib) - before) / 1024)), \"slowest_ms\": $slowest, \
        \"opened\": $(tail -n 1 "$CLUSTER/log/crowd.log")}"
}

# long_list KIND: print a query whose list nearly fills a request.
long_list() {
    case $1 in
    ids | uids) jq -nc "{$1: [range(1; 115000) | tostring]}" ;;
    nodes) jq -nc '{nodes: [range(200000) | "n"]}' ;;
    tasks) jq -nc '{ids: [range(20000) | "\(. + 1)_[0,2,4,6,8,10,12,14,16,18]"], whole_hetjob: true}' ;;
    ranges) jq -nc '{ids: ["1_[\([range(520000) | 1] | join(","))]"]}' ;;
    quotes) jq -nc "{nodes: [\"'\" * 1040000]}" ;;
    many-quotes) jq -nc "{nodes: [range(200) | \"'\" * 5200]}" ;;
    texts) jq -nc '{names: [range(345000) | ""]}' ;;
    objects) jq -nc '{ids: [range(345000) | {}]}' ;;
    members) jq -nc '[range(95000) | {key: tostring, value: 0}] | from_entries' ;;
    esac
}
# shellcheck disable=SC2034
LISTS=(ids uids nodes tasks ranges quotes many-quotes texts objects members)

# with_lists AT-ONCE KIND...: one user sends each kind so many times at once.
with_lists() {
    local before kind i pids
    server_afresh
    before=$(peak_kib)
    for kind in "${@:2}"; do
        long_list "$kind" >"$CLUSTER/work/list"
        pids=()
        for ((i = 0; i < $1; i++)); do
            "${AS_NOBODY[@]}" peer fetch /v2/query <"$CLUSTER/work/list" >/dev/null 2>>"$CLUSTER/log/lists.log" &
            pids+=($!)
        done
        wait "${pids[@]}" || true
    done
    echo "{\"mib\": $((($(peak_kib) - before) / 1024)), \"kept_mib\": \
        $((($(awk '$1 == "VmRSS:" { print $2 }' "/proc/$(daemon_pid server)/status") - before) / 1024))}"
}

# beside_readers RECORDS COMMAND...: one user runs each shell command over and over, while nodes
# send that many records as fast as the server takes them.
beside_readers() {
    local i most=0 slowest=0 size took
    server_afresh
    for ((i = 2; i <= $#; i++)); do
        # shellcheck disable=SC2016 # for the inner shell
        daemon_define "reader$i" "${AS_NOBODY[@]}" bash -c \
            'trap "kill 0" TERM; while :; do bash -c "$0" >/dev/null & wait $! || echo failed; done' "${!i}"
        : >"$CLUSTER/log/reader$i.log"
        daemon_start "reader$i"
        sleep 0.1
    done
    daemon_define nodes "$BUILD/t/server/load" records $((1000000 * (1 + RANDOM % 48))) "$1"
    daemon_start nodes
    # shellcheck disable=SC2016
    daemon_define sizes bash -c 'while :; do stat -c %s "$0"; sleep 0.02; done' "$CLUSTER_DB-wal"
    : >"$CLUSTER/log/sizes.log"
    daemon_start sizes
    while daemon_pid nodes >/dev/null; do
        took=$(delivery_ms) || return
        slowest=$((took > slowest ? took : slowest))
        sleep 0.1
    done
    daemon_kill sizes
    size=$(sort -n "$CLUSTER/log/sizes.log" | tail -n 1) most=$((size >> 20))
    took=$(cat "$CLUSTER"/log/reader*.log | grep -c '^failed' || true)
    for ((i = 2; i <= $#; i++)); do daemon_kill "reader$i" && rm "$CLUSTER/log/reader$i.log"; done
    tail -n 1 "$CLUSTER/log/nodes.log" |
        jq -c "{per_second, log_mib: $most, slowest_ms: $slowest, failed_queries: $took}"
}

server_is_idle() {
    local before
    before=$(cpu_ms server)
    sleep 0.3
    (($(cpu_ms server) - before <= 10))
}

# The server's CPU time for a listing of all jobs, and what it spends after one was interrupted.
abandoned_query() {
    local client=(jobmeter acct -a --json -S 2020-01-01) before whole
    server_afresh
    before=$(cpu_ms server)
    "${client[@]}" | head -c 1 >/dev/null || true
    wait_until server_is_idle
    whole=$(($(cpu_ms server) - before)) before=$(cpu_ms server)
    daemon_define client "${client[@]}"
    daemon_start client
    until (($(cpu_ms server) > before + 10)) || ! daemon_pid client >/dev/null; do :; done
    daemon_kill client KILL
    before=$(cpu_ms server)
    wait_until server_is_idle
    echo "{\"first_row_ms\": $whole, \"after_ms\": $(($(cpu_ms server) - before))}"
}
