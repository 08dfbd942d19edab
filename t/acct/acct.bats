#!/usr/bin/env bats
# jobmeter acct on a database file. sacct.bats holds it against the real sacct.
# shellcheck disable=SC2016 # jq's variables
load lib

setup_file() {
    export DB=$BATS_FILE_TMPDIR/db HOSTILE=$'=1+1|a,"b"\n\e[31m<i>é'
    make_db 'at("2026-03-02T10:00:00") as $t |
        {job: {job_id: 1, user: "ann", name: "solver", time_start: $t, time_end: ($t + 100), ncpus: 4},
         steps: [{quantities: {cpu_time: 1, flops: 0, mem_bytes: 0, energy: 10}},
                 {step: "0", quantities: {cpu_time: 199, flops: 3.5e12, branches: 7,
                                          mem_bytes: {value: 2e11, quality: "scaled"},
                                          energy: {value: 101620, quality: "apportioned"}}}]},
        job({job_id: 2, time_start: ($t + 1), time_end: ($t + 11)};
            {cpu_time: {value: 5, quality: "partial", coverage: 0.5, reason: "the agent restarted"},
             flops: {value: null, quality: "unavailable", reason: "this CPU has no such event"}}),
        job({job_id: 3, name: $hostile, time_start: ($t + 2), time_end: ($t + 12)}; {energy: 500}),
        {job: {job_id: 4, time_start: (now - 100 | floor)},
         steps: [{read_at: (now - 40 | floor), quantities: {flops: 6e9}}]},
        (range(3) | job({job_id: (10 + .), array_job_id: 12, array_task_id: ., time_start: ($t + 5), time_end: ($t + 6)}; {}))
    ' --arg hostile "$HOSTILE"
}

@test "the default view gives rates and energy, marks what was not measured, and explains the marks" {
    run -0 acct -j 1,2
    [[ ${lines[0]} =~ ^JobID\ +JobName\ +State\ +Elapsed\ +NCPUS\ +cpu_eff\ +flop_rate\ +mem_bw\ +energy ]]
    [[ ${lines[2]} =~ ^1\ +solver\ +COMPLETED\ +00:01:40\ +4\ +50%\ +35.0\ GFLOP/s\ +2.00\ GB/s~\ +102\ kJ\*\ $ ]]
    [[ ${lines[5]} =~ \ 100%!\ +-\ +-\ +-\ +$ ]]
    [[ $output == *"~ scaled"*"* apportioned"*"! partial"*"- unavailable"* ]]
    [[ $output == *"cpu_eff: the agent restarted"*"flop_rate: this CPU has no such event"*"Energy covers CPU package only."* ]]
    fits_100_columns acct -a -S 2026-01-01
}

@test "for programs, values are in base units, what is missing is empty, and qualities have fields" {
    prints $'1|35000000000|101630|200|apportioned|1|\n2|||5|partial|0.5|this CPU has no such event' \
        acct -XnP -j 1,2 -o jobid,flop_rate,energy,cpu_time,quality,coverage,flops_reason
    run -0 acct -XP -j 2
    [[ ${lines[0]} == *"|quality" && ${lines[1]} == *"|partial" ]]
    run -0 acct -X --csv -j 1
    [[ ${lines[1]} == 1,solver,ann,*,3500000000000,measured,200000000000,scaled,101630,apportioned,package,1 ]]
}

@test "an abbreviation means what it does in sacct, and otherwise the first of our fields" {
    prints 'Timelimit|Elapsed|CPUTime|flops|flop_rate|busy_cpus|attempt|gpus|seconds' \
        acct -P -u 12345 -o time,elapsed,cpu,fl,flop_r,bu,at,gp,sec
}

@test "--units and --noconvert act as in sacct" {
    prints '101.63K|101630|03:20.000' acct -XnP -j 1 -o consumedenergy,consumedenergyraw,totalcpu
    prints '101630' acct -XnP -j 1 -o consumedenergy --noconvert
    prints '0.10M|3500000M' acct -XnP -j 1 -o consumedenergy,flops --units=m --noconvert
    prints '3500000000000  ' acct -Xn -j 1 -o flops --noconvert
}

