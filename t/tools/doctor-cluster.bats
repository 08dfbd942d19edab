#!/usr/bin/env bats
# jobmeter doctor and jobmeter verify, among real daemons.
load ../lib
load findings

setup_file() {
    cluster_start --model icx,cores=2 --plugin-args timeout=5000 \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 1' --jobmeter-conf 'report_interval = 1'
}

teardown_file() {
    cluster_stop
}

@test "a working cluster has no fault" {
    run -0 jobmeter doctor --json
    found ok plugin jobmeter.so
    found ok jobmeterd agent-n1.sock
    found ok server 127.0.0.1
    found ok database .
    holds "$output" 'all(.findings[]; .topic != "server_user")'
}

@test "a host where the server's uid is another user's is warned" {
    need_root
    local uid
    uid=$(id -u "$(cluster_server_user)")
    cd "$BATS_TEST_TMPDIR"
    sed "s/^$(cluster_server_user):/other-daemon:/" /etc/passwd >passwd
    sed "s/^server_user = .*/server_user = $uid/" "$JOBMETER_CONF" >jobmeter.conf
    JOBMETER_CONF=$PWD/jobmeter.conf run -0 unshare --mount sh -c \
        'mount --bind passwd /etc/passwd && jobmeter doctor server --json'
    found warning server_user "uid $uid is .$(cluster_server_user). on the server, but .other-daemon. here"
}

@test "verify runs as a job, and its peaks reach the server" {
    local verdict
    verdict=$(srun --exclusive --cpu-bind=none --jobmeter=off jobmeter verify --json -r 1 -t 10)
    holds "$verdict" '.result == "pass" and .node == "n1" and .peaks_saved'
    run -0 jobmeter doctor agent --json
    found ok peaks measured
    wait_until -60 server_has_peak "$(jq .peak_flops_dp <<<"$verdict")"
}

server_has_peak() {
    [ "$(sqlite3 "$CLUSTER_DB" "SELECT peaks_measured AND peak_flops_dp = $1 FROM hardware")" = 1 ]
}

@test "a server whose user may not see every job is a fault" {
    need_root
    echo PrivateData=jobs >>"$SLURM_CONF"
    scontrol reconfigure
    daemon_kill server
    daemon_start server
    wait_until -60 server_lacks_rights
}

server_lacks_rights() {
    jobmeter doctor server | grep 'fault .*PrivateData=jobs.*SlurmUser'
}

@test "a stopped server is a fault, and the other parts are still examined" {
    daemon_kill server
    run -1 jobmeter doctor --json
    found fault server 127.0.0.1
    found ok plugin jobmeter.so
}

@test "while the server is away, the agent says what waits in its outbox" {
    srun true
    wait_until -60 outbox_is_stuck
}

outbox_is_stuck() {
    jobmeter doctor agent | grep -E 'warning +outbox .*waiting: [1-9].*cannot reach'
}

@test "a hung agent and a stopped one are told apart" {
    kill -STOP "$(daemon_pid agent-n1)"
    run jobmeter doctor agent --json
    kill -CONT "$(daemon_pid agent-n1)"
    found fault jobmeterd "no answer"
    daemon_kill agent-n1
    run -1 jobmeter doctor agent --json
    found fault jobmeterd "not running"
}
