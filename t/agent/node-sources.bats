#!/usr/bin/env bats
# The node's ports, mounts and power meter. A step writes the counters itself, in a modelled node's
# folder; only the veth pair is real.
# shellcheck disable=SC2016 # variables of other shells and of jq
load lib

setup() {
    [[ $BATS_TEST_DESCRIPTION == *veth* ]] && return
    agent_setup icx,sockets=1,cores=4 'sample_interval = 0.2' 'report_interval = 0.2'
    NODE=$CLUSTER/model SAMPLES=${JOBMETER_TEST_DATA:-}/samples
    cd "$NODE" || return
}

teardown() {
    agent_teardown
    for name in "${NAMESPACES[@]}"; do ip netns delete "$name"; done
}

# put FILE TEXT...: replace each file at once, as the kernel would.
put() {
    while (($#)); do
        mkdir -p "$(dirname "$1")" && printf '%s\n' "$2" >"$CLUSTER/new.$BASHPID" && mv "$CLUSTER/new.$BASHPID" "$1"
        shift 2
    done
}

# Until the idle line has had a value, the source is not open.
start_with() {
    agent_start "${@:2}"
    record 0 0 ".quantities.$1 | .value or (.reason | test(\"layout\"))" >/dev/null
}

# during JOB COMMAND...: run the command while that job holds the node, and print the job's record.
during() {
    hold "$1" 0 0-3
    sleep 0.2
    "${@:2}"
    release "$1" 0
    record "$1" 0
}

# moved RECORD IN OUT QUANTITY QUANTITY
moved() {
    holds "$1" ".quantities | [.$4, .$5] | map(.value) == [$2, $3] and all(.reason == null)"
}

need_samples() {
    [ -d "$SAMPLES" ] || skip "needs samples/ in \$JOBMETER_TEST_DATA"
}

interface() {
    put "sys/class/net/$1/type" "$2" "sys/class/net/$1/statistics/rx_bytes" "$3" \
        "sys/class/net/$1/statistics/tx_bytes" "$3"
}

set_ports() {
    local ib=sys/class/infiniband name
    for name in eth0 bond0 hsn0; do interface "$name" 1 $((1000000 * $1)); done
    interface ib0 32 $((1000000 * $1))
    interface lo 772 $((1000000 * $1))
    for name in rx tx; do
        put "sys/class/cxi/cxi0/device/telemetry/hni_sts_${name}_ok_octets" "$((20000000 * $1))@1.5" \
            "$ib/efa0/ports/1/hw_counters/${name}_bytes" $((300000000 * $1)) \
            "$ib/rxe0/ports/1/hw_counters/${name}_bytes" $((1000000 * $1))
    done
    put "$ib/mlx5_0/ports/1/counters/port_rcv_data" $((1000000000 * $1)) \
        "$ib/mlx5_0/ports/1/counters/port_xmit_data" $((2000000000 * $1)) "$ib/rxe0/parent" eth0
    mkdir -p sys/class/net/{eth0/device,ib0/device,hsn0/device/cxi,bond0/lower_eth0}
}

@test "each byte of every fabric is counted once, and for its port" {
    set_ports 1
    start_with net_rx_bytes
    run -0 during 1 set_ports 2
    moved "$output" 4321000000 8321000000 net_rx_bytes net_tx_bytes
    holds "$output" '[.devices | sort_by(.name)[] | .name, .quantities.net_tx_bytes.value] ==
        ["cxi0", 2e7, "efa0:1", 3e8, "eth0", 1e6, "mlx5_0:1", 8e9]'
}

@test "jobs that share the node get no bytes" {
    set_ports 1
    start_with net_rx_bytes
    hold 2 0 3
    holds "$(during 1 set_ports 2)" '.quantities.net_rx_bytes | .value == null and (.reason | test("other jobs"))'
    record 0 0 '.quantities.net_rx_bytes.value // 0 | . > 4320e6 and . < 4322e6'
}

@test "a counter that is reset, saturates, leaps or says N/A makes the bytes partial" {
    local job=0 text
    set_ports 1
    start_with net_rx_bytes
    for text in 5 4294967295 900000000000000000 'N/A (no PMA)'; do
        put sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data 6
        sleep 0.5
        job=$((job + 1))
        holds "$(during "$job" put sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data "$text")" \
            '.quantities.net_rx_bytes | .quality == "partial" and .value == 0'
    done
}

@test "captured InfiniBand and Omni-Path ports give their bytes" {
    need_samples
    local name port=sys/class/infiniband/@/ports/1
    # A port that had moved this much in a moment would be refused, so each begins 1 GB short.
    local mlx=${port/@/mlx5_0}/counters hfi=${port/@/hfi1_0}/counters
    put "$mlx/port_xmit_data" $((11522046035392 / 4)) "$mlx/port_rcv_data" $((71505381512 / 4)) \
        "$hfi/port_xmit_data" $((1093233306172 / 4)) "$hfi/port_rcv_data" $((1379366808104 / 4))
    start_with net_rx_bytes
    copy_ports() {
        for name in mlx5_0 hfi1_0; do cp -r "$SAMPLES/infiniband/$name/." "$CLUSTER/$name" &&
            mv "$CLUSTER/$name"/counters/* "${port/@/$name}/counters" && mv "$CLUSTER/$name/state" "${port/@/$name}"; done
    }
    moved "$(during 1 copy_ports)" 2e9 2e9 net_rx_bytes net_tx_bytes
    holds "$(during 2 cp "$SAMPLES"/infiniband/i40iw0/counters/* "${port/@/hfi1_0}/counters")" \
        '.quantities.net_tx_bytes.quality | . == "partial" or . == "unavailable"'
}

@test "captured Lustre, NFS and GPFS statistics give their bytes" {
    need_samples
    local llite=sys/kernel/debug/lustre/llite old
    old=$(<"$SAMPLES/lustre/llite-stats-2017")
    put "$llite/old-1/stats" "$(sed '/^read_bytes/d; s/ 93813797294080/ 93813000000000/' <<<"$old")" \
        proc/1/mountstats '' proc/fs/nfsfs/volumes '' \
        usr/lpp/mmfs/bin/mmpmon "#!/bin/sh
        read -r request && [ \"\$request\" = 'once fs_io_s' ] && cat $NODE/answer" answer '_fs_io_s_ _n_ 1 _rc_ 1 _fs_ -'
    chmod +x usr/lpp/mmfs/bin/mmpmon
    start_with fs_read_bytes
    mount_all() {
        put "$llite/old-1/stats" "$old" "$llite/new-2/stats" "$(<"$SAMPLES/lustre/llite-stats-2.14")" \
            "$llite/newer-3/stats" "$(<"$SAMPLES/lustre/llite-stats-start-time")" \
            proc/1/mountstats "$(cat "$SAMPLES"/nfs/mountstats{,})" answer "$(<"$SAMPLES/gpfs/mmpmon-fs_io_s")"
    }
    run -0 during 1 mount_all
    moved "$output" $((4194304 + 1207640230 + 205607400434)) $((797294080 + 74839282351)) fs_read_bytes fs_write_bytes
    holds "$output" '[.devices[] | .model] | sort == ["GPFS", "Lustre", "NFS"]'
}

@test "an NFS export is counted once, whatever its name and however often it is mounted" {
    local export=$'a:/caf\xe9'
    put proc/fs/nfsfs/volumes '' proc/1/mountinfo "40 1 0:52 / /home rw - nfs4 $export rw
41 1 0:53 / /home2 rw - nfs4 a:/other rw
42 1 0:52 / /again rw - nfs4 $export/sub rw"
    statistics() {
        put proc/1/mountstats "$(printf 'device %s mounted on %s with fstype nfs4\n\tbytes:\t%s 0 0 0\n' \
            "$export" /home "$1" a:/other /home2 "$2" "$export/sub" /again "$1")"
    }
    statistics 0 0
    start_with fs_read_bytes
    run -0 during 1 statistics 5000000 2000000
    moved "$output" 7000000 0 fs_read_bytes fs_write_bytes
}

@test "a file system that hangs costs only its own bytes, and an unknown layout is no zero" {
    set_ports 1
    put usr/lpp/mmfs/bin/mmpmon "#!/bin/sh
        [ -e $NODE/hang ] && exec sleep 100; echo _fs_io_s_ _rc_ 0 _fs_ a _br_ 0 _bw_ 0"
    chmod +x usr/lpp/mmfs/bin/mmpmon
    start_with fs_read_bytes
    holds "$(PATIENCE=8 during 1 touch hang)" '.quantities | .fs_read_bytes.value == null and .net_rx_bytes.value == 0'
    daemon_kill agent KILL
    rm -r usr "$CLUSTER/state"
    put proc/fs/lustre/llite/a-1/stats $'snapshot_time 1\nread_bytes: { samples: 1, sum: 5 }\nread_bytes 1 2'
    start_with fs_read_bytes
    holds "$(during 2 true)" '.quantities.fs_read_bytes | .value == null and (.reason | test("unknown layout"))'
}

cray=sys/cray/pm_counters

@test "the jobs and the idle line add up to Cray's counter, which a job alone gets whole" {
    local joules=4709337659
    put $cray/energy "$joules J 1 us" $cray/startup 1
    if [ -d "$SAMPLES" ]; then cp "$SAMPLES"/pm_counters/{energy,startup} $cray; fi
    start_with energy_node
    holds "$(during 1 put $cray/energy "$((joules + 3000)) J 2 us")" \
        '.quantities | (.energy_node.value | near(3000; 1e-6)) and .energy.value < 1000'
    hold 2 0 0
    hold 3 0 1-2
    sleep 0.5
    put $cray/energy "$((joules + 11000)) J 3 us"
    sleep 0.5
    release 2 0
    release 3 0
    holds "[$(record 2 0), $(record 3 0), $(record 0 0 '.quantities.energy_node.value > 0')]" \
        'map(.quantities.energy_node) | all(.quality == "apportioned") and
        (map(.value) | (add | near(8000; 1e-6)) and (.[0] | near(2000; 0.05)) and (.[1] | near(4000; 0.05)))'
    holds "$(during 4 put $cray/startup 2)" '.quantities.energy_node.reason | test("reset")'
}

# draws RECORD WATTS
draws() {
    holds "$1" ".quantities.energy_node.value / .elapsed | near($2; 0.03)"
}

@test "the ACPI meter's watts are integrated, and 4 MW are refused" {
    local meter=sys/bus/acpi/devices/ACPI000D:00/power1_average
    put $meter 450000000
    start_with energy_node
    draws "$(during 1 sleep 0.5)" 450
    holds "$(during 2 put $meter 4294967295000)" \
        '.quantities.energy_node | .value < 1000 and (.reason | test("more than any node"))'
}

@test "FreeIPMI reads a BMC, and one that hangs costs only the node's energy" {
    ldconfig -p | grep -q libfreeipmi.so.17 || skip "needs FreeIPMI"
    put dev/ipmi0 700
    daemon_define agent env "${ON_NODE[@]}" sh -c 'LD_PRELOAD="$0 $LD_PRELOAD" exec jobmeterd -v -N n1' \
        "$BUILD/t/agent/.libs/libbmc.so"
    start_with energy_node
    draws "$(during 1 sleep 0.5)" 700
    echo hang >dev/ipmi0
    step 2 0 0 sleep 0.5
    holds "$(PATIENCE=8 record 2 0)" '.quantities | .energy_node.value == null and .cpu_time.quality == "measured"'
}

@test "the bytes across a real veth pair are the job's" {
    need_root
    local near=jobmeter-near-$$ far=jobmeter-far-$$
    ip netns add "$near" || skip "needs network namespaces"
    ip netns add "$far"
    NAMESPACES=("$near" "$far")
    # Large packets and large writes keep the headers and acknowledgements small beside the payload.
    ip -n "$near" link add near mtu 65000 type veth peer name far mtu 65000 netns "$far" || skip "needs veth"
    ip -n "$near" address add 192.0.2.1/24 dev near && ip -n "$near" link set near up
    ip -n "$far" address add 192.0.2.2/24 dev far && ip -n "$far" link set far up
    agent_setup host 'report_interval = 0.2' 'sample_interval = 1'
    ON_NODE=(ip netns exec "$near")
    daemon_define agent "${ON_NODE[@]}" jobmeterd -v -N n1
    ip netns exec "$far" perl -MIO::Socket -e 'alarm 60; $l = IO::Socket::INET->new(LocalAddr => "192.0.2.2:7000", Listen => 1);
        open F, ">$ARGV[0]"; $s = $l->accept; $n += $r while $n < 1e8 and $r = sysread $s, $b, 1e6;
        print $s "x" x 3e7; close $s' "$CLUSTER/listens" 3>&- &
    wait_until test -e "$CLUSTER/listens"
    start_with net_rx_bytes
    step 1 0 0 bash -c 'exec 5<>/dev/tcp/192.0.2.2/7000; dd if=/dev/zero bs=1MB count=100 >&5; dd bs=1MB <&5 >/dev/null'
    holds "$(record 1 0)" '.devices[0].name == "near" and (.quantities | (.net_tx_bytes.value | near(1e8; 0.02)) and
        (.net_rx_bytes.value | near(3e7; 0.02)))'
}
