# Start and stop a throw-away Slurm cluster with jobmeter. Needs $TOP, and a build in $BUILD.
# shellcheck source-path=SCRIPTDIR
source "$TOP/scripts/lib/daemons.bash"
source "$TOP/scripts/lib/cluster-config.bash"

cluster_refuse() {
    echo "cluster: $*" >&2
    return 2
}

# Set cluster_start's variables from its arguments.
cluster_options() {
    while (($#)); do
        if [[ $1 == --*=* ]]; then set -- "${1%%=*}" "${1#*=}" "${@:2}"; fi
        case $1 in
        --accounting) accounting=1 && shift && continue ;;
        --cgroup) cgroup=1 && shift && continue ;;
        --cgroup-memory) cgroup=memory && shift && continue ;;
        --nodes) nodes=${2:-} ;;
        --model) models+=("${2:-}") ;;
        --gpus) gpus=${2:-} ;;
        --node-spec) node_spec=${2:-} ;;
        --partition-spec) partition_spec=${2:-} ;;
        --plugin-args) plugin_args=${2:-} ;;
        --slurm-conf) slurm_lines+=("${2:-}") ;;
        --jobmeter-conf) jobmeter_lines+=("${2:-}") ;;
        --mariadb-arg) mariadb_args+=("${2:-}") ;;
        *) cluster_refuse "unknown option $1; a command goes after --, and --help lists the options" || return ;;
        esac
        shift 2 || cluster_refuse "$1 needs a value" || return
    done
    [[ $nodes =~ ^[1-9][0-9]?$ ]] || cluster_refuse "--nodes takes 1 to 99, not \"$nodes\"" || return
    [[ $gpus =~ ^$|^([1-9]|1[0-6])(,|$) ]] || cluster_refuse "--gpus takes 1 to 16, not \"$gpus\"" || return
    if [ "$gpus" ] && ((${#models[@]} == 0)); then models=(icx); fi
    [ -z "$cgroup" ] || [ -w /sys/fs/cgroup/cpuset ] ||
        cluster_refuse "--cgroup needs root and a host with cgroup v1" || return
}

# Other users' jobs may be unable to read the build, so the cluster has its own copy.
cluster_lay_out() {
    CLUSTER=$(mktemp -d /tmp/jobmeter.XXXXXX) || return
    mkdir "$CLUSTER"/{etc,run,log,state,state/slurmctld,daemons,cgroup}
    mkdir -m 1777 "$CLUSTER/work"
    cp -RP "$BUILD"/stage/{bin,sbin,lib,libexec} "$CLUSTER"
    chmod -R a+rX "$CLUSTER"
    unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}"
    export CLUSTER PATH=$CLUSTER/bin:$CLUSTER/sbin:$PATH:/usr/sbin:/sbin
    export SLURM_CONF=$CLUSTER/etc/slurm.conf JOBMETER_CONF=$CLUSTER/etc/jobmeter.conf
    export CLUSTER_DB=$CLUSTER/state/server/jobmeter.db MYSQL_UNIX_PORT=$CLUSTER/state/mariadb/socket
}

# As root, the server runs as a system account that owns nothing and that no test logs in as.
cluster_server_user() {
    if ((EUID == 0)); then id -un sys 2>/dev/null || id -un adm; else id -un; fi
}

# serve FILE: restart the cluster's server on that database, which is moved.
serve() {
    daemon_kill server
    rm -f "${CLUSTER_DB:?}"*
    mv "$1" "$CLUSTER_DB"
    chown --reference "${CLUSTER_DB%/*}" "$CLUSTER_DB"
    daemon_start server
    daemon_await server port_listens "${CLUSTER_URL##*:}"
}

nodes_idle() {
    [ "$(timeout 5 sinfo -hN -p main -o %T 2>/dev/null | grep -cx idle)" = "$1" ]
}

start_accounting() {
    daemon_start mariadbd
    daemon_await mariadbd test -S "$MYSQL_UNIX_PORT" || return
    daemon_start slurmdbd
    daemon_await slurmdbd port_listens "$slurmdbd_port" || return
    {
        sacctmgr -i add cluster demo &&
            sacctmgr -i add user "$server_user" account=root adminlevel=operator
    } >>"$CLUSTER/log/slurmdbd.log" 2>&1 || true
}

# A client that comes before its server sleeps a second, so each waits for the one it needs.
start_daemons() {
    local i
    daemon_start munged
    daemon_await munged test -S "$CLUSTER/run/munge.sock" || return
    [ -z "$accounting" ] || start_accounting || return
    daemon_start slurmctld
    daemon_await slurmctld port_listens "$slurmctld_port" || return
    daemon_start server
    daemon_await server port_listens "$server_port" || return
    for ((i = 1; i <= nodes; i++)); do daemon_start "agent-n$i"; done
    for ((i = 1; i <= nodes; i++)); do
        daemon_await "agent-n$i" test -S "$CLUSTER/run/agent-n$i.sock" || return
        daemon_start "slurmd-n$i"
    done
    daemon_await slurmd-n1 nodes_idle "$nodes"
}

# cluster_start OPTION...: see scripts/cluster --help. Call cluster_stop even if this fails.
# shellcheck disable=SC2034 # cluster-config.bash reads the variables
cluster_start() {
    local nodes=1 gpus='' accounting='' cgroup='' node_spec='' partition_spec='' plugin_args=''
    local models=() slurm_lines=() jobmeter_lines=("${JOBMETER_LINES[@]}") mariadb_args=() environment=()
    local me host server_user server_port slurmdbd_port slurmctld_port mask
    cluster_options "$@" || return
    me=$(id -un) host=${HOSTNAME%%.*} server_user=$(cluster_server_user) mask=$(umask)
    server_port=$(free_ports $((nodes + 3)))
    slurmdbd_port=$((server_port + 1)) slurmctld_port=$((server_port + 2))
    umask 022
    cluster_lay_out || return
    export CLUSTER_URL=http://127.0.0.1:$server_port
    if ((${#models[@]})); then
        source "$TOP/t/model/cluster.sh"
        model_install "$BUILD" "$CLUSTER" || return
    fi
    configure_slurm && configure_jobmeter || return
    [ -z "$accounting" ] || configure_accounting || return
    start_daemons || return
    umask "$mask"
    if ((${#models[@]})); then
        mapfile -t environment < <(model_env "$CLUSTER" n1)
        export "${environment[@]}"
    fi
}

queue_empty() {
    [ -z "$(timeout 3 squeue -ah 2>/dev/null)" ]
}

cancel_jobs() {
    local name jobs
    for name in "$CLUSTER"/daemons/*.pid; do daemon_kill "$(basename "$name" .pid)" CONT; done
    daemon_pid slurmctld >/dev/null && daemon_pid munged >/dev/null || return 0
    mapfile -t jobs < <(timeout 5 squeue -aho %F 2>/dev/null | sort -u)
    ((${#jobs[@]})) || return 0
    timeout 20 scancel "${jobs[@]}" 2>/dev/null || true
    wait_until -10 queue_empty 2>/dev/null || true
}

# Succeeds once there is none.
kill_strays() {
    local strays
    mapfile -t strays < <(cluster_strays)
    ((${#strays[@]})) || return 0
    kill -s KILL "${strays[@]}" 2>/dev/null
    return 1
}

cluster_stop() {
    local file
    [ -d "${CLUSTER:-}" ] || return 0
    cancel_jobs
    # Nothing here is kept, so nothing needs time to save its state.
    for file in "$CLUSTER"/daemons/*.pid; do daemon_kill "$(basename "$file" .pid)" KILL; done
    wait_until -10 kill_strays || true
    for file in "$CLUSTER"/cgroup/*; do
        if [ -L "$file" ]; then find "$(readlink "$file")" -depth -type d -delete; fi
    done
    # A modelled node's library goes with the folder, and each later program would complain of that.
    if [[ ${LD_PRELOAD:-} == *"$CLUSTER"/* ]]; then unset LD_PRELOAD; fi
    rm -rf "$CLUSTER"
}