@test "JSON has a record for each job and step" {
    json=$(acct --json -j 1,2)
    holds "$json" '.jobs[0] | .job_id == 1 and .name == "solver" and .user == "ann" and .state == "COMPLETED"
        and has("account") and .elapsed == 100 and [.steps[].step] == ["batch", "0"]
        and .quantities.flops == {value: 3.5e12, quality: "measured"} and step("0").quantities.branches.value == 7'
    holds "$json" '.jobs[1].quantities | .cpu_time.coverage == 0.5 and
        .flops == {value: null, quality: "unavailable", reason: "this CPU has no such event"}'
    holds "$(acct --json -j 1.0)" '.jobs | length == 1 and [.[0].steps[].step] == ["0"]'
    holds "$(acct --json -X -j 1)" '.jobs[0].steps == []'
    holds "$(acct --json -a -S 2020-01-01 -E 2020-01-02)" '. == {jobs: []}'
}

@test "a running job shows its rates so far, and their age" {
    run -0 acct -XnP -j 4 -o state,end,flop_rate,age,elapsedraw
    IFS='|' read -r state end rate age elapsed <<<"$output"
    [ "$state $end $rate" = "RUNNING Unknown 100000000" ]
    run -0 acct -j 3,4 -X
    [[ ${lines[2]} != *+ && ${lines[3]} == *+ && $output =~ \+\ still\ running:\ .*\ [0-9]+\ (s|min).*\ old ]]
    ((age >= 40 && elapsed - age >= 59 && elapsed - age <= 61))
    prints 4 acct -aXnP -s r -o jobid
}

@test "-T cuts the amounts with the times, and says so" {
    prints '2026-03-02T10:00:25|00:00:50|1750000000000|apportioned|35000000000' \
        acct -XnPT -j 1 -S 2026-03-02T10:00:25 -E 2026-03-02T10:01:15 -o start,elapsed,flops,flops_quality,flop_rate
}

@test "--sort orders jobs, keeps their steps with them, and puts what is missing last" {
    prints $'3\n3.batch\n1\n1.batch\n1.0\n2\n2.batch' acct -nP -j 1,2,3 -o jobid --sort=energy
    prints $'1\n3\n2' acct -XnP -j 1,2,3 -o jobid --sort=-energy
    prints $'12_2\n12_1\n12_0\n2\n1' acct -XnP -j 1,2,12 -o jobid --sort=jobname,-jobid
    holds "$(acct --json -j 1,2,3 --sort=-jobid)" '[.jobs[].job_id] == [3, 2, 1]'
    TMPDIR=/nonexistent refuses 'set TMPDIR' acct -j 1 --sort=energy
}

@test "a range of array tasks, and ids as operands, select jobs" {
    prints $'1\n12_0\n12_2' acct -XnP -o jobid '12_[0,2-9]' ' 1 '
    prints $'1\n2\n3' acct -XnP -o jobid -j $'1\r\n2 3,\n'
}

@test "a hostile name stays text, and one row, in every format" {
    prints '3|=1+1\x7ca,"b"\x0a\x1b[31m<i>é' acct -XnP -j 3 -o jobid,jobname
    prints '3,=1+1|a\x2c"b"\x0a\x1b[31m<i>é,' acct -Xnp --delimiter , -j 3 -o jobid,jobname
    prints "3,\"'=1+1|a,\"\"b\"\"\\x0a\\x1b[31m<i>é\"" acct -Xn --csv -j 3 -o jobid,jobname
    prints '=1+1|a,"b"\x0a\x1b[31m<i>é     ' acct -Xn -j 3 -o jobname%-30
    [ "$(acct --json -j 3 | jq -r '.jobs[0].name')" = "$HOSTILE" ]
}

@test "bytes that are not UTF-8 can be chosen, and are escaped" {
    cp "$DB" "$BATS_TEST_TMPDIR/latin"
    sqlite3 "$BATS_TEST_TMPDIR/latin" "UPDATE jobs SET name = CAST(x'636166e9' AS TEXT) WHERE job_id = 2"
    latin=(jobmeter acct --db "$BATS_TEST_TMPDIR/latin" -aX -S 2026-01-01 --name $'caf\xe9')
    prints '2|caf\xe9' "${latin[@]}" -nP -o jobid,jobname
    holds "$("${latin[@]}" --json)" '.jobs[0].name == "caf\\xe9"'
}

