#!/usr/bin/env bats
# Importing from real sacct, and moving the server by the manual while a job runs.
load ../lib
load ../server/lib

setup_file() {
    cluster_start --accounting --slurm-conf JobAcctGatherFrequency=1
    cp "$BUILD/t/cluster/burn" "$CLUSTER/work"
}

teardown_file() {
    cluster_stop
}

# The manual's commands, for this cluster's daemons.
systemctl() {
    case "$*" in
    *able\ --now\ jobmeter-server) if [ "$1" = enable ]; then daemon_start server; else daemon_kill server; fi ;;
    'reload jobmeterd') daemon_kill agent-n1 HUP ;;
    *) false ;;
    esac
}

by_the_manual() {
    local commands
    commands=$(doc_commands upkeep "$1")
    eval "$commands"
}

@test "a job that ran without jobmeter gets Slurm's CPU time, and the memory of both its tasks" {
    cd "$CLUSTER/work"
    daemon_kill agent-n1
    hold="/usr/bin/perl -e 'vec(\$x, 50e6, 8) = 1; sleep 3'"
    id=$(submit -n 2 --wrap "./burn 0.3; srun $hold")
    has_ended() { [ "$(sacct -n -P -j "$id" -o state | sort -u)" = COMPLETED ]; }
    wait_until -60 has_ended
    run -0 jobmeter db import -S now-1days
    [[ $output == "Imported 1 job from Slurm."* ]]
    slurms=$(sacct -n -P -j "$id" -o totalcpu | head -n 1 | awk -F : '{ print 60 * $1 + $2 }')
    holds "$(jobmeter acct -j "$id" --json)" ".jobs[0] | (.quantities.cpu_time | .quality == \"estimated\" and
        (.value | near($slurms; 0; 0.005) and . > 0.25)) and (step(\"0\").quantities.memory_peak.value | near(110e6; 0.1))"
    [ -z "$(jobmeter acct -nPX -j "$id" -o memory_asked)" ]
    jobmeter db check
}

@test "the server moves by the manual, and a job that ends meanwhile loses nothing" {
    cd "$CLUSTER/work"
    daemon_start agent-n1
    wait_until jobmeter doctor agent
    id=$(submit --wrap './burn 0.3; touch up; until [ -e go ]; do sleep 0.1; done')
    wait_until test -e up
    by_the_manual 'On the old host'
    touch go
    wait_until -60 job_left_queue "$id"

    old_port=$(server_port) port=$(free_ports 1)
    CLUSTER_DB=$CLUSTER/state/new-host/jobmeter.db
    sed -i "s/:$old_port\$/:$port/; s|^database = .*|database = $CLUSTER_DB|" "$JOBMETER_CONF"
    by_the_manual 'On the new host'
    by_the_manual 'On every node and login host'
    holds "$(job_json "$id")" '.quantities.cpu_time | .quality == "measured" and .value > 0.25'
    sql_is 'SELECT count(*) FROM jobs' "$id"
    jobmeter db check
}
