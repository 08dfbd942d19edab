# Draw a scenario from a seed: Slurm's settings, the nodes, the jobs and the faults. The same seed
# gives the same scenario under any bash. Only Slurm's timing differs from run to run.
# shellcheck disable=SC2034,SC2154 # between and pick set variables, and t/scenarios/play reads them
# shellcheck disable=SC2016 # job scripts expand their own variables

JOBS_IN_A_SCENARIO=22 # submissions; arrays make more jobs of them

# between VARIABLE LOW HIGH
between() {
    seed=$(((seed * 1103515245 + 12345) % 2147483648))
    printf -v "$1" %d $(($2 + (seed >> 12) % ($3 - $2 + 1)))
}

# pick VARIABLE CHOICE...
pick() {
    local index
    between index 2 $#
    printf -v "$1" %s "${!index}"
}

# one_in N
one_in() {
    local drawn
    between drawn 1 "$1"
    ((drawn == 1))
}

slurm_line() {
    cluster_arguments+=(--slurm-conf "$1")
}

# Sets nodes, cores (of a node), threads (of a core) and slurm_cpus (of a node).
draw_nodes() {
    local cpu i per_socket form kinds=(skx clx icx spr emr gnr zen2 zen3 zen4 zen5 bdx hsx)
    between nodes 2 3
    pick per_socket 4 6 8
    pick threads 1 2
    cores=$((2 * per_socket)) slurm_cpus=$((2 * per_socket * threads))
    ((threads == 2)) || kinds+=(srf grace graviton4 v2 n1)
    pick cpu "${kinds[@]}"
    for ((i = 0; i < nodes; i++)); do
        if one_in 4; then pick cpu "${kinds[@]}"; fi
        cluster_arguments+=(--model "$cpu,sockets=2,cores=$per_socket,threads=$threads")
    done
    pick form threads threads cores boards count
    case $form in
    threads) node_line="CPUs=$slurm_cpus Sockets=2 CoresPerSocket=$per_socket ThreadsPerCore=$threads" ;;
    cores) node_line="CPUs=$cores Sockets=2 CoresPerSocket=$per_socket ThreadsPerCore=$threads" slurm_cpus=$cores ;;
    boards) node_line="Boards=1 SocketsPerBoard=2 CoresPerSocket=$per_socket ThreadsPerCore=$threads" ;;
    count) node_line="CPUs=$slurm_cpus" ;;
    esac
    cluster_arguments+=(--nodes "$nodes" --node-spec "$node_line RealMemory=64000")
}

# Sets accounting, contain, select, gang and bound.
draw_slurm() {
    pick accounting true false
    pick contain true true false
    pick select CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_Socket CR_Socket_Memory \
        CR_Core,CR_ONE_TASK_PER_CORE linear
    gang=false bound=true
    if one_in 8; then gang=true; elif one_in 8; then bound=false; fi

    if $accounting; then cluster_arguments+=(--accounting); fi
    # The line cannot be empty, and Serial does nothing where there is no prolog.
    if $contain; then slurm_line PrologFlags=Contain; else slurm_line PrologFlags=Serial; fi
    if [ "$select" = linear ]; then
        slurm_line SelectType=select/linear
        slurm_line SelectTypeParameters=CR_Memory
    else
        slurm_line "SelectTypeParameters=$select"
    fi
    slurm_line DefMemPerCPU=100
    slurm_line MinJobAge=3600
    $bound || slurm_line TaskPlugin=task/none
    if $gang; then
        slurm_line PreemptMode=GANG
        slurm_line SchedulerTimeSlice=5
        cluster_arguments+=(--partition-spec OverSubscribe=FORCE:2)
    fi
}

# Sets faults to lines of "KIND NODE START SECONDS". Half of all scenarios have none.
draw_faults() {
    local count kind node start length
    faults=()
    pick count 0 0 0 1 2 3
    while ((count--)); do
        pick kind agent-killed agent-stopped server-killed slurmctld-killed slurmd-killed \
            slurmdbd-killed full-outbox dead-energy dead-memory clock-ahead clock-behind
        between node 1 "$nodes"
        between start 3 25
        between length 2 14
        if [[ ${faults[*]} == *${kind%-*}-* ]] || [ "$kind $accounting" = "slurmdbd-killed false" ]; then continue; fi
        faults+=("$kind n$node $start $length")
    done
    if has_fault full-outbox; then cluster_arguments+=(--jobmeter-conf '[agent]' --jobmeter-conf 'outbox_size = 64K'); fi
}

