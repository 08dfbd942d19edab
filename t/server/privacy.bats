#!/usr/bin/env bats
# Who sees whose jobs, as real users on a cluster with slurmdbd and PrivateData.
#   nobody  runs a job in physics      daemon  runs one in optics, a part of physics
#   games   runs one in biology        bin     coordinates physics
#   mail    is in the admin group      lp      is none of these
load ../lib
load lib

all_live() {
    holds "$(jobmeter top --jobs --json)" '.jobs | length == 3'
}

setup_file() {
    ((EUID == 0)) || return 0
    cluster_start --accounting --model icx --plugin-args timeout=5000 --slurm-conf PrivateData=jobs,users \
        --jobmeter-conf '[server]' --jobmeter-conf 'admin_group = mail' --jobmeter-conf 'slurm_interval = 0.5' \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 1' --jobmeter-conf 'report_interval = 1'
    add_peer
    {
        sacctmgr -i add account physics,biology
        sacctmgr -i add account optics parent=physics
        sacctmgr -i add user nobody,bin account=physics
        sacctmgr -i add user daemon account=optics
        sacctmgr -i add user games account=biology
        sacctmgr -i add coordinator account=physics names=bin
    } >/dev/null
    daemon_kill server HUP
    for pair in nobody:physics daemon:optics games:biology; do
        as_user "${pair%:*}" sbatch -n 1 -A "${pair#*:}" -J "secret-${pair%:*}" --wrap 'sleep 600'
    done
    wait_until -120 sql_is 'SELECT count(*) FROM jobs WHERE source = 2 AND running' 3
    wait_until -120 all_live
    wait_until -120 sql_is 'SELECT count(*) FROM coordinators' 2
}

teardown_file() {
    cluster_stop
}

setup() {
    need_root
}

# Whose job names show in what a user gets from a command.
seen_by() {
    as_user "$@" 2>&1 | grep -o 'secret-[a-z]*' | sort -u | cut -d - -f 2 | xargs
}

@test "a user sees their own jobs, a coordinator their accounts', and admins all" {
    for command in 'acct -a -P' 'acct -j 1,2,3 --json' 'acct -u nobody,daemon,games -P' \
        'acct -a -A physics,optics,biology -P' 'top --jobs -P' 'summary -a --waste -P'; do
        read -ra words <<<"jobmeter $command"
        echo "$command"
        [ "$(seen_by lp "${words[@]}")" = "" ]
        [ "$(seen_by nobody "${words[@]}")" = nobody ]
        [ "$(seen_by bin "${words[@]}")" = "daemon nobody" ]
        [ "$(seen_by mail "${words[@]}")" = "daemon games nobody" ]
        [ "$(seen_by root "${words[@]}")" = "daemon games nobody" ]
    done
}

@test "another's job looks like no job, in show, its page and compare" {
    [ "$(seen_by games jobmeter show 3)" = games ]
    for command in 'show ID' 'show ID --html' 'compare 1 ID' 'acct -j ID' 'acct -j ID.batch'; do
        read -ra hidden <<<"${command/ID/3}"
        read -ra absent <<<"${command/ID/4}"
        [ "$(as_user nobody jobmeter "${hidden[@]}" 2>&1 | tr 3 4)" = \
            "$(as_user nobody jobmeter "${absent[@]}" 2>&1 | tr 3 4)" ]
    done
}

@test "sums hold only what the user may see, and no idle line" {
    accounts() { as_user "$1" jobmeter summary -a --by account -n -P | cut -d '|' -f 1 | sort | xargs; }
    [[ $(accounts root) == *biology*optics*physics* ]]
    [[ $(accounts bin) == *optics*physics* && $(accounts bin) != *@(biology|idle)* ]]
    [[ $(accounts games) == *biology* && $(accounts games) != *@(physics|optics|idle)* ]]
    [[ $(as_user lp jobmeter summary -a --by node -n -P) != *n1* ]]
}

@test "/metrics and the view of nodes name no user, account or job" {
    metric_is 'node_jobs{node="n1"}' 3
    run ! grep -E 'secret|nobody|games|physics|job_id|uid' <(
        web "$CLUSTER_URL/metrics"
        as_user lp jobmeter top --json
    )
}

@test "top gives a user the cluster's sums and their jobs, and single nodes only to admins" {
    for nodes in '' -Nn1 -Nn2; do
        holds "$(as_user games jobmeter top --json $nodes)" "(has(\"nodes\") | not) and
            (.cluster | .nodes == 1 and .silent_nodes == 0 and .power.value > 10) and
            [.jobs[].name] == if \"$nodes\" == \"-Nn2\" then [] else [\"secret-games\"] end"
    done
    run -0 as_user games jobmeter top
    echo "$output"
    [[ ${lines[0]} == "The cluster has 1 node: "*" W" && ${lines[1]} == "You may see 1 job: "* && $output != *n1* ]]
    holds "$(as_user mail jobmeter top --json)" '[.nodes[].node] == ["n1"]'
}

@test "a user cannot go round the server to the database" {
    run -1 as_user nobody jobmeter acct -a --db "$CLUSTER_DB"
    [[ $output == *"Permission denied"* ]]
    run -1 as_user nobody jobmeter db backup stolen.db
    [ ! -e "$CLUSTER/work/stolen.db" ]
}

@test "a user's own configuration does not make them an admin" {
    sed 's/^admin_group.*/admin_group = nogroup/' "$JOBMETER_CONF" >"$CLUSTER/work/mine.conf"
    [ "$(JOBMETER_CONF=$CLUSTER/work/mine.conf seen_by nobody jobmeter acct -a -P)" = nobody ]
}

@test "a coordinator who is removed loses the view" {
    sacctmgr -i remove coordinator account=physics names=bin
    daemon_kill server HUP
    wait_until -120 sql_is 'SELECT count(*) FROM coordinators' 0
    [ "$(seen_by bin jobmeter acct -a -P)" = "" ]
}

@test "a server without rights under PrivateData says so, and catches up once it has them" {
    user=$(cluster_server_user)
    sacctmgr -i modify user "$user" set adminlevel=none
    daemon_kill server HUP
    wait_until -120 status_holds '.slurm.problem // "" | test("adminlevel=operator")'
    id=$(as_user games sbatch --parsable -n 1 -A biology -J secret-games --wrap true)
    wait_until sql_is "SELECT source, running FROM jobs WHERE job_id = $id" '0|0'
    [ "$(as_user nobody jobmeter acct -a -X -n -P -o JobID | xargs)" = 1 ]
    sacctmgr -i modify user "$user" set adminlevel=operator
    daemon_kill server HUP
    wait_until -120 job_is "$id" '.account == "biology" and .state == "COMPLETED"'
}
