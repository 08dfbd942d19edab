/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Write a server database of made-up jobs, each of which shows the reports one thing.
 * usage: scenes FILE [NODES [STEPS]], which are the sizes of jobs 5 and 6. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/total.h"
#include "store/facts.h"
#include "t/acct/fixture.h"

#define START 1772438400 /* 2026-03-02 08:00 UTC */
#define SAMPLE_S 10
#define CLOCK_HZ 2.6e9
#define ODD_NODE 2
#define MAX_PHASES 3

/* What one core does in a second. */
struct work {
    double busy, ipc, flops, scalar_share, bytes, watts;
};

static const struct work dgemm = {1, 3.1, 64e9, 0.001, 0.4e9, 7.2};
static const struct work stream = {1, 0.4, 0.55e9, 0.02, 4.6e9, 5.9};
static const struct work meshing = {0.45, 1.7, 0.9e9, 0.7, 0.35e9, 3.6};
static const struct work spectral = {0.97, 2.2, 14e9, 0.05, 2.1e9, 6.4};
static const struct work waiting = {0.02, 0.8, 0, 0, 1e6, 2};

static const struct hardware newer = {"icx", "Intel Ice Lake-SP", 2, 64, 64, 0, 5e12, 1e13, 330e9,
                                      true};
static const struct hardware older = {"zen2", "AMD Rome", 2,      64,    64,
                                      0,      2.6e12,     5.2e12, 410e9, false};

struct scene {
    int64_t job_id;
    const char *name;
    struct phase {
        const char *name;
        const struct work *work;
        int seconds;
    } phases[MAX_PHASES];
    int nodes, rounds, delay_s; /* the first two are 1 unless given */
    int silent_nodes, gpus;
    int array_id;
    const char *state;
    double odd_clock;
    bool no_counters, shares_old_node;
};

static struct store *store;
static struct error error;

static void check(int rc)
{
    if (rc < 0) {
        fprintf(stderr, "scenes: %s\n", error.text);
        exit(1);
    }
}

static bool is_running(const struct scene *scene)
{
    return strcmp(scene->state, "RUNNING") == 0;
}

static int cores_of(const struct scene *scene)
{
    return scene->shares_old_node ? 16 : 64;
}

static void put_facts(const struct scene *scene, const uint32_t *step_id, const char *name,
                      int64_t start, int64_t end)
{
    struct facts facts;
    char nodelist[32];
    facts_init(&facts, SOURCE_SACCT, scene->job_id);
    facts.is_step = step_id != NULL;
    facts.step_id = step_id ? *step_id : 0;
    facts.nnodes = facts.step_id == STEP_BATCH ? 1 : scene->nodes;
    snprintf(nodelist, sizeof(nodelist), facts.nnodes > 1 ? "n[1-%d]" : "n1", scene->nodes);
    facts.nodelist = scene->shares_old_node ? "old1" : nodelist;
    facts.ncpus = facts.nnodes * cores_of(scene);
    facts.name = name;
    facts.state = scene->state;
    facts.uid = 1001;
    facts.user = "ada";
    facts.account = "physics";
    facts.partition = "main";
    facts.alloc_mem = scene->nodes * 16384;
    facts.timelimit = (end - start) / 40 + 1;
    facts.time_submit = facts.time_start = start;
    if (!is_running(scene)) {
        facts.time_end = end;
        facts.slurm_elapsed = end - start;
    }
    if (scene->array_id) {
        facts.array_job_id = scene->array_id;
        facts.array_task_id = scene->job_id - scene->array_id;
    }
    check(store_put_facts(store, &facts, &error));
}

