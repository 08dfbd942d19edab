# What the node's benchmarks share.
# shellcheck source=t/lib.bash
bats_require_minimum_version() { :; }
source "$(dirname "${BASH_SOURCE[0]}")/../../lib.bash"
trap cluster_stop EXIT
export LOAD=$BUILD/t/agent/load LC_ALL=C

# quantiles SHARE...: of the numbers on standard input.
quantiles() {
    sort -g | awk -v shares="$*" '{ x[NR] = $1 }
        END { n = split(shares, s); for (i = 1; i <= n; i++) printf "%s%s", x[1 + int(s[i] * (NR - 1) + 0.5)], i < n ? " " : "\n" }'
}

# median_interval COUNT: the median of that many numbers, and its 95% confidence interval.
median_interval() {
    # shellcheck disable=SC2046 # three shares
    quantiles $(awk -v n="$1" 'BEGIN { d = 0.98 / sqrt(n); print 0.5, d < 0.5 ? 0.5 - d : 0, d < 0.5 ? 0.5 + d : 1 }')
}

# add_node_sources ROOT: made-up files for every source of the node. It gets four InfiniBand ports,
# two mounts each of Lustre and NFS, GPFS with a shell script for mmpmon, and Cray's meter.
add_node_sources() {
    local i
    put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${@:2}" >"$1"; }
    for i in 0 1 2 3; do
        put "$1/sys/class/infiniband/mlx5_$i/ports/1/counters/port_rcv_data" 1000
        put "$1/sys/class/infiniband/mlx5_$i/ports/1/counters/port_xmit_data" 1000
    done
    for i in 0 1; do
        put "$1/proc/fs/lustre/llite/scratch$i-1/stats" 'snapshot_time 1.0 secs.nsecs' \
            {read,write}'_bytes 1 samples [bytes] 1 1 1'
    done
    put "$1/proc/fs/nfsfs/volumes" ''
    put "$1/proc/1/mountstats" \
        'device s:/'{a,b}$' mounted on /nfs with fstype nfs4 statvers=1.1\n\tbytes:\t1 1 0 0 1 1 1 1'
    put "$1/usr/lpp/mmfs/bin/mmpmon" '#!/bin/sh' 'echo _fs_io_s_ _rc_ 0 _fs_ a _br_ 1 _bw_ 1'
    chmod +x "$1/usr/lpp/mmfs/bin/mmpmon"
    put "$1/sys/cray/pm_counters/energy" '1000 J 1 us'
    put "$1/sys/cray/pm_counters/startup" 1
}

# has_all_helpers AGENT: one runs for each source of the node.
has_all_helpers() {
    (($(pgrep -c -P "$(daemon_pid "$1")" jobmeter-helper) == 5))
}

# link_to_host ROOT: it gets links to all else that this machine has.
link_to_host() {
    local folder entry
    for folder in '' /sys /sys/class /proc /proc/fs; do
        for entry in "$folder"/*; do [ -e "$1$entry" ] || ln -s "$entry" "$1$entry"; done
    done
}

# A cluster whose agent opens real per-CPU events. Without a PMU those are eight software clocks, so
# that the system calls are made all the same; $EVENTS says which.
counting_cluster_start() {
    EVENTS=
    cluster_start --nodes 1
    jobmeter run -a --json -- true 2>/dev/null | jq -e .quantities.instructions.value >/dev/null || count_clocks
    daemon_kill agent-n1
    daemon_start agent-n1
    holds "$(job_json "$(submit --wrap 'sleep 0.1')")" '.quantities.instructions.value > 0'
}

switch_on_node_sources() {
    add_node_sources "$CLUSTER/root"
    link_to_host "$CLUSTER/root"
    daemon_kill agent-n1
    daemon_define agent-n1 env JOBMETER_SYSROOT="$CLUSTER/root" jobmeterd -N n1
    daemon_start agent-n1
    wait_until has_all_helpers agent-n1
}

count_clocks() {
    local i identity
    # shellcheck disable=SC2034 # for the caller
    EVENTS=' (software events)'
    identity=$(jobmeter topology --json | jq -r .identity)
    mkdir "$CLUSTER/etc/archs"
    {
        printf '%s\n' '[cpu]' 'title = software clocks' "match = $identity" \
            '[pmu core]' 'sysfs = software' 'counters = 8' '[events]'
        for i in {1..8}; do echo "CLOCK$i = core config=0 config1=$i"; done
        printf '%s\n' '[quantities]' 'instructions = CLOCK1' 'cycles = CLOCK2' \
            'flops = CLOCK3 + CLOCK4 + CLOCK5 + CLOCK6 + CLOCK7 + CLOCK8'
    } >"$CLUSTER/etc/archs/clocks.ini"
}

# allocate [OPTION...]: hold the whole node, so that each srun is a step and no more. Writes the job
# to $SLURM_JOB_ID.
allocate() {
    SLURM_JOB_ID=$(salloc --no-shell --exclusive "$@" 2>&1 | grep -oP 'Granted job allocation \K[0-9]+')
    export SLURM_JOB_ID
    PLUGSTACK=$(<"$CLUSTER/etc/plugstack.conf")
}

# plugin on|off|empty: for the next step.
plugin() {
    case $1 in
    on) echo "$PLUGSTACK" ;;
    empty) echo "required $BUILD/t/agent/.libs/empty.so" ;;
    esac >"$CLUSTER/etc/plugstack.conf"
}
