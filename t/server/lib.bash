# What the server's tests and benchmarks share. Needs the functions of scripts/lib/cluster.bash.

# server_start [LINE...]: munged and jobmeter-server alone, with more lines for jobmeter.conf.
# In place of Slurm's commands the server finds what is in $CLUSTER/mocks. End with cluster_stop.
# shellcheck disable=SC2120 # some tests pass them
server_start() {
    local user port as_server=()
    user=$(cluster_server_user) port=$(free_ports 1)
    umask 022
    cluster_lay_out || return
    add_peer
    export CLUSTER_URL=http://127.0.0.1:$port
    mkdir "$CLUSTER/mocks"
    install -m 666 /dev/null "$CLUSTER/work/asked"
    mkdir -m 700 "$CLUSTER/state/server"
    if ((EUID == 0)); then
        chown "$user" "$CLUSTER/state/server"
        as_server=(setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups)
    fi
    printf '%s\n' '[cluster]' "server = $CLUSTER_URL" "server_user = $user" "agent_user = $(id -un)" \
        "munge_socket = $CLUSTER/run/munge.sock" '[agent]' "state_dir = $CLUSTER/state/agent-%n" \
        '[server]' "listen = 127.0.0.1:$port" "database = $CLUSTER_DB" "$@" >"$JOBMETER_CONF"
    (umask 077 && head -c 128 /dev/urandom >"$CLUSTER/etc/munge.key")
    daemon_define munged munged --foreground --force --key-file="$CLUSTER/etc/munge.key" \
        --socket="$CLUSTER/run/munge.sock" --pid-file="$CLUSTER/run/munged.pid" \
        --seed-file="$CLUSTER/state/munge.seed"
    daemon_define server "${as_server[@]}" env PATH="$CLUSTER/mocks" "$CLUSTER/sbin/jobmeter-server"
    munged_up && server_up
}

# Have t/server/sacct-mock answer, from the table on standard input.
sacct_knows() {
    cat >"$CLUSTER/work/table"
    chmod 644 "$CLUSTER/work/table"
    mv "$CLUSTER/work/table" "$CLUSTER/work/jobs"
    install -m 755 "$TOP/t/server/sacct-mock" "$CLUSTER/bin/sacct-mock"
    [ -e "$CLUSTER/mocks/sacct" ] || mock sacct "exec $CLUSTER/bin/sacct-mock \"\$@\""
}

# mock COMMAND SCRIPT: it also logs its arguments to $CLUSTER/work/asked.
mock() {
    printf '#!/bin/sh\necho "%s $*" >>%s\n%s\n' "$1" "$CLUSTER/work/asked" "$2" >"$CLUSTER/work/mock"
    chmod 755 "$CLUSTER/work/mock"
    mv "$CLUSTER/work/mock" "$CLUSTER/mocks/$1"
}

# make_certificate NAME: $CLUSTER/etc/NAME.pem and NAME.key, for 127.0.0.1.
make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$CLUSTER/etc/$1.key" -out "$CLUSTER/etc/$1.pem" 2>/dev/null
    chown "$(cluster_server_user)" "$CLUSTER/etc/$1.key"
}

# serve_tls_as NAME: restart the server with a new certificate. Clients are not told.
serve_tls_as() {
    make_certificate "$1"
    configure server tls_certificate "$CLUSTER/etc/$1.pem"
    configure server tls_key "$CLUSTER/etc/$1.key"
    daemon_kill server && server_up
}

# Other users may be unable to read the build.
add_peer() {
    install -m 755 "$BUILD/t/server/peer" "$CLUSTER/bin/peer"
}

server_port() {
    echo "${CLUSTER_URL##*:}"
}

munged_up() {
    daemon_pid munged >/dev/null && return
    rm -f "$CLUSTER/run/munge.sock"
    daemon_start munged
    daemon_await munged test -S "$CLUSTER/run/munge.sock"
}

