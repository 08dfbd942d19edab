#!/usr/bin/env bats
# What the server asks of Slurm, seen through stand-ins for its commands that log their arguments.
load ../lib
load lib

setup() {
    server_start 'slurm_interval = 0.1'
    ASKED=$CLUSTER/work/asked
    NOW=$(date +%s)
}

teardown() {
    cluster_stop
}

# Start the server anew, with clocks that "after" moves.
serve_in_fast_time() {
    export CLOCK_STEP_FILE=$CLUSTER/etc/step
    echo 0 >"$CLOCK_STEP_FILE"
    daemon_kill server
    server_up "$(env_shim)" CLOCK_STEP_ALL=1
    after 0
}

sweeps() {
    grep -v -e --jobs "$ASKED" | grep -c '^sacct '
}

sweeps_reach() {
    (($(sweeps) >= $1))
}

slices_reach() {
    (($(grep -v -e --jobs "$ASKED" | grep -o -- '--starttime=[^:]*' | sort -u | wc -l) >= $1))
}

# after SECONDS: go to that long after the start, and let the server sweep.
after() {
    echo "$1" >"$CLOCK_STEP_FILE.new"
    mv "$CLOCK_STEP_FILE.new" "$CLOCK_STEP_FILE"
    wait_until sweeps_reach $(($(sweeps) + 3))
}

@test "2,000 unknown jobs are asked for in one command" {
    mock sacct "$(command -v sleep) 0.1"
    peer deliver n1 jobs 1-2000 await empty
    wait_until grep -Eq -- '--jobs=([0-9]+,){1999}[0-9]+ ' "$ASKED"
    (($(wc -l <"$ASKED") < 1000))
}

@test "a slurmdbd that starts late causes no false fault about PrivateData, and hides no true one" {
    ((EUID == 0)) || skip "needs a user of the server's own"
    user=$(cluster_server_user)
    sacct_knows </dev/null
    mock scontrol 'printf "%s\n" "AccountingStorageType = accounting_storage/slurmdbd" "PrivateData = jobs"'
    # Its configuration can be read, and its users not yet.
    # shellcheck disable=SC2016 # the mock's argument
    mock sacctmgr '[ "$2" = configuration ]'
    daemon_kill server
    server_up
    wait_until users_asked 2
    status_holds '.slurm.problem // "" | contains("PrivateData") | not'
    mock sacctmgr "echo '$user|None|'"
    wait_until status_holds '.slurm.problem // "" | contains("PrivateData")'
    mock sacctmgr "echo '$user|Operator|'"
    wait_until status_holds '.slurm.problem // "" | contains("PrivateData") | not'
}

users_asked() {
    (($(grep -c '^sacctmgr.*withcoord' "$ASKED") >= $1))
}

@test "a long outage is caught up in slices, and not forgotten until it has been read again" {
    daemon_kill server
    since=$((NOW - 86400))
    sqlite3 "$CLUSTER_DB" "REPLACE INTO meta VALUES ('swept_until', $since)"
    for hour in {0..23}; do
        at=$((since + 3600 * hour))
        echo "$((hour + 1)) $((hour + 1)) $at $at $at $((at + 5)) COMPLETED"
    done | sacct_knows
    server_up
    wait_until sql_is 'SELECT count(*) FROM jobs' 24
    # The last slice's jobs may be found by their ids before the sweep that covers them.
    wait_until slices_reach 4
    sql_is "SELECT value FROM meta WHERE key = 'swept_until'" "$since"
}

@test "a job of which slurmdbd hears minutes late is found all the same" {
    sacct_knows </dev/null
    serve_in_fast_time
    after 550
    sacct_knows <<<"1 1 $NOW $NOW $NOW $((NOW + 100)) COMPLETED"
    after 560
    none_stored 1 1
    after 1500
    wait_until sql_is 'SELECT state FROM jobs' COMPLETED
    wait_until sql_is "SELECT value > $NOW + 600 FROM meta WHERE key = 'swept_until'" 1
}

@test "a job that drops out of the sweeps is asked for by id before it is given up" {
    for id in 1 2; do echo "$id $id $NOW $NOW $NOW 0 RUNNING"; done | sacct_knows
    serve_in_fast_time
    after 500
    sacct_knows <<<"1 1 $NOW $NOW $NOW $((NOW + 10)) FAILED"
    after 510
    after 600
    sql_is 'SELECT group_concat(state) FROM jobs' FAILED,UNKNOWN
}

