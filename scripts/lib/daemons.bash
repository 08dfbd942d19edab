# The daemons of the throw-away cluster in $CLUSTER: munged, mariadbd, slurmdbd, slurmctld,
# server, and slurmd-NODE and agent-NODE for each node. Each logs to $CLUSTER/log/NAME.log.

# wait_until [-SECONDS] COMMAND...: poll until it succeeds, for 60 seconds unless told.
wait_until() {
    local limit=60 pause=0.02 tries=0
    if [[ $1 =~ ^-[0-9]+$ ]]; then
        limit=${1#-}
        shift
    fi
    local deadline=$((SECONDS + limit))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "gave up after $limit s waiting for: $*" >&2
            return 1
        fi
        case $((++tries)) in 5) pause=0.1 ;; 15) pause=0.4 ;; esac
        sleep "$pause"
    done
}

# Print when a process started, which tells it from a later one with its id. Fails for a dead one.
process_birth() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra fields <<<"${stat##*) }"
    # The main thread shows as a zombie while others still run, and hold the process's locks.
    { [ "${fields[0]}" != Z ] || ((fields[17] > 1)); } && echo "${fields[19]}"
}

process_gone() {
    ! process_birth "$1" >/dev/null
}

# daemon_define NAME COMMAND...
daemon_define() {
    local name=$1
    shift
    echo "exec ${*@Q}" >"$CLUSTER/daemons/$name"
}

# daemon_start NAME [VARIABLE=VALUE...]
daemon_start() {
    local name=$1
    shift
    (
        # Whoever waits for our caller's pipes to close must not wait for a daemon.
        for fd in "/proc/$BASHPID/fd/"*; do
            if ((${fd##*/} > 2)); then eval "exec ${fd##*/}>&-"; fi
        done
        cd "$CLUSTER" || exit
        setsid env "$@" bash "$CLUSTER/daemons/$name" </dev/null >>"log/$name.log" 2>&1 &
        echo "$! $(process_birth $!)" >"daemons/$name.pid"
    )
}

# Print the daemon's process id; fails if it is not running.
daemon_pid() {
    local pid birth
    { read -r pid birth <"$CLUSTER/daemons/$1.pid"; } 2>/dev/null || return 1
    [ -n "$birth" ] && [ "$(process_birth "$pid")" = "$birth" ] && echo "$pid"
}

# daemon_kill NAME [SIGNAL]: TERM, the default, and KILL also wait for its end.
daemon_kill() {
    local pid signal=${2:-TERM}
    pid=$(daemon_pid "$1") || return 0
    kill -s "$signal" "$pid" 2>/dev/null || return 0
    [[ $signal == @(TERM|KILL) ]] || return 0
    kill -s CONT "$pid" 2>/dev/null || true
    wait_until -15 process_gone "$pid" || kill -s KILL "$pid"
}

# daemon_await NAME COMMAND...: wait until COMMAND succeeds, or say why the daemon did not start.
daemon_await() {
    local name=$1
    shift
    wait_until daemon_ready_or_dead "$name" "$@" && daemon_pid "$name" >/dev/null && return
    echo "cluster: $name did not start. Its log ends:" >&2
    tail -n 8 "$CLUSTER/log/$name.log" >&2
    return 1
}

daemon_ready_or_dead() {
    "${@:2}" || ! daemon_pid "$1" >/dev/null
}

port_listens() {
    local hex
    printf -v hex %04X "$1"
    grep -qs ":$hex 0*:0000 0A" /proc/net/tcp /proc/net/tcp6
}

# Print the first of $1 ports in a row that nothing uses, below the ephemeral range.
free_ports() {
    local first port pattern
    while :; do
        first=$((10000 + RANDOM % 22000)) pattern=
        for ((port = first; port < first + $1; port++)); do
            printf -v pattern '%s|:%04X ' "$pattern" "$port"
        done
        grep -qsE "${pattern#|}" /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$first"
}

# slurmstepd detaches, and a task outlives a killed one. Print the ids of both kinds: they hold
# this cluster's log open, or its job's environment.
cluster_strays() {
    local file pid
    grep -lsx slurmstepd /proc/[0-9]*/comm | while read -r file; do
        pid=${file//[^0-9]/}
        if [ -n "$(find "/proc/$pid/fd" -lname "$CLUSTER/log/*" 2>/dev/null)" ]; then echo "$pid"; fi
    done
    grep -lszxF "SLURM_CONF=$CLUSTER/etc/slurm.conf" /proc/[0-9]*/environ | while read -r file; do
        if grep -qsz '^SLURM_TASK_PID=' "$file"; then echo "${file//[^0-9]/}"; fi
    done
    return 0
}
