/* SPDX-License-Identifier: GPL-2.0-or-later */
/* usage: made_up [--live] FILE DAYS [USER]
 * Write the database of a small made-up cluster whose history ends now, with jobs running. Some
 * jobs are that user's, or the caller's. With --live it then prints "ready", and keeps the cluster
 * going until it is stopped. No number here was measured.
 *
 * Counted back from its end, the history is the same at any time of day and on any day. */
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "common/self_check.h"
#include "common/total.h"
#include "libcounters/base.h"
#include "server/review.h"
#include "store/nodes.h"
#include "store/self_checks.h"
#include "store/site.h"
#include "t/web/made_up_job.h"

#define HOUR INT64_C(3600)
#define CPU_NODES 28
#define NODES 32
#define FIRST_NEWER_NODE 12
#define NEWER_NODES 4
#define SLOW_NODE 13
#define BACKLOGGED_NODE 19
#define OLD_NODE 22
#define REPORT_SECONDS 5
#define FIRST_UID 20000
#define ARRAY_TASKS 4

static const struct program programs[] = {
    {"climate", 0.97, 1.2, 3.2e9, 0.2, 3.1e9, 5.4, 0.55, .limit_factor = 1.3},
    {"cfd", 0.98, 0.7, 0.8e9, 0.1, 4.5e9, 5.9, 0.70, .limit_factor = 1.2},
    {"dft", 0.99, 2.9, 46e9, 0.01, 1.1e9, 7.2, 0.45, .limit_factor = 1.5},
    {"molecules", 0.96, 2.2, 24e9, 0.03, 0.2e9, 6.4, 0.04, .limit_factor = 4},
    {"assembly", 0.25, 1.5, 0.02e9, 1, 0.8e9, 4.2, 0.80, .limit_factor = 3},
    {"sweep", 0.95, 1.9, 1.1e9, 0.95, 0.2e9, 4.6, 0.10, .limit_factor = 6},
    {"notebook", 0.02, 1.0, 0.1e9, 0.8, 0.2e9, 3.0, 0.05, .limit_factor = 1.1},
    {"train", 0.20, 1.4, 0.2e9, 0.5, 0.9e9, 4.0, 0.50, 1.3, 4, 0.97, 0.55, 0.35},
    {"inference", 0.08, 1.4, 0.1e9, 0.5, 0.4e9, 4.0, 0.15, 2.0, 4, 0.85, 0.04, 0.75},
    {"finetune", 0.06, 1.4, 0.1e9, 0.5, 0.5e9, 4.0, 0.20, 5.0, 1, 0.90, 0.45, 0.30},
};
enum {
    CLIMATE,
    CFD,
    DFT,
    MOLECULES,
    ASSEMBLY,
    SWEEP,
    NOTEBOOK,
    TRAIN,
    INFERENCE,
    FINETUNE
};

/* By program. Each account has three users. */
static const char *const accounts[] = {"climate",  "fluids",    "materials", "chemistry",
                                       "genomics", "particles", "genomics",  "vision",
                                       "language", "language"};

/* Cores that run one job after another, of two programs. The first is that of the named user. */
static struct lane {
    const char *partition;
    uint32_t first_node, nnodes, cores;
    int programs[2];
    bool is_users;
    struct job job;
} lanes[] = {
    {"large", 0, 8, 64, {CLIMATE, CFD}, .is_users = false},
    {"large", 8, 4, 64, {CFD, DFT}, .is_users = true},
    {"large", 12, 4, 64, {DFT, MOLECULES}, .is_users = false},
    {"main", 16, 2, 64, {MOLECULES, DFT}, .is_users = true},
    {"main", 18, 2, 64, {CLIMATE, MOLECULES}, .is_users = false},
    {"main", 20, 2, 64, {DFT, CFD}, .is_users = false},
    {"main", 22, 1, 64, {ASSEMBLY, MOLECULES}, .is_users = false},
    {"main", 23, 1, 64, {ASSEMBLY, NOTEBOOK}, .is_users = false},
    {"shared", 24, 1, 32, {SWEEP, SWEEP}, .is_users = true},
    {"shared", 24, 1, 16, {NOTEBOOK, ASSEMBLY}, .is_users = true},
    {"shared", 25, 1, 48, {SWEEP, DFT}, .is_users = false},
    {"shared", 26, 1, 8, {NOTEBOOK, SWEEP}, .is_users = false},
    {"gpu", 28, 2, 64, {TRAIN, TRAIN}, .is_users = false},
    {"gpu", 30, 1, 64, {FINETUNE, TRAIN}, .is_users = true},
    {"gpu", 31, 1, 64, {INFERENCE, FINETUNE}, .is_users = false},
};

