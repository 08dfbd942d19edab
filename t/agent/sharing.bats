#!/usr/bin/env bats
# Jobs that share a socket, a CPU or a GPU, through the real agent and libcounters.
# shellcheck disable=SC2016 # variables of jq and of other shells
load lib

teardown() {
    if [ -s "${CLUSTER:-}/task" ]; then kill -s CONT "$(<"$CLUSTER/task")" || true; fi
    for job in 1 2; do
        if [ -s "${CLUSTER:-}/task.$job" ]; then signal_step $job CONT 2>/dev/null || true; fi
    done
    agent_teardown
    if [ "${CGROUP:-}" ]; then wait_until -10 find "$CGROUP" -depth -type d -delete; fi
}

truth() {
    jq ".$2" "$CLUSTER/truth.$1"
}

# work JOB CORES WORKLOAD ARGUMENT...: a step in the background, whose truth is kept.
work() {
    step "$1" 0 "$2" "$3" --truth "$CLUSTER/truth.$1" "${@:4}" >/dev/null 3>&- &
    HELD+=($!)
}

@test "jobs on one socket each get their own FLOP, traffic and energy" {
    agent_setup icx
    agent_start
    sleep 0.5
    work 1 0-3 model-dgemm 2
    work 2 4-9 model-stream 2
    work 3 10-13 model-idle 2
    wait "${HELD[@]}"
    holds "$(record 1 0)" ".quantities | (.flops | .quality == \"measured\" and (.value | near($(truth 1 flops); 0.001))) and
        (.mem_others_bytes.value | near($(truth 2 mem_bytes); 0.2))"
    holds "$(record 2 0)" ".quantities.mem_bytes | .quality == \"apportioned\" and (.value | near($(truth 2 mem_bytes); 0.05))"
    for job in 1 2 3; do
        holds "$(record $job 0)" ".quantities.energy.value / .elapsed | near($(truth $job energy) / 2; 0.3)"
    done
}

@test "on a node that has learnt nothing, a job that opts out takes its own traffic and no other's" {
    agent_setup icx
    agent_start
    work 1 0-7 model-dgemm 1
    work 2 8-11 model-stream 1
    SLURM_JOBMETER=off work 3 12-15 model-stream 1
    wait "${HELD[@]}"
    for job in 2 3; do
        holds "$(record $job 0)" ".quantities.mem_bytes.value | near($(truth $job mem_bytes); 0.25)"
    done
}

@test "traffic on another socket goes to the job that caused it" {
    agent_setup spr
    agent_start
    work 1 0-7 model-stream --remote 0.8 1
    work 2 16-19 model-stream 1
    wait "${HELD[@]}"
    for job in 1 2; do
        holds "$(record $job 0)" ".quantities.mem_bytes.value | near($(truth $job mem_bytes); 0.1)"
    done
}

# stream_beside_dgemm MODEL [STREAM-OPTION...]: jobs 1 and 2 on one socket.
stream_beside_dgemm() {
    agent_setup "$1"
    agent_start
    work 1 0-3 model-stream "${@:2}" 1
    work 2 4-7 model-dgemm 1
    wait "${HELD[@]}"
}

