# Checks of real jobs on the real kernel that hold however Slurm is set up.

steps_have_their_cpu_time() {
    local id job
    cp "$BUILD/t/cluster/burn" "$CLUSTER/work"
    id=$(submit -J 'three steps' --wrap './burn 0.5; srun ./burn 1.5; srun sleep 1')
    job=$(job_json "$id" '.state == "COMPLETED" and .running == false and
        ([.steps[] | select(.state == "COMPLETED" and .quantities.cpu_time.value)] | length) >= 3')
    holds "$job" '.name == "three steps"'
    holds "$job" 'step("batch").quantities.cpu_time.value | near(0.5; 0.05; 0.05)'
    holds "$job" 'step("0").quantities.cpu_time.value | near(1.5; 0.05)'
    holds "$job" 'step("1").quantities.cpu_time.value | near(0; 0; 0.05)'
    # shellcheck disable=SC2016 # jq's variable
    holds "$job" '([.steps[].quantities.cpu_time.value] | add) as $sum |
        .quantities.cpu_time | .quality == "measured" and (.value | near($sum; 1e-9))'
}

# ended_as ID STATE: the job has that state, and a CPU time for its batch step and its first step.
ended_as() {
    job_json "$1" "(.state | startswith(\"$2\")) and ([.steps[] | select(.step == \"batch\" or .step == \"0\") |
        select(.state != \"RUNNING\" and .quantities.cpu_time.value)] | length) == 2"
}

a_cancelled_job_is_recorded() {
    local id
    # shellcheck disable=SC2016 # the job's own variable
    id=$(submit --wrap 'srun sh -c "touch $SLURM_JOB_ID.up; sleep 100"')
    wait_until test -e "$CLUSTER/work/$id.up"
    scancel "$id"
    ended_as "$id" CANCELLED
}

a_requeued_job_has_a_record_for_each_attempt() {
    local id
    # shellcheck disable=SC2016 # the job's own variables
    id=$(submit --requeue --wrap '[ "$SLURM_RESTART_COUNT" ] && exec srun true
        srun sh -c "touch $SLURM_JOB_ID.up; sleep 100"')
    wait_until test -e "$CLUSTER/work/$id.up"
    scontrol requeue "$id"
    ended_as "$id" COMPLETED
    holds "$(jobmeter acct --json -j "$id")" '.jobs | length == 1'
    holds "$(jobmeter acct --json -D -j "$id")" '.jobs | length == 2 and .[1].state == "COMPLETED" and
        all(step("batch", "0").quantities.cpu_time.value)'
}

a_forged_account_changes_nothing() {
    local id
    if daemon_pid slurmdbd; then
        sacctmgr -iQ add account physics
        sacctmgr -iQ add user "$(id -un)" account=physics
    fi
    id=$(submit -A physics -J honest \
        --wrap 'SLURM_JOB_ACCOUNT=forged SLURM_JOB_USER=forged SLURM_JOB_PARTITION=forged srun true')
    holds "$(ended_as "$id" COMPLETED)" ".account == \"physics\" and .name == \"honest\" and
        .user == \"$(id -un)\" and (tostring | contains(\"forged\") | not)"
}

# dd's copying is the kernel's work, and the shell's counting is not.
kernel_time_is_told_apart() {
    local id
    # shellcheck disable=SC2016 # the job's own variables
    id=$(submit --wrap 'srun dd if=/dev/zero of=/dev/null bs=1M count=20000
        srun sh -c "i=0; while [ \$i -lt 300000 ]; do i=\$((i + 1)); done"')
    holds "$(job_json "$id")" '(step("0").quantities | .system_time.value / .cpu_time.value > 0.8) and
        (step("1").quantities | .system_time.value / .cpu_time.value < 0.2) and
        .quantities.system_time.quality == "measured"'
}

# The last step prints its bytes, which slurmstepd then reads and writes again.
steps_have_their_bytes() {
    local id size
    seq 1000000 >"$CLUSTER/work/lines"
    size=$(stat -c %s "$CLUSTER/work/lines")
    id=$(submit --wrap 'srun sh -c "dd if=/dev/zero of=zeros bs=1M count=30; dd if=zeros of=/dev/null; true"
        srun sort -o sorted lines
        srun cat lines >/dev/null')
    holds "$(job_json "$id")" "
        def moved(\$bytes): [.quantities | .io_read_bytes, .io_write_bytes] |
            all(.quality == \"measured\" and (.value | near(\$bytes; 0.02)));
        (step(\"0\") | moved(60 * 1048576)) and (step(\"1\") | moved($size)) and (step(\"2\") | moved($size))"
}