@test "jobs are found at once when Slurm's clock is minutes behind the server's, or ahead" {
    sacct_knows </dev/null
    wait_until sweeps_reach 3
    for id in 1000:-200 2000:200; do
        at=$((NOW + ${id#*:}))
        printf '%s %s %s %s %s %s COMPLETED\n' "${id%:*}"{,} "$at"{,,,} "${id%:*}.0"{,} "$at"{,,,}
    done | sacct_knows
    wait_until -50 sql_is 'SELECT count(*) FROM steps' 2
}

@test "jobs that are not eligible are found by their ids, and so are their ends" {
    states='SELECT group_concat(state) FROM (SELECT state FROM jobs ORDER BY job_id)'
    printf '%s\n' "1 1 $NOW 0 0 0 PENDING" "2 2 $NOW $((NOW + 3600)) 0 0 PENDING" | sacct_knows
    wait_until sql_is "$states" PENDING,PENDING
    printf '%s\n' "1 1 $NOW 0 0 $NOW CANCELLED" "2 2 $NOW $((NOW + 3600)) 0 0 PENDING" | sacct_knows
    wait_until sql_is "$states" CANCELLED,PENDING
}

@test "an outage is caught up in windows as narrow as MaxQueryTimeRange demands" {
    daemon_kill server
    at=$((NOW - 30000))
    sqlite3 "$CLUSTER_DB" "REPLACE INTO meta VALUES ('swept_until', $at)"
    echo 3600 >"$CLUSTER/work/range"
    sacct_knows <<<"1000 1000 $at $at $at $((at + 5)) COMPLETED"
    server_up
    wait_until sql_is 'SELECT count(*) FROM jobs' 1
    wait_until status_holds '.slurm | .source == "sacct" and .problem == null'
}

@test "an array that waits at its limit does not have all its tasks listed again" {
    old="2 1_0 $((NOW - 900)) $((NOW - 900)) $((NOW - 900)) $((NOW - 800)) COMPLETED"
    printf '%s\n' "1 1_[1-9%1] $NOW $NOW 0 0 PENDING" "$old" | sacct_knows
    serve_in_fast_time
    printf '%s\n' "1 1_[2-9%1] $NOW 0 0 0 PENDING" "$old" | sacct_knows
    after 100
    after 200
    sql_is 'SELECT state, array_tasks FROM jobs' 'PENDING|2-9%1'
}

@test "a sacct that hangs delays no record, no query and no shutdown" {
    mock sacct "exec $(command -v sleep) 600"
    wait_until grep -q ^sacct "$ASKED"
    peer deliver n1 jobs 1-1 await empty
    job_is 1 '.quantities.cpu_time.value == 40'
    pid=$(daemon_pid server)
    kill "$pid"
    wait_until process_gone "$pid"
}

@test "only an admin is told what Slurm complains of" {
    need_root
    mock sacct 'echo "error: job 77 of ada" >&2; exit 1'
    wait_until status_holds '.slurm.problem // "" | test("ada")'
    holds "$(as_user nobody peer post /v2/status </dev/null)" '.slurm.problem | test("ada") | not'
}

@test "output in another format is reported, and makes no job" {
    mock sacct 'echo "1|root|COMPLETED"'
    wait_until status_holds '.slurm.problem // "" | test("middle of a line")'
    none_stored 1 1
}

@test "a complaint about slurm.conf is no outage, while one about slurmdbd is, even with status 0" {
    old='echo "sacct: error: Ignoring ControlMachine" >&2'
    mock sacct "$old"
    wait_until sweeps_reach 6
    status_holds '.slurm | .source == "sacct" and .problem == null'
    mock sacct "$old; [ \"\$1\" = --version ] || echo 'sacct: error: slurmdbd is away' >&2"
    wait_until status_holds '.slurm.problem // "" | test("slurmdbd is away")'
}

@test "commands that fail slowly are followed by a rest" {
    slowly="$(command -v date) +%s.%N >>$CLUSTER/work/began.\${0##*/}; $(command -v sleep) 0.5; exit 1"
    mock sacct "$slowly"
    mock squeue "$slowly"
    third_gap() {
        awk 'NR == 3 { gap = $1 - last } { last = $1 } END { exit gap < 2.4 }' "$CLUSTER/work/began.$1"
    }
    wait_until third_gap sacct
    wait_until third_gap squeue
}

@test "a coordinator's name is never taken for a uid" {
    mock scontrol 'echo "AccountingStorageType = accounting_storage/slurmdbd"'
    mock sacct true
    mock sacctmgr 'echo "54321|None|physics"; echo "root|None|optics"'
    daemon_kill server HUP
    wait_until sql_is 'SELECT uid, account FROM coordinators' '0|optics'
}
