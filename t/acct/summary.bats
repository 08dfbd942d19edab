#!/usr/bin/env bats
# jobmeter summary on a database file.
# shellcheck disable=SC2016 # jq's variables
load lib

setup() {
    export DB=$BATS_TEST_TMPDIR/db
}

# From 27 March to 2 April 2026 a node draws 100 W: 70 W for jobs of 5 hours each, in turn of
# three accounts, and 30 W idle. Summer time starts on the 29th in Berlin.
make_week() {
    export TZ=CET-1CEST,M3.5.0,M10.5.0/3
    make_db 'at("2026-03-26T23:00:00") as $t |
        (range(34) | job({job_id: (. + 1), account: "a\(. % 3)", ncpus: 2, time_start: ($t + . * 18000),
                          time_end: ($t + . * 18000 + 18000)};
                         {energy: (70 * 18000), energy_package: (70 * 18000), cpu_time: 18000})),
        (range(170) | idle("n1"; $t + . * 3600; 3600; {energy: (30 * 3600), energy_package: (30 * 3600)}))'
}

@test "accounts plus idle equal the meter, across a month's end and the start of summer time" {
    make_week
    json=$(summary --by account -S 2026-03-27T00:20 -E 2026-04-02T00:20 --json)
    holds "$json" '(143 * 3600) as $seconds | .end - .start == $seconds and (.groups | length) == 3
        and ([.groups[].quantities.energy.value] | add | near(70 * $seconds; 1e-9))
        and (.idle.quantities.energy.value | near(30 * $seconds; 1e-9))
        and (.total.quantities.energy.value | near(100 * $seconds; 1e-9))
        and .total.coverage == 1 and .all_jobs.cpu_eff.value == 0.5 and .all_jobs.jobs == 29'
    summary --by account -S 2026-03-27T00:20 -E 2026-04-02T00:20 --csv |
        awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i } NR > 1 { sum += $column["energy"] }
                  END { exit (sum - 51480000) ^ 2 > 1e-4 }'
}

@test "days and months have their true lengths, and a job that crosses an edge is apportioned" {
    make_week
    holds "$(summary --by day -S 2026-03-28 -E 2026-03-31 --json)" '
        [.groups[] | [.day, (.quantities.energy.value / 70 / 3600 | round), .idle_energy.value / 30 / 3600]]
        == [["2026-03-28", 24, 24], ["2026-03-29", 23, 23], ["2026-03-30", 24, 24]]
        and .groups[0].quantities.energy.quality == "apportioned"'
    holds "$(summary --by month,account -S 2026-03 -E 2026-04-02 --json)" '
        def hours($month): [(.groups, .idle_groups)[] | select(.month == $month) | .quantities.energy.value] | add / 360000;
        (hours("2026-03") | near(119; 1e-9)) and (hours("2026-04") | near(24; 1e-9))'
    holds "$(summary --by month -j 1 --json)" '.groups[0].quantities.energy.quality == "measured" and .idle == null'
}

@test "the table has an idle line, a total, coverage and the scope of its CO2" {
    make_week
    run -0 summary --by account -S 2026-03-27 -E 2026-03-28 --co2 500
    [[ ${lines[0]} == "From 2026-03-27 00:00:00 CET to 2026-03-28 00:00:00 CET, the end not included" ]]
    [[ ${lines[5]} =~ ^\(idle\).*\ 720\ Wh\ +0.360\ +100%$ ]]
    [[ ${lines[6]} =~ ^\(total\)\ +5\ +48.0\ +50%.*\ 2.40\ kWh\*\ +1.20\*\ +100%$ ]]
    [[ $output == *"Energy covers CPU package only."*"500 g a kWh"* ]]
    for key in user account partition node array day month; do
        fits_100_columns summary --by "$key" -S 2026-03 --co2 500
    done
}

@test "a job that sent nothing lowers the coverage, and each attempt counts" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        job({job_id: 1, time_start: $t, time_end: ($t + 100), state: "REQUEUED"}; {energy: 10}),
        job({job_id: 1, time_start: ($t + 200), time_end: ($t + 400)}; {energy: 20}),
        {job: {job_id: 2, time_start: $t, time_end: ($t + 100)}},
        {job: {job_id: 3, time_submit: $t, state: "PENDING"}},
        {job: {job_id: 4, time_start: $t, time_end: $t, state: "CANCELLED", nodelist: "None assigned"}}'
    holds "$(summary -S 2026-03 --json)" '.total | .jobs == 3 and .coverage == 0.75 and
        (.quantities.energy | .value == 30 and .quality == "partial") and .quantities.flops.value == null'
    [[ $(summary -S 2026-03) == *"energy: no node has sent a record"* ]]
}

