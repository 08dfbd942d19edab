#!/usr/bin/env bats
# A cluster that runs release 0.1.0, built from this repository's history, is upgraded under a job.
load ../../lib
load ../release

setup_file() {
    release_unpack
    JOBMETER_BUILD=$OLD/build CONFIGURE_FLAGS='' "$OLD/scripts/build" stage.stamp test-programs
}

teardown() {
    cluster_stop
}

start_old_cluster() {
    # shellcheck disable=SC2034 # 0.1.0 does not know the usual lines
    local JOBMETER_LINES=()
    BUILD=$OLD/build cluster_start --model icx --plugin-args timeout=5000 \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 0.5' --jobmeter-conf 'report_interval = 0.5'
}

# upgrade FILE...: as a package does, so that a running program keeps its old file.
upgrade() {
    (cd "$BUILD/stage" && cp -RP --remove-destination --parents "$@" "$CLUSTER")
}

restart() {
    daemon_kill "$1" TERM
    daemon_start "$1"
    daemon_await server port_listens "${CLUSTER_URL##*:}"
}

sql_is() {
    [ "$(sqlite3 -readonly "$CLUSTER_DB" "$1")" = "$2" ]
}

@test "a step that began under 0.1.0 goes on under the new agent, with its old plugin" {
    start_old_cluster
    cd "$CLUSTER/work"
    id=$(submit --exclusive --wrap 'srun --jobmeter=L2 sh -c "model-dgemm --truth before 3; touch half
        until [ -e upgraded ]; do sleep 0.1; done; model-dgemm --truth after 2"')
    wait_until test -e half

    upgrade sbin/jobmeter-server lib
    restart server
    wait_until grep -q 'migrated' "$CLUSTER/log/server.log"
    run -1 "$OLD/build/stage/bin/jobmeter" acct
    [[ $output == *'upgrade jobmeter on this host'* ]]
    wait_until grep -q 'upgrade jobmeter on this host; records wait' "$CLUSTER/log/agent-n1.log"

    upgrade bin sbin
    restart agent-n1
    wait_until job_is "$id" '.steps[] | select(.step == "0").quantities.cycles.reason | test("restarted")'
    touch upgraded
    holds "$(job_json "$id")" ".state == \"COMPLETED\" and (step(\"0\") | .running == false and (.quantities |
        (.cycles | .quality == \"partial\" and (.reason | test(\"restarted\")) and .coverage > 0.8 and
            (.value | near($(jq -s 'map(.cycles) | add' before after); 0.001))) and
        .l2_load_bytes.value > 0 and .cpu_time.quality == \"measured\"))"
    jobmeter show "$id" --html | grep -q '<svg'
    jobmeter db check
}

@test "records of a 0.1.0 node wait while its server is ahead, and arrive once it is upgraded" {
    start_old_cluster
    upgrade sbin/jobmeter-server
    restart server
    wait_until grep -q 'refused (426)' "$CLUSTER/log/agent-n1.log"
    id=$(submit --wait --wrap 'srun model-dgemm 1')
    upgrade bin sbin lib
    restart agent-n1
    holds "$(job_json "$id")" 'step("0").quantities.flops.quality == "measured"'
}

@test "records of an agent that is upgraded before its server wait for it" {
    start_old_cluster
    upgrade bin sbin/jobmeterd lib
    restart agent-n1
    wait_until grep -q 'refused (404)' "$CLUSTER/log/agent-n1.log"
    id=$(submit --wait --wrap 'srun model-dgemm 1')
    sql_is 'SELECT count(*) FROM records' 0
    upgrade sbin
    restart server
    holds "$(job_json "$id")" 'step("0").quantities.flops.quality == "measured"'
}

@test "a server that is killed at any point of its migration loses nothing" {
    start_old_cluster
    daemon_kill server TERM
    "$OLD/build/t/acct/fill" --series "$CLUSTER/old.db" 5000
    upgrade bin sbin lib
    sums='SELECT count(*), total(energy), total(flops) FROM records; SELECT total(length(packed)) FROM series'
    for pause in 0 0.005 0.01 0.015 0.02 0.03 0.05; do
        rm -f "${CLUSTER_DB:?}"*
        install -o "$(cluster_server_user)" -m 600 "$CLUSTER/old.db" "$CLUSTER_DB"
        daemon_start server
        sleep "$pause"
        daemon_kill server KILL
        daemon_start server
        daemon_await server port_listens "${CLUSTER_URL##*:}"
        sql_is "$sums" "$(sqlite3 "$CLUSTER/old.db" "$sums")"
        jobmeter db check
        daemon_kill server TERM
    done
}
