# Write the configuration of the throw-away cluster in $CLUSTER, and define its daemons.
# The caller, cluster_start, holds the options and ports in its local variables.
# shellcheck disable=SC2154

# Print slurm.conf lines, less those whose key a --slurm-conf option sets.
unless_overridden() {
    local line extra
    while read -r line; do
        for extra in "${slurm_lines[@]}"; do
            if [[ ${extra,,} == "$(tr '[:upper:]' '[:lower:]' <<<"${line%%=*}")="* ]]; then continue 2; fi
        done
        echo "$line"
    done
}

slurm_settings() {
    local plugins
    plugins=$(find /usr/lib/*/slurm* /usr/lib*/slurm /usr/local/lib*/slurm -name auth_munge.so \
        -print -quit 2>/dev/null || true)
    cat <<END
ClusterName=demo
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$slurmctld_port
SlurmUser=$me
SlurmdUser=$me
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=$CLUSTER/run/munge.sock,cred_expire=${CREDENTIAL_SECONDS:-5}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
PluginDir=$CLUSTER/lib/jobmeter:${plugins%/*}
PlugStackConfig=$CLUSTER/etc/plugstack.conf
StateSaveLocation=$CLUSTER/state/slurmctld
SlurmdSpoolDir=$CLUSTER/state/slurmd-%n
SlurmctldPidFile=$CLUSTER/run/slurmctld.pid
SlurmdPidFile=$CLUSTER/run/slurmd-%n.pid
SlurmctldLogFile=/dev/null
SlurmdLogFile=$CLUSTER/log/slurmstepd-%n.log
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
KillWait=2
END
    if [ "$cgroup" ]; then
        printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup,task/affinity
    else
        printf '%s\n' ProctrackType=proctrack/linuxproc TaskPlugin=task/affinity
    fi
    [ -z "$gpus" ] || echo GresTypes=gpu
    [ -z "$gpus" ] || [ -z "$accounting" ] || echo AccountingStorageTRES=gres/gpu
    [ -z "$accounting" ] || cat <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$slurmdbd_port
AccountingStoragePass=$CLUSTER/run/munge.sock
JobAcctGatherType=jobacct_gather/linux
AcctGatherEnergyType=acct_gather_energy/jobmeter
AcctGatherNodeFreq=10
PrologFlags=Contain
END
}

# Slurm takes a folder of links for its mount point, and so stays inside groups made for it.
configure_cgroups() {
    local controller controllers=(freezer cpuset) own version
    version=$(slurmd -V | cut -d " " -f 2)
    if [ -z "$cgroup" ] && ((${version%%.*} >= 24)); then
        echo CgroupPlugin=disabled >"$CLUSTER/etc/cgroup.conf"
        return
    fi
    printf '%s\n' CgroupPlugin=cgroup/v1 "CgroupMountpoint=$CLUSTER/cgroup" ConstrainCores=yes \
        >"$CLUSTER/etc/cgroup.conf"
    [ "$cgroup" ] || return 0
    if [ "$cgroup" = memory ]; then
        controllers+=(memory cpuacct)
        printf '%s\n' ConstrainRAMSpace=yes ConstrainSwapSpace=yes >>"$CLUSTER/etc/cgroup.conf"
        printf '%s\n' SelectTypeParameters=CR_Core_Memory JobAcctGatherType=jobacct_gather/cgroup |
            unless_overridden >>"$SLURM_CONF"
    fi
    for controller in "${controllers[@]}"; do
        own=/sys/fs/cgroup/$controller/${CLUSTER##*/}
        mkdir "$own" && ln -s "$own" "$CLUSTER/cgroup/$controller" || return
    done
    cp /sys/fs/cgroup/cpuset/cpuset.{cpus,mems} "$CLUSTER/cgroup/cpuset/"
}