@test "a sum's energy is that of its domains, but a row of release 0.1.0 keeps what it stored" {
    make_db '{time_start: 1772409600, time_end: 1772409700} as $ran |
        job($ran + {job_id: 1}; {energy_package: 10, energy_dram: 2, energy_gpu: 30}),
        job($ran + {job_id: 2}; {energy_package: 10}),
        job($ran + {job_id: 3}; {energy_package: 10, energy_dram: {quality: "unavailable", reason: "EIO"}})'
    holds "$(summary -j 1,2 --json)" '.total | .energy_scope == "mixed" and (.quantities |
        .energy == {value: 52, quality: "measured"} and .energy_dram == {value: 2, quality: "measured"})'
    holds "$(summary -j 1,3 --json)" '.total.quantities.energy | .value == 52 and .quality == "partial" and .reason == "EIO"'
    sqlite3 "$DB" "UPDATE marks SET json = json_set(json_remove(json, '$.format'), '$.energy', json('{\"quality\": \"measured\"}'));
        UPDATE jobs SET coverage = NULL"
    holds "$(summary -j 1,3 --json)" '.total.quantities | .energy == {value: 52, quality: "measured"} and .energy_dram.quality == "partial"'
}

@test "a job whose records stop early is still allocated, and leaves a gap, until its end" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        {job: {time_start: $t, time_end: ($t + 172800)},
         steps: [{time_end: null, read_at: ($t + 3600), quantities: {cpu_time: 3600, energy: 10}}]}'
    for key in user node; do
        holds "$(summary --by "$key" -S 2026-03 --json)" '.total | .cpu_seconds_allocated == 172800 and
            (.cpu_eff.value | near(1; 0.01)) and (.coverage | near(1 / 48; 0.01))'
    done
    holds "$(summary -S 2026-03-03 --json)" '.total | .jobs == 1 and .quantities.energy.quality == "partial"'
}

@test "by node, a record that never came leaves a gap" {
    make_db 'at("2026-03-02T00:00:00") as $t | {time_start: $t, time_end: ($t + 100), ncpus: 2} as $ran |
        {nodelist: "n1", ncpus: 1, quantities: {cpu_time: 50, energy: 10}} as $batch |
        {job: ($ran + {job_id: 1, nodelist: "n[1-2]"}), steps: [$batch, {step: "0", nodelist: "n2"}]},
        {job: ($ran + {job_id: 3, nodelist: "n[1-2]"}), steps: [$batch + $ran + {nodelist: "n[1-2]"}, {step: "0"}]},
        {job: ($ran + {job_id: 4, nodelist: "n3"})}'
    by_node() {
        summary --by node -j "$1" --json | jq -c '[(.groups[], .total) | [.node, .quantities.cpu_time.quality, .coverage]]'
    }
    prints '[["n1","measured",1],["n2","unavailable",0],[null,"partial",0.5]]' by_node 1
    prints '[["n3","unavailable",0],[null,"unavailable",0]]' by_node 4
    holds "$(by_node 3)" '.[2][1] == "partial"'
}

@test "by node, a step that shared its cores with another job weighs as much as one that did not" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        {job: {job_id: 1, time_start: $t, time_end: ($t + 20), nodelist: "n[1-2]", ncpus: 2}},
        ({step: "0", start_ms: ($t * 1000), shared_time: 5, quantities: {core_time: 5, flops: 1e9}},
         {step: "1", start_ms: ($t * 1000 + 10000), quantities: {core_time: 10}} |
         {record: (. + {cluster: "", node: "n1", job_id: 1, uid: 1000, step_nodes: 1, state: "ended",
            end_ms: (.start_ms + 10000), elapsed: 10, cpus: 1})})'
    holds "$(summary --by node -j 1 --json)" '.groups[0] | .node == "n1" and .quantities.flops.coverage == 0.5'
}

