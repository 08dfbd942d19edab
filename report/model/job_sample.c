/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/job_sample.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/grow.h"
#include "report/model/job_id.h"
#include "report/model/summary.h"

#define FIRST_LOOK_S 900
#define WIDENING 4

struct candidates {
    struct candidate {
        int64_t key, end, nnodes;
    } * items;
    size_t count;
    struct range ends;
};

static int add_candidate(const struct row *row, void *arg, struct error *error)
{
    struct candidates *found = arg;
    struct candidate *items;

    if (row->end < found->ends.min || row->end >= found->ends.max)
        return 0;
    if (!(items = grow(found->items, found->count, sizeof *items)))
        return fail(error, "out of memory");
    (found->items = items)[found->count++] = (struct candidate){row->key, row->end, row->nnodes};
    return 0;
}

static int latest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return a->end != b->end ? (a->end < b->end) - (a->end > b->end)
                            : (a->key < b->key) - (a->key > b->key);
}

/* Look ever further back from the window's end, until enough jobs have ended. */
static int find_latest(struct candidates *found, const struct job_sample *sample,
                       const struct query *jobs, struct error *error)
{
    struct query query = summary_query(jobs);

    query.fields = BIT(F_KEY) | BIT(F_END) | BIT(F_NNODES);
    query.start = MIN(jobs->end, sample->now + 1);
    for (int64_t seconds = FIRST_LOOK_S; found->count < SAMPLE_JOBS && query.start > jobs->start;
         seconds *= WIDENING) {
        query.end = query.start;
        query.start = MAX(jobs->start, query.end - seconds);
        found->ends = (struct range){query.start, query.end};
        if (source_query(metrics_source(sample->metrics), &query, add_candidate, found, error) < 0)
            return -1;
    }
    if (found->count > 1)
        qsort(found->items, found->count, sizeof *found->items, latest_first);
    found->count = MIN(found->count, SAMPLE_JOBS);
    return 0;
}

static int add_job(const struct row *row, void *arg, struct error *error)
{
    struct job_sample *sample = arg;

    if (sample->count < SAMPLE_JOBS && !(sample->jobs[sample->count++] = row_copy(row)))
        return fail(error, "out of memory");
    return 0;
}

static int add_node(const struct row *row, void *arg, struct error *error)
{
    struct peaks *highest = &((struct job_sample *)arg)->peaks, peaks = peaks_of_node(row);

    (void)error;
    highest->core_flops_dp = fmax(highest->core_flops_dp, peaks.core_flops_dp);
    highest->core_flops_sp = fmax(highest->core_flops_sp, peaks.core_flops_sp);
    highest->core_bandwidth = fmax(highest->core_bandwidth, peaks.core_bandwidth);
    return 0;
}

static int read_jobs(struct job_sample *sample, const struct candidates *found, struct query query,
                     row_visitor *visit, struct error *error)
{
    int result = 0;

    query.duplicates = query.any_order = true;
    for (size_t i = 0; result == 0 && i < found->count; i++) {
        if (query.kind == QUERY_JOB_NODES && found->items[i].nnodes > SAMPLE_PEAK_NODES)
            sample->has_larger_jobs = true;
        else
            result =
                query_add(&query, FILTER_KEY, format_integer(SCRATCH, found->items[i].key), error);
    }
    if (result == 0 && query.filters[FILTER_KEY].count > 0)
        result = source_query(metrics_source(sample->metrics), &query, visit, sample, error);
    query_clear(&query);
    return result;
}

int job_sample_load(struct job_sample *sample, const struct query *jobs, struct error *error)
{
    const bit_set names = ID_FIELDS | BIT(F_UID) | BIT(F_USER) | BIT(F_NAME);
    const bit_set usage = USAGE_FIELDS;
    const struct query totals = {QUERY_JOBS, usage | names,
                                 .quantities = BIT(Q_FLOPS) | BIT(Q_FLOPS_DP) | BIT(Q_FLOPS_SP) |
                                               BIT(Q_MEM_BYTES) | BIT(Q_CPU_TIME) |
                                               BIT(Q_CORE_TIME)};
    const struct query nodes = {QUERY_JOB_NODES, .fields = PEAK_FIELDS};
    struct candidates found = {0};

    sample->peaks = (struct peaks){NAN, NAN, .core_bandwidth = NAN};
    bool failed = find_latest(&found, sample, jobs, error) < 0 ||
                  read_jobs(sample, &found, totals, add_job, error) < 0 ||
                  read_jobs(sample, &found, nodes, add_node, error) < 0;
    free(found.items);
    return -failed;
}

void job_sample_clear(struct job_sample *sample)
{
    while (sample->count > 0)
        free(sample->jobs[--sample->count]);
}
