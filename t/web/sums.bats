#!/usr/bin/env bats
# The pages of usage, of the cluster and of a node: their figures are the commands', and their gaps show.
load ../lib
load ../acct/lib
load lib

DAYS='start=2026-03-01&end=2026-03-06'
WINDOW=(-S 2026-03-01 -E 2026-03-06)

# shellcheck disable=SC2016 # jq's variables
# Two nodes have a peak of 1 TFLOP/s each. Jobs run on March 2 and 3, and the second lacks its FLOP.
# March 4 is idle, and of March 1 and 5 nothing is on record.
setup_file() {
    export DB=$BATS_FILE_TMPDIR/jobs.db
    make_db 'def day($n): at("2026-03-0\($n)T00:00:00");
        def ran($id; $user; $account; $node; $day; $cpu_time; $more): job({job_id: $id, uid: (2000 + $id),
            user: $user, account: $account, partition: "main", name: "<b>run", ncpus: 8, nodelist: $node,
            time_start: day($day), time_end: (day($day) + 43200)};
            {cpu_time: $cpu_time, core_time: 345600, energy: 8640000, mem_bytes: 8.64e14} + $more);
        {node: "n[1-2]", seen_ms: (now * 1000 | floor), report: {interval: 3600, version: "0.0.9",
            cpus_held: 8, rates: {energy: 150, flops: 1e11, cpu_time: 4}, hardware: {arch: "icx", cpu: "Made-up CPU",
            sockets: 1, cores: 8, cpus: 8, gpus: 0, peak_flops_dp: 1e12, peak_bandwidth: 1e11}}},
        ran(1; "ann"; "optics"; "n1"; 2; 345600; {flops: 4.32e16}),
        ran(2; "<i>bob"; "botany"; "n2"; 3; 34560; {}),
        (range(72) as $hour | ("n1", "n2") as $node |
            idle($node; day(2) + 3600 * $hour; 3600; {energy: 90000, core_time: 14400, mem_bytes: 0}))'
    sqlite3 "$DB" "INSERT INTO accounts VALUES ('optics', 'physics');
        INSERT INTO slurm_nodes VALUES ('n1', 'in service'), ('n2', 'in service'), ('n3', 'down')"
    portal_start --db "$DB"
}

teardown_file() {
    cluster_stop
}

# Each row of the tables on standard input, as words.
rows() {
    sed -n '/^<tr>/{s/<\/t[dh]>/ /g; s/<[^>]*>//g; s/&#60;/</g; s/&#62;/>/g; s/  */ /g; s/^ //; s/ $//; p}'
}

# The same of a command's first table.
command_rows() {
    summary "${WINDOW[@]}" "$@" | awk -v RS= 'NR == 2' | sed 's/  */ /g; s/^ //'
}

# bars HEADING: what the pointer shows over each bar of that chart.
bars() {
    sed -n "/<figcaption><b>$1</,/<\/figure>/s/.*<title>\(.*\)<\/title>.*/\1/p"
}

@test "each table of usage is the command's, in the page and as a file" {
    while read -r table options; do
        read -ra options <<<"$options"
        # A choice of jobs leaves idle time out, as the page does.
        options+=(-r main)
        diff <(page "usage?$DAYS" | sed -n "/<section[^>]* id=\"$table\"/,/<\/section>/p" | rows) \
            <(command_rows "${options[@]}")
        for format in csv json; do
            diff <(page "usage?$DAYS&table=$table&format=$format") \
                <(summary "${WINDOW[@]}" "${options[@]}" --$format)
        done
    done <<'END'
account --tree
user --by user
partition --by partition
waste --by user --waste
time --by day
END
    [ "$(page "usage?$DAYS&table=waste" | rows | sed -n '2s/ .*//p')" = '<i>bob' ]
}

@test "an account includes those below it, and names stay text" {
    run -0 page "usage?$DAYS&account=Physics"
    [[ $output == *'>ann</a>'* && $output != *bob* && $output == *'account=Physics,optics">List'* ]]
    run -0 page "usage?$DAYS"
    [[ $output == *'&#60;i&#62;bob'* && $output != *'<i>bob'* && $output != *'<b>run'* ]]
}