@test "--waste counts nodes while they ran no step, and marks energy that lacks a part" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        {job: {time_start: $t, time_end: ($t + 100), nodelist: "n[1-2]", ncpus: 2},
         steps: [{nodelist: "n1", ncpus: 1, quantities: {cpu_time: 90, core_time: 100, energy: 1000}},
                 {step: "0", nodelist: "n2", ncpus: 1, time_end: ($t + 10), quantities: {cpu_time: 10, core_time: 10, energy: 100}}]}'
    for by in '' --by=user -Nn1,n2; do
        holds "$(summary --waste $by -S 2026-03 --json)" '(.jobs // .groups)[0] | (.wasted_core_seconds | near(100; 1e-6)) and
            .wasted_energy.quality == "partial"'
    done
    holds "$(summary --waste --by node -S 2026-03 --json)" '[.groups[] | [.node, (.wasted_core_seconds | round)]] == [["n2", 90], ["n1", 10]]'
    holds "$(summary --waste -N n2 -S 2026-03 --json)" '[.jobs[].wasted_core_seconds | round] == [90]'
    holds "$(summary --waste -N n1 -S 2026-03 --json)" '.judged == 1 and .jobs == []'
    for key in user node; do
        holds "$(summary --by "$key" -S 2026-03 --json)" '.total | .cpu_seconds_allocated == 200 and
            (.coverage | near(0.55; 1e-6)) and .quantities.energy.quality == "partial"'
    done
}

@test "a list may have blanks or line ends for its commas, and an account a blank in its name" {
    make_db '["a", "b", "c d", "e"] | to_entries[] |
        job({job_id: (.key + 1), account: .value, partition: "p\(.key)", time_start: 1772409600, time_end: 1772409700}; {})'
    for list in 'a b' $'a\r\nb\r\n' 'c d,e'; do
        holds "$(summary -A "$list" -S 2026-03 --json)" '.total.jobs == 2'
    done
    holds "$(summary -r 'p0 p3' -S 2026-03 --json)" '.total.jobs == 2'
}

@test "--waste ranks by unused cores or by their energy, and spares jobs whose use is not known" {
    make_db 'at("2026-03-02T00:00:00") as $t | {time_start: $t, time_end: ($t + 3600), ncpus: 10} as $hour |
        job($hour + {job_id: 1, uid: 1, user: "ann"}; {cpu_time: 18000, energy: 8e6}),
        job($hour + {job_id: 2, uid: 2, user: "bob"}; {cpu_time: 3600, energy: 1e6}),
        job($hour + {job_id: 3, uid: 1, user: "ann"}; {cpu_time: 35000, energy: 9e9}),
        two_threads_a_core("smt"), job($hour + {job_id: 4, nodelist: "smt"}; {cpu_time: 18000, core_time: 18000}),
        job($hour + {job_id: 5}; {cpu_time: {value: 1, quality: "partial", coverage: 0.1, reason: "a gap"}}),
        {job: ($hour + {job_id: 6}), steps: [{gpus: 1, quantities: {cpu_time: 1}}]}'
    holds "$(summary --waste -S 2026-03 --json)" '.not_judged == 2 and
        [.jobs[] | [.job_id, .wasted_core_seconds, .wasted_energy.value]] == [[2, 32400, 9e5], [1, 18000, 4e6]]'
    holds "$(summary --waste=energy --top 1 -S 2026-03 --json)" '[.jobs[].job_id] == [1]'
    holds "$(summary --waste --threshold 20 -S 2026-03 --json)" '[.jobs[].job_id] == [2]'
    holds "$(summary --waste --by user -S 2026-03 --json)" '[.groups[:2][] | [.user, .wasted_core_seconds]] == [["bob", 32400], ["ann", 19000]]'
    fits_100_columns summary --waste -S 2026-03
}

@test "by node, only a node that differs from those with its hardware and its kind of work is named" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        def nodes($list; $cpu): {node: $list, report: {interval: 30, rates: {}, jobs: [],
            hardware: {arch: "x", cpu: $cpu, sockets: 1, cores: 1, cpus: 1}}};
        nodes("n[1-6]"; "fast"), nodes("n7"; "slow"),
        (range(1; 8) | job({job_id: ., nodelist: "n\(.)", time_start: $t, time_end: ($t + 100)};
            {cpu_time: 100, cycles: (if . == 2 or . == 7 then 2e11 else 3e11 + . * 1e9 end),
             instructions: 1e11, flops: (if . == 3 then 8e11 else 1e11 end),
             energy: (if . == 3 or . == 4 then 800 else 500 + . end)}),
         idle("n\(.)"; $t + 100; 100; {core_time: 100, energy: (if . == 5 then 300 else 200 end)}))'
    run -0 summary --by node -S 2026-03
    [ "$(grep '^node n' <<<"$output")" = "node n2: slower: clock 34% below its siblings'
node n4: hungrier: busy power 58% above its siblings'
node n5: hungrier: idle power 50% above its siblings'" ]
}

