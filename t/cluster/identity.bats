#!/usr/bin/env bats
# The names of the cluster and the node come from real Slurm, with no setting.
load ../lib

setup_file() {
    cluster_start --plugin-args timeout=5000 --jobmeter-conf '[server]' --jobmeter-conf 'slurm_interval = 0.5'
}

teardown_file() {
    cluster_stop
}

@test "an agent that is given no name goes by its NodeName" {
    daemon_kill agent-n1
    daemon_define agent-n1 jobmeterd
    daemon_start agent-n1
    wait_until test -S "$CLUSTER/run/agent-n1.sock"
    holds "$(job_json "$(submit -J old --wrap true)")" '.id == "1" and .cluster == "demo"'
    [ "$(sqlite3 "$CLUSTER_DB" 'SELECT name FROM nodes')" = n1 ]
}

@test "another cluster's node with a copy of jobmeter.conf is refused, keeps its records, and doctor says why" {
    printf '%s\n' ClusterName=test "NodeName=t1 NodeHostname=${HOSTNAME%%.*}" >"$CLUSTER/etc/test.conf"
    daemon_define other env "SLURM_CONF=$CLUSTER/etc/test.conf" jobmeterd
    daemon_start other
    wait_until test -S "$CLUSTER/run/agent-t1.sock"
    STEP_CLUSTER='test' "$BUILD/t/agent/stepd" "$CLUSTER/lib/jobmeter/jobmeter.so" 1 7 0 \
        "socket=$CLUSTER/run/agent-t1.sock" timeout=5000 -- true
    wait_until grep 'serves the cluster demo, not test.*wait in the outbox' "$CLUSTER/log/other.log"
    SLURM_CONF=$CLUSTER/etc/test.conf run -1 jobmeter doctor server
    [[ $output == *"of the cluster 'test', whose records that server refuses"* ]]
    daemon_kill other
    [ "$(sqlite3 "$CLUSTER/state/agent-t1/outbox.db" "SELECT count(*) FROM items WHERE json ->> 'job_id' = 1")" = 1 ]
    holds "$(jobmeter acct --json -D -j 1)" '.jobs | length == 1 and all(.[0].steps[]; .step != "7")'
}

@test "when that node joins this cluster, its old records are set apart" {
    sed -i 's/=test/=demo/' "$CLUSTER/etc/test.conf"
    daemon_start other
    set_apart() { [ "$(sqlite3 "$CLUSTER_DB" "SELECT kind FROM rejected WHERE json ->> 'job_id' = 1")" = foreign ]; }
    wait_until set_apart
    daemon_kill other
    daemon_kill server
    daemon_start server
    wait_until jobmeter acct
    holds "$(jobmeter acct --json -D -j 1)" '.jobs | length == 1 and all(.[0].steps[]; .step != "7")'
}

@test "after ClusterName changes, old jobs keep their cluster, and the new job 1 does not hide the old" {
    daemon_kill slurmd-n1
    daemon_kill slurmctld
    rm -r "$CLUSTER"/state/{slurmctld,slurmd-n1}/*
    sed -i 's/^ClusterName=.*/ClusterName=fresh/' "$SLURM_CONF"
    daemon_start slurmctld
    daemon_start slurmd-n1
    wait_until nodes_idle 1
    [ "$(submit -J new --wrap true)" = 1 ]
    job_json 1 '.cluster == "fresh" and .name == "new" and .state == "COMPLETED" and .quantities.cpu_time.value'
    [ "$(jobmeter acct -nPX -o cluster,jobid,jobname | xargs)" = "demo|1|old fresh|1|new" ]
    [ "$(jobmeter acct -nPX -M demo -o jobname)" = old ]
}