static void count(double values[NQUANTITIES], const struct scene *scene, const struct work *work,
                  double seconds, int node)
{
    double speed = node == ODD_NODE && scene->odd_clock > 0 ? scene->odd_clock : 1;
    double core_time = cores_of(scene) * seconds;
    if (scene->nodes > 1)
        speed *= 1 + 0.015 * sin(node * 12.9898);
    for (int q = 0; q < NQUANTITIES; q++)
        values[q] = quantities[q].scope == SCOPE_STEP ? 0.05 * work->busy * core_time : NAN;
    values[Q_CORE_TIME] = core_time;
    values[Q_CPU_TIME] = work->busy * core_time;
    values[Q_MAX_THREAD_TIME] = work->busy * seconds;
    values[Q_OOM_KILLS] = 0;
    values[Q_MEMORY_PEAK] = 12e9 * work->busy;
    values[Q_AGENT_TIME] = 1e-4 * seconds;
    if (scene->no_counters)
        return;
    values[Q_CYCLES] = values[Q_CPU_TIME] * CLOCK_HZ * speed;
    values[Q_INSTRUCTIONS] = values[Q_CYCLES] * work->ipc;
    values[Q_FLOPS] = work->flops * core_time * speed;
    values[Q_MEM_BYTES] = work->bytes * core_time * speed;
    values[Q_MEM_OTHERS_BYTES] = scene->shares_old_node ? 30e9 * seconds : 0;
    values[Q_ENERGY] = work->watts * core_time * speed;
    values[Q_ENERGY_PACKAGE] = values[Q_ENERGY] * (scene->shares_old_node ? 1 : 0.85);
    if (scene->shares_old_node)
        return;
    values[Q_FLOPS_DP] = values[Q_FLOPS];
    values[Q_FLOPS_SP] = 0;
    values[Q_FLOPS_SCALAR] = values[Q_FLOPS] * work->scalar_share;
    values[Q_ENERGY_DRAM] = values[Q_ENERGY] - values[Q_ENERGY_PACKAGE];
    if (scene->gpus > 0)
        values[Q_ENERGY] += values[Q_ENERGY_GPU] = 400.0 * scene->gpus * seconds;
}

static struct origin origin_of(const struct scene *scene, int node, int64_t start)
{
    struct origin origin = {.job_id = scene->job_id, .uid = 1001, .start_ms = 1000 * start};
    snprintf(origin.node, sizeof(origin.node), scene->shares_old_node ? "old%d" : "n%d", node + 1);
    return origin;
}

/* The batch step only waits for the others, and so holds no core. */
static void put_step(const struct scene *scene, uint32_t step_id, const struct phase *phase,
                     int64_t start)
{
    int nodes = scene->nodes - scene->silent_nodes;
    put_facts(scene, &step_id, phase->name, start, start + phase->seconds);
    for (int node = 0; node < (step_id == STEP_BATCH && nodes > 1 ? 1 : nodes); node++) {
        struct record record;
        double values[NQUANTITIES];
        record_init(&record);
        record.origin = origin_of(scene, node, start);
        record.step_id = step_id;
        record.state = is_running(scene) ? RECORD_RUNNING : RECORD_ENDED;
        record.end_ms = 1000 * (start + phase->seconds);
        record.elapsed = phase->seconds;
        record.cpus = cores_of(scene);
        record.gpus = scene->gpus;
        count(values, scene, phase->work, step_id == STEP_BATCH ? 0 : phase->seconds, node);
        for (int q = 0; q < NQUANTITIES; q++) {
            bool shared = scene->shares_old_node && quantities[q].scope == SCOPE_SOCKET;
            bool is_optional = quantities[q].scope == SCOPE_DEVICE || q == Q_ENERGY_DRAM;
            record.amounts.of[q] =
                !isnan(values[q])
                    ? amount_of(values[q], shared ? QUALITY_APPORTIONED : QUALITY_MEASURED)
                : is_optional ? amount_not_applicable("the node has no such meter")
                              : amount_unavailable("this CPU has no counter for it");
        }
        derive_energy(record.amounts.of);
        check(store_put_record(store, &record, &error));
    }
}

/* With a dip now and then, as for a checkpoint. */
static void put_series(const struct scene *scene, int node, int64_t start)
{
    struct origin origin = origin_of(scene, node, start);
    struct series series = {0};
    for (int i = 0; i < scene->rounds * MAX_PHASES; i++) {
        const struct phase *phase = &scene->phases[i % MAX_PHASES];
        for (int second = 0; second < phase->seconds; second += SAMPLE_S) {
            double values[NQUANTITIES];
            count(values, scene, second % 900 >= 840 ? &meshing : phase->work, SAMPLE_S, node);
            series_append(&series, series_length_ms(&series) + 1000 * SAMPLE_S,
                          second + SAMPLE_S >= phase->seconds);
            for (int q = 0; q < NQUANTITIES; q++)
                if (quantity_has_rate(q) && !isnan(values[q]))
                    series_put(&series, q, NULL, values[q], 1);
        }
    }
    check(fixture_put_series(store, &origin, &series, &error));
}