static struct node nodes[NODES];
static struct store *store;
static struct error error;
static const struct passwd *user;
static int64_t history_end;

static void check(bool ok)
{
    if (!ok) {
        log_line("%s", error.text);
        exit(EXIT_FAILURE);
    }
}

static double uniform(void)
{
    static unsigned short seed[3] = {16, 32, 64};

    return erand48(seed);
}

static void pick_owner(struct job *job, const struct lane *lane, int program, bool is_last)
{
    unsigned number = 3 * (unsigned)program + (unsigned)(3 * uniform() * uniform());
    char name[NAME_SIZE];

    snprintf(name, sizeof name, "user%02u", number + 1);
    job->account = accounts[program];
    job->user = intern(name);
    job->uid = FIRST_UID + number;
    if (lane->is_users && (is_last || uniform() < 0.5)) {
        job->user = user->pw_name;
        job->uid = user->pw_uid;
    }
}

/* An array's tasks follow each other, and have ids in a row. */
static void next_job(struct lane *lane)
{
    static uint32_t next_id = 1001;
    struct job *job = &lane->job;
    int program = lane->programs[uniform() < 0.4];
    /* The cluster is emptier on two days of seven, and busy when the history ends. */
    int64_t days_ago = (history_end - job->end) / (24 * HOUR);
    double pause = (days_ago % 7 >= 5 ? 8 : 1.5) * HOUR * uniform() * uniform();

    job->start = job->end + (llabs(job->end - history_end) < 8 * HOUR ? 5 : 5 + (int64_t)pause);
    job->end = job->start + (int64_t)(HOUR * pow(12, uniform()));
    job->luck = 0.8 + 0.3 * uniform();
    job->last_state = uniform() < 0.94 ? "COMPLETED" : "FAILED";
    if (job->array_id && ++job->id < job->array_id + ARRAY_TASKS)
        return;
    job->id = next_id;
    job->array_id = program == SWEEP ? job->id : 0;
    next_id += job->array_id ? ARRAY_TASKS : 1;
    job->program = &programs[program];
    pick_owner(job, lane, program, job->end > history_end - 12 * HOUR);
}

static void book(const struct job *job, int64_t from, int64_t to)
{
    for (uint32_t i = 0; i < job->nnodes; i++)
        job->nodes[i].held_seconds +=
            job->cores * (double)MAX(0, MIN(to, job->end) - MAX(from, job->start));
}

/* What cores that nobody holds do in so many core-seconds. */
static void idle_amounts(const struct node *node, double seconds, double values[NQUANTITIES])
{
    for (int q = 0; q < NQUANTITIES; q++)
        values[q] = quantities[q].scope == SCOPE_NODE ||
                            (quantities[q].scope == SCOPE_DEVICE && !node->gpus)
                        ? NAN
                        : 0;
    values[Q_CORE_TIME] = seconds;
    values[Q_ENERGY_PACKAGE] = PACKAGE_IDLE_WATTS * seconds;
    values[Q_ENERGY_DRAM] = DRAM_IDLE_WATTS * seconds;
    values[Q_ENERGY] = values[Q_ENERGY_PACKAGE] + values[Q_ENERGY_DRAM];
    if (node->gpus) {
        values[Q_GPU_TIME] = node->gpus * seconds / NODE_CORES;
        values[Q_ENERGY] += values[Q_ENERGY_GPU] = GPU_IDLE_WATTS * values[Q_GPU_TIME];
    }
}

