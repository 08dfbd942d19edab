/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's live rates say how many of its GPUs may be idle, and the ends of its time series say
 * which. A series can be older than the rates, so the two must agree. */
#include "report/model/idle_gpus.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/grow.h"
#include "common/net/report.h"
#include "common/series_pack.h"
#include "report/model/job_gpus.h"

/* In GPUs: by this much the rates may miss a whole number. */
#define SLACK 0.05

struct search {
    struct idle_gpus *idle;
    int64_t now_ms;
};

/* A shard is less than a GPU. */
static bool may_have_idle(const struct gpu_holder *job, size_t count)
{
    return job->held - job->busy + SLACK >= (double)count || gpu_is_idle(job->held, job->busy, NAN);
}

static int add_holder(const struct row *row, void *arg, struct error *error)
{
    struct search *search = arg;
    const struct amount *held = &row->amounts[Q_GPU_TIME], *busy = &row->amounts[Q_GPU_BUSY_TIME];
    struct gpu_holder job = {row->key, row->job_id, .held = held->value, .busy = busy->value};
    struct idle_gpus *idle = search->idle;

    if (!amount_has_value(held) || !amount_has_value(busy) || !(job.held > 0) ||
        !may_have_idle(&job, 1) ||
        node_is_silent((double)(search->now_ms - row->end_ms) / 1000, row->report_interval))
        return 0;
    struct gpu_holder *jobs = grow(idle->jobs, idle->count, sizeof(job));

    if (!jobs)
        return fail(error, "out of memory");
    row_id(row, job.id);
    snprintf(job.user, sizeof(job.user), "%s", row->user);
    idle->jobs = jobs;
    jobs[idle->count++] = job;
    return 0;
}

static int by_key(const void *left, const void *right)
{
    const struct gpu_holder *a = left, *b = right;

    return (a->key > b->key) - (a->key < b->key);
}

static double seconds_idle(const struct series *series, const struct series_track *busy)
{
    uint32_t first = series->npoints;

    for (; first > 0; first--) {
        int64_t length_ms = series->spans[first - 1].end_ms - series_start_ms(series, first - 1);

        if (busy->points[first - 1].counted < 1 - SLACK ||
            !gpu_is_idle((double)length_ms / 1000, busy->points[first - 1].amount, NAN))
            break;
    }
    return (double)(series_length_ms(series) - series_start_ms(series, first)) / 1000;
}

static int add_gpus(struct gpu_holder *job, const char *node, const struct series *series)
{
    for (size_t i = 0; i < series->ntracks; i++) {
        const struct series_track *track = &series->tracks[i];
        struct idle_gpu gpu, *gpus;

        if (track->quantity != Q_GPU_BUSY_TIME || !track->device ||
            (gpu.seconds = seconds_idle(series, track)) == 0)
            continue;
        if (!(gpus = grow(job->gpus, job->count, sizeof(gpu))))
            return -1;
        snprintf(gpu.node, sizeof(gpu.node), "%s", node);
        snprintf(gpu.name, sizeof(gpu.name), "%s", track->device);
        job->gpus = gpus;
        gpus[job->count++] = gpu;
    }
    return 0;
}

static int add_series(const struct row *row, void *arg, struct error *error)
{
    struct idle_gpus *idle = arg;
    struct gpu_holder *job = bsearch(&(struct gpu_holder){.key = row->key}, idle->jobs, idle->count,
                                     sizeof(*job), by_key);
    struct series series = {0};
    int result = 0;

    /* "jobmeter show" tells of a damaged series. */
    if (job && series_unpack(&series, row->series) == 0 && add_gpus(job, row->node, &series) < 0)
        result = fail(error, "out of memory");
    series_release(&series);
    return result;
}

static int read_series(struct idle_gpus *idle, struct source *source, struct error *error)
{
    struct query query = {QUERY_SERIES, BIT(F_KEY) | BIT(F_NODE) | BIT(F_SERIES), .running = true,
                          .any_order = true, .no_hetjob = true};
    int result = 0;

    qsort(idle->jobs, idle->count, sizeof(*idle->jobs), by_key);
    for (size_t i = 0; i < idle->count && result == 0; i++)
        result = query_add(&query, FILTER_ID, format_integer(SCRATCH, idle->jobs[i].job_id), error);
    if (result == 0)
        result = source_query(source, &query, add_series, idle, error);
    query_clear(&query);
    return result;
}

static double total_seconds(const struct gpu_holder *job)
{
    double seconds = 0;

    for (size_t i = 0; i < job->count; i++)
        seconds += job->gpus[i].seconds;
    return seconds;
}

static int most_idle_first(const void *left, const void *right)
{
    double excess = total_seconds(left) - total_seconds(right);

    return excess > 0 ? -1 : excess < 0 ? 1 : by_key(left, right);
}

static int by_place(const void *left, const void *right)
{
    const struct idle_gpu *a = left, *b = right;
    int order = strverscmp(a->node, b->node);

    return order ? order : strverscmp(a->name, b->name);
}

int idle_gpus_load(struct idle_gpus *idle, struct source *source, const struct query *filters,
                   int64_t now_ms, struct error *error)
{
    struct query query = *filters;
    size_t kept = 0;

    query.kind = QUERY_LIVE;
    query.running = query.any_order = true;
    query.fields =
        ID_FIELDS | BIT(F_KEY) | BIT(F_UID) | BIT(F_USER) | BIT(F_END_MS) | BIT(F_REPORT_INTERVAL);
    query.quantities = BIT(Q_GPU_TIME) | BIT(Q_GPU_BUSY_TIME);
    if (source_query(source, &query, add_holder, &(struct search){idle, now_ms}, error) < 0 ||
        (idle->count > 0 && read_series(idle, source, error) < 0))
        return -1;
    for (size_t i = 0; i < idle->count; i++) {
        struct gpu_holder *job = &idle->jobs[i];

        if (job->count > 0 && may_have_idle(job, job->count)) {
            qsort(job->gpus, job->count, sizeof(*job->gpus), by_place);
            idle->jobs[kept++] = *job;
        } else {
            free(job->gpus);
        }
    }
    if ((idle->count = kept) > 1)
        qsort(idle->jobs, idle->count, sizeof(*idle->jobs), most_idle_first);
    return 0;
}

void idle_gpus_clear(struct idle_gpus *idle)
{
    for (size_t i = 0; i < idle->count; i++)
        free(idle->jobs[i].gpus);
    free(idle->jobs);
}
