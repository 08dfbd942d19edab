/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/web/made_up_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/total.h"
#include "store/facts.h"

#define POINTS 96
#define SETUP_POINTS 4 /* step 0; the rest is step 1 */
#define CHECKPOINT_POINTS 24
#define CLOCK_HZ 2.6e9
#define MIB_PER_CORE 4096

static const struct device_peaks gpu = {141e9, 67e12, 67e12, 989e12, 4.8e12};
static const struct program files = {"setup", 0.4, 1.4, 0.05e9, 0.8, 0.3e9, 3, .memory_share = 0};

static int64_t point_start(const struct job *job, int point)
{
    return job->start + (job->end - job->start) * point / POINTS;
}

static void gpu_rates(const struct program *work, uint32_t index, double pace,
                      double rates[NQUANTITIES])
{
    double busy = index < work->gpus_used ? fmin(1, work->gpu_busy * pace) : 0;

    for (int q = 0; q < NQUANTITIES; q++)
        rates[q] = quantities[q].scope == SCOPE_DEVICE ? 0 : NAN;
    rates[Q_GPU_TIME] = 1;
    rates[Q_GPU_BUSY_TIME] = busy;
    rates[Q_GPU_SM_TIME] = 0.9 * busy;
    rates[Q_GPU_MEMORY_PEAK] = busy > 0 ? 0.6 * gpu.memory : 0;
    rates[Q_GPU_MEM_BYTES] = busy * work->gpu_bandwidth_share * gpu.bandwidth;
    rates[Q_GPU_PCIE_BYTES] = 4e8 * busy;
    rates[Q_GPU_FLOPS] = rates[Q_GPU_FLOPS_TENSOR] = busy * work->gpu_flop_share * gpu.flops_tensor;
    rates[Q_ENERGY_GPU] = GPU_IDLE_WATTS + 560 * busy;
}

static void combine(double *total, int q, double value)
{
    if (!isnan(value))
        *total = isnan(*total)          ? value
                 : quantities[q].is_max ? fmax(*total, value)
                                        : *total + value;
}

static void cpu_rates(const struct job *job, const struct program *work, double pace, double clock,
                      double rates[NQUANTITIES])
{
    double cores = job->cores, busy = work->busy * cores, done = busy * pace * clock;

    for (int q = 0; q < NQUANTITIES; q++)
        rates[q] = quantities[q].scope == SCOPE_STEP ? 0 : NAN;
    rates[Q_CORE_TIME] = cores;
    rates[Q_CPU_TIME] = busy;
    rates[Q_SYSTEM_TIME] = 0.02 * busy;
    rates[Q_MAX_THREAD_TIME] = fmin(1, busy);
    rates[Q_MEMORY_PEAK] = job->program->memory_share * job->luck * cores * MIB_PER_CORE * 0x1p20;
    rates[Q_IO_READ_BYTES] = rates[Q_IO_WRITE_BYTES] = cores * (work == &files ? 4e6 : 2e4);
    rates[Q_CYCLES] = busy * CLOCK_HZ * clock;
    rates[Q_INSTRUCTIONS] = done * CLOCK_HZ * work->ipc;
    rates[Q_FLOPS] = rates[Q_FLOPS_DP] = done * work->flops;
    rates[Q_FLOPS_SP] = 0;
    rates[Q_FLOPS_SCALAR] = rates[Q_FLOPS] * work->scalar_share;
    rates[Q_MEM_BYTES] = busy * sqrt(pace) * clock * work->bytes;
    rates[Q_MEM_READ_BYTES] = 0.7 * rates[Q_MEM_BYTES];
    rates[Q_MEM_WRITE_BYTES] = 0.3 * rates[Q_MEM_BYTES];
    rates[Q_MEM_OTHERS_BYTES] = job->cores < NODE_CORES ? 8e9 : 0;
    rates[Q_ENERGY_PACKAGE] =
        PACKAGE_IDLE_WATTS * cores + (work->watts - PACKAGE_IDLE_WATTS) * busy;
    rates[Q_ENERGY_DRAM] = DRAM_IDLE_WATTS * cores + 1e-10 * rates[Q_MEM_BYTES];
    rates[Q_ENERGY] = rates[Q_ENERGY_PACKAGE] + rates[Q_ENERGY_DRAM];
    rates[Q_AGENT_TIME] = 1e-4;
}

