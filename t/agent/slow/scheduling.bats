#!/usr/bin/env bats
# Real Slurm with its default waits: jobs that take turns, and a burst of steps on a busy node.
load ../../lib

teardown() {
    cluster_stop
}

@test "under gang scheduling, a scalar job and a DGEMM job each get their own FLOP" {
    cluster_start --model icx --plugin-args timeout=5000 --slurm-conf PreemptMode=GANG \
        --slurm-conf SchedulerTimeSlice=15 --partition-spec OverSubscribe=FORCE:2
    declare -A ids
    # Slurm lets the second job run beside the first for a second, and only then suspends it.
    for work in dgemm scalar; do
        ids[$work]=$(submit -c 32 --wrap "model-$work --truth $work.truth 32")
        sleep 3
    done
    for work in dgemm scalar; do
        job=$(job_json "${ids[$work]}")
        holds "$job" ".quantities.flops | .quality != \"partial\" and
            (.value | near($(jq .flops "$CLUSTER/work/$work.truth"); 0.15))"
    done
}

# Outside systemd, the scheduler's group for the agent's session stands for the unit's cgroup.
give_agent_the_units_priority() {
    local nice pid
    nice=$(sed -n 's/^Nice=//p' "$TOP/packaging/jobmeterd.service.in")
    pid=$(daemon_pid agent-n1)
    renice -n "$nice" -p "$pid" || skip "may not raise a priority"
    [ ! -e "/proc/$pid/autogroup" ] || echo "$nice" >"/proc/$pid/autogroup"
}

@test "at its unit's priority, the agent gives sacct the energy of each of 24 steps that start at once" {
    need_root
    cluster_start --accounting --model icx
    give_agent_the_units_priority
    cp "$BUILD/t/cluster/burn" "$CLUSTER/work"
    # shellcheck disable=SC2016 # the job's own shell
    id=$(submit -n 24 --wrap 'for i in $(seq 24); do
        srun --exact -n 1 sh -c "model-dgemm 0.3; ./burn 0.1" & done; wait')
    all_have_ended() { [ "$(sacct -nP -j "$id" -o State | grep -cx COMPLETED)" = 27 ]; }
    wait_until all_have_ended
    [ "$(sacct -nP -j "$id" -o ConsumedEnergyRaw | grep -c '^[1-9]')" = 27 ]
}