@test "output for programs is the same in every locale" {
    for format in -P --csv --json; do
        prints "$(LC_ALL=C acct "$format" -j 1,2,3)" env LC_ALL=de_DE.UTF-8 jobmeter acct --db "$DB" "$format" -j 1,2,3
    done
}

@test "the default fields come from the environment" {
    JOBMETER_FORMAT=jobid,flops prints '1|3500000000000' acct -XnP -j 1
    SACCT_FORMAT=jobid,maxrss,user prints 'JobID|User|cpu_eff|flop_rate|mem_bw|energy|quality' acct -P -u 12345
}

@test "every field that -e lists can be shown and sorted by" {
    fields=$(acct -e | awk '/^$/ { part++ } part == 0 { for (i = 1; i <= NF; i++) print $i } part == 1 { print $1 }' | xargs)
    prints "${fields// /|}" acct -P -o ALL -u 12345
    for field in $fields; do acct -j 1,2,4 -o "$field" --sort "$field" >/dev/null; done
}

@test "bad input gets one line with the nearest valid thing" {
    refuses 'did you mean energy?' acct -o jobid,enrgy
    refuses 'did you mean power?' acct -o Watts
    refuses 'did you mean flop_rate?' acct --sort floprate
    refuses 'the nearest here is memory_peak' acct -o maxrss
    refuses 'is not a width' acct -o jobid%x
    refuses 'did you mean 2026-02-28?' acct -S 2026-02-30
    refuses 'did you mean 1.batch?' acct -j 1.bath
    refuses 'did you mean COMPLETED?' acct -s complete
    refuses "'finished' is not a job state; choose from " acct -s finished
    refuses "no field is called 'cost': 'jobmeter acct -e' lists them" acct -o cost
    refuses 'no job 5000 is on record: check the id' acct -j 5000
    refuses 'no job 5 is on record; the nearest is 4' acct -j 1,5
    refuses 'no job 12_7 is on record; the nearest is 12_2' acct -j 12_7
    refuses 'no job 1.9 is on record; the nearest is 1' acct -j 1.9
    refuses 'no job 1.9 is on record' acct -j 1.batch,1.9
    refuses 'no job 12_7 is on record' acct -j 12_2,12_7
    refuses 'no job 5 is on record' acct -j "$(yes 1 | head -n 100),5"
    refuses 'the list is empty' acct -j ''
    refuses 'knows no user' acct -u no-such-user
    refuses 'is not a list of nodes' acct -N 'n[1-'
    refuses 'is not a count or a range' acct -i 4-2
    refuses 'after its end' acct -S 2026-03-02 -E 2026-03-01
    refuses 'exclude each other' acct -l -o jobid
    refuses '/nonexistent' jobmeter acct --db /nonexistent
}

@test "a job that another option leaves out is no error" {
    prints '' acct -n -j 1 -s failed
}

@test "a closed pipe ends the output quietly, and a full disk does not pass for success" {
    DB=$BATS_TEST_TMPDIR/db
    "$BUILD/t/acct/fill" "$DB" 2000
    run -0 bash -c 'jobmeter acct --db "$0" -a -S 2026-01-01 --json | head -n 1' "$DB"
    [ "$output" = '{"jobs": [' ]
    refuses 'No space' bash -c 'jobmeter acct --db "$0" -a -S 2026-01-01 >/dev/full' "$DB"
}

@test "where Slurm named no group, the column has this machine's name and JSON has none" {
    local DB=$BATS_TEST_TMPDIR/db
    make_db 'job({job_id: 90, gid: 0, group: null, time_start: 1000, time_end: 1100}; {})'
    prints "$(getent group 0 | cut -d: -f1)" acct -XnP -j 90 -o group
    holds "$(acct -j 90 --json)" '.jobs[0] | .gid == 0 and .user_group == null'
}
