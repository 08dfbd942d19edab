#!/usr/bin/env bats
# Every name in every report, and the fields that a job's group brings.
# shellcheck disable=SC2016,SC2154 # jq's variables; bats sets stderr
# shellcheck disable=SC2030,SC2031 # a test that sets DB sets it for itself alone
load lib

# Job 1 has two nodes and counted everything. Jobs 2 to 4 and 6 have the site's groups, which define
# "busy" and "stalls" differently; job 5 has the default group, and an extra that nobody defined.
setup_file() {
    export DB=$BATS_FILE_TMPDIR/db JOBMETER_CONF=/dev/null
    make_db 'at("2026-03-02T10:00:00") as $t | {time_start: $t, time_end: ($t + 100)} as $ran |
        {cpu_time: 80, core_time: 100, cycles: 2e11, instructions: 4e11} as $work |
        def step($group; $definitions; $quantities):
            {counter_group: $group, definitions: $definitions, quantities: ($work + $quantities)};
        def divide: step("DIVIDE"; {stalls: {unit: "cycles", help: "waits for the divider"},
            busy: {unit: "%", help: "", formula: "100 * stalls / cycles"},
            per_core: {unit: "", help: "", formula: "stalls / cores"},
            ipc: {unit: "", help: "", formula: "instructions / (cycles - stalls)"}}; {stalls: 5e10});
        def fetch: step("FETCH"; {stalls: {unit: "cycles", help: "waits for instructions"},
            busy: {unit: "Hz", help: "", formula: "stalls / time"},
            waiting: {unit: "", help: "", formula: "stalls / cycles"},
            miss_ratio: {unit: "", help: "", formula: "stalls / instructions"}};
            {stalls: 1e11, branches: 10, branch_misses: 1});
        {cluster: "c"},
        {node: "n[1-2]", report: {interval: 30, rates: {}, jobs: [], hardware: {arch: "x", cpu: "X", sockets: 1,
            cores: 1, cpus: 1, peak_flops_dp: 2e10, peak_flops_sp: 4e10, peak_bandwidth: 1e10}}},
        {job: ($ran + {job_id: 1, nodelist: "n[1-2]", ncpus: 2, req_cpus: 2, user: "ann", account: "a", partition: "p", qos: "q",
                       wckey: "w", constraints: "c", reservation: "r", req_mem: "2048M", timelimit: 5}),
         steps: [step("ALL"; null; ($extras | map({(.): 2e11}) | add) + {flops: 1e12, flops_dp: 8e11, flops_sp: 2e11,
            flops_scalar: 1e11, mem_bytes: 4e11, mem_read_bytes: 3e11, mem_write_bytes: 1e11, mem_others_bytes: 1e11,
            memory_peak: 1e9, agent_time: 0.01, energy_package: 900, energy_dram: 100, energy_gpu: 50, gpu_flops: 1e12}) + {gpus: 1}]},
        {job: ($ran + {job_id: 2, account: "divide"}), steps: [divide]},
        {job: ($ran + {job_id: 3, account: "fetch"}), steps: [fetch]},
        {job: ($ran + {job_id: 4, account: "both"}), steps: [divide, fetch + {step: "0"}]},
        job($ran + {job_id: 5, account: "default"}; $work + {from_later_release: 42}),
        {job: ($ran + {job_id: 6, account: "default"}), steps: [step("L2"; null; {l2_load_bytes: 7.18e11})]}
    ' --argjson extras '["aperf", "mperf", "ref_cycles", "branches", "branch_misses", "energy_cores", "l2_load_bytes",
        "l2_evict_bytes", "l2_fetch_bytes", "l2_misses", "l3_load_bytes", "l3_evict_bytes", "l3_misses"]'
}

report() {
    jobmeter "$1" --db "$DB" "${@:2}"
}

# rule WHEN EVIDENCE JOB: the evidence that such a rule gives, or nothing.
rule() {
    printf '[a]\nwhen = %s\nevidence = %s\n' "$1" "$2" >"$BATS_TEST_TMPDIR/rules"
    report show "$3" --rules "$BATS_TEST_TMPDIR/rules" | sed -n 's/^  Evidence  *//p'
}

