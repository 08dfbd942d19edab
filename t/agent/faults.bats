#!/usr/bin/env bats
# Whatever happens to the agent or to slurmstepd, the step runs and no number is wrong.
# shellcheck disable=SC2016 # variables of jq and of other shells
load lib

setup() {
    agent_setup icx 'sample_interval = 0.2' 'report_interval = 0.2'
}

teardown() {
    agent_teardown
}

# A plugin with timeout=1000 may wait 750 ms in all, and leaves the rest to the energy plugin.
waited_once() {
    holds "$(tail -n 1 <<<"$1")" '. > 0 and . <= 750'
}

@test "without an agent a step runs, and the plugin logs one line" {
    run --separate-stderr -7 step 1 0 0 sh -c 'exit 7'
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == *"no answer from jobmeterd at $SOCKET"* && $stderr != *$'\n'* ]]
    holds "$output" '. == 0'
}

@test "a task inherits no descriptor from the plugin" {
    agent_start
    run -0 step 1 0 0 ls -l /proc/self/fd/
    [[ $output != *socket:* ]]
}

@test "an agent that hangs throughout costs one wait, and claims no counts afterwards" {
    agent_start
    daemon_kill agent STOP
    TIMEOUT=1000 run -0 step 1 0 0 model-dgemm 0.3
    waited_once "$output"
    daemon_kill agent CONT
    holds "$(record 1 0)" '.elapsed > 0.3 and .quantities.flops.value == null and
        (.quantities.flops.reason | test("did not answer")) and (.quantities.cpu_time.value | near(0.3; 0.3))'
}

@test "an agent that hangs before a step's end costs one wait, and marks the step" {
    agent_start
    TIMEOUT=1000 hold 1 0 0 'model-dgemm 0.3'
    record 1 0 '.quantities.flops.value > 0'
    daemon_kill agent STOP
    release 1 0
    waited_once "$(<"$CLUSTER/1.0.out")"
    daemon_kill agent CONT
    holds "$(record 1 0)" '.state == "ended" and .quantities.flops.quality == "partial"'
}

@test "an agent that is killed and restarted keeps each step's counts, and marks the gap" {
    agent_start
    hold 1 batch 0-3 "model-dgemm --truth $CLUSTER/truth 0.2"
    wait_until test -s "$CLUSTER/truth"
    record 1 batch ".quantities.flops.value > 0.999 * $(jq .flops "$CLUSTER/truth")"
    daemon_kill agent KILL
    agent_start
    release 1 batch
    holds "$(record 1 batch)" ".state == \"ended\" and .quantities.cpu_time.quality == \"measured\" and
        (.quantities.flops | .quality == \"partial\" and .coverage < 1 and (.reason | test(\"restarted\")) and
            (.value | near($(jq .flops "$CLUSTER/truth"); 0.01)))"
}

@test "a step that ends while the agent is down keeps the counts that were seen, and gets its CPU time and status" {
    agent_start
    hold 1 0 0 'model-dgemm 0.2'
    record 1 0 '.quantities.flops.value > 0'
    daemon_kill agent TERM
    release 1 0
    agent_start
    holds "$(record 1 0)" '.state == "ended" and .wait_status == 0 and
        (.quantities.cpu_time | .quality == "measured" and .value >= 0.2) and
        (.quantities.flops | .quality == "partial" and .coverage < 1 and .value > 0)'
}

