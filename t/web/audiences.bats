#!/usr/bin/env bats
# Who sees the pages of sums, and whose jobs are in them.
#   games has a job in biology      daemon has one in optics, a part of physics
#   bin coordinates physics         mail is in the admin group
load ../lib
load ../acct/lib
load ../server/lib
load lib

setup_file() {
    ((EUID == 0)) || return 0
    server_start 'admin_group = mail'
    mock scontrol "echo 'AccountingStorageType = accounting_storage/slurmdbd'"
    mock sacctmgr 'case $* in
        *withcoord*) echo "bin|None|physics,optics" ;;
        *associations*) printf "%s\n" "optics|physics" "physics|science" "biology|science" "science|root" ;;
        esac'
    DB=$CLUSTER/work/jobs.db
    # shellcheck disable=SC2016 # jq's variables
    make_db 'def ran($id; $user; $uid; $account): job({job_id: $id, user: $user, uid: $uid, account: $account,
            name: "secret-\($user)", ncpus: 1, nodelist: "n1", time_start: (now - 900 | floor),
            time_end: (now - 600 | floor)}; {cpu_time: 60, core_time: 300, energy: 1, flops: 1e9, mem_bytes: 1e9});
        two_threads_a_core("n1"), ran(1; "games"; $games; "biology"), ran(2; "daemon"; $daemon; "optics")' \
        --argjson games "$(id -u games)" --argjson daemon "$(id -u daemon)"
    serve "$DB"
    SITE_AS=backup site_start
    wait_until sql_is 'SELECT (SELECT count(*) FROM coordinators), count(*) FROM accounts' '2|3'
}

teardown_file() {
    cluster_stop
}

setup() {
    need_root
}

# names_seen_by USER PATH
names_seen_by() {
    page_as "$@" | grep -oE 'secret-[a-z]+|biology|optics|physics|science' | sort -u | xargs
}

@test "usage is for coordinators and admins, and the cluster and its nodes for admins, as files too" {
    statuses() {
        for path in usage 'usage?format=csv' cluster 'cluster?format=json' 'cluster?table=time&format=csv' node/n1; do
            page_status_as "$1" "$path" && echo
        done | xargs
    }
    [ "$(statuses games)" = '403 403 403 403 403 403' ]
    [ "$(statuses bin)" = '200 200 403 403 403 403' ]
    [ "$(statuses mail)" = '200 200 200 200 200 200' ]
}

@test "a coordinator's sums, tree and roofline have only the accounts that they coordinate" {
    [ "$(names_seen_by mail 'usage?period=year')" = 'biology optics physics science secret-daemon secret-games' ]
    [ "$(names_seen_by bin 'usage?period=year')" = 'optics physics secret-daemon' ]
    [ "$(names_seen_by bin 'usage?period=year&table=account&format=json')" = 'optics physics' ]
    [[ $(page_as bin 'usage?period=year&account=biology') == *'No such job ran'* ]]
    [[ $(page_as bin 'usage?period=year&user=games') == *'No such job ran'* ]]
}