@test "every name that release 0.1.0 documented has the same value in acct, summary, compare, show and rules" {
    # What job 1 lacks, and what no sum has.
    local lacks=' NTasks age energy_gpu_reason '
    local of_one_job='^([A-Z].*|age|attempt|counter_group|nodes_reported|socket_load|.*_imbalance|.*_node|slowest_.*)$'
    local name listed summed compared quality shown
    for name in $(documented_names); do
        echo "$name"
        listed=$(acct -XnP -j 1 -o "$name" --sort "$name")
        summed=$(summary -nP -j 1 -o "$name" | cut -d '|' -f 3)
        IFS=, read -r _ _ compared quality _ < <(report compare 1 1 --csv -o "$name" | tail -n 1)
        shown=$(report show 1 -o "$name" | grep -i "^$name ")
        [ "$lacks" = "${lacks/ $name /}" ] || { [ -z "$listed$compared" ] && continue; }
        [[ $listed && $compared && $quality != unavailable && $shown != *" - "* ]]
        [[ $shown == *" $(rule "$name" "{$name}" 1)"* && $(rule "$name" x 1) == x ]]
        # acct writes sacct's fields, and the time, in sacct's forms.
        [[ $name =~ ^([A-Z].*|seconds|elapsed)$ || $compared == "$listed" ]]
        [[ $summed == "$compared" || ($name =~ $of_one_job && -z $summed) ]]
    done
}

@test "a name that a sum cannot have is unavailable with the reason, and a mistyped one is refused" {
    holds "$(summary -j 1 --json -o account,flop_imbalance,mem_bw)" '.total.metrics | .mem_bw == {value: 8e9, unit: "B/s",
        quality: "measured"} and .Account.reason == "it is known of one job, not of a sum" and .flop_imbalance.value == null'
    for command in "acct -j 1" "summary -j 1" "compare 1 2" "show 1"; do
        # shellcheck disable=SC2086 # several words
        run -2 report $command -o ipc,stals
        [[ $output == *"no field is called 'stals': did you mean stalls?"* ]]
    done
}

@test "a sum's rates do not depend on its keys, and its total's are those of the jobs" {
    cp "$DB" "$BATS_TEST_TMPDIR/db"
    DB=$BATS_TEST_TMPDIR/db
    for key in user node; do
        holds "$(summary -j 1 --by "$key" --json -o flop_rate,nodes,flop_share,cores)" \
            '.total.metrics | map_values(.value) == {flop_rate: 2e10, nodes: 2, flop_share: 0.45, cores: 2}'
    done
    make_db 'idle("n1"; at("2026-03-02T11:00:00"); 100; {energy: 900})'
    holds "$(summary -S 2026-03 --json -o energy,mem_bw)" '.total.metrics.energy.value == 3000 and
        .total.metrics.mem_bw == .all_jobs.metrics.mem_bw and .idle.metrics.mem_bw.value == null'
}

@test "a shipped group's names have their units, and are known where no job has used them" {
    prints '718 GB 7.18 GB/s' words acct -Xn -j 6 -o l2_load_bytes,l2_load_bandwidth
    [[ $(report show 6) == *"l2_load_bytes "*" 718 GB "*"bytes loaded from L2"*"l2_load_bandwidth "*" 7.18 GB/s "* ]]
    report compare 6 1 | grep -E '^l2_load_bandwidth +7.18 GB/s +4.00 GB/s +-44%$'
    prints '7.18 GB/s' rule 'l2_load_bandwidth > 7G' '{l2_load_bandwidth}' 6
    holds "$(acct -j 6 --json -o l2_load_bandwidth)" '.jobs[0] | .quantities.l2_load_bytes.unit == "B" and
        .steps[0].metrics == {l2_load_bandwidth: {value: 7.18e9, unit: "B/s", quality: "measured"}}'
    prints '359000000000|apportioned|7180000000' acct -XnPT -j 6 -E 2026-03-02T10:00:50 \
        -o l2_load_bytes,l2_load_bytes_quality,l2_load_bandwidth
    holds "$(summary -A default -S 2026-03 --json -o l2_load_bytes)" \
        '.total.metrics.l2_load_bytes | .value == 7.18e11 and .quality == "partial" and .coverage == 0.5'
    DB=$BATS_TEST_TMPDIR/db
    make_db 'job({time_start: 1000, time_end: 1100}; {cpu_time: 1})'
    prints '||it takes a group that was not counted' acct -XnP -j 1 -o l3_misses,l3_bandwidth,l3_bandwidth_reason
    acct -e | grep -E '^l3_load_bytes +bytes loaded into L2 from beyond it \(B\)$'
}