static void put_idle(const struct node *node, int64_t hour, int64_t now)
{
    double values[NQUANTITIES];
    struct record record;

    record_init(&record);
    record.origin.start_ms = 1000 * hour;
    memcpy(record.origin.node, node->name, NAME_SIZE);
    record.revision = (uint32_t)(now - hour);
    record.state = RECORD_ENDED;
    record.end_ms = 1000 * now;
    record.elapsed = (double)(now - hour);
    record.cpus = NODE_CORES;
    record.gpus = node->gpus;
    idle_amounts(node, NODE_CORES * record.elapsed - node->held_seconds, values);
    for (int q = 0; q < NQUANTITIES; q++)
        record.amounts.of[q] = quantities[q].scope == SCOPE_CPU || quantities[q].scope == SCOPE_STEP
                                   ? amount_unavailable("it is counted only for jobs")
                               : isnan(values[q])
                                   ? amount_not_applicable("the node has no such meter")
                                   : amount_of(values[q], QUALITY_MEASURED);
    derive_energy(record.amounts.of);
    check(store_put_record(store, &record, &error) == 0);
}

static struct lane *first_to_end(void)
{
    struct lane *first = lanes;

    for (struct lane *lane = lanes; lane < lanes + COUNT_OF(lanes); lane++)
        first = lane->job.end < first->job.end ? lane : first;
    return first;
}

/* Store what ends between two times of one hour. Jobs end in the order of time, so that the random
 * numbers that their successors get do not depend on where the hours begin. */
static void play_within_hour(int64_t from, int64_t to)
{
    for (struct lane *lane; (lane = first_to_end())->job.end <= to; next_job(lane)) {
        book(&lane->job, from, to);
        check(job_put(store, &lane->job, to, &error) == 0);
    }
    for (const struct lane *lane = lanes; lane < lanes + COUNT_OF(lanes); lane++)
        book(&lane->job, from, to);
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        put_idle(node, from - from % HOUR, to);
        if (to % HOUR == 0)
            node->held_seconds = 0;
    }
}

/* A node's clock is compared only with those of nodes that have its hardware and did like work. So
 * the slow node's lane has a CPU of its own. */
static const char *cpu_of(const struct node *node)
{
    const struct node *newer = &nodes[FIRST_NEWER_NODE];

    return node >= newer && node < newer + NEWER_NODES ? "Newer made-up CPU" : "Made-up CPU";
}

static void put_report(const struct node *node, int64_t now)
{
    struct job_rates jobs[COUNT_OF(lanes)];
    struct node_report report = {
        {"icx", "", 2, NODE_CORES, NODE_CORES, node->gpus, 5.3e12, 10.6e12, 3.3e11, true},
        .interval = 30,
        .jobs = jobs};
    struct outbox_health outbox = {.items = node == &nodes[BACKLOGGED_NODE] ? 1200 : 0};
    double sums[NQUANTITIES] = {0}, rates[NQUANTITIES];

    snprintf(report.hardware.cpu, sizeof report.hardware.cpu, "%s", cpu_of(node));
    snprintf(report.version, NAME_SIZE, node == &nodes[OLD_NODE] ? "0.0.9" : PACKAGE_VERSION);
    for (const struct lane *lane = lanes; lane < lanes + COUNT_OF(lanes); lane++) {
        const struct job *job = &lane->job;

        if (job->start >= now || node < job->nodes || node >= job->nodes + job->nnodes)
            continue;
        job_rates(job, (uint32_t)(node - job->nodes), now, rates);
        jobs[report.njobs] =
            (struct job_rates){.job_id = job->id, .uid = job->uid, .cpus_held = job->cores};
        for (int q = 0; q < NQUANTITIES; q++) {
            sums[q] += rates[q];
            jobs[report.njobs].rates[q] = isnan(rates[q])
                                              ? amount_not_applicable("the job has no GPUs")
                                              : amount_of(rates[q], QUALITY_MEASURED);
        }
        report.njobs++;
        report.cpus_held += job->cores;
    }
    idle_amounts(node, NODE_CORES - report.cpus_held, report.rates);
    report.rates[Q_GPU_TIME] *= 0; /* a report has the GPUs that jobs hold */
    for (int q = 0; q < NQUANTITIES; q++)
        report.rates[q] += sums[q];
    check(store_put_report(store, node->name, &report, 1000 * now, &error) == 0 &&
          store_put_health(store, node->name, &outbox, &error) == 0);
}

