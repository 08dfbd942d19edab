/* SPDX-License-Identifier: GPL-2.0-or-later */
/* usage: fill [--series] [--nodes COUNT] FILE N
 * Write a server database of N made-up jobs through the product's own store: ids 1 to N over the
 * year 2026, each on one node with a batch step and one more, of 1,000 users and 100 accounts.
 * With --series, each job also has a full time series. There are 500 nodes, or COUNT. The same
 * arguments give the same jobs. */
#include <getopt.h>
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/total.h"
#include "server/rollup_maker.h"
#include "store/facts.h"
#include "t/acct/fixture.h"

#define YEAR_START 1767225600
#define YEAR_SECONDS (365 * 86400)
#define USERS 1000
#define ACCOUNTS 100
#define MAX_JOBS 60000000
#define MAX_NODES 100000
#define NODE_CORES 64
#define UPTIME_SECONDS (60 * 86400)
#define FIRST_UID 20000
#define JOBS_PER_COMMIT 2000
#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

/* What one busy core does in a second. */
static const struct workload {
    const char *name;
    double busy, ipc, flops, scalar, bytes, watts;
} workloads[] = {
    {"vasp", 0.98, 2.6, 21e9, 0.02, 1.1e9, 4.4},     {"gromacs", 0.96, 2.1, 34e9, 0.03, 0.2e9, 4.2},
    {"openfoam", 0.97, 0.8, 0.7e9, 0.7, 4.2e9, 3.6}, {"wrf", 0.93, 1.2, 2.2e9, 0.3, 3.1e9, 3.7},
    {"python", 0.35, 1.7, 0.2e9, 0.9, 0.3e9, 2.9},   {"blast", 0.80, 1.5, 0.01e9, 1, 0.8e9, 3.2},
    {"jupyter", 0.03, 1.0, 0.1e9, 0.8, 0.2e9, 2.5},
};

struct job {
    struct facts facts;
    const struct workload *work;
    char user[NAME_SIZE], account[NAME_SIZE], node[NAME_SIZE];
};

static unsigned short seed[3] = {20, 26, 1};
static size_t nnodes = 500;

static double uniform(void)
{
    return erand48(seed);
}

static size_t pick(size_t count)
{
    return (size_t)(uniform() * (double)count);
}

/* From 10 seconds to 12 hours, and one job in 2,000 for two to five weeks. */
static int64_t pick_duration(uint32_t id)
{
    return (int64_t)(id % 2000 == 50 ? (14 + 21 * uniform()) * 86400 : 10 * pow(4320, uniform()));
}

static void pick_owner(struct job *job, const struct passwd *nobody)
{
    unsigned user = job->facts.job_id == 1 ? 0 : pick(USERS);
    job->facts.uid = user == 0 && nobody ? nobody->pw_uid : FIRST_UID + user;
    job->facts.gid = user == 0 && nobody ? nobody->pw_gid : FIRST_UID + user % ACCOUNTS;
    snprintf(job->user, NAME_SIZE, user == 0 ? "nobody" : "user%03u", user);
    snprintf(job->account, NAME_SIZE, "project%02u", user % ACCOUNTS);
    job->facts.user = job->user;
    job->facts.account = job->account;
}

static void pick_job(struct job *job, uint32_t id, uint32_t count, const struct passwd *nobody)
{
    struct facts *facts = &job->facts;
    int64_t duration = pick_duration(id);
    double fate = uniform();

    facts_init(facts, SOURCE_SACCT, id);
    pick_owner(job, nobody);
    job->work = &workloads[pick(LENGTH(workloads))];
    snprintf(job->node, NAME_SIZE, "n%03zu", 1 + pick(nnodes));
    facts->time_submit = facts->time_eligible =
        YEAR_START + (int64_t)(id - 1) * YEAR_SECONDS / count;
    facts->time_start = facts->time_submit + (int64_t)pow(1800, uniform());
    facts->time_end = facts->time_start + duration;
    facts->slurm_elapsed = duration;
    facts->timelimit = (duration / 3600 + 1) * 60;
    facts->state = fate < 0.9 ? "COMPLETED" : fate < 0.97 ? "FAILED" : "CANCELLED";
    facts->cancelled_by = fate < 0.97 ? FACT_UNKNOWN : facts->uid;
    facts->exit_code = fate >= 0.9 && fate < 0.97;
    facts->exit_signal = facts->suspended = 0;
    facts->ncpus = facts->req_cpus = 1 << pick(7);
    facts->nnodes = 1;
    facts->nodelist = job->node;
    facts->name = job->work->name;
    facts->partition = duration > 86400 ? "long" : "main";
    facts->qos = "normal";
    facts->req_mem = "4096M";
}

