#!/usr/bin/env bats
# jobmeter nodes on real Slurm with modelled nodes, each of which has another fault.
load ../../lib
load ../lib

setup_file() {
    cluster_start --accounting --nodes 5 --model icx,cores=4 --plugin-args timeout=5000 \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 1' --jobmeter-conf 'report_interval = 1' \
        --jobmeter-conf '[server]' --jobmeter-conf 'slurm_interval = 0.2'
}

teardown_file() {
    cluster_stop
}

problems_are() {
    [ "$(jobmeter nodes --json | jq -r '[.nodes[] | select(.problems != []) |
        [.node, .problems[].problem] | join(":")] | join(" ")')" = "$1" ]
}

comes_to() {
    wait_until -120 problems_are "$1" || {
        jobmeter nodes --all
        false
    }
}

reviewed_anew() {
    sqlite3 -cmd '.timeout 20000' "$CLUSTER_DB" "INSERT INTO node_findings VALUES ('marker', 'slower', '')"
    wait_until -120 sql_is "SELECT count(*) FROM node_findings WHERE node = 'marker'" 0
}

@test "healthy nodes have no problem, even one that a job holds and leaves unused" {
    job_json "$(submit -N 2 -w n1,n2 --wrap 'model-dgemm 1')" '.state == "COMPLETED"' >/dev/null
    reviewed_anew
    comes_to ''
    holds "$(jobmeter nodes --json)" '.slurm_nodes == 5 and all(.nodes[]; .state == "up" and .power.value > 0)'
}

@test "a meter that stands still is dead until it moves again" {
    jobmeter-model set "$CLUSTER/model/n2" dead-energy
    comes_to n2:dead_meter
    jobmeter-model set "$CLUSTER/model/n2" dead-energy=0
    comes_to ''
}

@test "a node that runs a job without the plugin is named until it runs one with it" {
    mv "$CLUSTER/etc/plugstack.conf" "$CLUSTER/etc/plugstack.away"
    job_json "$(submit -w n3 --wrap 'sleep 1')" '.state == "COMPLETED"' >/dev/null
    comes_to n3:no_plugin
    mv "$CLUSTER/etc/plugstack.away" "$CLUSTER/etc/plugstack.conf"
    job_json "$(submit -w n3 --wrap 'sleep 1')" >/dev/null
    comes_to ''
}

@test "a node whose agent has stopped is silent" {
    daemon_kill agent-n4
    comes_to n4:silent
}

@test "summary --tree has the parents that slurmdbd has" {
    sacctmgr -i add account science
    sacctmgr -i add account physics parent=science
    sacctmgr -i add user "$(id -un)" account=physics
    job_json "$(submit -w n1 -A physics --wrap 'model-dgemm 1')" >/dev/null
    is_nested() {
        holds "$(jobmeter summary --tree --json)" '.groups | map({(.account): .}) | add |
            .physics.parent == "science" and .science.jobs == 1' 2>/dev/null
    }
    wait_until -120 is_nested
}