@test "the idle line of a node whose agent was stopped covers only the time that it ran" {
    make_db 'at("2026-03-02T00:00:00") as $t | def used($s): {core_time: $s, energy: (2 * $s), mem_bytes: $s};
        idle("n1"; $t; 100; used(100)), idle("n2"; $t; 20; used(20)), idle("n2"; $t + 80; 20; used(20))'
    holds "$(summary --by node -S 2026-03 --json)" '[.groups[].idle_energy | [.value, .quality, .coverage]] ==
        [[200, "measured", null], [80, "partial", 0.4]] and .idle.quantities.mem_bytes.coverage == 0.7'
}

@test "a node whose jobs are not measured is told so, and not that it is hungrier" {
    make_db 'at("2026-03-02T00:00:00") as $t | two_threads_a_core("n[1-6]"),
        (range(1; 7) | idle("n\(.)"; $t; 100; {core_time: 800, energy: (if . == 5 then 300 else 200 end)})),
        {job: {nodelist: "n5", time_start: $t, time_end: ($t + 50)}, steps: [{}]}'
    run -0 summary --by node -S 2026-03
    [ "$(grep '^node n' <<<"$output")" = "node n5: jobs here are not measured: run 'jobmeter doctor' there" ]
}

@test "the total's energy is whole where the line of what is not measured has what the jobs lack" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        def lacks($id; $why): job({job_id: $id, nodelist: "n1", time_start: $t, time_end: ($t + 100)};
            {quality: "unavailable", reason: $why} | {energy: ., core_time: .});
        job({job_id: 1, nodelist: "n1", time_start: $t, time_end: ($t + 100)}; {energy: 300}),
        lacks(2; "the site measures such a step only if it says --jobmeter=on"),
        idle("n1"; $t; 100; {core_time: 100, energy: 20}),
        (idle("n1"; $t; 100; {core_time: 100, energy: 500}) | .record.step = "1"),
        (lacks(3; "the meter has failed") | .job.time_start += 86400 | .job.time_end += 86400)'
    energies() { summary -S 2026-03-02 -E "$1" --json | jq -c '[.all_jobs, .total | .quantities.energy | .value, .quality]'; }
    prints '[300,"partial",820,"measured"]' energies 2026-03-03
    prints '[300,"partial",820,"partial"]' energies 2026-03-04
}

@test "a job counts when Slurm says that it ran, whatever its node's clock or ours says" {
    make_db '(now | floor + 100) as $t | {job: {uid: 7, time_start: $t, time_end: ($t + 10)}},
        {record: {cluster: "", node: "n1", job_id: 1, uid: 7, step: "batch", revision: 1, state: "ended", group: "",
                  start_ms: (($t - 250) * 1000), end_ms: (($t - 240) * 1000), elapsed: 10, cpus: 1, quantities: {energy: 5}}}'
    holds "$(summary -S now-1minutes --json)" '.end < now + 2 and .total.quantities.energy == {value: 5, quality: "measured"}'
    holds "$(summary -S now-1days -E now --json)" '.total.jobs == 0'
}

@test "an salloc that waits between steps, or for its first, grows idle" {
    make_db '(now | floor - 1000) as $t | {steps_listed_since: 1},
        {job: {job_id: 1, time_start: $t, time_end: null}},
        {job: {job_id: 2, time_start: $t, time_end: null},
         steps: [{step: "0", time_end: ($t + 100), state: "COMPLETED", quantities: {cpu_time: 100, energy: 500}}]}'
    holds "$(acct -j 1,2 --json -o cpu_eff,power)" '.jobs | all(.elapsed | near(1000; 0.05)) and
        .[0].metrics.cpu_eff.value == 0 and (.[1] | (.metrics.cpu_eff.value | near(0.1; 0.05)) and
        (.metrics.power.value | near(5; 1e-6)) and (.quantities.energy.coverage | near(0.1; 0.05)))'
}

@test "-N sums only those nodes' part of a job, with their idle time" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        job({nodelist: "n[1-4]", ncpus: 4, time_start: $t, time_end: ($t + 100)}; {energy: 10}),
        (range(1; 5) | idle("n\(.)"; $t; 100; {energy: 1}))'
    holds "$(summary --by account -N 'n[1-2]' -S 2026-03 --json)" '.total | .jobs == 1 and .quantities.energy.value == 22'
}

