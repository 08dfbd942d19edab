/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's totals from its steps' records. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "store/job_memory.h"
#include "store/totals/internal.h"

/* A job is COMPLETING from its last record until Slurm tells how it ended, or is given up on. And
 * slurmdbd hears of a start only seconds after it. Until then its CPUs are those that the job asked
 * for, which may be fewer than it got. */
static void infer_job_facts(const struct job *job, const struct extent *extent)
{
    const char *state = job->grant.has_ended ? "UNKNOWN"
                        : extent->running    ? "RUNNING"
                                             : "COMPLETING";

    if (job->source == SOURCE_NODES)
        sql_do(&job->store->sql,
               "UPDATE jobs SET state = ?1, time_start = start_ms / 1000,"
               " time_end = iif(?1 = 'RUNNING', NULL, end_ms / 1000) WHERE id = ?2"
               " AND NOT (?1 = 'RUNNING' AND state = ?1 AND time_start = start_ms / 1000)",
               VALUES(TEXT(state), INT(job->id)));
    else if (!job->grant.has_ended && extent->running > 0)
        sql_do(&job->store->sql,
               "UPDATE jobs SET state = 'RUNNING', time_start = start_ms / 1000,"
               " nodelist = NULL, ncpus = NULL WHERE id = ? AND time_start IS NULL",
               VALUES(INT(job->id)));
}

/* One that still runs is stored with its first second, which a query extends. */
static void write_job_without_records(struct job *job)
{
    struct extent extent = extent_of(NULL, 0);
    bool is_idle = job->had_nodes && job->has_all_steps && !job->has_steps;
    struct allocation given;
    struct amounts total;

    if (job->is_earlier_size) {
        amounts_init(&total, "the job was resized, and its last row has its totals");
        for (int q = 0; q < NQUANTITIES; q++)
            total.of[q].does_not_apply = true;
        totals_write_job(job, &extent, NULL, &total);
    } else if (is_idle) {
        job->grant.elapsed = isnan(job->grant.elapsed) ? 1 : job->grant.elapsed;
        extent.threads_per_core = totals_threads_per_core(job);
        given = allocation_of_job(&job->grant, &extent, 0);
        amounts_without_steps(total.of);
        total.nextras = 0;
        totals_write_job(job, &extent, &given, &total);
    } else {
        totals_write_job(job, &extent, NULL, NULL);
    }
}

static void write_job_with_records(struct job *job)
{
    struct extent extent = extent_of(job->spans, job->nspans);
    double lag = job->grant.has_ended ? 0 : extent_allow_for_lag(&extent);
    struct amounts total;

    if (job->grant.nodes == 0)
        job->grant.nodes = job->widest_step;
    struct allocation given = allocation_of_job(&job->grant, &extent, job->longest_step);
    int64_t absent = MAX(job->grant.nodes, job->grant.most_nodes) - extent.nodes;

    /* Only sacct can tell that a node without a record ran no step. */
    if (absent > 0 && !job->has_all_steps)
        job_sum_lose(&job->sum,
                     &(struct loss){NO_RECORD, (double)absent * given.seconds, 0, true, false});
    /* Slurm also skips the number of a step that it could not create. */
    if (extent.lacks_records || (job->skips_numbers && !job->has_all_steps &&
                                 (absent > 0 || job->nodes_watched < extent.nodes)))
        job_sum_lose(&job->sum, &(struct loss){NO_STEP_RECORD, UNKNOWN_SECONDS, 0, true, false});
    job_sum_result(&job->sum, &job->grant, &extent, &given, &total);
    /* Steps that overlap can each stay within their cores, and together go beyond them. */
    double counted = given.core_seconds * total.of[Q_CPU_TIME].coverage;

    given.smt_seconds = fmax(
        job->smt_seconds, fmin(extent.cpu_time - counted, (extent.threads_per_core - 1) * counted));
    job_memory_add_overlaps(&total.of[Q_MEMORY_PEAK], job->spans, job->nspans);
    limit_by_lag(&total, lag);
    totals_write_job(job, &extent, &given, &total);
    infer_job_facts(job, &extent);
}

void totals_update_job(struct store *store, int64_t id, bool every_step)
{
    struct job job;
    struct step step;

    if (!totals_read_job(&job, store, id) || totals_update_if_imported(&job))
        return;
    for (step.id = BEFORE_ALL_STEPS; totals_next_step(&job, &step);) {
        step.stale |= every_step;
        totals_add_step(&job, &step);
    }
    if (job.nspans > 0)
        write_job_with_records(&job);
    else
        write_job_without_records(&job);
    free(job.spans);
}
