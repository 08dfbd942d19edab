#!/usr/bin/env bats
# The pages about jobs: their figures are the commands', and their addresses select what they say.
load ../acct/lib
load lib

setup_file() {
    export SCENES=$BATS_FILE_TMPDIR/scenes.db DB=$BATS_FILE_TMPDIR/made-up.db
    "$BUILD/t/show/scenes" "$SCENES" 600
    made_up "$DB" 2
    # Running jobs' figures move with the clock.
    sqlite3 "$DB" 'PRAGMA foreign_keys = ON' 'DELETE FROM jobs WHERE time_end IS NULL'
    cluster_lay_out
    printf '%s\n' '[reports]' 'co2_per_kwh = 350' >"$JOBMETER_CONF"
}

teardown_file() {
    cluster_stop
}

on_history() {
    portal_start --db "$DB"
}

on_scenes() {
    DB=$SCENES
    portal_start --db "$DB"
}

# The text of the HTML on standard input, with a bar between a table's cells.
text() {
    sed -e 's|</t[dh]><t[dh][^>]*>|\||g' -e 's/<[^>]*>//g' -e 's/ *|/|/g' -e 's/ *$//' \
        -e "s/&#39;/'/g" -e 's/&#34;/"/g' -e 's/&#60;/</g'
}

# section ID: that part of the page on standard input.
section() {
    awk -v id="$1" '/<(section|div) id=/ { shown = index($0, "id=\"" id "\"") } shown'
}

# ids PATH: the jobs of that list, on one line.
ids() {
    page "$1" | sed -n 's|^<tr><td[^>]*><a href="[./]*job/[^>]*>\([^<]*\)<.*|\1|p' | xargs
}

all_jobs() {
    acct -aX -S now-30days "$@"
}

@test "in any order, the pages of Jobs follow each other as the lines of acct do" {
    on_history
    for order in -energy energy -Start End -Elapsed -NCPUS -gpus cpu_eff -flop_rate JobName,-flops verdict; do
        diff <(all_jobs --csv --sort="$order" | sed -n '1p;9,15p') <(page "jobs?sort=$order&rows=7&page=2&format=csv")
    done
    [ "$(ids 'jobs?sort=-energy&rows=5&page=3')" = "$(all_jobs -nP -o jobid --sort=-energy | sed -n 11,15p | cut -d '|' -f 1 | xargs)" ]
    page 'jobs?sort=-energy&rows=5&page=3' | grep -F 'href="./jobs?sort=-energy&#38;rows=5&#38;page=4">Next'
    page 'jobs?rows=200&page=9' | grep 'The list ends before'
}

@test "the cells of Jobs have acct's figures and marks, and its files are acct's" {
    on_history
    fields=JobID,cpu_eff,gpu_util,flop_rate,mem_bw,energy
    diff <(all_jobs -n -o "${fields//,/%20,}%20" --sort=-energy | tr -d ' ') \
        <(page "jobs?fields=$fields&sort=-energy&rows=200" | grep '^<tr><td' | text | tr -d '| ')
    page 'jobs?rows=200' | grep -F '<abbr class="mark" title="apportioned'
    diff <(all_jobs --csv --sort=-Start) <(page 'jobs?format=csv')
    diff <(all_jobs --json --sort=-Start) <(page 'jobs?format=JSON')
}

@test "each filter selects the jobs that acct's option does" {
    on_history
    while read -r arguments options; do
        # shellcheck disable=SC2086 # several options
        all_jobs --csv --sort=-Start $options >"$BATS_TEST_TMPDIR/expected"
        diff "$BATS_TEST_TMPDIR/expected" <(page "jobs?$arguments&format=csv")
        (($(wc -l <"$BATS_TEST_TMPDIR/expected") > 1))
    done <<EOF
user=$(id -un) -u $(id -un)
user=USER01 -u 20000
account=+Fluids%0D%0A -A fluids
partition=gpu,shared -r gpu,shared
state=cd -s cd -E now
node=node[01-03] -N node[01-03]
nnodes=2-4&ncpus=256 -i 2-4 -I 256
q=OLEC --name molecules
q=1003-1006 -j 1003-1006
start=now-1day&name=dft -S now-1day --name dft
EOF
    [ "$(page 'jobs?q=%25%27&format=csv' | wc -l)" = 1 ]
    page 'jobs?user=nobody-at-all' | grep 'No job matches'
}