has_fault() {
    [[ ${faults[*]} == *$1* ]]
}

# draw_work VARIABLE: a workload's command line.
draw_work() {
    local name seconds busy
    pick name dgemm dgemm stream stream scalar mixed mixed idle
    between seconds 20 60
    pick busy 1 1 1 0.6 0.25
    printf -v "$1" 'model-%s --busy %s %d.%d' "$name" "$busy" $((seconds / 10)) $((seconds % 10))
    # A task that nothing binds would work on the whole node.
    $bound || printf -v "$1" '%s --cpus %d' "${!1}" "$cpus"
}

# Add one line to jobs: "KIND|OPTIONS|SCRIPT". A script that is to be acted on says when it runs.
draw_job() {
    local kind cpus tasks pause work more options script
    pick kind plain plain plain tasks no-srun phases part nodes srun salloc salloc array overlap \
        side-by-side suspend resize requeue cancel cancel-waiting failing exclusive other-group heterogeneous
    # A launch credential outlives a clock step, and a requeued job waits for it to expire.
    if [ "$kind" = requeue ] && has_fault clock; then kind=plain; fi
    # The truth of a resize does not allow for suspensions.
    if [ "$kind" = resize ] && $gang; then kind=nodes; fi
    pick cpus 1 2 2 4
    pick tasks 2 3
    between pause 1 3
    draw_work work
    draw_work more
    options="-c $cpus" script="srun -c $cpus $work"
    case $kind in
    tasks) options="-N 1 -n $tasks -c $cpus" ;;
    no-srun) script=$work ;;
    phases) script="sleep $pause; $script; sleep 1; srun -c $cpus $more" ;;
    part) options="-N 1 -n $tasks -c $cpus" script="srun -n 1 -c $cpus $work" ;;
    nodes) options="-N 2 -n 2 -c $cpus" script="sleep $((pause - 1)); $script" ;;
    srun) script=$work ;;
    salloc) options="-n 2 -c $cpus" script="sleep $pause; srun -N 1 -n 1 -c $cpus $work; sleep 1" ;;
    array) options+=" --array 1-$((tasks + 1))" ;;
    overlap) script="srun --overlap -c $cpus $work & srun --overlap -c $cpus $more; wait" ;;
    side-by-side)
        options="-N 1 -n 2 -c $cpus"
        script="srun --exact -n 1 -c $cpus $work & srun --exact -n 1 -c $cpus $more; wait"
        ;;
    suspend | requeue | cancel) script="touch \$SLURM_JOB_ID.runs; $script; srun -c $cpus $more" ;;
    resize)
        options="-N 2 -n 2 -c $cpus"
        script+='; scontrol update job $SLURM_JOB_ID NumNodes=1 && . ./slurm_job_${SLURM_JOB_ID}_resize.sh'
        script+="; srun -N 1 -n 1 -c $cpus $more"
        ;;
    cancel-waiting) options+=" --begin now+1hour" ;;
    failing) script+="; exit 3" ;;
    exclusive) options="-N 1 --exclusive" script="srun $work" ;;
    other-group) script+="; srun --jobmeter=L2 -c $cpus $work" ;;
    heterogeneous) options+=" : -c 2" script="srun -c $cpus $work : -c 2 $more" ;;
    esac
    jobs+=("$kind|$options|$script")
}

# One cluster in five has GPUs, and six jobs for them. Slurm does not let jobs take turns on a GPU.
draw_gpus() {
    local i count work seconds
    if $gang || ! one_in 5; then return 0; fi
    cluster_arguments+=(--gpus 3)
    for ((i = 0; i < 6; i++)); do
        pick count 1 1 2
        pick work gemm dgemm triad idle
        between seconds 3 6
        work="srun --gres=gpu:$count model-gpu $work --gpus 1 $seconds"
        if one_in 2; then
            jobs+=("gpu|--gres=gpu:$count|$work")
        else
            jobs+=("salloc|--gres=gpu:$count|sleep 2; $work; sleep 2")
        fi
    done
}

# draw_scenario SEED
draw_scenario() {
    local seed=$(($1 * 7919 + 13)) i
    cluster_arguments=() jobs=()
    for i in 1 2 3; do one_in 2 || true; done
    draw_nodes
    draw_slurm
    draw_faults
    for ((i = 0; i < JOBS_IN_A_SCENARIO; i++)); do draw_job; done
    draw_gpus
    if has_fault full-outbox; then
        jobs[0]='many-steps|-c 2|srun model-dgemm 2; for i in $(seq 80); do srun true; done'
    fi
}
