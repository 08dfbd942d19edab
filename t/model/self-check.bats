#!/usr/bin/env bats
# With default settings, a node that miscounts finds that out itself, and a sound one loses nothing.
load ../lib
load lib
load ../agent/self-check

FAULTY=("icx,instructions=16" "zen4,flops=50" "spr,traffic=200" "icx,core-reads=5")

setup_file() {
    local options=() spec i
    for spec in "${FAULTY[@]}"; do options+=(--model "$spec,fast,cores=4"); done
    cluster_start --nodes "${#FAULTY[@]}" "${options[@]}" --plugin-args timeout=20000
    for ((i = 1; i <= ${#FAULTY[@]}; i++)); do
        jobmeter-model status "$CLUSTER/model/n$i" | jq .time >"$CLUSTER/work/n$i.idle"
        idle_until "$CLUSTER/model/n$i" "$CLUSTER/state/agent-n$i" '.tries > 0' >/dev/null
        jobmeter-model status "$CLUSTER/model/n$i" | jq .time >>"$CLUSTER/work/n$i.idle"
        idle_until "$CLUSTER/model/n$i" "$CLUSTER/state/agent-n$i" >"$CLUSTER/work/n$i.result"
    done
}

teardown_file() {
    cluster_stop
}

# job_on NODE: the record of a whole-node job there, with its truth.
job_on() {
    rm -f "$CLUSTER/work/$1.truth"
    job_and_truth "$(submit -w "$1" --exclusive --wrap "srun model-mixed --truth $1.truth 300")" "$1"
}

on_server() {
    sqlite3 -readonly "$CLUSTER_DB" \
        "SELECT $2 FROM self_checks JOIN nodes ON node = id WHERE name = '$1'"
}

server_has() {
    [ "$(on_server "$1" result)" = "$2" ]
}

@test "each node has made its check before it has been idle for a minute" {
    for ((i = 1; i <= ${#FAULTY[@]}; i++)); do
        holds "$(jq -s . "$CLUSTER/work/n$i.idle")" '.[1] - .[0] < 60'
    done
}

@test "no job shows 16 times the instructions" {
    check "$(job_on n1)" 'withheld("instructions"; "self-check"), exact("flops", "mem_bytes")'
}

@test "no job shows half the FLOP, nor does any group" {
    check "$(job_on n2)" 'withheld("flops"; "self-check"), exact("instructions", "mem_bytes")'
    id=$(submit -w n2 --jobmeter=FLOPS_DP --wrap 'model-dgemm 1')
    check "$(job_json "$id")" 'withheld("flops"; "self-check")'
}

@test "no job shows twice the traffic, nor do the idle line and the live rates" {
    check "$(job_on n3)" 'withheld("mem_bytes", "mem_read_bytes", "mem_write_bytes"; "self-check"),
        exact("instructions", "flops"), has_quality("energy"; "measured")'
    holds "$(jobmeter top --json | jq '.nodes | INDEX(.node)')" \
        '.n3.bandwidth.value == null and .n3.power.value > 0 and .n1.bandwidth.value > 0'
    daemon_kill server # which writes what it holds
    daemon_start server
    daemon_await server port_listens "${CLUSTER_URL##*:}"
    holds "$(sqlite3 -readonly -json "$CLUSTER_DB" "SELECT mem_bytes, energy FROM idle JOIN nodes
        ON node = id WHERE name = 'n3' ORDER BY start_ms")" '.[-1] | .mem_bytes == null and .energy > 0'
}

@test "the cores' events that miss most reads no longer set the jobs' shares" {
    holds "$(<"$CLUSTER/work/n4.result")" '.failed | keys == ["core_dram_read_bytes"]'
    id=$(submit -w n4 -c 1 --wrap 'model-stream --truth alone.truth 600')
    job=$(job_and_truth "$id" alone)
    check "$job" 'within("mem_bytes"; 0.01)'
}

@test "the server keeps the result, and a node without a disk gets it back and is not checked again" {
    wait_until server_has n2 failed
    holds "$(on_server n2 json)" '.failed | keys == ["flops"]'
    runs=$(jobmeter-model status "$CLUSTER/model/n2" | jq .modest_runs)
    daemon_kill agent-n2
    rm -r "$CLUSTER/state/agent-n2"/*
    daemon_start agent-n2
    wait_until checked "$CLUSTER/state/agent-n2" '.result == "failed"'
    jobmeter-model skip "$CLUSTER/model/n2" 35
    sleep 1.5
    check "$(job_on n2)" 'withheld("flops"; "self-check")'
    holds "$(jobmeter-model status "$CLUSTER/model/n2")" ".modest_runs == $runs"
    server_has n2 failed
}

# sound CPU[,SWITCH...] [LINE-OF-[counters]...]: an agent on its own there finds nothing wrong.
sound() {
    local agent result status=0
    node "$1,fast,cores=4" "${@:2}" '[agent]' "socket = $BATS_TEST_TMPDIR/$BASHPID.sock" \
        '[cluster]' "munge_socket = $BATS_TEST_TMPDIR/no-munge" "server = $CLUSTER_URL"
    JOBMETER_CONF=$NODE/jobmeter.conf jobmeter-model exec "$NODE" jobmeterd -N n1 2>"$NODE/log" 3>&- &
    agent=$!
    wait_until grep -qs measuring "$NODE/log" && result=$(idle_until "$NODE" "$NODE/run") &&
        holds "$result" '.result == "passed" and (.passed | index("instructions"))' || status=1
    { kill -KILL $agent && wait $agent; } 2>/dev/null || true
    ((!status)) || { echo "on $1" && false; }
}

@test "a sound node of every CPU passes, also through MSRs" {
    local cpu pids=() failed=0
    for cpu in "${MODELLED_CPUS[@]}" zen4,old-kernel icx,unknown zen4,no-perf icx,no-perf; do
        sound "$cpu" 'msr_writes = yes' 3>&- &
        pids+=($!)
        ((${#pids[@]} < 4)) || { wait "${pids[0]}" || failed=1; pids=("${pids[@]:1}"); }
    done
    for pid in "${pids[@]}"; do wait "$pid" || failed=1; done
    ((!failed))
}