both_get_their_traffic() {
    for job in 1 2; do
        holds "$(record $job 0)" ".quantities | (.cycles.value | near($(truth $job cycles); 0.01)) and
            (.mem_bytes | .quality == \"apportioned\" and (.value | near($(truth $job mem_bytes); 0.1)))"
    done
}

@test "jobs that share a socket of Broadwell without SMT get their cycles and their traffic" {
    stream_beside_dgemm bdx,threads=1
    both_get_their_traffic
}

@test "on Zen4, a job whose reads the L2 cache prefetches is charged for them" {
    stream_beside_dgemm zen4 --prefetch 0.9
    both_get_their_traffic
}

@test "where the cores' events stay at 0, shared traffic is an estimate, and not 0" {
    stream_beside_dgemm icx,core-reads=0
    for job in 1 2; do
        holds "$(record $job 0)" ".quantities | .energy_package.quality == \"apportioned\" and
            ([.mem_bytes, .mem_read_bytes, .mem_others_bytes, .energy_dram] | all(.quality == \"estimated\")) and
            .mem_bytes.value > 0.3 * $(truth 1 mem_bytes)"
    done
    step 3 0 0-3 model-stream 0.5
    holds "$(record 3 0)" '.quantities.mem_bytes.quality == "apportioned"'
}

@test "a job's FLOP are partial if it does AMX or FP16 work, and its neighbour's are whole" {
    agent_setup spr,fast
    agent_start
    work 1 0-1 model-dgemm --amx 0.5 300
    work 2 2-3 model-dgemm --fp16 1 300
    work 3 4 model-dgemm --amx 0.5 300
    work 4 6 model-dgemm --fp16 1 300
    work 5 8-11 model-dgemm 300
    wait "${HELD[@]}"
    for job in 1 2 3 4; do
        holds "$(record $job 0)" '.quantities | .cycles.quality == "measured" and
            (.flops | .quality == "partial" and .coverage < 0.6 and (.reason | test("AMX or FP16")))'
    done
    holds "$(record 5 0)" ".quantities.flops | .quality == \"measured\" and (.value | near($(truth 5 flops); 0.001))"
}

@test "jobs and the idle line add up to the meters over many wraps" {
    agent_setup zen4,fast
    before=$(jobmeter-model status "$CLUSTER/model" | jq .energy_package)
    agent_start
    work 1 0-9 model-dgemm 3000
    work 2 8-19 model-stream 2000
    SLURM_JOBMETER=off work 3 20-27 model-mixed 1000
    wait "${HELD[@]}"
    daemon_kill agent TERM
    after=$(jobmeter-model status "$CLUSTER/model" | jq .energy_package)
    holds "$(outbox)" "[.[].quantities.energy_package.value] | add |
        . > 10 * 65536 and near($after - $before; 0.005)"
    holds "$(outbox)" '[.[] | select(.quantities == null)] | length == 3'
}

@test "a job that writes the counters' registers gets them, and its neighbour stays measured" {
    agent_setup icx
    agent_start
    hold 1 0 0-1 'model-dgemm 0.1'
    hold 2 0 2-3 'model-dgemm 0.1'
    held=$(agent_descriptors)
    printf x >>"$CLUSTER/model/dev/cpu/1/msr"
    wait_until log_has 'job 1 uses the core counters itself'
    (($(agent_descriptors) < held))
    release 1 0
    release 2 0
    holds "$(record 1 0)" '.quantities | .energy.quality == "apportioned" and
        (.mem_bytes | .quality == "partial" or .value == null) and
        (.flops | (.quality == "partial" or .value == null) and (.reason | test("counters itself")))'
    holds "$(record 2 0)" '.quantities.flops.quality == "measured"'
}

@test "a suspended job gives its CPUs and their static power to the job that runs there" {
    agent_setup icx 'sample_interval = 0.2' 'report_interval = 0.2'
    agent_start
    hold 1 0 0-15 "echo \$\$ >$CLUSTER/task; kill -s STOP \$\$"
    stopped() { [[ $(ps -o stat= -p "$(<"$CLUSTER/task")") == T* ]]; }
    wait_until stopped
    seen=$(record 1 0 true | jq .elapsed)
    record 1 0 ".elapsed > $seen + 0.5"
    step 2 0 0-15 model-dgemm --truth "$CLUSTER/truth.2" 0.5
    kill -s CONT "$(<"$CLUSTER/task")"
    holds "$(record 2 0)" ".quantities | .energy.quality == \"measured\" and
        (.flops | .quality == \"measured\" and (.value | near($(truth 2 flops); 0.001)))"
}

# signal_step JOB SIGNAL: as Slurm does, to all its processes.
signal_step() {
    kill -s "$2" -- "-$(<"$CLUSTER/task.$1")"
}

@test "jobs that take turns on their CPUs between two samples each get their own FLOP and cores" {
    agent_setup icx
    agent_start
    hold 1 0 0-7 "echo \$\$ >$CLUSTER/task.1; model-dgemm --truth $CLUSTER/truth.1 4"
    sleep 2
    signal_step 1 TSTP
    hold 2 0 0-7 "echo \$\$ >$CLUSTER/task.2; model-mixed --clock 0.25 --truth $CLUSTER/truth.2 4"
    sleep 2
    signal_step 2 TSTP
    signal_step 1 CONT
    release 1 0
    signal_step 2 CONT
    release 2 0
    for job in 1 2; do
        holds "$(record $job 0)" ".quantities | (.core_time.value | near(8 * 4; 0.2)) and
            (.flops | (.quality | . == \"measured\" or . == \"apportioned\") and
                (.value | near($(truth $job flops); 0.15)))"
    done
}

@test "a scalar job that runs beside a DGEMM for its first second does not get half of its FLOP" {
    agent_setup icx
    agent_start
    hold 1 0 0-7 "model-dgemm --truth $CLUSTER/truth.1 2"
    sleep 1
    hold 2 0 0-7 "echo \$\$ >$CLUSTER/task.2; model-scalar --truth $CLUSTER/truth.2 1"
    sleep 1
    signal_step 2 TSTP
    release 1 0
    signal_step 2 CONT
    release 2 0
    holds "$(record 1 0)" ".quantities.flops.value | near($(truth 1 flops); 0.08)"
}

@test "a step that is suspended between two samples holds no cores meanwhile, and loses no FLOP" {
    agent_setup icx
    agent_start
    hold 1 0 0-3 "echo \$\$ >$CLUSTER/task.1; model-dgemm --truth $CLUSTER/truth.1 2"
    sleep 1
    signal_step 1 TSTP
    sleep 3
    signal_step 1 CONT
    release 1 0
    holds "$(record 1 0)" ".elapsed > 5 and (.quantities | (.core_time.value | near(4 * 2; 0.3)) and
        (.flops | .quality == \"measured\" and (.value | near($(truth 1 flops); 0.001))))"
}

@test "without a cpuset, a task that moves to another job's CPUs marks both jobs, and no third" {
    agent_setup icx
    agent_start
    work 1 0-3 model-scalar --cpus 1 3
    work 3 8-11 model-dgemm 3
    step 2 0 4-7 taskset -c 1-3 model-dgemm 3
    wait "${HELD[@]}"
    holds "$(record 1 0)" ".quantities | .energy.quality == \"estimated\" and (.flops |
        (.value // 0) <= $(truth 1 flops) and (.coverage // 0) < 0.5 and (.reason | test(\"other processes\")))"
    holds "$(record 2 0)" '.quantities.flops | (.coverage // 0) < 0.5 and (.reason | test("had not given"))'
    holds "$(record 3 0)" '.quantities.flops.quality == "measured"'
}

@test "another's work costs a step the counts of that stretch only" {
    agent_setup icx 'sample_interval = 1' 'report_interval = 1'
    agent_start
    work 1 0-3 model-scalar --cpus 1 6
    record 1 0 '.elapsed > 2'
    env "${ON_NODE[@]}" taskset -c 1-3 model-dgemm 1
    wait "${HELD[@]}"
    holds "$(record 1 0)" ".quantities.flops | .quality == \"partial\" and .coverage > 0.4"
}

@test "a step whose first task is stopped while others work is not taken for suspended" {
    agent_setup icx 'sample_interval = 0.2' 'report_interval = 0.2'
    agent_start
    step 1 0 0-3 sh -c "(model-dgemm --truth $CLUSTER/truth.1 1.5; kill -s CONT \$\$) & kill -s STOP \$\$; wait"
    holds "$(record 1 0)" ".quantities.flops | .quality == \"measured\" and (.value | near($(truth 1 flops); 0.001))"
}

@test "work of a step that only seemed suspended does not pass for its neighbour's" {
    agent_setup icx
    agent_start
    hold 1 0 0-3 "echo \$\$ >$CLUSTER/task.1; (until [ -e $CLUSTER/go ]; do sleep 0.05; done
        model-dgemm 0.5; touch $CLUSTER/done) & kill -s STOP \$\$"
    hold 2 0 0-3
    touch "$CLUSTER/go"
    wait_until test -e "$CLUSTER/done"
    release 2 0
    holds "$(record 2 0)" '.quantities.flops | .quality == "estimated" or .value < 1e9'
}

@test "where Slurm numbers threads, jobs on the two threads of a core each get their own counts" {
    agent_setup icx,sockets=1,cores=4,threads=2
    agent_start
    hold 1 0 0 "until [ -e $CLUSTER/go ]; do sleep 0.05; done; model-dgemm --truth $CLUSTER/truth.1 1"
    BOUND_TO=4 hold 2 0 1 "touch $CLUSTER/go; model-scalar --truth $CLUSTER/truth.2 1"
    release 1 0
    release 2 0
    for job in 1 2; do
        holds "$(record $job 0)" ".cpus == 1 and .quantities.energy.quality == \"apportioned\" and
            (.quantities.flops | .quality == \"measured\" and (.value | near($(truth $job flops); 0.05)))"
    done
    holds "$(record 2 0)" '.quantities.core_time.value / .elapsed | near(0.5; 0.01)'
}

@test "a meter that dies in the agent's last interval leaves the idle line partial" {
    agent_setup icx 'sample_interval = 30'
    agent_start
    step 1 0 0 true
    record 1 0
    jobmeter-model set "$CLUSTER/model" dead-energy
    daemon_kill agent TERM
    holds "$(record 0 0)" '.quantities | .energy_package.quality == "partial" and .mem_bytes.quality != "partial"'
}

@test "the idle line has a record from the agent's start, so that a crash leaves a gap" {
    agent_setup icx 'sample_interval = 30'
    agent_start
    holds "$(record 0 0)" '.elapsed < 60 and .quantities.energy.quality == "measured"'
}

@test "a suspension is kept across a restart, and is no part of the time that was missed" {
    agent_setup icx 'sample_interval = 0.2' 'report_interval = 0.2'
    agent_start
    hold 1 0 0-3 "echo \$\$ >$CLUSTER/task; kill -s STOP \$\$"
    record 1 0 '.suspended > 1'
    daemon_kill agent TERM
    agent_start
    kill -s CONT "$(<"$CLUSTER/task")"
    release 1 0
    holds "$(record 1 0)" '. as $step | .suspended > 1 and
        (.quantities.core_time | .value / .coverage | near(4 * ($step | .elapsed - .suspended); 0.05))'
}

gpu_setup() {
    agent_setup icx "nvml_library = $BUILD/t/agent/.libs/libnvml.so"
    agent_start STANDIN_GPUS=100,200,350/42/28,0
    export SLURM_GPUS_ON_NODE=1
}

# gpu_watts JOB STEP WATTS QUALITY
gpu_watts() {
    holds "$(record "$1" "$2")" "(.quantities.energy_gpu.value / .elapsed | near($3; 0.05)) and
        .quantities.energy_gpu.quality == \"$4\" and
        (.quantities | .energy.value - .energy_package.value - .energy_dram.value - .energy_gpu.value | fabs < 1e-6)"
}

@test "a job gets the energy of its GPUs, and a share of a MIG device" {
    gpu_setup
    SLURM_GPUS_ON_NODE=2 SLURM_STEP_GPUS=0,1 step 1 0 0 sleep 0.2
    SLURM_STEP_GPUS=2 step 2 0 0 sleep 0.2
    SLURM_STEP_GPUS=4 step 3 0 0 true
    SLURM_STEP_GPUS=9 step 4 0 0 true
    SLURM_GPUS_ON_NODE='' SLURM_STEP_GPUS=0 step 5 0 0 true
    # The step that mpirun starts has the job's list.
    SLURM_JOB_GPUS=1 step 6 0 0 sleep 0.2
    gpu_watts 6 0 200 measured
    gpu_watts 1 0 300 measured
    gpu_watts 2 0 210 apportioned
    for job in 3 4; do
        holds "$(record $job 0)" '.quantities | .energy_gpu.value == null and .energy.quality == "partial"'
    done
    holds "$(record 5 0)" '.gpus == 0 and (.quantities | .energy_gpu.value == null and .energy.quality != "partial")'
}

@test "jobs that share a GPU split it, and a step takes it from its batch step" {
    gpu_setup
    export SLURM_JOB_GPUS=1 SLURM_STEP_GPUS=1
    hold 1 batch 0
    step 1 0 0 sleep 0.2
    step 2 0 1 sleep 0.2
    gpu_watts 1 0 200 measured
    gpu_watts 2 0 100 apportioned
}

@test "a GPU's meter that also covers the CPU is neither shown nor added to the CPU's" {
    agent_setup grace "nvml_library = $BUILD/t/agent/.libs/libnvml.so"
    agent_start STANDIN_GPUS=700 STANDIN_C2C=1
    SLURM_GPUS_ON_NODE=1 SLURM_STEP_GPUS=0 step 1 0 0 sleep 0.3
    holds "$(record 1 0)" '.quantities | .energy_gpu.value == null and .energy.value == .energy_package.value and
        (.energy | .quality == "partial" and (.reason | test("whole module")))'
}

@test "a driver that is loaded after the agent has started is found, and the time before is marked" {
    agent_setup icx "nvml_library = $BATS_TEST_TMPDIR/nvml.so" 'sample_interval = 0.2' 'report_interval = 0.2'
    agent_start STANDIN_GPUS=100
    SLURM_GPUS_ON_NODE=1 SLURM_STEP_GPUS=0 hold 1 0 0
    record 1 0 '.elapsed > 0.2 and .quantities.energy_gpu.value == null'
    ln -s "$BUILD/t/agent/.libs/libnvml.so" "$BATS_TEST_TMPDIR/nvml.so"
    record 1 0 '.quantities.energy_gpu.value > 0'
    release 1 0
    holds "$(record 1 0)" '.elapsed as $all | .quantities.energy_gpu | .quality == "partial" and
        (.value / .coverage / $all | near(100; 0.1))'
}

@test "without a cgroup, a command left in the background counts" {
    agent_setup host
    agent_start
    step 1 0 0 sh -c "mkfifo $CLUSTER/done $CLUSTER/end
        ($BUILD/t/cluster/burn 0.3; echo >$CLUSTER/done; cat $CLUSTER/end) >/dev/null 2>&1 3>&- &
        cat $CLUSTER/done"
    echo >"$CLUSTER/end"
    holds "$(record 1 0)" '.quantities.cpu_time.value | near(0.3; 0.2)'
}

@test "a cgroup gives a step the CPU time of children that nobody waited for" {
    need_root
    unified=$(findmnt -nt cgroup2 -o TARGET | head -n 1)
    [ -w "$unified" ] || skip "needs cgroup v2"
    CGROUP=$(mktemp -d "$unified/jobmeter.XXXXXX")
    mkdir -p "$CGROUP/job_1/step_0/user/task_0"
    agent_setup host
    agent_start
    # The orphan burns until the kernel's limit of one second stops it.
    STEP_CGROUP=$CGROUP/job_1/step_0/user/task_0 step 1 0 0 sh -c \
        '(prlimit --cpu=1 sh -c "while :; do :; done" &) | cat'
    read -r _ microseconds <"$CGROUP/cpu.stat"
    holds "$(record 1 0)" ".quantities.cpu_time | .quality == \"measured\" and
        (.value | . > 0.5 and near($microseconds / 1e6; 0.01))"
}

@test "under cgroup v1 without cpuacct, a login's work on a job's CPUs makes its CPU time partial" {
    need_root
    [ -w /sys/fs/cgroup/freezer/tasks ] || skip "needs cgroup v1"
    CGROUP=$(mktemp -d /sys/fs/cgroup/freezer/jobmeter.XXXXXX)
    mkdir -p "$CGROUP"/job_{1,2}/step_extern
    agent_setup icx 'sample_interval = 1' 'report_interval = 1'
    agent_start
    STEP_CGROUP=$CGROUP/job_1/step_extern hold 1 extern 0-3
    STEP_CGROUP=$CGROUP/job_2/step_extern hold 2 extern 4-7
    env "${ON_NODE[@]}" taskset -c 0-3 model-dgemm 2.5
    release 1 extern
    release 2 extern
    holds "$(record 1 extern)" '.quantities.cpu_time | .quality != "measured" and (.reason | test("over ssh"))'
    holds "$(record 2 extern)" '.quantities.cpu_time.quality == "measured"'
}
