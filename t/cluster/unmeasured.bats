#!/usr/bin/env bats
# Under "measure = no" nothing of a job's use is stored under the job, and the meters still add up.
# shellcheck disable=SC2016 # the jobs' variables
load ../lib
load ../server/lib

setup_file() {
    ((EUID == 0)) || return 0
    cluster_start --model icx --gpus 2 --slurm-conf PrologFlags=Contain --plugin-args timeout=5000 \
        --jobmeter-conf '[partition main]' --jobmeter-conf 'measure = no' \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 0.3' --jobmeter-conf 'report_interval = 0.3'
}

setup() {
    need_root
}

teardown_file() {
    cluster_stop
}

# Print the id of a job that has computed on 8 CPUs, once its records are final.
run_job() {
    local id
    id=$(submit -n 1 -c 8 "${@:2}" --wrap "srun -c 8 model-dgemm --truth $1 2")
    job_json "$id" '.state == "COMPLETED" and (.steps | length > 1 and all(.running == false))' >/dev/null
    echo "$id"
}

total_is_whole() {
    holds "$(jobmeter summary -a --json)" '[.all_jobs, .total | .quantities.energy.quality == "partial"] == [true, false]'
}

# not_measured QUANTITY
not_measured() {
    sql "SELECT total($1) FROM unmeasured"
}

@test "only the job that asks is measured, and the other's energy is on a nameless line" {
    cd "$CLUSTER/work"
    asked=$(run_job asked --jobmeter=on)
    left=$(run_job left)
    holds "$(job_json "$asked")" '.quantities.flops.quality == "measured" and .quantities.energy.value > 0'
    holds "$(jobmeter acct -j "$left" --json)" '.jobs[0] | all(., .steps[]; all(.quantities[]; .value == null)) and
        (.quantities.energy.reason | test("--jobmeter=on"))'
    sql_is 'SELECT DISTINCT job_id FROM series JOIN jobs ON id = job' "$asked"

    has_all() {
        jobmeter summary -a --by user --json | jq -e ".not_measured.quantities.energy.value >
            0.8 * $(jq .energy left)" >/dev/null
    }
    wait_until has_all
    for key in user node; do
        holds "$(jobmeter summary -a --by "$key" --json)" '([.all_jobs, .idle, .not_measured |
            .quantities.energy.value] | add) / .total.quantities.energy.value | near(1; 1e-6)'
        jobmeter summary -a --by "$key" | grep '^(not measured)'
    done

    wait_until total_is_whole

    # Each joule goes to that line once, also across a restart of the agent and of the server.
    energy() { jobmeter summary -a --json | jq .not_measured.quantities.energy.value; }
    daemon_kill agent-n1 TERM
    before=$(energy)
    daemon_kill server TERM
    daemon_start server
    daemon_start agent-n1
    wait_until sql_is 'SELECT count(*) > 1 FROM idle WHERE revision > 0' 1
    holds "$(energy)" "near($before; 1e-9) and . > 0.8 * $(jq .energy left) and . < 2 * $(jq .energy left)"
}

@test "an allocation that runs no step is not measured either" {
    id=$(salloc -Q sh -c 'echo $SLURM_JOB_ID; sleep 0.5')
    holds "$(job_json "$id" '.steps | length == 1 and all(.running == false)')" \
        'all(.steps[].quantities[]; .value == null)'
}

@test "the extern step follows its job, and nothing of a GPU is kept but its energy on that line" {
    gpu_job() {
        local id
        id=$(submit --gres=gpu:1 "$@" --wrap 'srun model-gpu triad 2')
        job_json "$id" '.state == "COMPLETED" and (.steps | length == 3 and all(.running == false))'
    }
    asked=$(gpu_job --jobmeter=on)
    holds "$asked" '.quantities.gpu_busy_time.value > 1 and all(.steps[]; .quantities.energy.value != null)'
    daemon_kill server TERM
    before=$(not_measured energy_gpu)
    daemon_start server

    left=$(gpu_job)
    holds "$left" '.gpus == 1 and all(., .steps[]; all(.quantities[]; .value == null))'
    daemon_kill agent-n1 TERM
    daemon_kill server TERM
    for table in devices series; do
        sql_is "SELECT count(*) FROM $table JOIN jobs ON id = job WHERE job_id = $(jq .job_id <<<"$left")" 0
    done
    holds "$(not_measured energy_gpu)" ". - $before | near($(jq .quantities.energy_gpu.value <<<"$asked"); 0.5)"
}