/* The node's rates are the first, and each GPU's follow. */
typedef double rate_table[1 + NODE_GPUS][NQUANTITIES];

static void point_rates(const struct job *job, uint32_t node, int point, rate_table rates)
{
    bool does_files = point < SETUP_POINTS || point % CHECKPOINT_POINTS == 0;
    const struct program *work = does_files ? &files : job->program;
    double pace = job->luck * (1 + 0.05 * sin(job->id + point / 3.0) + 0.01 * sin(node * 13.0));

    cpu_rates(job, work, pace, job->nodes[node].clock, rates[0]);
    for (uint32_t i = 0; i < job->nodes[node].gpus; i++) {
        gpu_rates(work, i, pace, rates[1 + i]);
        for (int q = 0; q < NQUANTITIES; q++)
            combine(&rates[0][q], q, rates[1 + i][q]);
        rates[0][Q_ENERGY] += rates[1 + i][Q_ENERGY_GPU];
    }
}

void job_rates(const struct job *job, uint32_t node, int64_t time, double rates[NQUANTITIES])
{
    rate_table table;

    point_rates(job, node, (int)((time - job->start) * POINTS / (job->end - job->start)), table);
    memcpy(rates, table[0], sizeof table[0]);
}

/* Add the points of a step to its totals and to the job's series. */
static void play(const struct job *job, uint32_t node, int from, int to, int64_t now,
                 rate_table totals, struct series *series)
{
    static const char *const gpu_names[1 + NODE_GPUS] = {NULL, "0", "1", "2", "3"};

    for (int point = from; point < to && point_start(job, point) < now; point++) {
        int64_t end = MIN(now, point_start(job, point + 1));
        rate_table rates;

        point_rates(job, node, point, rates);
        series_append(series, 1000 * (end - job->start), point + 1 == to);
        for (uint32_t i = 0; i <= job->nodes[node].gpus; i++)
            for (int q = 0; q < NQUANTITIES; q++) {
                double amount =
                    rates[i][q] *
                    (quantities[q].is_max ? 1 : (double)(end - point_start(job, point)));

                combine(&totals[i][q], q, amount);
                if ((quantity_has_rate(q) || (i > 0 && q == Q_ENERGY_GPU)) && !isnan(amount))
                    series_put(series, q, gpu_names[i], amount, 1);
            }
    }
}

static void to_amounts(const struct job *job, const double *values, struct amount *of)
{
    for (int q = 0; q < NQUANTITIES; q++) {
        bool is_shared = job->cores < NODE_CORES && quantities[q].scope == SCOPE_SOCKET;

        of[q] = !isnan(values[q])
                    ? amount_of(values[q], is_shared ? QUALITY_APPORTIONED : QUALITY_MEASURED)
                : quantities[q].scope == SCOPE_DEVICE
                    ? amount_not_applicable("the job has no GPUs")
                    : amount_not_applicable("the node has no such meter");
    }
}

/* The batch step only waits for the others, and so has none of the points. */
struct step {
    uint32_t id;
    int from, to;
};

static int put_record(struct store *store, const struct job *job, const struct step *step,
                      uint32_t node, int64_t now, struct series *series, struct error *error)
{
    int64_t start = point_start(job, step->from), end = point_start(job, step->to);
    struct record record;
    rate_table totals;
    int rc;

    point_rates(job, node, 0, totals);
    for (uint32_t i = 0; i <= job->nodes[node].gpus; i++)
        for (int q = 0; q < NQUANTITIES; q++)
            totals[i][q] *= 0;
    if (step->id != STEP_BATCH)
        play(job, node, step->from, step->to, now, totals, series);

    record_init(&record);
    record.origin = (struct origin){.job_id = job->id, .uid = job->uid, .start_ms = 1000 * start};
    memcpy(record.origin.node, job->nodes[node].name, NAME_SIZE);
    record.step_id = step->id;
    record.revision = (uint32_t)(now - job->start);
    record.state = now < end ? RECORD_RUNNING : RECORD_ENDED;
    record.end_ms = 1000 * MIN(now, end);
    record.elapsed = (double)(MIN(now, end) - start);
    record.cpus = record.job_cpus = job->cores;
    record.gpus = job->nodes[node].gpus;
    snprintf(record.group, NAME_SIZE, "default");
    to_amounts(job, totals[0], record.amounts.of);
    derive_energy(record.amounts.of);
    record.devices = record.gpus ? json_array() : NULL;
    for (uint32_t i = 0; i < record.gpus; i++) {
        struct device_figures device = {"gpu", (char[]){(char)('0' + i), '\0'}, "Made-up GPU",
                                        .peaks = gpu};

        to_amounts(job, totals[1 + i], device.amounts.of);
        json_array_append_new(record.devices,
                              device_to_json(&device, GPU_QUANTITIES | BIT(Q_ENERGY_GPU)));
    }
    rc = store_put_record(store, &record, error);
    json_decref(record.devices);
    return rc;
}