@test "conditions on figures and on the verdict select by the values that acct gives" {
    on_history
    table=$(all_jobs -nP -o jobid,cpu_eff,seconds,verdict --sort=-Start)
    expected=$(awk -F '|' '$2 < 0.5 && $3 > 7200 { print $1 }' <<<"$table" | xargs)
    [ "$expected" ]
    [ "$(ids 'jobs?where=cpu_eff+<+50%25+and+seconds>2h&rows=200')" = "$expected" ]
    expected=$(awk -F '|' '$4 == "idle cores" { print $1 }' <<<"$table" | xargs)
    [ "$expected" ]
    [ "$(ids 'jobs?verdict=Idle+Cores&rows=200')" = "$expected" ]
}

@test "the made-up cluster has one node with each of four problems" {
    [ "$(jobmeter nodes --db "$DB" --json | jq -r '.nodes[] | .node + ":" + .problems[].problem' | xargs)" = \
        'node14:slower node20:records_waiting node23:old_version node29:no_agent' ]
}

@test "a comparison has a label for each usual line, and the name of a field that was asked for" {
    run -0 jobmeter compare --db "$DB" 1001 1002
    [[ $output == *$'\nCPU time in the kernel '* && $output != *_* ]]
    jobmeter compare --db "$DB" 1001 1002 -o system_time | grep '^system_time '
}

@test "Home has the month that summary has, and savings that add up to its waste" {
    on_history
    page '' >"$BATS_TEST_TMPDIR/home"
    month=$(summary -u "$(id -un)" | grep '^(total)')
    # In a month's first minutes no job has ended.
    for figure in $(section month <"$BATS_TEST_TMPDIR/home" | grep -o 'class="value">[0-9.]*' | cut -d '>' -f 2); do
        grep -wF "$figure" <<<"$month"
    done
    [ "$(section month <"$BATS_TEST_TMPDIR/home" | grep -c 'class="value"')" -ge 3 ] || [[ $month =~ ^\(total\)\ +0\  ]]

    read -r _ jobs held _ unused _ < <(summary -u "$(id -un)" -S now-30days --name notebook --waste --by name | grep ^notebook)
    section savings <"$BATS_TEST_TMPDIR/home" | text | grep -A 1 '^notebook: idle cores' |
        grep "^${unused//\*/\\*} of ${held//\*/\\*} core-hours.* went unused in $jobs job"
    [ "$(section savings <"$BATS_TEST_TMPDIR/home" | grep -c '<h3>')" = 3 ]
    # Its cores are busy, so no change would win back what they left unused.
    run -1 grep -Pz '(cfd|molecules): .*\n.*went unused' "$BATS_TEST_TMPDIR/home"
}

@test "a job's page has each figure of show --html, and its files are show's" {
    on_scenes
    for id in 1 1.1 3 4 7 8 9 12 14; do
        jobmeter show --db "$DB" "$id" --html | sed -n '/<header>/,$p' | grep -v '<label\|<footer\|^</span><span>' |
            sed '/<h2>Nodes</,/^<\/section>/d' | text | sort -u >"$BATS_TEST_TMPDIR/expected"
        (($(wc -l <"$BATS_TEST_TMPDIR/expected") > 10))
        diff /dev/null <(page "job/$id" | text | sort -u | comm -23 "$BATS_TEST_TMPDIR/expected" -)
        diff <(jobmeter show --db "$DB" "$id" --json) <(page "job/$id?format=json")
    done
    diff <(jobmeter show --db "$DB" 1 --series) <(page 'job/1?format=csv')
    diff <(jobmeter advise --db "$DB" 1) <(page job/1 | section advice | text | grep '^#')
    diff <(jobmeter compare --db "$DB" 1 2 --csv) <(page 'job/1?with=2&format=csv')
    diff <(jobmeter compare --db "$DB" 1 2 | grep '^Energy ' | head -n 1 | tr -d ' ') \
        <(page 'job/1?with=2' | text | grep '^Energy|' | tr -d '| ')
}

# top_of PATH LABEL: the highest rate of that timeline.
top_of() {
    page "$1" | section time | text | grep -x -A 3 "$2" | grep -m 1 '[0-9]'
}

# top_bandwidth_is PATH GB/S: but for the made-up ripple.
top_bandwidth_is() {
    top_of "$1" Bandwidth | awk -v expected="$2" '
        { print; ratio = $1 * ($2 == "TB/s" ? 1000 : $2 == "GB/s") / expected }
        END { exit ratio < 0.97 || ratio > 1.03 }'
}