/* The amounts of cores that are held for some seconds, and busy for a share of them. */
static void count_work(struct amount *of, const struct job *job, double seconds, double busy)
{
    const struct workload *work = job->work;
    enum quality shared = job->facts.ncpus == NODE_CORES ? QUALITY_MEASURED : QUALITY_APPORTIONED;
    double held = seconds * (double)job->facts.ncpus, used = held * busy * (0.9 + 0.1 * uniform());
    double flops = used * work->flops * (0.5 + uniform()),
           bytes = used * work->bytes * (0.5 + uniform());
    double package = 1.4 * held + (work->watts - 1.4) * used, dram = 0.3 * held + 1e-10 * bytes;

    /* Any quantity that is not named below grows with the CPU time. */
    for (int q = 0; q < NQUANTITIES; q++)
        of[q] =
            quantities[q].scope == SCOPE_DEVICE
                ? amount_not_applicable("the job has no GPUs")
                : amount_of(quantities[q].is_integer ? 1e6 * used : 0.05 * used, QUALITY_MEASURED);
    of[Q_OOM_KILLS] = amount_of(0, QUALITY_MEASURED);
    of[Q_MEMORY_STALL_TIME] = amount_of(0, QUALITY_MEASURED);
    for (int q = 0; shared != QUALITY_MEASURED && q < NQUANTITIES; q++)
        if (quantities[q].scope == SCOPE_NODE && q != Q_ENERGY_NODE)
            of[q] = amount_unavailable("other jobs ran on the node");
    of[Q_CPU_TIME] = amount_of(used, QUALITY_MEASURED);
    of[Q_MEMORY_PEAK] = amount_of(4096 * floor(1e6 * busy * uniform() + 900), QUALITY_MEASURED);
    of[Q_CYCLES] = amount_of(2.6e9 * used, QUALITY_MEASURED);
    of[Q_INSTRUCTIONS] = amount_of(2.6e9 * used * work->ipc, QUALITY_MEASURED);
    of[Q_FLOPS] = amount_of(flops, QUALITY_MEASURED);
    of[Q_FLOPS_DP] = amount_of(0.9 * flops, QUALITY_MEASURED);
    of[Q_FLOPS_SP] = amount_of(0.1 * flops, QUALITY_MEASURED);
    of[Q_FLOPS_SCALAR] = amount_of(work->scalar * flops, QUALITY_MEASURED);
    of[Q_MEM_BYTES] = amount_of(bytes, shared);
    of[Q_MEM_READ_BYTES] = amount_of(0.7 * bytes, shared);
    of[Q_MEM_WRITE_BYTES] = amount_of(0.3 * bytes, shared);
    of[Q_MEM_OTHERS_BYTES] =
        amount_of(shared == QUALITY_MEASURED ? 0 : 4e10 * seconds * uniform(), shared);
    of[Q_ENERGY_PACKAGE] = amount_of(package, shared);
    of[Q_ENERGY_DRAM] = amount_of(dram, shared);
    derive_energy(of);
    of[Q_CORE_TIME] = amount_of(held, QUALITY_MEASURED);
    of[Q_AGENT_TIME] = amount_of(2e-4 + 1e-6 * seconds * uniform(), QUALITY_MEASURED);
}

static int put_series(struct store *store, const struct record *record, struct error *error)
{
    struct series series = {0};
    int64_t point_ms = (record->end_ms - record->origin.start_ms) / SERIES_MAX_POINTS;
    for (int i = 0; i < SERIES_MAX_POINTS; i++) {
        double ripple = 1 + 0.2 * sin(i * M_PI / 8);
        series_append(&series, (i + 1) * point_ms, false);
        for (int q = 0; q < NQUANTITIES; q++) {
            const struct amount *total = &record->amounts.of[q];
            if (quantity_has_rate(q) && amount_has_value(total))
                series_put(&series, q, NULL,
                           total->value * ripple / (quantities[q].is_max ? 1.2 : SERIES_MAX_POINTS),
                           1);
        }
    }
    return fixture_put_series(store, &record->origin, &series, error);
}