static void play(int64_t from, int64_t now)
{
    check(store_begin(store, &error) == 0);
    for (int64_t to; from < now; from = to)
        play_within_hour(from, to = MIN(now, from - from % HOUR + HOUR));
    for (const struct lane *lane = lanes; lane < lanes + COUNT_OF(lanes); lane++)
        check(lane->job.start >= now || job_put(store, &lane->job, now, &error) == 0);
    for (const struct node *node = nodes; node < nodes + NODES; node++)
        put_report(node, now);
    check(store_commit_all(store, &error) == 0 && rollups_make_alone(store, now, &error) == 0);
}

/* What the server would learn from Slurm, which has a node more than the agents. */
static void put_site(void)
{
    static const char *const parents[][2] = {{"climate", "earth"},    {"fluids", "earth"},
                                             {"materials", "matter"}, {"chemistry", "matter"},
                                             {"particles", "matter"}, {"earth", "science"},
                                             {"matter", "science"},   {"genomics", "science"},
                                             {"vision", "ai"},        {"language", "ai"}};
    struct listed_node listed[NODES + 1] = {[NODES] = {"node29", SLURM_IN_SERVICE}};

    for (size_t i = 0; i < COUNT_OF(parents); i++)
        check(store_put_account(store, parents[i][0], parents[i][1], &error) == 0);
    for (int i = 0; i < NODES; i++) {
        memcpy(listed[i].name, nodes[(i + CPU_NODES) % NODES].name, NAME_SIZE);
        listed[i].state = SLURM_IN_SERVICE;
    }
    check(store_put_slurm_nodes(store, listed, COUNT_OF(listed), &error) == 0);
}

static void lay_out(int64_t start)
{
    json_t *passed = self_check_to_json(
        &(struct self_check){"made-up", .result = SELF_CHECK_PASSED, .time_ms = 1000 * start});

    check(store_begin(store, &error) == 0 && store_put_cluster(store, "made-up", &error) == 0);
    for (int i = 0; i < NODES; i++) {
        bool has_gpus = i >= CPU_NODES;

        snprintf(nodes[i].name, NAME_SIZE, "%s%02d", has_gpus ? "gpu" : "node",
                 1 + (has_gpus ? i - CPU_NODES : i));
        nodes[i].gpus = has_gpus ? NODE_GPUS : 0;
        nodes[i].clock = i == SLOW_NODE ? 0.75 : 1;
        put_report(&nodes[i], start);
        check(store_put_self_check(store, nodes[i].name, passed, &error) == 0);
    }
    put_site();
    check(store_commit_all(store, &error) == 0);
    json_decref(passed);
    for (struct lane *lane = lanes; lane < lanes + COUNT_OF(lanes); lane++) {
        lane->job = (struct job){.partition = lane->partition,
                                 .nodes = &nodes[lane->first_node],
                                 .nnodes = lane->nnodes,
                                 .cores = lane->cores,
                                 .end = start};
        next_job(lane);
    }
}

static _Noreturn void keep_playing(int64_t now)
{
    check(puts("ready") >= 0 && fflush(stdout) == 0);
    for (;;) {
        int64_t before = now;

        sleep(REPORT_SECONDS);
        now = MAX(before, time(NULL));
        play(before, now);
    }
}

int main(int argc, char **argv)
{
    bool is_live = argc > 1 && strcmp(argv[1], "--live") == 0;
    char **operands = argv + 1 + is_live;
    long days = argc - is_live >= 3 ? strtol(operands[1], NULL, 10) : 0;
    int64_t now = history_end = time(NULL), start = now - days * 24 * HOUR;

    log_open("made_up", false);
    fail(&error, "see t/web/made_up.c for its usage");
    check(days > 0 && (user = operands[2] ? getpwnam(operands[2]) : getpwuid(getuid())));
    fail(&error, "%s exists, and made-up jobs must not mix with real ones", operands[0]);
    check(access(operands[0], F_OK) < 0 && (store = store_open(operands[0], STORE_CREATE, &error)));
    lay_out(start);
    play(start, now);
    struct rollup_maker maker = rollup_maker_alone(store);

    check(review_nodes(&maker, now, &error) == 0);
    if (is_live)
        keep_playing(now);
    store_close(store);
    return 0;
}
