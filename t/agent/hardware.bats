#!/usr/bin/env bats
# CPUs and drivers that come and go while the agent runs.
# shellcheck disable=SC2016 # variables of jq
load lib
load ../tools/findings

QUICK=('sample_interval = 0.2' 'report_interval = 0.2')

teardown() {
    agent_teardown
}

# unload PATH...: take files out of the modelled node, until load_drivers.
unload() {
    (cd "$CLUSTER/model" && tar -cf "$CLUSTER/drivers.tar" --remove-files "$@")
    echo 1000 >"$CLUSTER/model/sys/kernel/uevent_seqnum"
}

load_drivers() {
    tar -xf "$CLUSTER/drivers.tar" -C "$CLUSTER/model"
    echo 1001 >"$CLUSTER/model/sys/kernel/uevent_seqnum"
}

doctor_agent() {
    run env "${ON_NODE[@]}" jobmeter doctor agent --json
}

# idle FILTER: wait for an idle record that passes it.
idle() {
    has_idle() { outbox | jq -e "any(.job_id == 0 and .quantities and ($1))"; }
    wait_until has_idle "$1"
}

@test "when SMT is switched off, a core is still a whole core, and a step that lost a CPU is partial" {
    agent_setup icx,threads=2
    agent_start
    hold 1 0 0
    jobmeter-model create "$CLUSTER/without" icx,threads=1
    cp "$CLUSTER"/{without,model}/topology.xml
    cp "$CLUSTER"/{without,model}/sys/devices/system/cpu/online
    step 2 0 2-3 model-dgemm 0.3
    release 1 0
    holds "$(record 2 0)" '.cpus == 2 and .quantities.core_time.quality == "measured" and
        (.quantities.core_time.value / .elapsed | near(2; 0.02))'
    holds "$(record 1 0)" '[.quantities | .flops, .core_time] |
        all(.quality == "partial" and (.reason | test("offline")))'
}

@test "meters whose drivers are loaded after the agent has started are counted from the next sample" {
    agent_setup zen4,no-msr,no-powercap "${QUICK[@]}"
    (cd "$CLUSTER/model" && unload sys/bus/event_source/devices/{amd_*,power})
    agent_start
    hold 1 0 0
    record 1 0 '.elapsed > 0.2 and (.quantities | .mem_bytes.value == null and .energy.value == null)'
    load_drivers
    record 1 0 '[.quantities | .mem_bytes, .energy] | all(.quality == "partial")'
    release 1 0
    step 2 0 0-15 model-stream 0.2
    holds "$(record 2 0)" '[.quantities | .mem_bytes, .energy] | all(.quality == "measured")'
}

@test "a group that fills the counters is packed again when the NMI watchdog is turned on, and only then" {
    agent_setup zen4,no-watchdog
    agent_start
    for job in 1 2; do
        jobmeter-model set "$CLUSTER/model" no-watchdog=0
        step $job 0 0-1 model-dgemm 0.2
        holds "$(record $job 0)" '[.quantities | .flops, .cycles] | all(.quality == "measured" and .value > 1e9)'
        jobmeter-model set "$CLUSTER/model" no-watchdog
        step 1$job 0 0 true
    done
    run ! log_has 'have changed' 2
}

@test "without the NMI watchdog, no step makes the kernel set its sampling buffers up again" {
    reservations() { jobmeter-model status "$CLUSTER/model" | jq .reservations; }
    agent_setup icx,no-watchdog
    agent_start
    before=$(reservations)
    step 1 0 0 true
    agent_reload
    step 2 0 0 true
    record 2 0
    ((before > 0 && $(reservations) == before))
}

@test "the unit loads AMD's driver and slows its multiplexing, and is silent on other CPUs" {
    agent_setup zen2
    local devices=$CLUSTER/model/sys/bus/event_source/devices commands
    commands=$(sed -n "s|/sys/bus/event_source/devices|$devices|; s|/sbin/modprobe|echo|; s/^ExecStartPre=-+//p" \
        "$TOP/packaging/jobmeterd.service.in")
    [ "$(bash -ec "$commands" 2>&1)" = "-q amd_uncore" ]
    [ "$(<"$devices/amd_df/perf_event_mux_interval_ms")" = 10 ]
    rm -r "$devices/amd_df"
    [ "$(bash -ec "$commands" 2>&1)" = "-q amd_uncore" ]
}

@test "an agent on a node that does not change never looks afresh" {
    agent_setup icx "${QUICK[@]}"
    agent_start
    step 1 0 0 sleep 0.5
    agent_reload "${QUICK[@]}"
    step 2 0 0 sleep 0.5
    run ! log_has 'have changed'
}

@test "writes are noticed through msr and msr_safe, even if these are loaded late" {
    agent_setup icx,no-msr
    agent_start
    job=0
    for device in msr msr_safe; do
        for cpu in "$CLUSTER"/model/dev/cpu/*; do touch "$cpu/$device"; done
        hold $((++job)) 0 $job
        printf x >>"$CLUSTER/model/dev/cpu/$job/$device"
        wait_until -5 log_has "job $job uses the core counters itself"
    done
}

@test "doctor says which writes to MSRs the agent notices" {
    agent_setup icx
    (cd "$CLUSTER/model" && unload dev/cpu/*/msr)
    agent_start
    doctor_agent
    [[ $output != *LIKWID* ]]
    load_drivers
    touch "$CLUSTER/model/dev/cpu/msr_batch"
    doctor_agent
    found ok "MSR writes" LIKWID
    found warning "MSR writes" msr_batch
    # A device that cannot be watched.
    ln -s msr_safe "$CLUSTER/model/dev/cpu/3/msr_safe"
    agent_reload
    doctor_agent
    found warning "MSR writes" "LIKWID.*unnoticed"
}

# add_pci_device ADDRESS VENDOR CLASS
add_pci_device() {
    local folder=$CLUSTER/model/sys/bus/pci/devices/$1
    mkdir -p "$folder"
    echo "$2" >"$folder/vendor"
    echo "$3" >"$folder/class"
}

@test "an idle node's energy is partial while NVML fails, and its GPUs are found without a job" {
    agent_setup icx "nvml_library = $BATS_TEST_TMPDIR/nvml.so" "${QUICK[@]}"
    add_pci_device 0000:01:00.0 0x1a03 0x030000
    add_pci_device 0000:02:00.0 0x10de 0x060400
    agent_start STANDIN_GPUS=100
    idle '.quantities.energy.quality == "measured"'
    add_pci_device 0000:03:00.0 0x10de 0x030200
    agent_reload "nvml_library = $BATS_TEST_TMPDIR/nvml.so" "${QUICK[@]}"
    idle '.quantities.energy | .quality == "partial" and (.reason | test("NVML"))'
    ln -s "$BUILD/t/agent/.libs/libnvml.so" "$BATS_TEST_TMPDIR/nvml.so"
    idle '.quantities | .energy_gpu.value > 0 and .energy.quality == "partial"'
}
