# An agent on its own, without Slurm or a server. The real plugin talks to it from a stand-in for
# slurmstepd, and its records are read from its outbox, which it cannot send for want of MUNGE.
# shellcheck source=t/lib.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib.bash"
PATH=$BUILD/t/model/bin:$PATH

# agent_setup MODEL|host [CONFIGURATION-LINE...]: lines without a section are in [agent].
agent_setup() {
    # The daemon_ functions keep their files there.
    CLUSTER=$(mktemp -d /tmp/jobmeter.XXXXXX)
    mkdir "$CLUSTER"/{log,daemons,site}
    SOCKET=$CLUSTER/agent.sock ON_NODE=()
    export JOBMETER_CONF=$CLUSTER/jobmeter.conf SLURM_CONF=$CLUSTER/slurm.conf
    if [ "$1" != host ]; then
        jobmeter-model create "$CLUSTER/model" "$1"
        mapfile -t ON_NODE < <(jobmeter-model env "$CLUSTER/model")
    fi
    agent_configure "${@:2}"
    daemon_define agent env "${ON_NODE[@]}" jobmeterd -v -N n1
}

agent_configure() {
    printf '%s\n' "${JOBMETER_LINES[@]}" '[cluster]' "server = http://127.0.0.1:$(free_ports 1)" \
        "munge_socket = $CLUSTER/no-munge" "server_user = $(id -un)" \
        '[counters]' "site_dir = $CLUSTER/site" \
        '[agent]' "socket = $SOCKET" "state_dir = $CLUSTER/state" "$@" >"$JOBMETER_CONF"
}

log_has() {
    (($(grep -c "$1" "$CLUSTER/log/agent.log") >= ${2:-1}))
}

# agent_await PATTERN COMMAND...: run it, and wait for one more such line in the log.
agent_await() {
    local before
    touch "$CLUSTER/log/agent.log"
    before=$(grep -c "$1" "$CLUSTER/log/agent.log") || true
    "${@:2}"
    daemon_await agent log_has "$1" $((before + 1))
}

# agent_start [VARIABLE=VALUE...]
agent_start() {
    agent_await 'measuring\|switched off' daemon_start agent "$@"
}

# agent_reload [CONFIGURATION-LINE...]
agent_reload() {
    agent_configure "$@"
    agent_await 'measuring\|switched off\|keeping the old' daemon_kill agent HUP
}

agent_teardown() {
    [ -d "${CLUSTER:-}" ] || return 0
    touch "$CLUSTER/release"
    daemon_kill agent KILL
    if ((${#HELD[@]})); then wait "${HELD[@]}" || true; fi
    cat "$CLUSTER/log/agent.log" 2>/dev/null || true
    rm -rf "$CLUSTER"
}

# step JOB STEP CORES COMMAND...: run it as a step bound to those cores, and print how many
# milliseconds it waited in vain. $TIMEOUT and $PLUGIN change the plugin's line, and $BOUND_TO
# names the CPUs where they are not Slurm's numbers for the cores.
step() {
    env "${ON_NODE[@]}" taskset -c "${BOUND_TO:-$3}" "$BUILD/t/agent/stepd" \
        "${PLUGIN:-$BUILD/stage/lib/jobmeter/jobmeter.so}" "$1" "$2" "$3" \
        "socket=$SOCKET" "timeout=${TIMEOUT:-60000}" -- "${@:4}"
}

# hold JOB STEP CORES [COMMAND]: start a step that runs the shell command and then waits for
# release. $CLUSTER/JOB.STEP has the process id of its slurmstepd, and JOB.STEP.out its output.
HELD=()
hold() {
    local name=$CLUSTER/$1.$2
    step "$1" "$2" "$3" sh -c "echo \$PPID >$name; ${4:-:}
        until [ -e $name.release ] || [ -e $CLUSTER/release ]; do sleep 0.05; done" \
        >"$name.out" 2>&1 3>&- &
    HELD+=($!)
    wait_until test -s "$name"
}

# release JOB STEP: let a held step end, and wait for that.
release() {
    touch "$CLUSTER/$1.$2.release"
    wait_until process_gone "$(<"$CLUSTER/$1.$2")"
}

# The outbox's records and series, as one JSON array. The agent locks it, so this reads a copy.
outbox() {
    rm -f "$CLUSTER"/outbox.db*
    cp "$CLUSTER"/state/outbox.db* "$CLUSTER"
    sqlite3 "$CLUSTER/outbox.db" 'SELECT json FROM items' | jq -s .
}

record_is() {
    outbox | jq -ec "[.[] | select(.job_id == $1 and .step == \"$2\" and ($3))][-1] // empty"
}

# record JOB STEP [FILTER]: wait for a record that passes the filter, or has ended, and print it.
record() {
    wait_until "-${PATIENCE:-30}" record_is "$1" "$2" "${3:-.state != \"running\"}" || { outbox >&2 && return 1; }
}

# Each open event is one.
agent_descriptors() {
    find "/proc/$(daemon_pid agent)/fd" -mindepth 1 | wc -l
}
