/* SPDX-License-Identifier: GPL-2.0-or-later */
/* usage: hour FILE NODES
 * What the server's store writes in an hour of a busy cluster, without waiting for it. Each node
 * runs one job of two steps after another, ten a day, of lengths that vary as radioactive lifetimes
 * do. Every batch has a commit of its own, and Slurm's news has one every two seconds. Reports of
 * running steps write nothing, so each node sends only the one that the next round then writes. Two
 * hours are played, with one round, as at 10,000 nodes. Prints the bytes written to the log and to
 * the database in an hour, as one JSON object. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"
#include "store/recent/internal.h"
#include "t/server/samples.h"

#define HOUR INT64_C(3600)
#define HOURS 2
#define WARM_UP_HOURS 6 /* so that running jobs lie among ended ones */
#define MEAN_JOB_SECONDS 8640
#define WAIT_SECONDS 60
#define FIRST_SERIES_SECONDS 30
#define SLURM_INTERVAL 2

struct job {
    uint32_t id;
    int64_t start, end;
};

struct node {
    char name[NAME_SIZE];
    struct job last, job, next;
};

enum contents {
    RECORDS = 1,
    SERIES = 2,
    IDLE = 4,
    NEW_HOUR = 8,
};

static struct store *store;
static struct error error;
static int64_t now;
static bool is_measured; /* else there is a commit only now and then */

static void check(bool ok)
{
    exit_unless(ok, error.text);
}

static void commit(void)
{
    do
        check(store_commit(store, &error) == 0 && store_begin(store, &error) == 0);
    while (store_lags(store));
}

static struct record idle_record(const struct node *node, int64_t hour)
{
    struct record record =
        sample_record(JOB_IDLE, 0, node->name, hour, fmin(HOUR, (double)(now - hour) + 0.5));

    record.revision = (uint32_t)now;
    return record;
}

static void send_batch(const struct node *node, unsigned contents)
{
    const struct job *job = &node->job;
    struct batch batch = {.has_report = true, .report = sample_report()};
    struct job_rates rates = {job->id, SAMPLE_UID, 4};
    struct packed_series series;
    struct record records[4];

    memcpy(batch.sender.node, node->name, NAME_SIZE);
    for (int q = 0; q < NQUANTITIES; q++)
        rates.rates[q] = amount_of(batch.report.rates[q] *= 1 + drand48(), QUALITY_MEASURED);
    batch.report.interval = HOUR; /* so that no node falls silent */
    batch.report.jobs = &rates;
    batch.report.njobs = now < job->end;
    batch.records = records;
    for (; contents & RECORDS && batch.nrecords < 2; batch.nrecords++) {
        struct record *record = &records[batch.nrecords];

        *record = sample_record(job->id, batch.nrecords ? 0 : STEP_BATCH, node->name, job->start,
                                (double)(now - job->start) + 0.1);
        record->revision = (uint32_t)now;
        record->state = now < job->end ? RECORD_RUNNING : RECORD_ENDED;
    }
    if (contents & SERIES) {
        series = sample_series(records);
        batch.series = &series;
        batch.nseries = 1;
    }
    if (contents & NEW_HOUR)
        records[batch.nrecords++] = idle_record(node, now - now % HOUR - HOUR);
    if (contents & IDLE)
        records[batch.nrecords++] = idle_record(node, now - now % HOUR);
    check(store_put_hardware(store, node->name, &batch.report.hardware, &error) == 0 &&
          recent_put_batch(store, &batch, 1000 * now, false, &error) == 0);
    if (is_measured)
        commit();
}

static bool is_news(int64_t time)
{
    return time <= now && time > now - SLURM_INTERVAL;
}

