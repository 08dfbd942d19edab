/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's totals from its records, and what it adds to its job's. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/grow.h"
#include "store/totals/internal.h"

#define NO_FINAL_RECORD "a node's final record is missing"

static void note_status(struct step *step, int wait_status)
{
    if (step->wait_status >= 0 && (wait_status < 0 || wait_status > step->wait_status))
        step->wait_status = wait_status;
}

static void add_span(struct job *job, const struct record_span *span)
{
    struct record_span *spans = grow(job->spans, job->nspans, sizeof *spans);

    if (spans)
        (job->spans = spans)[job->nspans++] = *span;
    else
        sql_fail(&job->store->sql, SQLITE_NOMEM, "out of memory");
}

static struct record_span read_span(sqlite3_stmt *row, int64_t step_id)
{
    return (struct record_span){.node = sqlite3_column_int64(row, 0),
                                .start_ms = sqlite3_column_int64(row, 1),
                                .end_ms = sqlite3_column_int64(row, 2),
                                .elapsed = sqlite3_column_double(row, 3),
                                .cpus = (uint32_t)sqlite3_column_int(row, 4),
                                .gpus = (uint32_t)sqlite3_column_int(row, 5),
                                .running = sqlite3_column_int(row, 6) == RECORD_RUNNING,
                                .steady_ms = sqlite3_column_int64(row, 10),
                                .threads_per_core = sqlite3_column_double(row, 12),
                                .job_steps = (uint32_t)sqlite3_column_int(row, 13),
                                .suspended = sqlite3_column_double(row, 14) / 1000,
                                .shared_time = sqlite3_column_double(row, 15) / 1000,
                                .is_script = step_id < 0,
                                .is_extern = (uint32_t)step_id == STEP_EXTERN};
}

/* Add up the step's records. Returns how many lack their end for good. */
static size_t add_records(struct job *job, struct step *step)
{
    struct store *store = job->store;
    sqlite3_stmt *row =
        sql_query(&store->sql,
                  "SELECT node, start_ms, end_ms, elapsed, cpus, gpus, state, group_name, extras,"
                  " wait_status, steady_ms, job_cpus, (SELECT " THREADS_PER_CORE " FROM hardware h"
                  " WHERE h.id = coalesce(r.hardware, (SELECT hardware FROM nodes WHERE id = "
                  "r.node))), job_steps, suspended_ms, shared_ms, " AMOUNT_COLUMNS
                  " FROM records r WHERE job = ? AND step_id = ?"
                  " ORDER BY node DESC, start_ms DESC",
                  VALUES(INT(job->id), INT(step->id)));
    size_t first = job->nspans, unfinished = 0;
    int64_t last_node = SQL_NULL;
    struct amounts part;

    while (sql_next(&store->sql, row)) {
        int state = sqlite3_column_int(row, 6);
        struct record_span span = read_span(row, step->id);
        /* A later record from the same node is from an agent that had lost its state. */
        bool superseded = span.node == last_node;

        if (last_node == SQL_NULL)
            snprintf(step->group, sizeof step->group, "%s", sql_text(row, 7));
        last_node = span.node;
        store_read_amounts(store, row, 16, sql_text(row, 8), &part);
        note_status(step, state == RECORD_ENDED ? sqlite3_column_int(row, 9) : -1);
        if (state == RECORD_DIED || (span.running && (step->grant.has_ended || superseded))) {
            amounts_limit(&part, false, 1, span.running ? NO_FINAL_RECORD : "the step died");
            span.running &= !superseded;
            unfinished++;
        }
        span.cpu_time = part.of[Q_CPU_TIME].value;
        if (amount_has_value(&part.of[Q_MEMORY_PEAK]))
            span.memory_peak = part.of[Q_MEMORY_PEAK].value;
        span.job_cpus = (uint32_t)sqlite3_column_int(row, 11);
        job->nodes_watched +=
            span.is_extern && span.job_steps > 0 && amount_is_whole(&part.of[Q_CORE_TIME]);
        record_settle_suspension(&span, &part, &step->grant, &job->grant);
        total_add(&step->sum, &part, span_ran(&span) * fmax(1, span.cpus));
        job_sum_add(&job->sum, &span, &part);
        add_span(job, &span);
    }
    step->extent = extent_of_step(job->spans ? job->spans + first : NULL, job->nspans - first);
    return unfinished;
}

/* Note in both the step and its job that so many node-seconds of the step have no record. */
static void lose(struct job *job, struct step *step, const char *reason, double node_seconds)
{
    const struct extent *extent = &step->extent;
    double nodes = fmax(1, fmax((double)step->grant.nodes, (double)extent->nodes));
    double others = nodes - (double)extent->nodes;
    struct loss loss = {reason, node_seconds, (double)step->grant.cpus / nodes,
                        step->id < 0 || node_seconds >= UNKNOWN_SECONDS,
                        (uint32_t)step->id == STEP_EXTERN && extent->nodes == 0};

    /* What a step's records lack of Slurm's time may be no more than Slurm's rounding. */
    loss.is_at_most |= others == 0 && node_seconds < nodes;
    if (others > 0 && extent->cpus < step->grant.cpus)
        loss.cpus = fmax(loss.cpus, (double)(step->grant.cpus - extent->cpus) / others);
    if (loss.cpus == 0 && extent->nodes > 0)
        loss.cpus = (double)extent->cpus / (double)extent->nodes;
    job_sum_lose(&job->sum, &loss);
    total_add_gap(&step->sum, reason,
                  node_seconds * fmax(1, fmax(loss.cpus, (double)extent->cpus /
                                                             fmax(1, (double)extent->nodes))));
}