/* Of the job, or with a step of that. */
static int put_facts(struct store *store, const struct job *job, const struct step *step,
                     int64_t now, struct error *error)
{
    int64_t end = step ? point_start(job, step->to) : job->end;
    bool is_batch = step && step->id == STEP_BATCH;
    char nodelist[3 * NAME_SIZE], memory[NAME_SIZE];
    const char *first = job->nodes->name;
    int digits = (int)strcspn(first, "0123456789");
    struct facts facts;

    facts_init(&facts, SOURCE_SACCT, job->id);
    facts.is_step = step != NULL;
    facts.step_id = step ? step->id : 0;
    facts.name = is_batch ? "batch" : step && step->id == 0 ? files.name : job->program->name;
    facts.uid = facts.gid = job->uid;
    facts.user = job->user;
    facts.account = job->account;
    facts.partition = job->partition;
    facts.qos = "normal";
    facts.nnodes = is_batch ? 1 : job->nnodes;
    snprintf(nodelist, sizeof nodelist, "%.*s[%s-%s]", digits, first, first + digits,
             job->nodes[job->nnodes - 1].name + digits);
    facts.nodelist = facts.nnodes > 1 ? nodelist : first;
    facts.ncpus = facts.req_cpus = facts.nnodes * job->cores;
    facts.ntasks = is_batch ? 1 : facts.ncpus;
    facts.alloc_mem = facts.ncpus * MIB_PER_CORE;
    snprintf(memory, sizeof memory, "%lldM", (long long)facts.alloc_mem);
    facts.req_mem = memory;
    facts.timelimit =
        (int64_t)ceil(job->program->limit_factor * (double)(job->end - job->start) / 3600) * 60;
    facts.time_submit = facts.time_eligible = job->start - 7 * (int64_t)(job->id % 100);
    facts.time_start = point_start(job, step ? step->from : 0);
    facts.state = now < end ? "RUNNING" : end < job->end ? "COMPLETED" : job->last_state;
    facts.exit_code = strcmp(facts.state, "FAILED") == 0;
    facts.exit_signal = facts.suspended = 0;
    if (now >= end) {
        facts.time_end = end;
        facts.slurm_elapsed = end - facts.time_start;
    }
    if (job->array_id) {
        facts.array_job_id = job->array_id;
        facts.array_task_id = job->id - job->array_id;
    }
    return store_put_facts(store, &facts, error);
}

static int put_series(struct store *store, const struct job *job, uint32_t node, int64_t now,
                      const struct series *series, struct error *error)
{
    struct packed_series packed = {
        {.job_id = job->id, .uid = job->uid, .start_ms = 1000 * job->start},
        .revision = (uint32_t)(now - job->start)};
    int rc;

    memcpy(packed.origin.node, job->nodes[node].name, NAME_SIZE);
    series_pack(series, &packed.packed);
    rc = store_put_series(store, &packed, error);
    free(packed.packed.data);
    return rc;
}

int job_put(struct store *store, const struct job *job, int64_t now, struct error *error)
{
    static const struct step steps[] = {
        {STEP_BATCH, 0, POINTS}, {0, 0, SETUP_POINTS}, {1, SETUP_POINTS, POINTS}};
    size_t nsteps = point_start(job, SETUP_POINTS) < now ? 3 : 2;
    int rc = put_facts(store, job, NULL, now, error);

    for (size_t i = 0; rc == 0 && i < nsteps; i++)
        rc = put_facts(store, job, &steps[i], now, error);
    for (uint32_t node = 0; rc == 0 && node < job->nnodes; node++) {
        struct series series = {0};

        for (size_t i = node > 0; rc == 0 && i < nsteps; i++)
            rc = put_record(store, job, &steps[i], node, now, &series, error);
        if (rc == 0)
            rc = put_series(store, job, node, now, &series, error);
        series_release(&series);
    }
    return rc;
}
