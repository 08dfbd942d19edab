#!/usr/bin/env bats
# advise, a run against earlier ones, wasted memory and mail, on made-up runs.
# shellcheck disable=SC2154 # bats sets stderr
load ../lib

setup() {
    export DB=$BATS_TEST_TMPDIR/db JOBMETER_CONF=$BATS_TEST_TMPDIR/conf TZ=UTC
    cd "$BATS_TEST_TMPDIR" || return
    printf '[reports]\nmail_program = %s\n' "$PWD/mailer" >conf
    # shellcheck disable=SC2016 # the script's own variables
    printf '#!/bin/sh\n{ printf "%%s\\n" "$#" "$@"; cat; } >>sent\n' >mailer
    chmod +x mailer
}

# runs JSON...: jobs 1, 2 and so on, a day apart. Each has s seconds and mib of memory, and may have
# more facts and quantities.
runs() {
    printf '%s\n' "$@" | jq -cs --argjson uid "$UID" 'to_entries[] | (1772438400 + 86400 * .key) as $t | .value as $run |
        {job: ({job_id: (.key + 1), uid: $uid, name: "solver", ncpus: 1, alloc_mem: 61440, timelimit: 2880,
                time_start: $t, time_end: ($t + $run.s)} + $run.facts),
         steps: [{quantities: ({cpu_time: $run.s, core_time: $run.s, memory_peak: ($run.mib * 1048576)} + $run.quantities)}]}' |
        "$BUILD/t/acct/mkdb" "$DB"
}

# advises OPTIONS ARGUMENT...: those are all the #SBATCH lines, and the rest are comments.
advises() {
    run -0 jobmeter advise --db "$DB" "${@:2}"
    [ "$(sed -n '/^#/!p; s/^#SBATCH //p' <<<"$output" | xargs)" = "$1" ] || { echo "$output" && false; }
}

@test "advice covers the largest of a user's runs of one name, and says how many they are" {
    runs '{"s": 3000, "mib": 1000}' '{"s": 3600, "mib": 800}' '{"s": 2400, "mib": 900}' \
        '{"s": 9000, "mib": 9000, "facts": {"name": "Solver"}}' '{"s": 9000, "mib": 9000, "facts": {"uid": 4242}}' \
        '{"s": 9000, "mib": 9000, "facts": {"state": "CANCELLED"}}' '{"s": 9000, "mib": 9000, "facts": {"nodelist": "n[1-2]", "ncpus": 2}}'
    advises "--mem=1300M --time=01:20:00" 3
    [[ $output == *"From 3 runs"*"Left out: 1 that failed"*"1 with other numbers of nodes"* ]]
    advises "--mem=11G --time=03:20:00" --name Solver
    holds "$(jobmeter advise --db "$DB" 1 --json)" '.runs == 3 and .memory.most == 1048576000 and .time.basis == "need"'
}

@test "one short run is enough, samples get more room, and jobs without a name stand alone" {
    runs '{"s": 3, "mib": 5, "facts": {"name": "wrap"}}' '{"s": 3, "mib": 1000, "facts": {"name": "wrap"}}' \
        '{"s": 3, "mib": 0, "quantities": {"memory_peak": {"value": 1048576000, "quality": "estimated"}}}'
    advises "--mem=100M --time=5" 1
    advises "--mem=1300M --time=5" 2
    advises "--mem=1400M --time=5" 3
}

@test "after a kill it asks for more, and lowers nothing that the run left unproven" {
    runs '{"s": 60, "mib": 1500, "facts": {"state": "OUT_OF_MEMORY", "alloc_mem": 2048, "timelimit": 30}}' \
        '{"s": 1810, "mib": 50, "facts": {"name": "slow", "state": "TIMEOUT", "alloc_mem": 2048, "timelimit": 30}}' \
        '{"s": 60, "mib": 50, "facts": {"name": "broken", "state": "FAILED"}}'
    advises "--mem=4100M --time=30" 1
    advises "--mem=2G --time=01:00:00" 2
    run -1 jobmeter advise --db "$DB" 3
    [[ $output == *"failed or were stopped"* ]]
}

