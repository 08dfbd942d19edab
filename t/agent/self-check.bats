#!/usr/bin/env bats
# The agent's self-check: when it runs, that it does no harm, and that it condemns no good counter.
# t/model/self-check.bats has the faults that it must find.
# shellcheck disable=SC2016 # the stand-in's variables
load lib
load self-check
load ../model/lib
load ../tools/findings

teardown() {
    agent_teardown
}

idle() {
    idle_until "$CLUSTER/model" "$CLUSTER/state" "$@"
}

runs() {
    jobmeter-model status "$CLUSTER/model" | jq '.modest_runs + .other_runs'
}

# No known work is done while the node goes through that many random moments.
stays_quiet() {
    local before i
    before=$(runs)
    for ((i = 0; i < 2 * $1; i++)); do
        jobmeter-model skip "$CLUSTER/model" 35
        sleep 0.2
    done
    (($(runs) == before)) && ! checked "$CLUSTER/state" '.result == "started"'
}

# before_kernels COMMANDS: the agent's program of known work runs those first, unless it is only
# asked for its list.
before_kernels() {
    printf '%s\n' '#!/bin/sh' "[ \$1 = --list ] || { $1; }" \
        "exec $BUILD/t/model/bin/model-kernels \"\$@\"" >"$CLUSTER/kernels"
    chmod +x "$CLUSTER/kernels"
    daemon_define agent env "${ON_NODE[@]}" "JOBMETER_KERNELS=$CLUSTER/kernels" jobmeterd -v -N n1
}

doctor() {
    run env "${ON_NODE[@]}" jobmeter doctor agent --json
}

@test "it runs once, at idle priority and with bounded memory, and doctor follows it" {
    agent_setup icx,fast,cores=2
    mkdir "$CLUSTER/state"
    echo '{"peak_flops_dp": 1e12}' | tee "$CLUSTER/peaks" >"$CLUSTER/state/peaks.json"
    agent_start
    doctor
    found note self-check "has not run yet"
    holds "$(idle)" '.result == "passed" and .failed == {}
        and (["instructions", "flops", "flops_dp", "mem_bytes", "core_dram_read_bytes"] - .passed == [])'
    holds "$(jobmeter-model status "$CLUSTER/model")" '.modest_runs > 0 and .other_runs == 0'
    doctor
    found ok self-check "agree with known work"
    cmp "$CLUSTER/peaks" "$CLUSTER/state/peaks.json"
    stays_quiet 1
    daemon_kill agent
    agent_start
    stays_quiet 1
}

@test "another kernel, microcode or arch file is checked anew, and what had failed is shown again" {
    agent_setup icx,fast,cores=2,flops=50
    agent_start
    result=$(idle)
    holds "$result" '.failed.flops | test("^0.5 times the known work")'
    doctor
    found warning self-check "flops counted 0.5 times the known work, under scalar_dp"
    jobmeter-model set "$CLUSTER/model" flops=100
    for change in kernel microcode arch; do
        daemon_kill agent
        case $change in
        kernel) echo 6.12.1 >"$CLUSTER/model/proc/sys/kernel/osrelease" ;;
        microcode) sed -i '/^microcode/s/0x1/0x2/' "$CLUSTER/model/proc/cpuinfo" ;;
        arch)
            mkdir -p "$CLUSTER/site/archs"
            printf '%s\n' '[cpu]' 'title = Ours' 'extends = icx' 'match = GenuineIntel 0x6 0x6a' \
                >"$CLUSTER/site/archs/ours.ini"
            ;;
        esac
        agent_start
        result=$(idle "$SETTLED and .fingerprint != $(jq .fingerprint <<<"$result")")
        holds "$result" '.result == "passed"'
    done
    step 1 0 0 model-dgemm 0.1
    holds "$(record 1 0)" '.quantities.flops.quality == "measured"'
}

@test "it waits while the node has a step, or its CPUs are busy" {
    agent_setup icx,fast,cores=2
    agent_start
    hold 1 0 0
    stays_quiet 2
    env "${ON_NODE[@]}" taskset -c 1 model-scalar 1000000 3>&- &
    wait_until threads_running "$CLUSTER/model" 1
    release 1 0
    stays_quiet 1 || { kill $! && false; }
    kill $!
    wait $! || true
    wait_until threads_running "$CLUSTER/model" 0
    jobmeter-model skip "$CLUSTER/model" 2
    sleep 0.2
    holds "$(idle)" '.result == "passed"'
}