static void put_job(struct scene scene)
{
    struct phase batch = {"batch", &waiting, 0};
    uint32_t step_id = 0;
    scene.nodes += !scene.nodes;
    scene.rounds += !scene.rounds;
    scene.state = scene.state ? scene.state : "COMPLETED";
    for (int i = 0; i < MAX_PHASES; i++)
        batch.seconds += scene.rounds * scene.phases[i].seconds;

    int64_t start = is_running(&scene) ? time(NULL) - batch.seconds : START + scene.delay_s;
    put_facts(&scene, NULL, scene.name, start, start + batch.seconds);
    put_step(&scene, STEP_BATCH, &batch, start);
    for (int node = 0; node < scene.nodes - scene.silent_nodes && batch.seconds > SAMPLE_S; node++)
        put_series(&scene, node, start);
    for (int i = 0; i < scene.rounds * MAX_PHASES; i++) {
        const struct phase *phase = &scene.phases[i % MAX_PHASES];
        if (phase->work)
            put_step(&scene, step_id++, phase, start);
        start += phase->seconds;
    }
}

/* Node nK does K GFLOP/s at 500 - K W. Job 10 runs on n1 and n2, and old1 has fallen silent. */
static void put_reports(int nodes)
{
    for (int k = 0; k <= nodes; k++) {
        const double rates[NQUANTITIES] = {[Q_CPU_TIME] = 64,
                                           [Q_FLOPS] = k * 1e9,
                                           [Q_MEM_BYTES] = 2e10,
                                           [Q_ENERGY] = 500 - k % 100};
        struct job_rates job = {10, 1001, 64};
        struct node_report report = {.hardware = k ? newer : older, .interval = 3000, .jobs = &job};
        char name[NAME_SIZE];
        snprintf(name, sizeof(name), k ? "n%d" : "old1", k);
        for (int q = 0; q < NQUANTITIES; q++)
            job.rates[q] = amount_of(report.rates[q] = rates[q], QUALITY_MEASURED);
        report.njobs = k == 1 || k == 2;
        report.cpus_held = 64 * report.njobs;
        check(
            store_put_report(store, name, &report, 1000 * (time(NULL) - (k ? 0 : 86400)), &error));
    }
}

int main(int argc, char **argv)
{
    int nodes = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 20;
    int steps = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 30;
    const struct phase solve = {"solve", &spectral, 600}, wait = {"wait", &waiting, 600};
    const char *hostile = "=1+1|\"a,b\"\n\033[2J<script>alert(1)</script>\xff\xe2\x80\xae \xc3\xa9";
    const struct scene scenes[] = {
        {1,
         "channel-flow",
         {{"mesh", &meshing, 420}, {"solve", &stream, 3600}, {"spectra", &spectral, 540}},
         .nodes = 4},
        {2, "dgemm", {{"dgemm", &dgemm, 600}}},
        {3, "unseen", {solve}, .silent_nodes = 1},
        {4, "no-counters", {wait}, .no_counters = true},
        {5,
         "wide",
         {{"mesh", &meshing, 200}, {"solve", &spectral, 1200}},
         .nodes = nodes,
         .odd_clock = 0.7},
        {6, "many-steps", {{"short", &spectral, 10}, {"long", &dgemm, 30}}, .rounds = steps / 2},
        {7, hostile, {{hostile, &spectral, 600}}},
        {8, "gpu", {wait}, .gpus = 4},
        {9, "lost-node", {wait}, .nodes = 4, .silent_nodes = 1},
        {10, "running", {solve}, .nodes = 2, .state = "RUNNING"},
        {11, "again", {wait}, .state = "REQUEUED"},
        {11, "again", {solve}, .delay_s = 1000},
        {12, "shared", {{"solve", &spectral, 1800}}, .shares_old_node = true},
        {13, "short", {{"solve", &spectral, 2}}},
        {14, "slow-start", {{"read", &waiting, 400}, {"dgemm", &dgemm, 600}}},
        {20, "array", {solve}, .array_id = 20},
        {21, "array", {wait}, .array_id = 20},
    };

    if (argc < 2 || nodes < 4)
        check(fail(&error, "usage: scenes FILE [NODES [STEPS]], with at least 4 nodes"));
    check((store = store_open(argv[1], STORE_CREATE, &error)) ? 0 : -1);
    check(store_begin(store, &error));
    check(store_put_cluster(store, "scenes", &error));
    put_reports(nodes);
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
        put_job(scenes[i]);
    put_reports(nodes);
    check(store_commit_all(store, &error));
    store_close(store);
    return 0;
}