static void tell(const struct node *node, const struct job *job)
{
    bool has_started = job->start <= now, has_ended = job->end <= now;
    struct facts facts;

    if (!is_news(job->start - WAIT_SECONDS) && !is_news(job->start) && !is_news(job->end))
        return;
    facts_init(&facts, SOURCE_SACCT, job->id);
    facts.uid = SAMPLE_UID;
    facts.time_submit = facts.time_eligible = job->start - WAIT_SECONDS;
    facts.state = has_ended ? "COMPLETED" : has_started ? "RUNNING" : "PENDING";
    facts.time_start = has_started ? job->start : FACT_UNKNOWN;
    facts.time_end = has_ended ? job->end : FACT_UNKNOWN;
    facts.slurm_elapsed = has_ended ? job->end - job->start : FACT_UNKNOWN;
    facts.nodelist = has_started ? node->name : NULL;
    facts.nnodes = 1;
    facts.ncpus = 4;
    facts.name = facts.account = facts.partition = facts.qos = "made-up";
    check(store_put_facts(store, &facts, &error) == 0);
    facts.is_step = true;
    for (int step = 0; has_started && step < 2; step++) {
        facts.step_id = step ? 0 : STEP_BATCH;
        check(store_put_facts(store, &facts, &error) == 0);
    }
}

static struct job job_from(int64_t start)
{
    return (struct job){0, start,
                        start + 2 * (int64_t)WAIT_SECONDS -
                            (int64_t)((MEAN_JOB_SECONDS - 2 * WAIT_SECONDS) * log(1 - drand48()))};
}

static bool is_round(void)
{
    return is_measured && now % (HOURS * HOUR) == HOUR / 2;
}

static void run_second(struct node *node, size_t index)
{
    static uint32_t last_id;

    if (now == node->next.start - WAIT_SECONDS)
        node->next.id = ++last_id;
    if (now == node->job.end)
        send_batch(node, RECORDS | SERIES);
    if (now == node->next.start) {
        node->last = node->job;
        node->job = node->next;
        node->next = job_from(node->job.end);
        send_batch(node, RECORDS);
    }
    if (node->job.id && now == node->job.start + FIRST_SERIES_SECONDS)
        send_batch(node, RECORDS | SERIES);
    if (now % HOUR == 0)
        send_batch(node, NEW_HOUR);
    if (now % HOUR == 1 + (int64_t)(index % 30))
        send_batch(node, IDLE);
    if (is_round())
        send_batch(node, RECORDS | SERIES | IDLE);
}

static void run_until(struct node *nodes, size_t count, int64_t end)
{
    for (; now < end; now++) {
        /* A large prime visits the nodes in no useful order. */
        for (size_t i = 0; i < count; i++)
            run_second(&nodes[i * 104729 % count], i);
        for (size_t i = 0; now % SLURM_INTERVAL == 0 && i < count; i++) {
            tell(&nodes[i], &nodes[i].last);
            tell(&nodes[i], &nodes[i].job);
            tell(&nodes[i], &nodes[i].next);
        }
        /* Sweeps and the round go by this clock, not by the real one. */
        store->recent->last_round = steady_seconds();
        store->recent->next_sweep = now % (is_measured ? SWEEP_SECONDS : 60) ? INFINITY : 0;
        if (is_round())
            store->recent->last_round = -INFINITY;
        if (is_measured || now % 60 == 0)
            commit();
    }
}

static double written(void)
{
    char text[512];

    check(store_commit_all(store, &error) == 0 && store_empty_log(store) == 0 &&
          store_begin(store, &error) == 0 && file_read(text, sizeof text, "/proc/self/io") == 0);
    return strtod(strstr(text, "wchar:") + strlen("wchar:"), NULL);
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    int64_t began = (epoch_ms() / 1000 / HOUR - WARM_UP_HOURS - HOURS) * HOUR;
    struct node *nodes = calloc(count + 1, sizeof *nodes);
    double before;

    log_open("hour", false);
    fail(&error, "see t/server/hour.c for its usage");
    check(count > 0 && nodes && (store = store_open(argv[1], STORE_CREATE, &error)) &&
          recent_create(store, &error));
    sql_script(&store->sql, "PRAGMA synchronous = OFF");
    check(store_begin(store, &error) == 0);
    for (size_t i = 0; i < count; i++) {
        snprintf(nodes[i].name, NAME_SIZE, "load%05zu", i);
        nodes[i].next = job_from(began + WAIT_SECONDS + lrand48() % HOUR);
    }
    now = began;
    run_until(nodes, count, began + WARM_UP_HOURS * HOUR);
    before = written();
    is_measured = true;
    run_until(nodes, count, now + HOURS * HOUR);
    printf("{\"bytes\":%.0f}\n", (written() - before) / HOURS);
    free(nodes);
    return 0;
}
