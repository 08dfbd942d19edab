#!/usr/bin/env bats
# Five failures that were reported against other counter tools, each on a model of its machine.
load ../lib
load lib

@test "Sapphire Rapids under an old kernel: memory is counted by its unnamed PMUs" {
    node spr,fast,cores=8,old-kernel,generic-names
    check "$(measure_work stream 900)" 'exact("mem_read_bytes", "mem_write_bytes", "energy")'
}

@test "Sapphire Rapids: an MSR that gives EIO loses one quantity, and doctor says why in a line" {
    node spr,fast,cores=8,no-power-pmu,no-powercap,eio=0x619
    check "$(measure_work stream 900)" '
        withheld("energy_dram"; "EIO"), exact("energy_package", "flops", "mem_bytes")'
    run on_node jobmeter doctor hardware
    grep 'energy_dram.*EIO' <<<"$output"
}

@test "Ice Lake just after boot, where perf has never run: it counts, and nothing crashes" {
    # The model leaves RDPMC to the real CPU, which would kill the process for it.
    node icx,fast,no-perf 'msr_writes = yes'
    check "$(measure_work dgemm 900)" 'exact("instructions", "cycles", "flops")'
}

@test "Threadripper 3960X: memory counters that stay at 0 are unavailable, by either backend" {
    for backends in perf_event msr; do
        node zen2,fast,sockets=1,cores=24,channels=4,dead-memory "backends = $backends" 'msr_writes = yes'
        check "$(measure_work stream 900)" 'withheld("mem_bytes"), exact("flops", "energy_package")'
    done
}

@test "Threadripper 3960X: its four channels are summed, and the clock is not" {
    node zen2,fast,sockets=1,cores=24,channels=4
    check "$(measure_work stream 900 -g MEM)" 'exact("mem_bytes")'
    holds "$(measure_work stream 900 -g CLOCK)" '(.elapsed | near(900; 0.001))
        and any(.metrics[]; (.value? // .) | near(3e9; 0.001) or near(3000; 0.001) or near(3; 0.001))'
}

@test "Threadripper 3960X: the counter that holds 0x530076 is left alone" {
    node zen2,sockets=1,cores=24 'backends = msr' 'msr_writes = yes'
    before=$(jobmeter-model controls "$NODE")
    record=$(measure -a -- sh -c "model-dgemm --truth $NODE/truth 0.5
        jobmeter-model msr $NODE 5 0xc0010200 >$NODE/during")
    check "$record" 'exact("flops")'
    [ "$(<"$NODE/during")" = 0x530076 ]
    [ "$(jobmeter-model controls "$NODE")" = "$before" ]
}

@test "Threadripper 3960X: a CPU that idles by polling does not look busy" {
    node zen2,fast,sockets=1,cores=24,idle-poll
    holds "$(measure_work idle 100)" '.quantities.cycles.value < 0.001 * 24 * 100 * 3e9'
}

@test "A64FX with 24 cores whose ids have holes: four domains, each counted once" {
    node a64fx,fast,holes
    check "$(measure_work mixed 900)" 'exact("flops", "mem_bytes", "energy_package", "energy_dram")'
    run -0 on_node jobmeter topology
    [[ $output == *A64FX* ]]
}

@test "Zen2 that counts instructions 16 times: the value is withheld, and the rest stands" {
    node zen2,fast,instructions=16
    check "$(measure_work scalar 900)" 'withheld("instructions"), exact("cycles", "flops", "energy")'
}

@test "Zen2 that miscounts in streaks, by too little to be impossible: verify fails" {
    node zen2,cores=4,instructions=2,flaky
    run -1 on_node jobmeter verify -r 2 -t 10
    [[ $output == *instructions* ]]
}