@test "a step that started before the agent is counted from then on, and nothing is invented" {
    hold 1 0 0 "model-dgemm 0.3; touch $CLUSTER/half; until [ -e $CLUSTER/go ]; do sleep 0.05; done
        model-dgemm --truth $CLUSTER/truth 0.3"
    hold 2 0 1
    wait_until test -e "$CLUSTER/half"
    kill -s KILL "$(<"$CLUSTER/2.0")"
    agent_start
    touch "$CLUSTER/go"
    release 1 0
    holds "$(record 1 0)" ".state == \"ended\" and .elapsed > 0.6 and
        (.quantities.cpu_time | .quality == \"measured\" and .value > 0.58) and
        (.quantities.flops | .quality == \"partial\" and (.reason | test(\"not running\")) and
            (.value | near($(jq .flops "$CLUSTER/truth"); 0.05)))"
    holds "$(outbox)" 'all(.job_id != 2)'
    run ! compgen -G "$SOCKET.step.*"
}

@test "a step that starts and ends while no agent runs gets its CPU time and status, and no counts" {
    run -7 step 1 0 0-1 sh -c 'model-dgemm 0.5; exit 7'
    agent_start
    holds "$(record 1 0)" '.state == "ended" and .wait_status == 7 * 256 and .cpus == 2 and .elapsed > 0.5 and
        (.quantities | (.cpu_time | .quality == "measured" and (.value | near(1; 0.1))) and
            ([.flops, .energy, .core_time] | all(.value == null and (.reason | test("not running")))))'
    run ! compgen -G "$SOCKET.step.*"
}

move_socket() {
    SOCKET=$1
    agent_configure
}

@test "while no agent runs, 1,024 steps leave a note and no more, also just after a boot" {
    move_socket "$CLUSTER/run/agent.sock"
    step 1 0 0 true
    truncate -s 1023 "$SOCKET.notes"
    step 2 0 0 true
    step 3 0 0 true
    agent_start
    record 2 0
    holds "$(outbox)" 'map(.job_id | select(. > 0)) | sort == [1, 2]'
    [ ! -s "$SOCKET.notes" ]
}

@test "stopped, hung or killed at any stage of a step, the agent costs it one wait and no wrong count" {
    job=0
    agent_start
    for signal in TERM STOP KILL; do
        for stage in init task_post_fork task_exit exit; do
            pid=$(daemon_pid agent)
            FAULT_AT=$stage FAULT="kill -s $signal $pid" TIMEOUT=400 \
                run -0 step $((++job)) 0 0 model-dgemm --truth "$CLUSTER/truth.$job" 0.05
            holds "${lines[-1]}" '. <= 300'
            if [ $signal = STOP ]; then
                daemon_kill agent CONT
                record $job 0
            else
                wait_until process_gone "$pid"
                agent_start
            fi
        done
    done
    step 99 0 0 true
    record 99 0
    holds "$(outbox | jq --slurpfile truth <(cat "$CLUSTER"/truth.{1..12}) 'map(select(.step == "0" and
        (.job_id | . > 0 and . < 99))) | group_by(.job_id) |
        map(last | .quantities.flops + {state, truth: $truth[.job_id - 1].flops})')" \
        'length >= 6 and all(.truth as $truth | .state != "running" and
            if .quality == "measured" then .value | near($truth; 0.05) else .value // 0 < 1.05 * $truth end)'
}

@test "an agent whose disk is full goes on measuring, and keeps its records" {
    need_root
    unshare --mount true || skip "needs a mount namespace"
    mkdir "$CLUSTER/state"
    daemon_define agent unshare --mount sh -c 'mount -t tmpfs -o size=1m none "$0" && exec "$@"' \
        "$CLUSTER/state" env "${ON_NODE[@]}" jobmeterd -v -N n1
    agent_start
    run ! cp /dev/zero "/proc/$(daemon_pid agent)/root$CLUSTER/state/filler"
    for job in {1..20}; do step "$job" 0 0 true; done
    SLURM_JOBMETER=summary run -0 step 21 0 0 model-dgemm 0.1
    [[ $output == *GFLOP* ]]
    keeps_all() {
        [[ $(jobmeter doctor agent) =~ waiting:\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 22))
    }
    wait_until keeps_all
    log_has 'full'
}

@test "an agent that lost its state sends nothing that could replace what the server has" {
    agent_start
    hold 1 0 0
    daemon_kill agent KILL
    rm -r "$CLUSTER/state"
    agent_start
    release 1 0
    holds "$(record 1 0)" '.state == "died" and .revision == 0 and .quantities.cpu_time.quality == "partial"'
}

@test "an agent starts on a corrupt outbox, and measures" {
    mkdir "$CLUSTER/state"
    head -c 20000 /dev/urandom >"$CLUSTER/state/outbox.db"
    agent_start
    step 1 0 0 model-dgemm 0.1
    holds "$(record 1 0)" '.quantities.flops.quality == "measured"'
}