/* The batch script holds the cores for a second, and then starts the step. */
static int put_step(struct store *store, const struct job *job, uint32_t step_id, bool with_series,
                    struct error *error)
{
    bool is_batch = step_id == STEP_BATCH;
    struct facts step = job->facts;
    step.is_step = true;
    step.step_id = step_id;
    step.name = is_batch ? "batch" : job->work->name;
    step.ntasks = is_batch ? 1 : step.ncpus;
    step.cancelled_by = FACT_UNKNOWN;
    step.time_start += !is_batch;
    step.slurm_elapsed -= !is_batch;

    struct record record;
    record_init(&record);
    record.origin = (struct origin){
        .job_id = step.job_id, .uid = step.uid, .start_ms = step.time_start * 1000 + 40};
    memcpy(record.origin.node, job->node, NAME_SIZE);
    record.step_id = step_id;
    record.revision = 2;
    record.state = RECORD_ENDED;
    record.end_ms = step.time_end * 1000 + (is_batch ? 90 : 60);
    record.elapsed = (double)(record.end_ms - record.origin.start_ms) / 1000 + 1e-4 * uniform();
    record.steady_ms = record.origin.start_ms % (INT64_C(1000) * UPTIME_SECONDS);
    record.cpus = record.job_cpus = step.ncpus;
    record.job_steps = 2;
    snprintf(record.group, NAME_SIZE, "default");
    count_work(record.amounts.of, job, is_batch ? 1.03 : record.elapsed,
               is_batch ? 0.01 : job->work->busy);
    if (store_put_facts(store, &step, error) < 0 || store_put_record(store, &record, error) < 0)
        return -1;
    return with_series && !is_batch ? put_series(store, &record, error) : 0;
}

static int put_nodes(struct store *store, struct error *error)
{
    struct node_report report = {
        .hardware = {"icx", "made-up Ice Lake", 2, NODE_CORES, NODE_CORES, 0, 5.3e12, 10.6e12,
                     3.3e11, false},
        .interval = 30,
    };
    for (int rate = 0; rate < NQUANTITIES; rate++)
        report.rates[rate] = NAN;
    for (size_t node = 1; node <= nnodes; node++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof(name), "n%03zu", node);
        if (store_put_report(store, name, &report, INT64_C(1000) * YEAR_START, error) < 0)
            return -1;
    }
    return 0;
}

static int fill(struct store *store, uint32_t count, bool with_series, struct error *error)
{
    const struct passwd *nobody = getpwnam("nobody");
    if (store_begin(store, error) < 0 || put_nodes(store, error) < 0)
        return -1;
    for (uint32_t id = 1; id <= count; id++) {
        struct job job;
        pick_job(&job, id, count, nobody);
        if (store_put_facts(store, &job.facts, error) < 0 ||
            put_step(store, &job, STEP_BATCH, with_series, error) < 0 ||
            put_step(store, &job, 0, with_series, error) < 0)
            return -1;
        if (id % JOBS_PER_COMMIT != 0)
            continue;
        if (store_commit_all(store, error) < 0 || store_begin(store, error) < 0)
            return -1;
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r%u of %u jobs\r", id, count);
    }
    if (store_commit_all(store, error) < 0)
        return -1;
    return rollups_make_alone(store, time(NULL), error);
}

/* 0 unless the text is a number from 1 to most. */
static size_t count_in(const char *text, size_t most)
{
    char *end;
    size_t count = strtoul(text, &end, 10);

    return *end || count > most ? 0 : count;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"series", no_argument, NULL, 's'}, {"nodes", required_argument, NULL, 'n'}, {0}};
    bool with_series = false;
    int option;

    while ((option = getopt_long(argc, argv, "", options, NULL)) == 's' || option == 'n') {
        with_series |= option == 's';
        nnodes = option == 'n' ? count_in(optarg, MAX_NODES) : nnodes;
    }
    size_t count = option == -1 && argc == optind + 2 ? count_in(argv[optind + 1], MAX_JOBS) : 0;
    if (count == 0 || nnodes == 0) {
        fprintf(stderr,
                "usage: scripts/bench fill [--series] [--nodes COUNT] FILE N, with N from 1 to %d "
                "and COUNT from 1 to %d\n",
                MAX_JOBS, MAX_NODES);
        return 2;
    }
    const char *path = argv[optind];
    struct error error;
    struct store *store = NULL;
    if (access(path, F_OK) == 0)
        fail(&error, "%s exists, and made-up jobs must not mix with real ones: remove it first",
             path);
    else
        store = store_open(path, STORE_CREATE, &error);
    bool done = store && fill(store, count, with_series, &error) == 0;
    store_close(store);
    if (!done)
        fprintf(stderr, "fill: %s\n", error.text);
    return !done;
}