static void add_gaps(struct job *job, struct step *step, size_t unfinished)
{
    const struct extent *extent = &step->extent;
    double length = fmax(extent->ran, step->grant.elapsed);
    double missing = (double)(step->grant.nodes - extent->nodes);

    if (extent->nodes == 0)
        lose(job, step, NO_STEP_RECORD,
             (isnan(step->grant.elapsed) ? UNKNOWN_SECONDS : fmax(1, length)) * fmax(1, missing));
    else if (missing > 0)
        lose(job, step, NO_RECORD, (unfinished ? length : extent->ran) * missing);
    if (unfinished == 0)
        return;
    /* If Slurm has forgotten the step, or never told of it, its job's time bounds the loss. */
    if (isnan(step->grant.elapsed) && extent->running > 0)
        job_sum_lose(&job->sum, &(struct loss){NO_FINAL_RECORD, UNKNOWN_SECONDS, 0, true, false});
    lose(job, step, NO_FINAL_RECORD,
         fmin(length * (double)extent->nodes - extent->node_seconds, length * (double)unfinished));
}

/* By slurmdbd's rule. */
static const char *state_of(int wait_status)
{
    if (wait_status < 0)
        return "UNKNOWN";
    if (WIFSIGNALED(wait_status))
        return "CANCELLED";
    return wait_status ? "FAILED" : "COMPLETED";
}

/* Until sacct tells how a step ended, its nodes do, if all of them have. */
static void infer_step_facts(struct job *job, const struct step *step)
{
    const struct extent *extent = &step->extent;
    bool all_told = extent->nodes > 0 && extent->nodes >= step->grant.nodes;
    bool ended = step->grant.has_ended || (all_told && extent->running == 0);
    int status = all_told ? step->wait_status : -1;
    bool known = ended && status >= 0;

    if (step->source == SOURCE_SACCT && (step->end_told || !known))
        return;
    sql_do(&job->store->sql,
           "UPDATE stored_steps SET state = ?1, exit_code = ?2, exit_signal = ?3,"
           " name = coalesce(name, ?4), time_start = iif(source, time_start, start_ms / 1000),"
           " time_end = iif(?5, coalesce(end_ms / 1000, time_start), NULL) "
           "WHERE job = ?6 AND step_id = ?7 AND state != 'RESIZING'",
           VALUES(TEXT(ended ? short_state(state_of(status)) : "RUNNING"),
                  INT(known ? WEXITSTATUS(status) : SQL_NULL),
                  INT(known ? WTERMSIG(status) : SQL_NULL),
                  TEXT(step->id < 0 ? step_name((uint32_t)step->id, (char[STEP_NAME_SIZE]){""})
                                    : NULL),
                  INT(ended), INT(job->id), INT(step->id)));
}

void totals_add_step(struct job *job, struct step *step)
{
    const struct sql_value *key = VALUES(INT(job->id), INT(step->id));
    size_t first = job->nspans;
    struct amounts total;

    total_init(&step->sum, step->stale ? ALL_QUANTITIES : 0);
    step->sum.is_of_one_job = true;
    size_t unfinished = add_records(job, step);
    bool any = step->extent.nodes > 0;

    if (!any && step->source == SOURCE_NODES) {
        sql_do(&job->store->sql, "DELETE FROM stored_steps WHERE job = ? AND step_id = ?", key);
        return;
    }
    add_gaps(job, step, unfinished);
    double lag = step->grant.has_ended ? 0 : extent_allow_for_lag(&step->extent);
    struct allocation given =
        allocation_of_step(&step->grant, &step->extent, unfinished > 0 || !any);

    if (any)
        allocation_count_smt(&given, job->spans + first, job->nspans - first);
    job->has_steps = true;
    job->smt_seconds += given.smt_seconds;
    job->longest_step = fmax(job->longest_step, step->end_told ? given.seconds : 0);
    job->widest_step = MAX(job->widest_step, step->grant.nodes);
    if (!step->stale)
        return;
    total_result(&step->sum, &total);
    limit_by_lag(&total, lag);
    total_note_estimates(&step->sum, false, &total);
    totals_write_step(job, step, any ? &given : NULL, any ? &total : NULL);
    infer_step_facts(job, step);
}

void totals_update_step(struct store *store, int64_t id, int64_t step_id)
{
    struct job job;
    struct step step;

    if (!totals_read_job(&job, store, id))
        return;
    step.id = step_id - 1;
    if (totals_next_step(&job, &step))
        totals_add_step(&job, &step);
    free(job.spans);
}