@test "the roofline has each job whose FLOP are known, by the core, and counts the others" {
    run -0 page "usage?$DAYS"
    [[ $output == *'<a href="./job/1"><circle'*': 125 GFLOP/s at 50.0 FLOP/B'* && $output != *job/2* ]]
    [[ $output == *'DP 125 GFLOP/s'* && $output == *'Of the 2 jobs that ended last, 1 '* ]]
}

@test "the cluster's charts have each day's means against the peak, with marks, gaps and reasons" {
    run -0 page "cluster?$DAYS"
    diff <(bars Power <<<"$output") - <<'END'
Sun Mar 1: -
Mon Mar 2: 150 W!, jobs 100 W!
Tue Mar 3: 150 W, jobs 100 W
Wed Mar 4: 50.0 W, jobs 0 W
Thu Mar 5: -
END
    [ "$(bars 'CPU arithmetic' <<<"$output" | cut -d : -f 2 | xargs)" = '- 500 GFLOP/s! - 0 FLOP/s -' ]
    [[ $output == *'25%! of the peak of 2.00 TFLOP/s'* && $output == *'nothing is on record'* ]]
    [[ $output == *'<b>8.40 kWh</b> in all, of which idle time took <b>3.60 kWh</b> (43%)'* ]]
    diff <(sed -n '/id="history"/,/<\/section>/p' <<<"$output" | rows) <(command_rows --by day)
    diff <(page "cluster?$DAYS&table=time&format=csv") <(summary "${WINDOW[@]}" --by day --csv)
}

@test "a node's page has its own history and problems" {
    run -0 page "node/n2?$DAYS"
    [ "$(bars Power <<<"$output" | sed -n 3p)" = 'Tue Mar 3: 125 W, jobs 100 W' ]
    [[ $output == *'Old version'* && $output != *'No agent'* ]]
    diff <(rows <<<"$output") <(command_rows --by day -N n2)
    [[ $(page node/n3) == *'No agent'*'Nothing is on record'* ]]
    [ "$(page_status node/n4)" = 404 ]
}

@test "the cluster's page has the problems and fixes of jobmeter nodes, and a map that leads to each node" {
    run -0 page cluster
    [[ $output == *"$(jobmeter nodes --db "$DB" | head -n 1)"* ]]
    diff <(sed -n "s/.*<b>Fix:<\/b> \(.*\)<\/p>.*/\1/p" <<<"$output" | sed "s/&#39;/'/g") \
        <(jobmeter nodes --db "$DB" --json | jq -r '.problems[].fix')
    [[ $output == *'href="./node/n1" title="n1: 150 W'*'class="none fault" href="./node/n3"'* ]]
    [[ $output == *'>300 W!<'* && $output == *'a node does not report'* ]]
    diff <(page 'cluster?problem=no_agent&format=csv') <(jobmeter nodes --db "$DB" --problem no_agent --csv)
    [ "$(page 'cluster?first=n2&name=N' | rows | cut -d ' ' -f 1 | xargs)" = 'Node n2 n3' ]
}

@test "a choice that makes no sense gets a page that says so" {
    for path in 'usage?period=decade' 'usage?start=soon' 'usage?start=2026-03-02&end=2026-03-01' \
        'usage?table=x' 'usage?acount=x' 'cluster?map=x' 'cluster?problem=x' 'node/n1?format=x'; do
        [ "$(page_status "$path")" = 400 ]
    done
    [[ $(page 'usage?start=2025-01&end=2025-02') == *'No such job ran'* ]]
    [[ $(page 'cluster?start=1971-01-01&end=9999-01-01') == *'By year'* ]]
}

@test "of many nodes, a cell of the map stands for several, and leads to them" {
    local DB=$BATS_TEST_TMPDIR/many.db
    make_db 'two_threads_a_core("n[1-2000]")'
    portal_start --db "$DB"
    run -0 page cluster
    [ "$(grep -o 'title="n[0-9]* to ' <<<"$output" | wc -l)" = 500 ]
    [[ $output == *'href="./cluster?first=n9&#38;last=n12"'* && $output == *'1990 more</a>'* ]]
    [ "$(page 'cluster?first=n9&last=n12' | rows | cut -d ' ' -f 1 | xargs)" = 'Node n9 n10 n11 n12' ]
}
