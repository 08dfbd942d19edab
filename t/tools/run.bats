#!/usr/bin/env bats
# jobmeter run, on this machine's kernel and on modelled nodes.
# shellcheck disable=SC2016,SC2154 # scripts for other shells; bats sets stderr
load ../lib
load node

setup() {
    use_own_config
}

# A shell that uses a fifth of a second of CPU time.
BURN='until read -r -a f </proc/$$/stat && ((f[13] + f[14] >= 20)); do :; done'

@test "the command keeps its streams, and the table goes to standard error" {
    run -0 --separate-stderr jobmeter run cat <<<"some input"
    [ "$output" = "some input" ]
    [[ $stderr == *cpu_time* ]]
}

@test "CPU time covers the command's children, even one that nobody waits for" {
    holds "$(jobmeter run --json bash -c "bash -c '$BURN'; $BURN")" \
        '.quantities.cpu_time | (.value | near(0.42; 0.2)) and .quality == "measured"'
    holds "$(jobmeter run --json bash -c "(bash -c '$BURN; : >done' &)
        until [ -e done ]; do sleep 0.2; done; sleep 0.5")" '.quantities.cpu_time.value > 0.19'
}

@test "a process that is left running makes CPU time partial" {
    mkfifo gate
    jobmeter run --json -o out sh -c 'cat gate >/dev/null 3>&- &'
    : >gate
    holds "$(<out)" '.quantities.cpu_time | .quality == "partial" and (.reason | test("left"))'
}

@test "peak memory is the largest process's" {
    holds "$(jobmeter run --json dd if=/dev/zero of=/dev/null bs=64M count=1 status=none)" \
        '.quantities.memory_peak.value / 1048576 | . >= 64 and . < 80'
}

@test "the exit status is the command's, or says why it did not run" {
    run -7 jobmeter run --json sh -c 'exit 7'
    holds "$output" '.exit_status == 7'
    mkdir -m 0 closed
    PATH=$PATH:$PWD/closed run -127 jobmeter run no-such-program
    one_line_with "cannot run no-such-program: No such file"
    rmdir closed
    run -126 jobmeter run "$JOBMETER_CONF"
    one_line_with "Permission denied"
}

@test "a command that dies of a signal is reported, and jobmeter dies of the same" {
    run -0 perl -e 'system(@ARGV); print $? & 255' jobmeter run --json -o out sh -c 'kill -SEGV $$'
    [ "$output" = 11 ]
    holds "$(<out)" '.exit_status == 139'
}

@test "a signal to jobmeter reaches the command, and the report still comes" {
    local signal status
    for signal in TERM HUP USR1; do
        jobmeter run --json -o out sh -c "trap 'exit 9' $signal; : >$signal; while sleep 0.05; do :; done" &
        wait_until test -e $signal
        kill -$signal $!
        wait $! || status=$?
        [ "$status" = 9 ]
        holds "$(<out)" '.exit_status == 9'
    done
}

@test "Ctrl-C reaches the command once" {
    cat >count <<'END'
$SIG{INT} = sub { $seen++ };
open my $ready, ">", "ready";
select undef, undef, undef, 0.05 until $seen;
select undef, undef, undef, 0.1 for 1 .. 3;
exit $seen;
END
    { wait_until test -e ready && printf '\3' && wait_until test -s out; } |
        script -qc 'exec jobmeter run --json -o out perl count' /dev/null
    holds "$(<out)" '.exit_status == 1'
}

@test "the command inherits the same limits, signals, descriptors and environment as without" {
    local look='ulimit -n; grep ^Sig[BI] /proc/self/status; ls /proc/self/fd; env | grep -v -e ^COUNTERS_ -e ^_='
    ulimit -Sn 200
    trap '' USR2
    bash -c "$look" >without
    jobmeter run -a -o out bash -c "$look" | diff without -
}

