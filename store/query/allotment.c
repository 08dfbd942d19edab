/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/allotment.h"

#include <math.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "store/job_sum.h"

/* Slurm tells of a job's end, or of its first step, sooner than this. */
#define NEWS_SECONDS 3
#define FIRST_STEP_SECONDS 30

static void scale_time(struct row *row, double factor)
{
    row->elapsed *= factor;
    row->cpu_seconds *= factor;
    row->core_seconds *= factor;
}

void allotment_extend_idle_job(struct row *job)
{
    double now = (double)job->idle_until;

    if (now < 0 || !(job->elapsed > 0))
        return;
    if (job->end_ms == ROW_NONE && now < FIRST_STEP_SECONDS) {
        for (int q = 0; q < NQUANTITIES; q++)
            job->amounts[q] = amount_unavailable("no node has sent a record");
        scale_time(job, NAN);
    } else if (now > job->elapsed + NEWS_SECONDS) {
        amounts_lack_idle_share(job->amounts, 1 - job->elapsed / now);
        scale_time(job, now / job->elapsed);
    }
}

/* For how long its nodes have not reported, if that is too long; else 0. */
static double silence_of(const struct row *row)
{
    if (row->running <= 0 || row->end != ROW_NONE)
        return 0;
    double seconds = (double)(epoch_ms() - row->end_ms) / 1000;

    return seconds > SILENT_SECONDS ? seconds : 0;
}

void allotment_extend_silent(struct row *row)
{
    double silent = silence_of(row), share = row->elapsed / (row->elapsed + silent);

    if (silent == 0)
        return;
    quantities_limit(row->amounts, false, share,
                     "it still runs, but its node has stopped reporting");
    if (share > 0 && !isnan(row->cpu_seconds))
        scale_time(row, 1 / share);
}

/* A node that a resize took from the job was held only for as long as it ran steps. */
static bool was_given_back(const struct row *node, const struct row *job)
{
    return job->nodes_reported > job->nnodes && hostlist_has(job->nodelist, node->node) == 0;
}

double allotment_suspension(const struct record_span *span, const struct row *job)
{
    struct grant of_step = {.elapsed = NAN, .suspended = NAN};
    struct grant of_job = {
        .has_ended = true, .elapsed = job->elapsed, .suspended = fmax(0, (double)job->suspended)};

    return allocation_suspension(span, span->elapsed, &of_step, &of_job);
}

void allotment_of_node(struct row *node, const struct row *job, const struct extent *extent,
                       const struct record_span *spans, size_t count)
{
    struct grant grant = {.elapsed = NAN, .nodes = 1};
    struct allocation given = {.seconds = job->elapsed};

    if (node->running > 0 && job->end == ROW_NONE)
        given.seconds -= (double)(job->end_ms - node->end_ms) / 1000 +
                         (isnan(job->cpu_seconds) ? 0 : silence_of(job));
    if (was_given_back(node, job))
        given.seconds = extent->widest - extent->suspended;
    given.seconds = fmax(given.seconds, extent->ran);
    given.core_seconds = extent->cores * given.seconds;
    allocation_count_smt(&given, spans, count);
    amounts_lack_idle_share(node->amounts, allocation_idle_share(&given, &grant, extent, 0));

    node->elapsed = given.seconds;
    if (!(job->core_seconds > 0))
        return;
    node->core_seconds = given.core_seconds;
    node->cpu_seconds = given.core_seconds * job->cpu_seconds / job->core_seconds;
    node->smt_seconds = given.smt_seconds;
}

/* Slurm tells only what all of an imported job's nodes used together. */
static void share_imported(struct row *node, const struct row *job, double share)
{
    node->smt_seconds = share * job->smt_seconds;
    for (int q = 0; q < NQUANTITIES; q++) {
        node->amounts[q] = job->amounts[q];
        node->amounts[q].value *= share;
        if (quantities[q].is_max && share < 1)
            amount_weaken(&node->amounts[q], QUALITY_UNAVAILABLE,
                          "imported from Slurm, which does not tell it for each node");
    }
}

void allotment_of_absent_node(struct row *node, const struct row *job)
{
    double share = 1 / fmax(1, (double)job->nnodes);

    node->cpu_seconds *= share;
    node->core_seconds *= share;
    node->smt_seconds *= 0;
    if (isnan(job->cpu_seconds))
        return;
    node->elapsed = job->elapsed;
    if (job->nodes_reported == 0 && job->amounts[Q_CPU_TIME].quality != QUALITY_MEASURED)
        share_imported(node, job, share);
    else if (amount_is_whole(&job->amounts[Q_CPU_TIME]))
        amounts_without_steps(node->amounts);
}