@test "a timeline zooms to a time, a step or a node, and then has that part's rates" {
    on_scenes
    # 4 nodes of 64 cores move 0.35 GB/s a core for 420 s, and then 4.6.
    top_bandwidth_is job/1 1178
    top_bandwidth_is 'job/1?from=0&to=5min' 89.6
    top_bandwidth_is 'job/1?to=300&node=N2' 22.4
    top_bandwidth_is job/1.0 89.6
    page 'job/1?from=100&to=300' | grep -F 'href="../job/1?from=150&#38;to=250#time">Zoom in'
    page 'job/1?from=100&to=300' | grep -F 'href="../job/1?from=0&#38;to=400#time">Zoom out'
    page job/1 | grep -F 'href="../job/1.1"'
}

@test "a GPU's timeline has that GPU's rates alone" {
    on_history
    id=$(all_jobs -nP -o jobid --name finetune --sort=-Elapsed | head -n 1 | cut -d '|' -f 1)
    [ "$(top_of "job/$id" 'Busy GPUs')" = 4.0 ]
    [ "$(top_of "job/$id?gpu=0" 'GPU FLOP/s')" = "$(top_of "job/$id" 'GPU FLOP/s')" ]
    [ "$(top_of "job/$id?gpu=1" 'GPU FLOP/s')" = '0 FLOP/s' ]
}

@test "an array's id gives its sum and its tasks, and an attempt has a page of its own" {
    on_scenes
    [ "$(ids job/20)" = '20_0 20_1' ]
    diff <(summary -j 20 --by array | grep '^20 ' | tr -d ' ') <(page job/20 | section sum | text | grep '^20|' | tr -d '| ')
    page job/20_1 | grep -F 'href="../job/20">Its array'
    page 'job/11?attempt=1' | grep REQUEUED
    page 'job/11?attempt=1' | grep -F 'href="../job/11.0?attempt=1"'
    page 'jobs?state=rq&start=2000-01-01' | grep -F 'href="./job/11?attempt=1"'
}

@test "only a page with running jobs refreshes, and a wide job's page stays small" {
    on_scenes
    page job/10 | grep 'data-refresh'
    page '' | grep '<noscript><meta http-equiv="refresh"'
    run -1 grep refresh <(page job/1)
    (($(page job/5 | wc -c) < 150000))
}

@test "names and arguments stay text" {
    on_scenes
    for path in job/7 job/7.0 'job/7?with=1' 'jobs?q=7' 'jobs?q=%22><script>alert(1)' 'jobs?verdict=<script>alert(1)' \
        'jobs?<script>alert(1)=1' 'job/1?rate=%22><script>alert(1)' 'job/<script>alert(1)'; do
        page "$path" >"$BATS_TEST_TMPDIR/page" || true
        grep -E '&#(34|60);' "$BATS_TEST_TMPDIR/page"
        run -1 grep -F '<script>' "$BATS_TEST_TMPDIR/page"
    done
}

@test "what cannot be shown gets a page with the cause" {
    on_scenes
    while read -r status path cause; do
        [ "$(page_status "$path")" = "$status" ]
        page "$path" | text | grep -F -- "$cause"
    done <<'EOF'
400 jobs?stat=failed nearest is 'state'
400 jobs?state=complete did you mean COMPLETED
400 jobs?start=2026-02-30 start:
400 jobs?start=today&end=yesterday ends before it starts
400 jobs?sort=enrgy sort:
400 jobs?fields=jobid,nonsense fields:
400 jobs?where=cpu_eff<50 write 50%
400 jobs?verdict=idle+core nearest is 'idle cores'
400 jobs?rows=1000000 from 1 to 200
400 jobs?page=99999999999999999999 from 1 to 2000
400 jobs?format=xml not one of html, csv and json
400 job/1?from=soon since the job's start
400 job/1?from=9h from must come before to
404 job/1?node=elsewhere no record of a node
404 job/1?node=n1&gpu=0 no GPU
404 job/1?attempt=2 no attempt 2
404 job/1.9 no step
404 job/999 no job 999
404 job/1?with=999 no job 999
404 job/1?with=20 names several jobs
404 job/one not a job id
EOF
    page 'jobs?q=dgemm&sort=enrgy' | grep -F 'value="dgemm"'
}