@test "a reader that leaves early neither ends the command nor changes its status" {
    { jobmeter run -I 10 -o - sh -c 'sleep 0.3; exit 5' 2>errors || echo $? >status; } | true
    [ "$(<status)" = 5 ]
    [ ! -s errors ]
}

@test "a report that cannot be written is an error" {
    run -125 jobmeter run -o /dev/full true
    one_line_with "No space left"
}

@test "bad options get one line, and the command does not run" {
    run -125 jobmeter run -g FLOPZ touch ran
    one_line_with FLOPZ
    run -125 jobmeter run -C 8000 touch ran
    one_line_with "CPU 8000 is offline or absent"
    run -125 jobmeter run -o no/such/file touch ran
    one_line_with no/such/file
    run -2 jobmeter run -I soon touch ran
    one_line_with "not a time"
    run -2 jobmeter run
    one_line_with "name a command"
    [ ! -e ran ]
}

@test "the command's words stay text in JSON and on a terminal, and no file is left" {
    mkdir tmp
    holds "$(TMPDIR=$PWD/tmp jobmeter run --json true $'a"\n\e[31m')" '.command[1] == "a\"\n\u001b[31m"'
    run -0 jobmeter run true $'\e[31m'
    [[ $output == *'\x1b[31m'* ]]
    rmdir tmp
}

@test "marked regions are summed over processes and reported in every format" {
    local marked=$BUILD/t/tools/marked
    holds "$(jobmeter run -m --json sh -c "$marked; $marked")" '.regions
        | map([.name, .calls]) == [["spin", 6], ["nap, \"short\"", 2]]
        and (.[0].quantities.cpu_time.value | . > 0.11 and . < 0.5) and .[1].elapsed >= 0.05'
    jobmeter run --csv "$marked" | grep '^region,"nap, ""short""",[0-9.]*,calls,1,'
    jobmeter run -o - "$marked" | grep -E '^  spin +3 +1 '
    holds "$(jobmeter run -m --json "$marked" slove)" '.regions[2] | .name == "slove" and .calls == 0 and
        .quantities.cpu_time.reason == "the region never ended"'
    [[ $(jobmeter run -m "$marked" slove 2>&1) == *slove*"never ended"* ]]
    holds "$(jobmeter run -m --json "$marked" spin)" '.regions[0] | .calls == 3 and
        (.quantities.cpu_time | .quality == "partial" and .reason == "the region began more often than it ended")'
    run -0 jobmeter run -m true
    [[ $output == *"reported no regions"* ]]
}

@test "regions find a group in the configuration's site_dir" {
    printf '[group]\nquantities = cpu_time\n' >site/groups/OURS.ini
    holds "$(jobmeter run -m -g OURS --json "$BUILD/t/tools/marked")" '.regions[0].calls == 3'
}

@test "a command's own FLOP are counted, and the socket's meters are not passed off as its own" {
    model icx
    on_model jobmeter run --json -o out model-dgemm --truth truth 0.1
    holds "$(<out)" ".quantities | (.flops.value | near($(jq .flops truth); 0.02))
        and .energy.value == null and (.energy.reason | length > 0)"
}

@test "-C pins the command, and the CPUs and the sockets each add up to the total" {
    model icx
    on_model jobmeter run -C S0:2-3@S1:0 --per-cpu --per-socket --json -o out model-stream --truth truth 0.2
    holds "$(<out)" ".quantities as \$all | (.cpus | map(.cpu)) == [2, 3, 16]
        and (\$all.flops.value | near($(jq .flops truth); 0.02))
        and ([.cpus[].quantities.flops.value] | add | near(\$all.flops.value; 1e-6))
        and ([.sockets[].quantities.energy.value] | add | near(\$all.energy.value; 1e-6))
        and (.sockets | map(.quantities.flops.value) | .[0] / .[1] | near(2; 0.02))
        and (.cpus[0].quantities | has(\"energy\") | not)"
    on_model jobmeter run -C 0-1 --per-cpu --per-socket -o out model-stream 0.05
    grep -E '^  CPU .* flops' out
    grep -E '^  socket .* energy' out
}

@test "a timeline adds up to the total, also over intervals in which the energy meter wraps" {
    model zen2,fast,cores=8
    on_model jobmeter run -a -g ENERGY -I 20min --json -o out model-dgemm --truth truth 3000
    holds "$(<out)" ".quantities.energy.value as \$total | (.intervals | length == 3)
        and (.intervals[0].elapsed | near(1200; 0.01)) and \$total > 4 * 65536
        and (\$total | near($(jq .energy truth); 0.01))
        and ([.intervals[].quantities.energy.value] | add | near(\$total; 1e-6))"
}

@test "-a leaves out A64FX's assistant cores, which are in no domain" {
    local topology=${JOBMETER_TEST_DATA:-}/topologies/a64fx-fugaku-rebuilt.xml
    [ -e "$topology" ] || skip "needs JOBMETER_TEST_DATA"
    model "a64fx,topology=$topology"
    holds "$(on_model jobmeter run -a --json true)" '.counted == "12-59"'
}

@test "CSV has one header, and leaves an unavailable value empty with its reason" {
    model hsx
    on_model jobmeter run -a -I 20 --csv -o out model-dgemm 0.1
    [ "$(grep -c ^scope,id,elapsed,name,value,unit,quality,reason$ out)" = 1 ]
    grep -E '^interval,0\.[0-9]{3},[0-9.]+,energy,[0-9.]+,J,measured,$' out
    grep -E '^total,,[0-9.]+,flops,,FLOP,unavailable,.+' out
}

@test "counters that stand still under a busy command are not reported as 0" {
    model icx,dead-core
    holds "$(on_model jobmeter run --json model-dgemm 0.2)" '.quantities.instructions.value == null'
    holds "$(on_model jobmeter run -a --json model-dgemm 0.2)" \
        '.quantities | .instructions.value == null and .flops.value == null and .energy.value > 0'
}

@test "every name that release 0.1.0 documented has a value or a reason, with --fields and with -g" {
    local name
    model icx,cores=2
    for name in $(documented_names); do
        on_model jobmeter run -a --csv --fields "$name" -- true | grep -i "^total,,[^,]*,$name,"
        # CLOCK is a group too.
        [ "$name" = clock ] || jobmeter run --csv -g "$name" -- true | grep -i "^total,,[^,]*,$name,"
    done >rows
    run -1 grep -E 'unavailable,$' rows
}

@test "a field gets the quantities that it needs counted" {
    model icx,cores=2
    holds "$(on_model jobmeter run -a --json --fields mem_bw,vector_share,flop_share,l2_load_bandwidth,cores,Account -- model-dgemm 0.5)" '
        .elapsed as $seconds | .quantities.mem_bytes.value as $bytes | .metrics |
        (keys_unsorted | join(",")) == "mem_bw,vector_share,flop_share,l2_load_bandwidth,cores,Account" and
        (.mem_bw.value | near($bytes / $seconds; 1e-6)) and .vector_share.value > 0.9 and .cores.value == 4 and
        (.flop_share.value | near(0.85 * 0.5 / $seconds; 0.1)) and .l2_load_bandwidth.unit == "B/s" and
        .Account == {value: null, unit: "", quality: "unavailable", reason: "only a Slurm job has it"}'
    holds "$(on_model jobmeter run -a --json -g MEM,mem_bw -- model-stream 0.1)" '.metrics | .mem_bw == .bandwidth and .mem_bw.value > 0'
    run -0 jobmeter run --fields busy_cpus,nodelist true
    [[ $output == *busy_cpus*"NodeList: only a Slurm job has it"* ]]
    run -125 jobmeter run --fields mem_wb true
    one_line_with 'did you mean mem_bw?'
}
