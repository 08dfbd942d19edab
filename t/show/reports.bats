#!/usr/bin/env bats
# show, compare and top on the made-up jobs of scenes.c.
# shellcheck disable=SC2154 # bats sets stderr
load ../lib

setup_file() {
    export DB=$BATS_FILE_TMPDIR/scenes.db JOBMETER_CONF=/dev/null TZ=UTC
    "$BUILD/t/show/scenes" "$DB"
}

report() {
    jobmeter "$1" --db "$DB" "${@:2}"
}

@test "show puts the verdict, its evidence, the steps and the timeline on one screen" {
    run -0 report show 1
    [[ $output == *"Verdict          bandwidth-bound"*Evidence*"76% of the measured peak"*Try* ]]
    [[ $output == *"1.88 kWh, CPU package and DRAM only"* ]]
    [[ $output == *"up to 1.19 TB/s"*mesh*solve*spectra* && $output != *"Slowest node"* ]]
    ((${#lines[@]} <= 40 && $(wc -L <<<"$output") <= 100))
}

@test "show's figures are the job's totals over its time and its cores' peaks" {
    holds "$(report show 2 --json)" '.figures | map_values(.value) |
        (.flop_rate | near(64 * 64e9; 1e-9)) and (.flop_share | near(0.8192; 1e-9)) and
        (.intensity | near(160; 1e-9)) and (.clock | near(2.6e9; 1e-9)) and .ipc == 3.1'
    holds "$(report show 12 --json)" '.figures |
        (.peak_dp.value | near(2.6e12 / 4; 1e-9)) and .peak_kind.value == "nominal" and
        .power.quality == "apportioned" and .vector_share.value == null and .vector_share.reason != null'
}

@test "a step, a task and an earlier attempt are each judged on their own" {
    holds "$(report show 1.0 --json)" '.id == "1.0" and .verdicts[0].verdict == "idle cores"'
    holds "$(report show -j 20_1 --json)" '.id == "20_1" and .verdicts[0].verdict == "idle cores"'
    holds "$(report show 11 --json)" '.attempt == 2 and .verdicts == []'
    [ "$(report acct -DXnP -j 11 -o attempt,state | xargs)" = "1|REQUEUED 2|COMPLETED" ]
    holds "$(report show 11 --attempt 1 --json)" '.state == "REQUEUED" and .verdicts != []'
    holds "$(report show $' 1.BATCH\r' --json)" '.id == "1.batch"'
    holds "$(SLURM_JOB_ID=2 report show --json)" '.job_id == 2'
}

@test "a main step is judged when the rest of the job dilutes it" {
    holds "$(report show 14 --json)" '.figures.flop_share.value < 0.5 and
        (.verdicts[0] | .verdict == "compute-bound" and .step == "1" and (.evidence | test("82%")))'
    [[ $(report show 14) == *"compute-bound in step 1"* ]]
}

@test "a node that waits for the job's first step is held all the same" {
    local db=$BATS_TEST_TMPDIR/db
    jq -nc 'def work($seconds): {cpu_time: $seconds, core_time: $seconds, instructions: 1e9};
        {job: {time_start: 1000, time_end: 1100, nodelist: "n[1-2]", ncpus: 2},
         steps: [{nodelist: "n1", ncpus: 1, quantities: work(80)}, {step: "0", time_start: 1080, quantities: work(20)}]}' |
        "$BUILD/t/acct/mkdb" "$db"
    holds "$(jobmeter show --db "$db" 1 --json)" '.verdicts[0].verdict == "imbalanced" and (.figures |
        .cores.value == 2 and .cores.quality == "measured" and .busy_share.value == 0.6 and
        .core_time.value == 120 and .core_time.quality == "partial")'
    [[ $(jobmeter summary --db "$db" -j 1 --waste) == *" 60% "* ]]
}

# A job of 75 s: an idle step of 20.6 s, then FLOP for 34.4 s, then 20 s of a group without them.
make_phases() {
    jq -nc '1772438400 as $t | {cluster: "", node: "n1", job_id: 1, uid: 1000} as $origin |
        def record($step; $from; $ms; $quantities): {record: ($origin + {step: $step, revision: 1, state: "ended",
            start_ms: ($t * 1000 + $from), end_ms: ($t * 1000 + $from + $ms), elapsed: ($ms / 1000), cpus: 1,
            quantities: ({cpu_time: 1, core_time: ($ms / 1000)} + $quantities)})};
        {job: {time_start: $t, time_end: ($t + 75)}},
        record("0"; 0; 20600; {flops: 0}), record("1"; 20600; 34400; {flops: 34.4e9}), record("2"; 55000; 20000; {}),
        {series: ($origin + {start_ms: ($t * 1000), lengths_ms: [20600, 34400, 20000],
                             points: {cpu_time: [0, 34.4, 20], flops: [0, 34.4e9, null]}})}' |
        "$BUILD/t/acct/mkdb" "$1"
}

@test "a timeline is flat under an idle step, has its edges at the steps', and a gap where nothing was counted" {
    local db=$BATS_TEST_TMPDIR/db
    make_phases "$db"
    LC_ALL=C jobmeter show --db "$db" 1 | grep -E '^FLOP/s +_{16}#{28} {16}  up to 1.00 GFLOP/s$'
    # On the page, 20.6 s and 55 s are at 317.9 and 688.5, and the track's base and top at 182 and 120.
    run -0 sed -n '/class="rate1"><text/,/<\/g>/s/.*class="line" d="\([^"]*\)".*/\1/p' <(jobmeter show --db "$db" 1 --html)
    [[ $output =~ ^M96.0\ 182.0(V182.0H[0-9.]+)+(V120.0H[0-9.]+)+$ && $output == *H317.9V120.0*H688.5 ]]
}

@test "a job that idles, computes and then streams is judged by phase" {
    local db=$BATS_TEST_TMPDIR/db
    jq -nc '1772438400 as $t | {job: {time_start: $t, time_end: ($t + 100), ncpus: 1},
        steps: [{quantities: {cpu_time: 70, core_time: 100, instructions: 15e10, cycles: 14e10, mem_bytes: 3e11}}]},
        {series: {cluster: "", node: "n1", job_id: 1, uid: 1000, start_ms: ($t * 1000), lengths_ms: [30000, 40000, 30000],
            points: {cpu_time: [0, 40, 30], instructions: [0, 12e10, 3e10], cycles: [0, 8e10, 6e10], mem_bytes: [0, 0, 3e11]}}}' |
        "$BUILD/t/acct/mkdb" "$db"
    holds "$(jobmeter show --db "$db" 1 --json)" '[.verdicts[] | [.verdict, .from, .to]] ==
        [["idle cores", 0, 30], ["bandwidth-bound", 70, 100]]'
    [[ $(jobmeter show --db "$db" 1) == *"bandwidth-bound from 1 min 10 s to 1 min 40 s"*"10.0 GB/s"* ]]
    holds "$(report show 14 --json)" '[.verdicts[] | [.verdict, .step]] == [["compute-bound", "1"], ["idle cores", "0"]]'
}

@test "a job without counters shows what it asked for, what it used and how it ended" {
    run -0 report show 4
    [[ ${lines[1]} == "COMPLETED after 10 min"* && ${lines[3]} == *Asked*Used* ]]
    [[ $output =~ Cores\ +64\ +1.3\ +2.0%.*Memory\ +16.0\ GiB\ +458\ MiB.\ +2.8%.*Time\ +16\ min\ +10\ min\ +62% ]]
    holds "$(report show 4 --json)" '[.verdicts[].verdict] == ["idle cores", "too much memory"] and
        (.request | .memory.asked.value == 16 * 1073741824 and .time.share.value == 0.625 and .cores.asked.value == 64)'
    [[ $(report show 4 --html) == *Asked*"16.0 GiB"*"idle cores"* ]]
    holds "$(report show 8 --json)" '.request.gpus.asked.value == 4'
    [ "$(report acct -XnP -j 4,2,20_1 -o time_eff,verdict,array_task | xargs -d '\n')" = \
        "0.625|compute-bound| 0.625|idle cores| 0.625|idle cores|1" ]
    [ "$(report acct -nP -j 2 -o step | xargs)" = "batch 0" ]
}

@test "show without an id is the last job that the user started" {
    local db=$BATS_TEST_TMPDIR/db
    jq -nc --argjson me "$UID" '([1, $me, 3000], [2, $me, 2000], [3, $me + 1, 4000]) as [$id, $uid, $start] |
        {job: {job_id: $id, uid: $uid, time_start: $start, time_end: ($start + 5)}}' | "$BUILD/t/acct/mkdb" "$db"
    holds "$(env -u SLURM_JOB_ID jobmeter show --db "$db" --json)" '.job_id == 1'
}

@test "--series gives each point with its rate, and nothing for what was not counted" {
    local db=$BATS_TEST_TMPDIR/db
    make_phases "$db"
    run -0 jobmeter show --db "$db" 1 --series
    [ "${lines[0]}" = node,device,quantity,unit,start,end,amount,rate,counted ]
    [[ $output == *$'\nn1,,flops,FLOP,1772438455,1772438475,,,0'* ]]
    holds "$(jobmeter show --db "$db" 1 --series --json)" '[.series[] | select(.quantity == "flops")] |
        length == 3 and (.[1] | (.rate | near(1e9; 1e-3)) and (.start | near(1772438420.6; 0; 0.001))) and .[2].rate == null'
}

@test "each quantity with a rate has a timeline, unless the table calls it a detail" {
    local label rows
    rows=$(sed -n '/^#define QUANTITIES/,/clang-format on/p' "$TOP/common/quantity.h" | tr -d '\n' | sed 's/ X(/\n/g')
    run -0 sed -n '/is_detail/!s/.*rate_label = "\([^"]*\)".*/\1/p' <<<"$rows"
    ((${#lines[@]} >= 4))
    # Job 8 has GPUs.
    for label in "${lines[@]}"; do
        report show 8 | grep -iE "^(CPU )?$label .* up to "
        report show 8 --html | grep -iE ">(CPU )?$label</text>"
        report show 8 --html | grep -iE ">(CPU )?$label</label>"
    done
    [[ $(report show 8 --html) != *Instructions* ]]
}

@test "show --json lists the figures of each device, where a job has any" {
    local db=$BATS_TEST_TMPDIR/db
    jq -nc 'def gpu($name; $joules): {kind: "gpu", name: $name, model: "H200", quantities: {energy_gpu: $joules}};
        {job: {time_start: 1000, time_end: 1100}, steps: [{quantities: {}},
            {step: "0", gpus: 2, quantities: {energy_gpu: 30}, devices: [gpu("0"; 10), gpu("1"; 20)]}]}' |
        "$BUILD/t/acct/mkdb" "$db"
    holds "$(jobmeter show --db "$db" 1 --json)" '.devices | length == 2 and .[1] == {node: "n1", step: "0", kind: "gpu",
        name: "1", model: "H200", elapsed: 100, quantities: {energy_gpu: {value: 20, quality: "measured"}}}'
    holds "$(jobmeter show --db "$db" 1.batch --json)" 'has("devices") | not'
}

@test "one slow node among many is named" {
    holds "$(report show 5 --json)" '.verdicts[0].verdict == "slow node" and
        .figures.slowest_node.value == "n3" and (.nodes | length) == 20 and .nodes[9].node == "n10"'
    report show 5 --nodes | grep -E '^n3 .* 1\.8. GHz'
}

@test "without whole evidence there is no verdict, and a GPU job's idle CPUs get no blame" {
    for job in 3 9; do holds "$(report show "$job" --json)" '.verdicts == []'; done
    holds "$(report show 8 --json)" '[.verdicts[].verdict] == ["too much memory"]'
    run -0 report show 9
    [[ $output == *"No verdict"*"kJ!"*"on 3 nodes"*"! partial"*"energy"*" partial (75% covered)"*"came from n4"* ]]
    report show 9 --nodes | grep -E '^n4 +(10 min +)?(64 +)?- +-( +-)+$'
    run -0 report show 3
    [[ $output == *"unavailable: no node has sent a record"* && $output != *" 0 "* ]]
}

@test "CO2 appears only with a factor, and always beside the scope" {
    [[ $(report show 12) != *CO2* ]]
    printf '[reports]\nco2_per_kwh = 400\n' >"$BATS_TEST_TMPDIR/conf"
    JOBMETER_CONF=$BATS_TEST_TMPDIR/conf report show 12 | grep -F '20.5 g CO2* at 400 g/kWh, CPU package only'
    holds "$(report show 12 --co2 100 --json)" '(.co2_grams.value | near(5.12; 1e-9)) and .energy_scope == "package"'
}

@test "a site's rules replace the shipped ones, however the file was saved" {
    cd "$BATS_TEST_TMPDIR"
    jobmeter show --print-rules | sed -e 's/$/  \r/' -e 's/^when.*/\U&/' -e '1s/^/\xef\xbb\xbf/' >saved.ini
    [ "$(report show 1 --rules saved.ini)" = "$(report show 1)" ]
    # shellcheck disable=SC2016 # Markdown's fences
    sed -n '/^```ini/,/^```$/{/```/!p}' "$TOP/doc/verdicts.md" | sed 's/100M/100G/' >site.ini
    printf '[reports]\nrules = %s\n' "$PWD/site.ini" >conf
    holds "$(JOBMETER_CONF=conf report show 1 --json)" '[.verdicts[].verdict] == ["little memory"]'
    echo 'when = ipk > 1' >>site.ini
    run -1 report show 1 --rules site.ini
    [ "$output" = "jobmeter: site.ini:6: unknown figure 'ipk'; the nearest is 'ipc'" ]
}

@test "the manual explains every metric and every shipped verdict" {
    while read -r name; do
        grep -qF -e "\`$name\`" -e "| $name |" "$TOP"/doc/{verdicts,metrics,numbers}.md || { echo "$name" && false; }
    done < <(sed -n 's/^\([a-z0-9_]*\) |.*/\1/p' "$TOP/metrics/metrics.txt" && jobmeter show --print-rules | sed -n 's/^\[\(.*\)\]$/\1/p')
}

@test "a hostile name stays text on the screen, on the page and in JSON" {
    for arguments in "show 7" "show 7.0" "show 7 --html" "compare 7 2"; do
        # shellcheck disable=SC2086 # several words
        report $arguments >"$BATS_TEST_TMPDIR/out"
        grep -F '\x0a' "$BATS_TEST_TMPDIR/out"
        iconv -f UTF-8 -t UTF-8 "$BATS_TEST_TMPDIR/out" >/dev/null
        run -1 grep -F $'\033' "$BATS_TEST_TMPDIR/out"
    done
    [[ $(report show 7 --html) != *"<script"* ]]
    holds "$(report show 7 --json)" '.name | startswith("=1+1|\"a,b\"\n\u001b[2J<script>") and endswith("\\xff\u202e é")'
}

@test "the page of every job has no script, no link and no broken number" {
    for job in 1 1.1 2 3 4 5 6 8 9 10 12 13; do
        report show "$job" --html >"$BATS_TEST_TMPDIR/page"
        [ "$(tail -n 1 "$BATS_TEST_TMPDIR/page")" = "</html>" ]
        run -1 grep -E '<script|src=|url\(|@import|https?:|[^a-z](nan|inf)([^a-z]|$)' "$BATS_TEST_TMPDIR/page"
    done
    [[ $(report show 12 --html) == *"SP 1.30 TFLOP/s"*"DP 650 GFLOP/s"*"Nominal roofs"* ]]
}

@test "of many steps, show keeps the largest unless asked for all" {
    run -0 report show 6
    [[ $output == *"largest of 31 steps"* && $output != *short* ]]
    [ "$(report show 6 --steps | grep -c ' short ')" = 15 ]
}

@test "an id that names no one job gets a line with the way on" {
    run -1 report show 15
    [[ $output == *"nearest is 14"* ]]
    run -1 report show 20
    [[ $output == *"such as 20_"*"summary --by array"* ]]
    run -1 report show 1.9
    [[ $output == *"no step '9'"* ]]
    run -1 report show 11 --attempt 3
    [[ $output == *"its last is 2"* ]]
    run -2 report show 1 --co2 lots
    [[ $output == *"--co2 takes a number"* && ${#lines[@]} = 1 ]]
}

@test "compare gives the change, and no note for like jobs" {
    holds "$(report compare 2 20_0 --json)" '.notes == [] and .ratios.elapsed == 1 and (.ratios.flops | near(14 / 64; 1e-9))'
    report compare 2 20_0 | grep -E '^FLOP +2.46 PFLOP +538 TFLOP +-78%$'
    report compare 2 13 | grep -E '^Elapsed +10 min +2.00 s +/ 300$'
    report compare 2 20_0 --csv | grep -Fx 'flops,FLOP,2457600000000000,measured,537600000000000,measured,0.21875'
}

@test "compare says what differed, and withholds a change that would mislead" {
    run -0 report compare 2 12
    [[ $output == *"FLOP in vectors: this CPU has no counter"*"hardware differed"*"AMD Rome"*"sharing differed"*"scope differed"* ]]
    holds "$(report compare 2 12 --json)" '.ratios.energy == null and .ratios.elapsed == 3'
    holds "$(report compare 1 9 --json)" '.ratios.cpu_time == null'
    [[ $(report compare 2 10) == *"10 is still running"* ]]
}

@test "top ranks nodes, and shows a silent node's age instead of its old rates" {
    [ "$(report top -nP --limit 2 | cut -d'|' -f1,6,7,10)" = $'n20|20000000000|measured|480\nn19|19000000000|measured|481' ]
    [ "$(report top -nP --sort POWER -N 'n[2-4]' | cut -d'|' -f1 | xargs)" = "n2 n3 n4" ]
    holds "$(report top --sort age --json)" '.nodes[0] | .node == "old1" and .silent and .power.value == null and .age >= 86400'
    run -0 report top
    [[ ${lines[0]} == "21 nodes (1 silent): "*"210 GFLOP/s!"* && $output == *"silent 1 d"*"Power: a node is silent"* ]]
    run -2 report top --sort watts
}

@test "top sums a running job over its nodes, and show gives the age of its numbers" {
    [ "$(report top --jobs --csv | cut -d, -f1-4,8 | xargs)" = "id,user,name,nodes,flop_rate 10,ada,running,2,3000000000" ]
    [[ $(report show 10) == *"RUNNING for 10 min, as of "*" ago"* ]]
}

@test "top --watch repeats until its reader has had enough" {
    run -0 --separate-stderr bash -c "timeout 60 jobmeter top --db '$DB' -j --json --watch=0.1 | head -n 3"
    [[ ${#lines[@]} = 3 && $stderr = "" ]]
}

@test "colour is for terminals only, and NO_COLOR turns it off" {
    command -v script >/dev/null || skip "needs script(1)"
    on_terminal() {
        TERM=xterm NO_COLOR=$1 script -qec "jobmeter show --db '$DB' 1" /dev/null </dev/null
    }
    [[ $(on_terminal "") == *$'\033[1;33mbandwidth-bound'* ]]
    [[ $(on_terminal 1) == *bandwidth-bound* && $(on_terminal 1) != *$'\033'* ]]
    [[ $(report show 1) != *$'\033'* ]]
}

@test "sparklines are ASCII unless the locale is UTF-8, and programs' output never differs" {
    [[ $(LC_ALL=C.UTF-8 report show 1) == *▇▇▇* ]]
    LC_ALL=C report show 4 | grep -E '^Busy CPUs +_+  up to 1.3$'
    [ -z "$(LC_ALL=C report show 1 | tr -d ' -~\n')" ]
    for form in --json --html; do
        [ "$(LC_ALL=de_DE.UTF-8 report show 7 "$form" 2>/dev/null)" = "$(LC_ALL=C report show 7 "$form")" ]
    done
    run -1 grep -w setlocale < <(nm -D "$BUILD/stage/bin/jobmeter")
}
