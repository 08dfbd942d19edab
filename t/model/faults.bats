#!/usr/bin/env bats
# Faults of hardware, kernels and machines that have misled other tools.
# shellcheck disable=SC2016 # jq's variables, and an inner shell's
load ../lib
load lib

# halfway COMMAND: the record of two equal pieces of work, with the command run between them.
halfway() {
    local work="model-mixed --truth $NODE/truth 450"
    measure -a "${@:2}" -- sh -c "$work && $1 && $work"
}

@test "energy is right across wraps, from every source" {
    local spec
    for spec in icx icx,no-power-pmu icx,no-power-pmu,no-powercap spr,no-power-pmu,no-powercap gnr \
        zen2,cores=64 zen4,no-power-pmu zen4,no-power-pmu,no-powercap \
        zen3,no-power-pmu,no-powercap,no-msr,amd-energy; do
        node "$spec,fast,sockets=1"
        # Powercap takes the older servers' DRAM unit as 15.3 uJ, which is 0.27% too much.
        check "$(measure_work dgemm 2000 -g ENERGY)" "\"$spec: \" + (exact(\"energy_package\", \"energy\"),
            (select(can_count(\"${spec%%,*}\"; \"energy_dram\")) | within(\"energy_dram\"; 0.003)))"
    done
}

@test "a meter whose range cannot be read never gives a negative or short sum as whole" {
    node zen2,fast,no-power-pmu,no-msr
    rm "$NODE"/sys/class/powercap/*/max_energy_range_uj
    check "$(measure_work dgemm 900 -g ENERGY)" '
        select(.quantities.energy_package | .value < 0 and .value != null or .quality == "measured")
        | exact("energy_package")'
}

@test "the platform's and the cores' energy are not added to the package's" {
    node spr,fast,no-power-pmu
    check "$(measure_work dgemm 900)" 'exact("energy")'
}

@test "a user without rights gets their own command's counts, and the reason for the rest" {
    node icx,fast,unprivileged
    check "$(measure -- model-mixed --truth "$NODE/truth" 1)" 'exact("flops"), withheld("energy")'
    check "$(measure_work mixed 0.1)" 'withheld("flops", "mem_bytes", "energy"; "perm|paranoid|root")'
}

@test "under lockdown, MSR writes are refused with the reason, and energy is still read" {
    node icx,fast,lockdown 'backends = msr' 'msr_writes = yes'
    check "$(measure_work mixed 900)" 'withheld("flops"; "lockdown"), exact("energy")'
}

@test "MSRs are not written unless the admin allows it" {
    node zen4,fast,no-perf
    check "$(measure_work mixed 900)" 'withheld("flops", "instructions"), exact("energy")'
    [ -z "$(tr -cd '\0' <"$NODE/dev/cpu/0/msr" | od -An)" ]
}

@test "a machine with no counters at all gives CPU time, and no zeros" {
    node icx,fast,no-perf,no-powercap,no-msr
    check "$(measure -- model-mixed --truth "$NODE/truth" 100)" '
        withheld(default_quantities), within("cpu_time"; 0.001)'
}

@test "a phantom memory channel is left out" {
    node bdx,fast,phantom
    check "$(measure_work stream 900)" 'within("mem_bytes"; 0.001), exact("energy")'
}

@test "traffic is the same however many NUMA nodes and populated channels a socket has" {
    local spec
    for spec in bdx,numa=2 spr,numa=4 zen2,numa=4 zen5,numa=4 zen4,channels=10 zen5,old-kernel \
        gnr,old-kernel icx,sockets=4 vera; do
        node "$spec,fast"
        check "$(measure -a -g MEM -- model-stream --remote 0.3 --bandwidth 0.7 --truth "$NODE/truth" 900)" \
            "\"$spec: \" + exact(\"mem_bytes\")"
    done
}

@test "counters that stand still are unavailable, and the others stand" {
    node icx,fast,dead-flops
    check "$(measure_work mixed 900)" 'withheld("flops"), exact("instructions", "mem_bytes")'
    node icx,fast,dead-core
    check "$(measure_work mixed 900)" 'withheld("flops", "instructions", "cycles"), exact("energy")'
    node icx,fast,dead-energy
    check "$(measure_work mixed 900)" 'withheld("energy", "energy_package"), exact("flops")'
    node a64fx,fast,dead-memory
    check "$(measure_work mixed 900)" 'withheld("mem_bytes"), exact("flops", "energy")'
}

@test "a counter that dies halfway does not pass for whole" {
    node icx,fast
    check "$(halfway "jobmeter-model set $NODE dead-memory dead-energy")" '
        has_quality("mem_bytes", "energy"; "partial", "unavailable"), exact("flops")'
}

@test "events are packed around the NMI watchdog and around others' pinned events" {
    local spec
    for spec in zen5 zen5,no-watchdog bdx skx,threads=1 zen4,hog=1 icx,hog=1; do
        node "$spec,fast"
        check "$(measure_work mixed 900)" "\"$spec: \" + (exact(\"flops\", \"cycles\"), no_wrong_number)"
    done
}

@test "Broadwell without SMT counts user mode alone, though half its counters cannot" {
    local spec groups
    for spec in bdx,threads=1,idle-poll bdx,threads=1,no-watchdog; do
        for groups in default FLOPS_DP,FLOPS_SP BRANCH,FLOPS_DP L2,L3; do
            node "$spec,fast,cores=2"
            check "$(measure -a -g $groups -- model-mixed --busy 0.5 --truth "$NODE/truth" 900)" \
                "\"$spec $groups: \" + (exact(\"cycles\"), no_wrong_number,
                    (.quantities[].reason // empty | select(test(\"move|stays\"))))"
        done
    done
}

@test "there, whoever may not count the kernel or multiplex keeps to the four counters that can" {
    node bdx,threads=1,no-watchdog,fast,cores=2,unprivileged
    check "$(measure -g FLOPS_DP,FLOPS_SP -- model-mixed --truth "$NODE/truth" 900)" '
        exact("flops_dp", "cycles"), withheld("flops_sp"; "counters")'
    node bdx,threads=1,no-watchdog,fast,cores=2 'backends = msr' 'msr_writes = yes'
    check "$(measure_work mixed 900 -g BRANCH,FLOPS_DP)" 'exact("branches"), withheld("flops_dp"; "counters")'
}

@test "each die's energy counts once, on a known CPU or not, whether dies share a meter or not" {
    local spec
    for spec in {clx,clx\,unknown,zen4,zen4\,unknown}{,\,no-power-pmu}; do
        node "$spec,dies=2,fast,cores=4"
        check "$(measure -a -g ENERGY -- model-dgemm --cpus 2 --truth "$NODE/truth" 1800)" \
            "\"$spec: \" + exact(\"energy_package\")"
    done
}

# The two signs take turns on one counter, so a second or so of work can pass before its sign's turn.
@test "FLOP are partial where AMX or FP16 work was seen, and the other quantities stand" {
    local cpu work
    for cpu in spr gnr; do
        for work in --amx=0.5 --fp16=2; do
            node "$cpu,fast,cores=2"
            check "$(measure -a -- model-mixed $work --truth "$NODE/truth" 10000)" '
                has_quality("flops"; "partial"), says("flops"; "AMX or FP16"),
                has_quality("instructions", "cycles", "flops_scalar"; "measured"),
                (.quantities.flops.value /= .quantities.flops.coverage | within("flops"; 0.001))'
        done
    done
    check "$(measure -a -- model-mixed --fp16=1e-5 --truth "$NODE/truth" 100)" 'exact("flops")'
}

@test "a group that never runs is unavailable, and one that stops running is not whole" {
    node zen4,fast,hog=5
    check "$(measure_work mixed 900)" 'withheld("flops"), exact("energy")'
    node zen4,fast
    check "$(halfway "jobmeter-model set $NODE hog=5")" 'has_quality("flops"; "partial", "scaled")'
}

@test "a CPU that goes offline makes its values partial" {
    node icx,fast
    check "$(halfway "jobmeter-model set $NODE offline=3")" '
        has_quality("flops"; "partial"), says("flops"; "offline"), exact("mem_bytes")'
}

@test "when the CPU that serves a socket's meters goes offline, they are whole or say not" {
    node icx,fast
    check "$(halfway "jobmeter-model set $NODE offline=16")" '
        select(.quantities.mem_bytes.quality != "partial") | exact("mem_bytes")'
}

@test "a counter that another tool takes is noticed, and left to it" {
    node icx,fast,no-watchdog 'backends = msr' 'msr_writes = yes'
    check "$(halfway "for r in 6 7 8 9; do jobmeter-model msr $NODE 3 0x18\$r 0x4300c4; done")" '
        has_quality("flops"; "partial"), exact("energy")'
    [ "$(jobmeter-model msr "$NODE" 3 0x186)" = 0x4300c4 ]
}

@test "registers are restored after a crash, by the next run" {
    node zen4 'backends = msr' 'msr_writes = yes'
    before=$(jobmeter-model controls "$NODE")
    TMPDIR=$BATS_TEST_TMPDIR run on_node jobmeter run -a -- sh -c 'kill -KILL $PPID'
    [ "$(jobmeter-model controls "$NODE")" != "$before" ]
    on_node jobmeter run -a -- true
    [ "$(jobmeter-model controls "$NODE")" = "$before" ]
}

@test "384 CPUs are counted in full under a soft limit of 1,024 descriptors" {
    node zen4,fast,cores=96,threads=2
    check "$(ulimit -Sn 1024 && measure -a -- model-scalar --busy 0.4 --truth "$NODE/truth" 900)" '
        exact("flops", "mem_bytes")'
}

@test "under a hard limit of descriptors, no part of the node is missed in silence" {
    node icx,fast
    check "$(ulimit -n 100 && measure_work mixed 900)" '
        has_quality("flops"; "partial", "unavailable"), says("flops"; "descriptor|open files"),
        (default_quantities as $name | select(.quantities[$name].quality == "measured") | exact($name))'
}

@test "real machines' odd topologies are counted once and in full" {
    [ -d "${JOBMETER_TEST_DATA:-}/topologies" ] || skip "needs \$JOBMETER_TEST_DATA"
    local pair
    for pair in clx:cascadelake-2s-snc2-interleaved clx:cascadelake-ap-multidie zen2:rome-2s-nps4 \
        hsx:haswell-offline-cpu0-node0 spr:spr-max-2s-snc4-hbm zen5:turin-2s-nps4-dies; do
        node "${pair%:*},fast,topology=$JOBMETER_TEST_DATA/topologies/${pair#*:}.xml"
        check "$(measure -a -- model-mixed --busy 0.3 --truth "$NODE/truth" 900)" \
            "\"$pair: \" + exact(\"instructions\", \"mem_bytes\", \"energy\")"
    done
    # Fugaku's first two CPUs are the system's, and run no job.
    node "a64fx,fast,topology=$JOBMETER_TEST_DATA/topologies/a64fx-fugaku-rebuilt.xml"
    check "$(measure -a -- taskset -c 12-59 model-mixed --truth "$NODE/truth" 900)" '
        exact("flops", "mem_bytes", "energy")'
}
