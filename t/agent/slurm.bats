#!/usr/bin/env bats
# Both plugins in a real Slurm with slurmdbd, on a modelled node with two stand-in GPUs.
load ../lib

setup_file() {
    cluster_start --accounting --model icx --plugin-args timeout=5000 \
        --jobmeter-conf '[agent]' --jobmeter-conf "nvml_library = $BUILD/t/agent/.libs/libnvml.so"
}

teardown_file() {
    cluster_stop
}

sacct_has_ended() {
    [ "$(sacct -nP -j "$1" -o State | sort -u)" = COMPLETED ]
}

@test "sacct shows each job's and step's own energy, and the busy job's is more" {
    daemon_kill slurmd-n1
    daemon_start slurmd-n1 JOBMETER_TIMEOUT=5000
    wait_until nodes_idle 1
    busy=$(submit -c 6 --wrap 'model-dgemm 1; srun -c 6 model-dgemm 3')
    idle=$(submit -c 6 --wrap 'model-idle 1; srun -c 6 model-idle 3')
    declare -A joules
    for job in "$busy" "$idle"; do
        ours=$(job_json "$job")
        wait_until sacct_has_ended "$job"
        while IFS='|' read -r id slurms; do
            filter=.
            if [[ $id == *.* ]]; then filter="step(\"${id#*.}\")"; fi
            joules[$id]=$slurms
            [[ $id == *.extern ]] || holds "$ours" "$filter | .quantities.energy.value | near($slurms; 0.02; 1)"
        done < <(sacct -nP -j "$job" -o JobID,ConsumedEnergyRaw)
    done
    ((${#joules[@]} == 8 && joules[$idle] > 0 && 2 * joules[$busy] > 3 * joules[$idle]))
}

@test "scontrol shows the node's power" {
    has_watts() { scontrol show node n1 | grep -E 'CurrentWatts=[1-9][0-9]{1,3} '; }
    wait_until has_watts
}

@test "an unknown group is refused at submission, with the cause" {
    run ! sbatch --jobmeter=summary,FLOPS_XP --wrap true
    [[ $output == *FLOPS_XP* ]]
}

@test "the summary goes to standard error alone, also under --export=NONE" {
    run --separate-stderr -0 srun --jobmeter=summary echo hello
    # shellcheck disable=SC2154 # run sets it
    [[ $output == hello && $stderr == *"jobmeter:   energy "* ]]
    job=$(submit --export=NONE --jobmeter=summary,flops_dp -o out -e err --wrap 'srun /bin/echo hello')
    holds "$(job_json "$job")" '.quantities.flops_dp.quality == "measured"'
    [ "$(<"$CLUSTER/work/out")" = hello ]
    [ "$(grep -c ' ran for ' "$CLUSTER/work/err")" = 1 ]
}

@test "a job that holds the node is measured, although its steps share the sockets" {
    job=$(submit --exclusive --wrap 'srun -n 1 -c 4 --exact model-stream 0.5')
    holds "$(job_json "$job")" '(.quantities | [.energy, .mem_bytes, .flops | .quality] | unique) == ["measured"] and
        step("0").quantities.energy.quality == "apportioned"'
}

@test "a quarter of a job that counts another group is missing from its FLOP's coverage" {
    job=$(job_json "$(submit -c 4 --wrap 'srun -c 4 model-dgemm 3; srun -c 4 --jobmeter=L2 model-dgemm 1')")
    # shellcheck disable=SC2016 # jq's variable
    holds "$job" '(1 - step("1").elapsed / step("batch").elapsed) as $counted | $counted < 0.88 and
        (.quantities.flops | .quality == "partial" and (.coverage | near($counted; 0.03)))'
}

@test "with the agent hung, then killed, jobs complete and the node stays up" {
    echo "optional $CLUSTER/lib/jobmeter/jobmeter.so socket=$CLUSTER/run/agent-%n.sock" >"$CLUSTER/etc/plugstack.conf"
    daemon_kill slurmd-n1
    daemon_start slurmd-n1
    for signal in STOP KILL; do
        daemon_kill agent-n1 $signal
        job=$(submit --wrap 'srun true')
        wait_until job_in_state "$job" COMPLETED
    done
    no_node_drained
}