@test "a site's group works without its file, and each job has its own group's formula" {
    prints '2 25% 3 1.00 GHz' words acct -Xn -j 2,3 -o jobid,busy
    prints '25%' rule 'busy > 20% and busy < 30' '{busy}' 2
    [[ $(report show 2) == *"stalls "*" 50.0 Gcycles "*"waits for the divider"*"busy "*" 25%"* ]]
    prints $'divide|1|25|measured\nfetch|1|1000000000|measured' summary -nP -j 2,3 --by account -o busy
    prints $'0.25\n1' acct -XnP -j 1,3 -o miss_ratio --sort miss_ratio
    acct -e | grep -E '^stalls '
}

@test "where two groups define one name differently, nothing is shown by the wrong one" {
    local why='two of the groups that were counted define it differently'
    prints $'4||\n4.batch|25|50000000000\n4.0|1000000000|100000000000' acct -nP -j 4 -o jobid,busy,stalls
    holds "$(acct -j 4 --json)" ".jobs[0].quantities.stalls.reason == \"$why\""
    prints "|$why" acct -XnP -j 4 -o waiting,waiting_reason
    holds "$(summary -j 2,3 --json -o busy,stalls)" "[.total.metrics[].reason] == [\"$why\", \"$why\"]"
    holds "$(report compare 2 3 --json)" '.ratios | .busy == null and .stalls == null and .cpu_time == 1'
    cp "$DB" "$BATS_TEST_TMPDIR/db"
    sqlite3 "$BATS_TEST_TMPDIR/db" "UPDATE definitions SET help = name"
    DB=$BATS_TEST_TMPDIR/db prints "$why" acct -XnP -j 4 -o stalls_reason
    # ipc is the same for every job, and a group's "cores" are the node's, which no record has.
    prints '2|2.66666666667|' acct -XnP -j 2 -o ipc,divide.ipc,per_core
    prints '2.00, 2.67' rule 'DIVIDE.ipc > 2.5' '{ipc}, {DIVIDE.ipc}' 2
}

@test "an extra that came without a definition is shown and can be chosen, without a unit" {
    prints '42' acct -XnP -j 5 -o from_later_release
    prints 'ann|1|42|measured' summary -nP -j 5 -o from_later_release
    report show 5 | grep -E '^from_later_release +42.0$'
    report compare 5 5 | grep -E '^from_later_release +42.0 +42.0 +same$'
    prints '42.0' rule 'from_later_release = 42' '{from_later_release}' 5
}

@test "every row of the table of quantities is in every report" {
    local name names
    DB=$BATS_TEST_TMPDIR/db
    "$BUILD/t/acct/fill" --series "$DB" 2
    names=$(acct -j 1 --json | jq -r '.jobs[0].quantities | to_entries[] | select(.value.value) | .key')
    [[ $names == *agent_time* ]]
    for name in $names; do
        acct -e | grep "^$name "
        holds "$(report show 1 --json)" ".figures.$name.value != null"
        holds "$(report compare 1 2 --json)" ".jobs[1].figures.$name.value != null"
        holds "$(summary -j 1 --json -o "$name")" ".total.metrics.$name.value == $(acct -XnP -j 1 -o "$name")"
        [ "$(rule "$name >= 0" x 1)" = x ]
    done
}

@test "what does not apply takes nothing from a sum, and needs no footnote" {
    run -0 acct -X -j 5 -o energy_gpu,flops
    [[ $output == *"flops: "* && $output != *"energy_gpu: "* ]]
    holds "$(acct -j 5 --json)" '.jobs[0].quantities.energy_gpu == {value: null, quality: "unavailable", reason: "the node has no such meter"}'
    holds "$(summary -j 1,5 --json)" '.total.quantities | .energy_gpu == {value: 100, quality: "measured"} and .flops.quality == "partial"'
}
