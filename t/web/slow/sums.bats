#!/usr/bin/env bats
# The pages of usage, of the cluster and of a node in real Chromium, without scripts.
#   lp coordinates the accounts of "earth"       mail is an admin
load ../../lib
load ../../server/lib
load ../lib
load ../browser

setup_file() {
    ((EUID == 0)) && command -v chromedriver >/dev/null || return 0
    server_start 'admin_group = mail'
    mock scontrol "echo 'AccountingStorageType = accounting_storage/slurmdbd'"
    mock sacctmgr 'case $* in *withcoord*) echo "lp|None|earth,climate,fluids" ;; *associations*) exit 1 ;; esac'
    made_up "$CLUSTER/work/made-up.db" 3 games
    serve "$CLUSTER/work/made-up.db"
    wait_until sql_is 'SELECT count(*) FROM coordinators' 3
}

NO_SCRIPTS='{"profile.managed_default_content_settings.javascript": 2}'

accounts_are() {
    [ "$(evaluate "[...document.querySelectorAll('#account td a')].map(a => a.text.trim()).sort().join(' ')")" = "$1" ]
}

@test "a coordinator goes from their tree of accounts to one of them, and to a job of its roofline" {
    look_as lp "$NO_SCRIPTS"
    follow Usage
    follow '3 months'
    accounts_are 'climate earth fluids'
    type_into '[name=account]' $'fluids\n'
    wait_until accounts_are fluids
    shows 'header .choices b' '3 months'
    click '.cloud a:last-of-type circle'
    shows h1 '^Job'
    [ -z "$(browser_complaints)" ]
}

@test "an admin goes by keyboard from a problem to its node, and each page fits 375 px" {
    look_as mail "$NO_SCRIPTS"
    follow Cluster
    shows .problem 'Fix: Install'
    presses=0
    until [ "$(evaluate document.activeElement.textContent)" = node29 ]; do
        ((++presses < 20))
        press Tab
    done
    press Enter
    wait_until shows h1 node29
    browser_size 375
    for path in usage 'usage?period=year' cluster 'cluster?period=month' 'cluster?problem=any' node/gpu01; do
        visit "$path"
        shows h1 'Usage|Cluster|Node'
        [ "$(evaluate 'document.documentElement.scrollWidth <= 375')" = true ]
    done
    [ -z "$(browser_complaints)" ]
}