@test "by array, it gives the spread and names the outliers" {
    make_db 'at("2026-03-02T00:00:00") as $t |
        (range(50) | job({job_id: (100 + .), array_job_id: 149, array_task_id: ., time_start: $t,
                          time_end: ($t + if . == 7 then 500 else 98 + . % 5 end)};
                         {energy: (if . == 9 then 100 else 1000 + . end)})),
        job({job_id: 1, time_start: $t, time_end: ($t + 9)}; {energy: 1})'
    holds "$(summary --by array -S 2026-03 --json)" '(.groups[0] | .array == "149" and .jobs == 50 and
        [.seconds_least, .seconds_median, .seconds_most] == [98, 100, 500] and [.outliers[].task] == [9, 7])
        and .groups[1].array == null'
    [[ $(summary --by array -j 149) == *"149_7 took 5.00 times the median time"* ]]
}

@test "a hostile account stays text, and one row" {
    make_db 'job({account: "=a|b\n\u001b", time_start: 1772409600, time_end: 1772409700}; {})'
    [[ $(summary --by account -S 2026-03 -nP) == '=a\x7cb\x0a\x1b|1|'* ]]
    [[ $(summary --by account -S 2026-03 -n --csv) == "'=a|b\\x0a\\x1b,1,"* ]]
    holds "$(summary --by account -S 2026-03 --json)" '.groups[0].account == "=a|b\n\u001b"'
}

@test "an empty window is an empty report, and bad input gets one line" {
    make_db '{cluster: "c"}'
    holds "$(summary --json)" '.groups == [] and .total.quantities.energy.value == null'
    holds "$(summary --waste --json)" '.jobs == []'
    refuses "by 'week'; choose from user, account, " summary --by week
    refuses 'did you mean account?' summary --by acount
    refuses 'at most 3 keys' summary --by user,account,day,node
    refuses 'not one of cores, energy and memory' summary --waste=time
    refuses 'did you mean --waste=energy?' summary --waste energy
    refuses 'no job 5 is on record' summary --by array -j 5
    make_db 'job({job_id: 4, time_start: 1772409600, time_end: 1772409700}; {})'
    refuses 'no job 5 is on record' summary -j 4,5
    refuses 'jobmeter acct -j 4.batch' summary -j 4.batch
}

@test "--tree gives each account the sums of those below it, in any order" {
    DB=$BATS_TEST_TMPDIR/tree.db
    make_db '[["optics", 100], ["lasers", 400], ["physics", 50], ["botany", 500], ["loop1", 1]] | to_entries[] |
        job({job_id: (.key + 1), uid: 1000, account: .value[0], ncpus: 1, nodelist: "n1",
             time_start: at("2026-03-02T10:00:00"), time_end: at("2026-03-02T10:01:00")};
            {cpu_time: 60, energy: .value[1]})'
    sqlite3 "$DB" "INSERT INTO accounts VALUES ('physics', 'science'), ('optics', 'physics'), ('lasers', 'physics'),
        ('botany', 'science'), ('unused', 'science'), ('loop1', 'loop2'), ('loop2', 'loop1')"
    tree() {
        summary --tree -S 2026-03 --json "$@" |
            jq -r '[.groups[] | "\(.depth)\(.account)=\(.quantities.energy.value)/\(.jobs)"] + [.total.jobs] | join(" ")'
    }
    prints '0science=1050/4 1physics=550/3 2lasers=400/1 2optics=100/1 1botany=500/1 0loop2=1/1 1loop1=1/1 5' tree
    prints '0loop2=1/1 1loop1=1/1 0science=1050/4 1botany=500/1 1physics=550/3 2optics=100/1 2lasers=400/1 5' \
        tree --sort energy
    prints '0physics=150/2 1optics=100/1 2' tree -A physics,optics
    summary --tree -S 2026-03 | grep '^    lasers '
    summary --tree -S 2026-03 --csv | grep '^lasers,physics,2,1,'
    refuses 'by account alone' summary --tree --by user
}

@test "by hour, the hour that comes twice in autumn has two lines, in the order of time" {
    DB=$BATS_TEST_TMPDIR/hours.db
    make_db 'job({job_id: 1, uid: 1000, ncpus: 1, nodelist: "n1", time_start: at("2026-10-25T00:30:00"),
        time_end: at("2026-10-25T02:00:00")}; {cpu_time: 60, energy: 300})'
    holds "$(TZ=Europe/Berlin summary --by hour -S 2026-10 --json)" \
        '[.groups[] | .hour, .quantities.energy.value] == ["2026-10-25T02:00+0200", 100, "2026-10-25T02:00+0100", 200]'
}