@test "a step stops it at once and is measured whole, and it goes on later" {
    agent_setup icx,fast,cores=2
    before_kernels "[ -e $CLUSTER/child ] || { echo \$\$ >$CLUSTER/child; exec sleep 60; }"
    agent_start
    jobmeter-model skip "$CLUSTER/model" 35
    wait_until test -s "$CLUSTER/child"
    hold 1 0 0-3 "model-dgemm --truth $CLUSTER/truth 1; touch $CLUSTER/worked"
    wait_until -1 process_gone "$(<"$CLUSTER/child")"
    wait_until checked "$CLUSTER/state" '.result == "waiting" and .tries == 0'
    wait_until test -e "$CLUSTER/worked"
    release 1 0
    holds "$(record 1 0)" ".quantities.flops | .quality == \"measured\"
        and (.value | near($(jq .flops "$CLUSTER/truth"); 0.01))"
    holds "$(idle)" '.result == "passed"'
}

@test "known work that hangs is killed within three seconds" {
    agent_setup icx,fast,cores=2
    before_kernels "echo \$\$ >$CLUSTER/child; exec sleep 60"
    agent_start
    jobmeter-model skip "$CLUSTER/model" 35
    wait_until test -s "$CLUSTER/child"
    jobmeter-model skip "$CLUSTER/model" 2.9
    wait_until -1 process_gone "$(<"$CLUSTER/child")"
    wait_until checked "$CLUSTER/state" '.result == "inconclusive" and .failed == {}'
    doctor
    found warning self-check "did not finish"
}

@test "it is noted before it starts, and is not repeated if the agent or the child went down in it" {
    for victim in '$PPID' '$$'; do
        agent_setup icx,fast,cores=2
        before_kernels "cat $CLUSTER/state/self-check.json >>$CLUSTER/notes; kill -KILL $victim"
        agent_start
        if [ "$victim" = '$$' ]; then
            idle '.result == "crashed"'
        else
            jobmeter-model skip "$CLUSTER/model" 35
            wait_until process_gone "$(daemon_pid agent)"
        fi
        daemon_kill agent
        agent_start
        stays_quiet 1
        holds "$(jq -s . "$CLUSTER/notes")" 'map(.result) == ["started"]'
        doctor
        found warning self-check crashed
        agent_teardown
    done
}

@test "it does not start if its note cannot be written" {
    agent_setup icx,fast,cores=2
    mkdir -p "$CLUSTER/state/self-check.json.new"
    agent_start
    stays_quiet 3
    log_has 'cannot write .*self-check.json'
}

@test "self_check = no switches it off and shows what had failed, and yes then repeats it" {
    agent_setup icx,fast,cores=2,instructions=2
    agent_start
    holds "$(idle)" '.failed | keys == ["instructions"]'
    agent_reload 'self_check = no'
    stays_quiet 1
    doctor
    found note self-check "switched off"
    step 1 0 0 model-stream 0.1
    holds "$(record 1 0)" '.quantities.instructions.value > 0'
    jobmeter-model set "$CLUSTER/model" instructions=1
    agent_reload
    holds "$(idle '.result == "passed"')" '.failed == {}'
}

@test "a step that outlasts the agent still lacks what had failed, and nothing else" {
    agent_setup icx,fast,cores=2,flops=50,traffic=200
    agent_start
    idle
    hold 1 0 0-3 'model-dgemm 5'
    record 1 0 true
    daemon_kill agent
    agent_start
    release 1 0
    holds "$(record 1 0)" '.quantities | all(.flops, .mem_bytes; .reason | test("self-check"))
        and (.instructions | .value > 0 and (.reason // "" | test("group") | not))'
}

@test "a device that writes to memory meanwhile condemns nothing, and a quiet try settles it" {
    agent_setup icx,fast,cores=2,dma=20000
    agent_start
    holds "$(idle '.result != "started" and (.problem | test("something else"))')" '.result == "inconclusive" and .failed == {}'
    jobmeter-model set "$CLUSTER/model" dma=0
    holds "$(idle)" '.result == "passed"'
}

@test "a cache that holds all of the known work's memory condemns nothing" {
    agent_setup gnr,fast,cores=2,cache=504
    agent_start
    holds "$(idle)" '.result == "passed"'
}

@test "no ledger learns from its power or its traffic" {
    agent_setup icx,fast,cores=2 'sample_interval = 1'
    before_kernels "mkdir $CLUSTER/once 2>/dev/null && model-dgemm 2.5"
    agent_start
    idle
    daemon_kill agent
    calibration=$(sqlite3 "$CLUSTER/state/outbox.db" 'SELECT hex(data) FROM checkpoint' |
        basenc -d --base16 | grep -ao '{"version":2,.*}]}')
    holds "$calibration" 'all(.sockets[] | .mem, .package;
        .seconds > 30 and .seconds == .quiet_seconds and (.fit.seconds // 0) == 0)'
}