# server_up [VARIABLE=VALUE...]
# shellcheck disable=SC2120 # the tests pass them
server_up() {
    daemon_pid server >/dev/null || daemon_start server "$@"
    daemon_await server port_listens "$(server_port)"
}

# configure SECTION KEY VALUE: set it in jobmeter.conf.
configure() {
    sed -i "/^$2 *=/d" "$JOBMETER_CONF"
    printf '[%s]\n%s = %s\n' "$@" >>"$JOBMETER_CONF"
}

sql() {
    sqlite3 -readonly -cmd '.timeout 20000' "$CLUSTER_DB" "$1"
}

sql_is() {
    [ "$(sql "$1")" = "$2" ]
}

web() {
    curl --silent --noproxy '*' --max-time 60 "$@"
}

# http PATH BODY-FILE [CREDENTIAL]: print the answer, and then its status on a line of its own.
http() {
    web --write-out '\n%{http_code}' ${3:+--header "Authorization: MUNGE $3"} \
        --header Expect: --data-binary "@$2" "$CLUSTER_URL$1" | tr -d '\0' | grep -av '^$'
}

# All of /metrics, as the bearer of the token gets it.
scrape() {
    web --header "Authorization: Bearer $(cat "${CLUSTER_DB%/*}/metrics.token")" "$@" "$CLUSTER_URL/metrics"
}

metric() {
    scrape | awk -v name="jobmeter_$1" '$1 == name { print $2 }'
}

metric_is() {
    [ "$(metric "$1")" = "$2" ]
}

status_holds() {
    peer post /v2/status </dev/null | jq -e "$1" >/dev/null
}

logged() {
    grep -q -- "$2" "$CLUSTER/log/$1.log"
}

peak_kib() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$(daemon_pid server)/status"
}

cpu_ms() {
    awk -v hertz="$(getconf CLK_TCK)" '{ print int(1000 * ($14 + $15) / hertz) }' "/proc/$(daemon_pid "$1")/stat"
}

# Print the variable that preloads t/server/env_shim.c.
env_shim() {
    install -m 755 "$BUILD/t/server/.libs/env_shim.so" "$CLUSTER/lib"
    echo "LD_PRELOAD=$CLUSTER/lib/env_shim.so"
}

# stored FIRST LAST: is each job in that range there once, with its record?
stored() {
    sql_is "SELECT count(*), count(DISTINCT job_id), sum(cpu_time = 40) FROM jobs
        WHERE job_id BETWEEN $1 AND $2" "$(($2 - $1 + 1))|$(($2 - $1 + 1))|$(($2 - $1 + 1))"
}

none_stored() {
    sql_is "SELECT count(*) FROM jobs WHERE job_id BETWEEN $1 AND $2" 0
}

# As each of sacct and jobmeter acct lists every job and step, with owner, account and state.
listed_by() {
    "$@" -a -D -n -P -S now-1days -o JobID,JobIDRaw,User,Account,State,ExitCode | sort
}

agrees_with_sacct() {
    [ "$(listed_by jobmeter acct)" = "$(listed_by sacct)" ]
}

# server_start_stored FORMAT: the server on the stored database of that format, of which
# state/backup.db is a copy. Node n1 has the stored outbox.
server_start_stored() {
    server_start
    daemon_kill server
    mv "$CLUSTER_DB" "$CLUSTER/state/fresh.db"
    sqlite3 "$CLUSTER_DB" <"$TOP/t/server/stored/server-$1.sql"
    chown "$(cluster_server_user)" "$CLUSTER_DB"
    mkdir "$CLUSTER/state/agent-n1"
    sqlite3 "$CLUSTER/state/agent-n1/outbox.db" <"$TOP/t/server/stored/outbox-$1.sql"
    install -m 444 "$CLUSTER_DB" "$CLUSTER/state/backup.db"
    server_up
}

has_schema_of_a_new_one() {
    local schema="SELECT name, sql FROM sqlite_master ORDER BY name; PRAGMA user_version"
    diff <(sqlite3 "$CLUSTER/state/fresh.db" "$schema") <(sql "$schema")
}
