#!/usr/bin/env bats
# The same options must give the same bytes as the real sacct gives, over real slurmdbd.
load lib

FACTS=jobid,jobidraw,jobname,user,uid,group,gid,account,partition,qos,wckey,cluster,constraints,state,exitcode
FACTS+=,submit,eligible,start,end,elapsed,elapsedraw,suspended,timelimit,timelimitraw,cputime,cputimeraw
FACTS+=,alloccpus,ncpus,reqcpus,nnodes,allocnodes,ntasks,nodelist,reservation

next_second() {
    sleep 1.1
    date +%FT%T
}

as_other() {
    if ((EUID == 0)); then as_user nobody "$@"; else "$@"; fi
}

submit_early_jobs() {
    PLAIN=$(submit -J first -t 5 --mem 1536M -A physics --wrap 'srun true; srun -J named sleep 1')
    FAILED=$(submit -J 'A rather long name' -p side -q high -t 1-2:03 -A biology --wckey key --wrap 'exit 3')
    submit -J signal --wrap "srun bash -c 'kill -9 \$\$'" >/dev/null
    WIDE=$(submit -J wide -N 2 -n 4 -w 'n[2-3]' -C fast --wrap 'srun true; srun -N 1 -n 1 -w n3 true')
    ARRAY=$(as_other sbatch --parsable -D "$CLUSTER/work" -J array -A biology --array 0-3,10 --wrap 'srun true')
    HET=$(submit -J het -n 1 -w n1 : -n 2 -w n2 --wrap 'srun --het-group=1 true')
    srun -J alone -A physics true
    salloc -Q -J shell srun true
    wait_until queue_empty
}

submit_late_jobs() {
    REQUEUED=$(submit -J again -w n1 --wrap 'sleep 600')
    KILLED=$(submit -J killed -w n2 --wrap 'srun sleep 600')
    RUNNING=$(submit -J running -w n3 -t 90 --wrap 'srun true; srun sleep 600')
    wait_until step_runs "$KILLED.0"
    wait_until step_runs "$RUNNING.1"
    wait_until step_runs "$REQUEUED.batch"
    UNRUN=$(submit -J unrun -w n3 --exclusive --wrap true)
    sleep 1.1
    scancel "$KILLED" "$UNRUN"
    scontrol requeue "$REQUEUED"
    wait_until job_in_state "$REQUEUED" PENDING
    wait_until -120 job_in_state "$REQUEUED" RUNNING
    wait_until step_runs "$REQUEUED.batch"
    scancel "$REQUEUED"
    wait_until job_left_queue "$REQUEUED"
    WAITING=$(submit -J waiting -w n3 --exclusive --wrap true)
    WAITING_ARRAY=$(submit -J tasks -w n3 --exclusive --array 1-5%2 --wrap true)
}

step_runs() {
    [ "$(sacct -nP -j "$1" -o state)" = RUNNING ]
}

setup_file() {
    cluster_start --accounting --nodes 3 --node-spec 'CPUs=4 RealMemory=4096 Features=fast' \
        --slurm-conf 'PartitionName=side Nodes=n1' --slurm-conf TaskPlugin=task/none --slurm-conf DefMemPerCPU=50 \
        --slurm-conf TrackWCKey=yes
    sacctmgr -i add account physics,biology >/dev/null
    sacctmgr -i add qos high >/dev/null
    sacctmgr -i add user "$(id -un)" account=physics,biology >/dev/null
    BEFORE=$(date -d '-3 seconds' +%FT%T)
    submit_early_jobs
    BETWEEN=$(next_second)
    sleep 1
    submit_late_jobs
    AFTER=$(next_second)
    export BEFORE BETWEEN AFTER PLAIN FAILED WIDE ARRAY HET REQUEUED KILLED RUNNING UNRUN WAITING WAITING_ARRAY
}

teardown_file() {
    cluster_stop
}

agree() {
    "${runner[@]}" sacct "$@" >"$BATS_TEST_TMPDIR/sacct" &&
        "${runner[@]}" jobmeter acct "$@" >"$BATS_TEST_TMPDIR/jobmeter" &&
        cmp -s "$BATS_TEST_TMPDIR"/{sacct,jobmeter}
}

# same OPTION...: a running job's time moves between the two, and the server may lag, so try again.
same() {
    wait_until -20 agree "$@" && return
    diff "$BATS_TEST_TMPDIR"/{sacct,jobmeter} | head -n 20
    return 1
}

# picks OPTION...: the same rows, of which there are some.
picks() {
    same -nP -o jobid,state,start "$@" && [ -s "$BATS_TEST_TMPDIR/sacct" ]
}

picks_none() {
    same -nP -o jobid,state,start "$@" && [ ! -s "$BATS_TEST_TMPDIR/sacct" ]
}

@test "every column of Slurm's facts is the same" {
    same -a -D -S "$BEFORE" -P -o "$FACTS"
    same -a -D -S "$BEFORE" -o "$FACTS"
    same -j "$UNRUN,$WAITING,$WAITING_ARRAY" -P -o "$FACTS"
    same -a -S "$BEFORE" -P -o jobid,reqmem
    same -a -S "$BEFORE" -P -o jobid,reqmem --noconvert
    same -a -S "$BEFORE" -P -o jobid,reqmem --units=G
}