configure_node() {
    local node=n$1 spec=$node_spec environment=()
    if ((${#models[@]})); then
        model_create "$CLUSTER" "$node" "${models[$1 - 1]:-${models[-1]}}" || return
        spec=${spec:-$(model_node_spec "$CLUSTER" "$node")}
        mapfile -t environment < <(model_env "$CLUSTER" "$node")
    fi
    spec=${spec:-$(slurmd -C | sed -n '1s/^NodeName=[^ ]* //p')}
    if [ "$gpus" ]; then
        model_add_gpus "$CLUSTER" "$node" "$gpus" >>"$CLUSTER/etc/gres.conf" || return
        spec+=" Gres=gpu:$(grep -c "^NodeName=$node " "$CLUSTER/etc/gres.conf")" || return
    fi
    echo "NodeName=$node NodeHostname=$host NodeAddr=127.0.0.1 Port=$((slurmctld_port + $1)) $spec" \
        >>"$SLURM_CONF"
    mkdir -p "$CLUSTER/state/slurmd-$node" "$CLUSTER/state/agent-$node"
    daemon_define "slurmd-$node" env "${environment[@]}" "JOBMETER_SOCKET=$CLUSTER/run/agent-$node.sock" \
        slurmd -D -N "$node"
    daemon_define "agent-$node" env "${environment[@]}" jobmeterd -N "$node"
}

configure_slurm() {
    local i
    slurm_settings | unless_overridden >"$SLURM_CONF"
    configure_cgroups || return
    for ((i = 1; i <= nodes; i++)); do configure_node "$i" || return; done
    printf '%s\n' "PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE $partition_spec" \
        "${slurm_lines[@]}" >>"$SLURM_CONF"
    echo "optional $CLUSTER/lib/jobmeter/jobmeter.so socket=$CLUSTER/run/agent-%n.sock $plugin_args" \
        >"$CLUSTER/etc/plugstack.conf"
    daemon_define slurmctld slurmctld -D -i

    (umask 077 && head -c 128 /dev/urandom >"$CLUSTER/etc/munge.key")
    daemon_define munged munged --foreground --force --key-file="$CLUSTER/etc/munge.key" \
        --socket="$CLUSTER/run/munge.sock" --pid-file="$CLUSTER/run/munged.pid" \
        --seed-file="$CLUSTER/state/munge.seed"
}

# MariaDB has no port and no passwords: its socket is in a folder that only we can enter. So are its
# temporary tables, since a server that starts deletes all that it finds.
configure_accounting() {
    local data=$CLUSTER/state/mariadb
    mkdir -m 700 "$data" "$data/data"
    (umask 077 && cat >"$CLUSTER/etc/slurmdbd.conf") <<END
AuthType=auth/munge
AuthInfo=socket=$CLUSTER/run/munge.sock
DbdHost=$host
DbdAddr=127.0.0.1
DbdPort=$slurmdbd_port
SlurmUser=$me
PidFile=$CLUSTER/run/slurmdbd.pid
LogFile=/dev/null
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=$me
END
    printf '%s\n' "${slurm_lines[@]}" | grep -i '^PrivateData=' >>"$CLUSTER/etc/slurmdbd.conf" || true
    mariadb-install-db --no-defaults --datadir="$data/data" --tmpdir="$data" --user="$me" --skip-test-db \
        --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0 >"$CLUSTER/log/mariadbd.log" 2>&1
    # A folder is a database. Left to create it, slurmdbd reconnects on a handle whose options
    # MariaDB's client 3.4.10 has cleared, and then dies on its first query.
    mkdir "$data/data/slurm_acct_db"
    daemon_define mariadbd mariadbd --no-defaults --datadir="$data/data" --tmpdir="$data" --user="$me" \
        --socket="$MYSQL_UNIX_PORT" --pid-file="$data/pid" --skip-networking --skip-grant-tables \
        --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0 "${mariadb_args[@]}"
    daemon_define slurmdbd slurmdbd -D
}

configure_jobmeter() {
    local as_server_user=()
    mkdir -m 700 "$CLUSTER/state/server"
    if [ "$server_user" != "$me" ]; then
        chown "$server_user" "$CLUSTER/state/server"
        as_server_user=(setpriv --reuid "$server_user" --regid "$(id -g "$server_user")" --clear-groups)
    fi
    cat >"$JOBMETER_CONF" <<END
[cluster]
server = http://127.0.0.1:$server_port
server_user = $server_user
agent_user = $me
munge_socket = $CLUSTER/run/munge.sock

[counters]
site_dir = $CLUSTER/etc

[agent]
socket = $CLUSTER/run/agent-%n.sock
state_dir = $CLUSTER/state/agent-%n
${gpus:+nvml_library = $CLUSTER/bin/libnvidia-ml.so}

[server]
listen = 127.0.0.1:$server_port
database = $CLUSTER_DB

END
    printf '%s\n' "${jobmeter_lines[@]}" >>"$JOBMETER_CONF"
    daemon_define server "${as_server_user[@]}" jobmeter-server
}
