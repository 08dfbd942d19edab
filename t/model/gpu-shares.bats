#!/usr/bin/env bats
# Parts of modelled GPUs under real Slurm, and a gres.conf that leaves cards out.
# shellcheck disable=SC2016 # variables of jq and of other shells
load ../lib

setup_file() {
    ((EUID == 0)) || return 0
    cluster_start --model icx --gpus 3,quick --plugin-args timeout=5000
}

teardown_file() {
    cluster_stop
}

setup() {
    need_root
    NODE=$CLUSTER/model/n1
}

# slurm_with GRES: start Slurm anew with those resources, and standard input as gres.conf. The agent
# is left alone.
slurm_with() {
    wait_until queue_empty
    cat >"$CLUSTER/etc/gres.conf"
    sed -i "s/ Gres=[^ ]*/ Gres=$1/; s/^GresTypes=.*/GresTypes=gpu,shard/" "$SLURM_CONF"
    for name in slurmd-n1 slurmctld; do daemon_kill $name; done
    # Slurm 24.11 does not start if a job that it remembers had shards that are gone.
    rm -f "$CLUSTER"/state/slurmctld/{node,job}_state*
    sed -i "/^FirstJobId=/d; 1i FirstJobId=${BATS_TEST_NUMBER}00" "$SLURM_CONF"
    for name in slurmctld slurmd-n1; do daemon_start $name; done
    wait_until nodes_idle 1
}

@test "a job gets the card of its device file when gres.conf lists only that one" {
    slurm_with gpu:1 <<<"Name=gpu File=$NODE/gpus/nvidia1"
    job=$(submit --gres=gpu:1 --wrap 'SLURM_JOB_GPUS=1 model-gpu spin 1.5')
    holds "$(job_json "$job")" '.quantities.gpu_busy_time.value | near(1.5; 0.1)'
}

@test "jobs with shards pay by their shards, and get no work that may be the other's" {
    slurm_with gpu:1,shard:8 <<END
Name=gpu File=$NODE/gpus/nvidia0
Name=shard Count=8
END
    small=$(submit --gres=shard:1 --wrap 'touch small; until [ -e done ]; do sleep 0.1; done')
    wait_until test -e "$CLUSTER/work/small"
    large=$(submit --gres=shard:7 --wrap 'model-gpu spin 2')
    holds "$(job_json "$large")" 'step("batch") | .elapsed as $s | .quantities | .gpu_busy_time.value == null and
        .energy_gpu.quality == "apportioned" and (.energy_gpu.value / $s | near(130 * 7 / 8; 0.07))'
    touch "$CLUSTER/work/done"
    holds "$(job_json "$small")" '.quantities | .gpu_busy_time.value // 0 == 0'
    holds "$(job_json "$(submit --gres=shard:1 --wrap 'model-gpu spin 1')")" '.quantities |
        .energy_gpu.quality == "apportioned" and (.gpu_busy_time.value | near(1; 0.15))'
}

@test "a new MIG layout is followed, and each instance has its own work and its part of the energy" {
    model-gpu set "$NODE" mig=2/33/99
    model-gpu gres "$NODE" | slurm_with gpu:4
    idle=$(submit --gres=gpu:1 --wrap 'touch idle; until [ -e mig.truth ]; do sleep 0.1; done; sleep 2')
    wait_until test -e "$CLUSTER/work/idle"
    busy=$(submit --gres=gpu:1 --wrap 'model-gpu dgemm --truth mig.truth 2')
    record=$(job_json "$busy")
    holds "$(jq --slurpfile truth "$CLUSTER/work/mig.truth" '. + {truth: $truth[0]}' <<<"$record")" '
        .truth as $truth | step("batch") | .elapsed as $s | .quantities |
        (.gpu_flops.value | near($truth.gpu_flops; 0.07)) and (.gpu_mem_bytes.value | near($truth.gpu_mem_bytes; 0.07)) and
        .energy_gpu.quality == "apportioned" and
        (.energy_gpu.value | near(0.75 * (120 * $s + $truth.gpu_active_energy); 0.07))'
    holds "$(job_json "$idle")" '.quantities | .gpu_flops.value == 0 and .gpu_memory_peak.value == 0'
}