@test "a run that completes makes good a kill, whose limit stays a floor" {
    runs '{"s": 60, "mib": 500, "facts": {"state": "OUT_OF_MEMORY", "alloc_mem": 1000}}' '{"s": 100, "mib": 700}'
    advises "--mem=1300M --time=5" 2
}

@test "a limit that has served is not passed, since it may be the partition's" {
    runs '{"s": 150000, "mib": 54000}'
    advises "--mem=60G --time=2-00:00:00" 1
}

@test "runs that differ too much get no line, and an array's tasks all count" {
    runs '{"s": 600, "mib": 100, "facts": {"array_job_id": 1, "array_task_id": 0}}' \
        '{"s": 700, "mib": 4000, "facts": {"array_job_id": 1, "array_task_id": 1}}'
    advises "--time=17" 1
    [[ $output == *"differ too much"*"100 MiB to 3.91 GiB"*"--mem=4900M would do"* ]]
    advises "--time=17" 1_0
}

@test "show says when a run takes much more time or memory than earlier ones, and what differed" {
    runs '{"s": 100, "mib": 100, "quantities": {"io_stall_time": 0}}'{,,} \
        '{"s": 300, "mib": 400, "facts": {"nodelist": "n7"}, "quantities": {"cpu_time": 100, "io_stall_time": 200}}' \
        '{"s": 120, "mib": 100}'
    run -0 jobmeter show --db "$DB" 4
    [[ $(xargs -d '\n' <<<"$output" | tr -s ' ') == *"slower than its 3 earlier runs: 5 min"*"3.0 times"*"Much more memory than its 3 earlier runs: 400 MiB, 4.0 times their median of 100 MiB."*"I/O went from 0% to 67%"*"on n7, not on n1"* ]]
    [[ $(jobmeter show --db "$DB" 4 --html) == *"Much slower"* ]]
    for job in 1 3 5; do holds "$(jobmeter show --db "$DB" "$job" --json)" '.earlier_runs.departures == []'; done
}

@test "--waste=memory ranks what lay above the peak, times the time" {
    runs '{"s": 3600, "mib": 1024}' '{"s": 7200, "mib": 30720}' '{"s": 7200, "mib": 60000}' '{"s": 10, "mib": 5, "facts": {"alloc_mem": 0}}'
    holds "$(jobmeter summary --db "$DB" -j 1-9 --waste=memory --json)" '.not_judged == 1 and
        [.jobs[] | [.job_id, .wasted_byte_seconds / 3600 / 1073741824]] == [[2, 60], [1, 59]]'
    jobmeter summary --db "$DB" -j 1-9 --waste=memory | grep -E '^1 .* 60.0 GiB +1.00 GiB +1.7% +59'
}

@test "--by and --sort take lists with tabs and the ends of lines, as -o does" {
    runs '{"s": 10, "mib": 1}' '{"s": 20, "mib": 1}'
    holds "$(jobmeter summary --db "$DB" -j 1,2 --by $'user\tname\r' --json)" '.by == ["user", "name"]'
    [ "$(jobmeter acct --db "$DB" -j 1,2 -Xn -o jobid --sort $'jobname\n-elapsed\r' | xargs)" = '2 1' ]
}

@test "--waste=memory marks a request that is only estimated" {
    runs '{"s": 3600, "mib": 1024, "facts": {"nodelist": "n[1-2]", "ncpus": 3}}'
    jobmeter summary --db "$DB" -j 1 --waste=memory | grep -E '^1 .* 30.0 GiB\^ +1.00 GiB'
}

@test "--by array tells of a task that failed" {
    runs '{"s": 60, "mib": 1, "facts": {"array_job_id": 1, "array_task_id": 0}}' \
        '{"s": 60, "mib": 1, "facts": {"array_job_id": 1, "array_task_id": 1, "state": "FAILED"}}'
    jobmeter summary --db "$DB" --by array -j 1 | grep -Fx 'array 1: 1 of 2 tasks did not complete (1_1: FAILED)'
}