@test "a killed slurmstepd makes its step partial, before or after a restart, and no other" {
    agent_start
    hold 1 0 0
    hold 2 0 1
    record 2 0 true
    kill -s KILL "$(<"$CLUSTER/1.0")"
    holds "$(record 1 0)" '.state == "died" and .quantities.energy.quality == "partial"'
    daemon_kill agent TERM
    agent_start
    hold 3 0 2 'model-dgemm 0.1'
    kill -s KILL "$(<"$CLUSTER/2.0")"
    holds "$(record 2 0)" '.state == "died"'
    release 3 0
    holds "$(record 3 0)" '.state == "ended" and .quantities.flops.quality == "measured"'
}

@test "a plugin of another version is named on both sides, and its step runs" {
    agent_start
    PLUGIN=$BUILD/t/agent/.libs/future.so run -0 step 1 0 0 true
    [[ $output == *"of another version"* ]]
    log_has 'the plugin speaks version 999'
    step 2 0 0 true
    record 2 0
}

@test "an agent out of descriptors costs a step one wait, claims no counts, and recovers" {
    agent_start
    pid=$(daemon_pid agent)
    limit=$(prlimit --pid "$pid" --nofile --noheadings --output SOFT)
    prlimit --pid "$pid" --nofile=3:
    TIMEOUT=1000 run -0 step 1 0 0 true
    waited_once "$output"
    wait_until log_has 'out of descriptors'

    prlimit --pid "$pid" --nofile="$(($(agent_descriptors) + 4)):"
    step 2 0 0-7 model-dgemm 0.1
    prlimit --pid "$pid" --nofile="${limit// /}:"
    holds "$(record 2 0)" '.quantities.flops | .quality == "partial" or .value == null'
    step 3 0 0-7 model-dgemm 0.1
    holds "$(record 3 0)" '.quantities.flops.quality == "measured"'
}

@test "a CPU that goes offline makes its own step partial, and costs others only a moment" {
    agent_start
    hold 1 0 0-1 'model-dgemm 0.1'
    hold 2 0 2-3 'model-dgemm 0.1'
    jobmeter-model set "$CLUSTER/model" offline=1
    record 1 0 '.quantities.flops.reason // "" | test("offline")'
    release 2 0
    holds "$(record 2 0)" '.quantities.flops | .value > 0 and (.reason // "" | test("offline") | not)'
}

@test "a CPU that comes online is counted for the next step" {
    agent_teardown
    agent_setup icx,offline=1
    agent_start
    jobmeter-model set "$CLUSTER/model" offline=-1
    step 1 0 0-1 model-dgemm --truth "$CLUSTER/truth" 0.2
    log_has 'have changed: there are now'
    holds "$(record 1 0)" ".cpus == 2 and (.quantities.flops.value | near($(jq .flops "$CLUSTER/truth"); 0.01))"
}

@test "256 steps that start at once are each recorded, and leave no descriptor behind" {
    agent_start
    before=$(agent_descriptors)
    pids=()
    for job in $(seq 256); do
        "$BUILD/t/agent/stepd" "$BUILD/stage/lib/jobmeter/jobmeter.so" "$job" 0 $((job % 32)) \
            "socket=$SOCKET" timeout=60000 -- sleep 1 >/dev/null 3>&- &
        pids+=($!)
    done
    wait "${pids[@]}"
    all_ended() { outbox | jq -e '[.[] | select(.job_id > 0 and .state == "ended")] | length == 256'; }
    wait_until all_ended
    (($(agent_descriptors) == before))
}

@test "a second agent on the same socket is refused, and the first goes on" {
    agent_start
    run -1 env "${ON_NODE[@]}" jobmeterd -N n1
    [[ $output == *"another jobmeterd"* ]]
    step 1 0 0 true
    record 1 0
}

@test "another user cannot tell the agent of a step, even if the socket is opened up" {
    need_root
    agent_start
    [ "$(stat -c %a "$SOCKET")" = 600 ]
    chmod 755 "$CLUSTER" && chmod 666 "$SOCKET"
    install -m 755 "$BUILD/t/agent/stepd" "$BUILD/stage/lib/jobmeter/jobmeter.so" "$CLUSTER"
    setpriv --reuid nobody "$CLUSTER/stepd" "$CLUSTER/jobmeter.so" 1 0 0 "socket=$SOCKET" -- true
    wait_until log_has 'did not come from root'
    step 2 0 0 true
    record 2 0
    holds "$(outbox)" 'all(.job_id != 1)'
}