@test "layouts, widths and prefixes are the same" {
    same -b
    same -b -n
    same -b -p
    same -b -P -X
    same -b -p --delimiter '::'
    same -b -P --delimiter ';' -n
    same -o jobname -b
    same -o jobid,jobname,partition,account,alloccpus,state,exitcode
    same -o 'JOBID%20,jobname%-25,state%30'
    same -o 'jobid%-4,jobname%3,user%1,elapsed%2,alloccpus%-3,ncpus%0'
    same -o job,jobn,par,acc,alloc,stat,ex,ela,en,sta,sub,nn,no,nt,u,us,t,q,cl,g,gr
    same --format=jobid --format 'state, account' --parsable2 --noheader --allocations
    same --fields jobid,start%-22,end%25
    SLURM_TIME_FORMAT=relative same -o jobid,submit,start,end
    SLURM_TIME_FORMAT=%s same -P -o jobid,submit,start,end
    TZ=UTC+7 same -P -o jobid,start -S now-1day
}

@test "each form of id picks the same rows" {
    picks -j "$PLAIN"
    picks -j "$WIDE,$PLAIN" -j "$FAILED"
    picks -j "$PLAIN.1"
    picks -j "$PLAIN.batch,$WIDE.extern,$WIDE.0"
    picks -j "$PLAIN,$PLAIN.0"
    picks -j "$PLAIN.0" -X
    picks -j "$ARRAY"
    picks -j "${ARRAY}_2"
    picks -j "${ARRAY}_10.batch,${ARRAY}_0"
    picks -j "$ARRAY.0"
    picks -j $((ARRAY + 1))
    picks -j "$HET"
    picks -j "$HET+1"
    picks -j $((HET + 1))
    picks -j $((HET + 1)) --whole-hetjob
    picks -j "$HET+1" --whole-hetjob=yes
    picks -j "$HET" --whole-hetjob=no
    picks -j "$REQUEUED"
    picks -j "$REQUEUED" -D
    picks -j "$UNRUN"
    picks -j "$WAITING_ARRAY"
}

@test "windows pick the same rows" {
    picks
    picks -a -X -D
    picks -S "$BETWEEN"
    picks -S "$BEFORE" -E "$BETWEEN"
    picks -S "$AFTER" -E "$AFTER"
    picks -S now-1hour -E now+1days
    picks -S "$(date -d yesterday +%m/%d/%y)" -E tomorrow
    picks -S "$(date -d yesterday +%m%d-%H:%M)"
    picks -S midnight
    picks -j "$PLAIN,$KILLED" -S "$BETWEEN"
    picks -j "$PLAIN,$KILLED" -E "$BETWEEN"
    picks_none -S now-2weeks -E now-1week
    same -T -S "$AFTER" -X -P -o jobid,start,end,elapsed
    same -T -S "$BEFORE" -E "$AFTER" -D -P -o jobid,start,end,elapsed,cputime
}

@test "states pick the same rows" {
    picks -s r
    picks -s PD
    picks -s running,pending -X
    picks -s cd -S "$BEFORE" -E now
    picks -s F,CA -S "$BEFORE" -E now
    picks -s rq -S "$BEFORE" -E now
    picks -s r -S "$BEFORE" -E "$BETWEEN" -X
    picks -s r -S "$AFTER"
    picks -s completed -j "$PLAIN,$FAILED"
    picks_none -s cd
    picks_none -s cd -S "$BEFORE"
}

@test "the other filters pick the same rows" {
    picks -u "$(id -un)"
    picks -u "$(id -u),nobody" -X
    picks -u daemon -a
    picks_none -a -u daemon
    picks -a -g "$(id -gn)"
    picks -a -A biology
    picks -a -A PHYSICS,biology -X
    picks -r side
    picks -a -q high
    picks -W key
    picks -C fast
    picks --name FIRST,wide
    picks -N n3 -S "$BEFORE"
    picks -N 'n[1-2]' -X
    picks -i 2
    picks -i 1-2 -X
    picks -I 2-4 -X
    picks -k 5
    picks -k 5 -K 2:00:00
    picks -M demo -X
    picks -L -X
    picks -a -A biology -r main -S "$BEFORE" -E "$BETWEEN" -X
}

@test "a user's defaults are the same" {
    need_root
    runner=(as_user nobody)
    picks
    picks -j "$ARRAY"
    picks -s cd -S "$BEFORE" -E now -X
}

@test "--db gives what the server gives" {
    for layout in -l --json --csv; do
        diff <(jobmeter acct -a -S "$BEFORE" -j "$PLAIN,$WIDE,$ARRAY" "$layout") \
            <(jobmeter acct -a -S "$BEFORE" -j "$PLAIN,$WIDE,$ARRAY" "$layout" --db "$CLUSTER_DB")
    done
    # The file has this hour's idle time and the running job only once the server has written them,
    # as it does when it stops.
    sums=(jobmeter summary --by account -S "$BEFORE" -E "$BETWEEN" --json)
    for daemon in agent-n{1..3} server; do daemon_kill "$daemon"; done
    daemon_start server
    daemon_await server port_listens "${CLUSTER_URL##*:}"
    diff <("${sums[@]}") <("${sums[@]}" --db "$CLUSTER_DB")
    for daemon in agent-n{1..3}; do daemon_start "$daemon"; done
    holds "$("${sums[@]}")" '.idle.quantities.core_time.value > 0'
}

# Last, since here the two are meant to differ.
@test "a name with a newline and a delimiter can be chosen, and stays on its line" {
    name=$'a|\n%41é'
    scancel "$RUNNING" "$WAITING" "$WAITING_ARRAY"
    id=$(submit -J "$name" --wrap true)
    wait_until prints "$id"'|a\x7c\x0a%41é' jobmeter acct -XnP -o jobid,jobname --name "$name"
    holds "$(jobmeter acct --json -j "$id")" '.jobs[0].name == "a|\n%41é"'
}