@test "the mail at a job's end has its report and advice, and its name stays out of the headers" {
    runs '{"s": 3, "mib": 5, "facts": {"name": "x\nBcc: eve\n~!id"}}'
    SLURM_JOB_MAIL_TYPE=Ended jobmeter -s $'Slurm Job_id=1 Name=x\nBcc: eve Job_id=2 Ended' --db "$DB" ada
    [ "$(head -n 4 sent)" = $'3\n-s\nSlurm Job_id=1 Name=x\\x0aBcc: eve Job_id=2 Ended\nada' ]
    [[ $(<sent) == *"too much memory"*"#SBATCH --mem=100M"* ]]
    run -1 grep -E '^(Bcc|~)' sent
    rm sent
    [[ $(jobmeter mail --dry-run --db "$DB" -s 'Slurm Job_id=1 Ended' ada) == $'To: ada\nSubject: '*Verdict* && ! -e sent ]]
    run -1 jobmeter mail --db "$DB" -s 'Slurm Job_id=1 Ended' -- -Sexpandaddr
    [[ $output == *"not a mail address"* && ! -e sent ]]
}

@test "the plain mail goes at a job's start, for another's job, and in time when the report hangs" {
    runs '{"s": 3, "mib": 5}'
    SLURM_JOB_MAIL_TYPE=Began jobmeter mail --db "$DB" -s 'Slurm Job_id=1 Began' ada
    SLURM_JOB_UID=4242 jobmeter mail --db "$DB" -s 'Slurm Job_id=1 Ended' ada
    mkfifo never
    timeout 15 jobmeter mail --db never -s 'Slurm Job_id=1 Ended' ada 3>&-
    [[ $(wc -l <sent) = 12 && $(grep -c '^ada$' sent) = 3 ]]
}

@test "each user's digest has their own jobs alone" {
    runs '{"s": 3600, "mib": 5, "facts": {"uid": 4241, "user": "ann", "name": "anns"}}' \
        '{"s": 3600, "mib": 5, "facts": {"uid": 4242, "user": "bob", "name": "bobs"}}'
    run -0 jobmeter mail --digest --dry-run --db "$DB" -E 2026-03-05
    [[ $output == "To: ann"*"Your jobs since 2026-02-26"*"memory unused"*anns*"To: bob"*bobs* ]]
    [[ ${output%To: bob*} != *bobs* && ${output#*To: bob} != *anns* && ! -e sent ]]
}

@test "summary sums by name, sorts, and takes in a last day, month or year with --through" {
    runs '{"s": 10, "mib": 1, "facts": {"name": "a"}}' '{"s": 30, "mib": 1, "facts": {"name": "b"}}' \
        '{"s": 5, "mib": 1, "facts": {"name": "c"}}'{,}
    names() {
        jobmeter summary --db "$DB" --by name -nP "$@" | cut -d '|' -f 1,2 | xargs
    }
    [ "$(names --through 2026 --sort=-cpu_time)" = "b|1 a|1 c|2" ]
    [ "$(names --through 2026-03 --sort=-jobs)" = "c|2 b|1 a|1" ]
    [ "$(names --through 2026-03-03 --sort name)" = "a|1 b|1" ]
    [ "$(names -E 2026-03-03)" = "a|1" ]
}

@test "top-down gets a verdict in plain words, and the node's own figures get lines" {
    jq -nc '{job: {time_start: 1000, time_end: 1100, ncpus: 1}, steps: [{counter_group: "TOPDOWN", quantities: {cpu_time: 100,
        core_time: 100, slots: 1e12, slots_retiring: 2e11, slots_frontend: 3e11, slots_backend: 3e11, net_rx_bytes: 5e9,
        energy_node: 36e3}}]}' | "$BUILD/t/acct/mkdb" "$DB"
    holds "$(jobmeter show --db "$DB" 1 --json)" '[.verdicts[].verdict] == ["waiting for instructions", "mispredicted branches"]'
    [ "$(jobmeter acct --db "$DB" -XnP -j 1 -o verdict)" = "waiting for instructions" ]
    [[ $(jobmeter show --db "$DB" 1) == *"Network in"*"50.0 MB/s"*"Node energy"*"360 W"* ]]
}
