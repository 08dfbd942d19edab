/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's and its steps' totals: their records, set against what Slurm says there should be. */
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "common/grow.h"
#include "common/total.h"
#include "store/extent.h"
#include "store/internal.h"

#define NO_RECORD "some nodes sent no record"
#define NO_STEP_RECORD "a step has no record"
#define NO_FINAL_RECORD "a node's final record is missing"

#define TOTAL_COLUMNS                                                                              \
    "start_ms, end_ms, elapsed, nodes_reported, cpus, gpus, running, extras, " AMOUNT_COLUMNS
#define TOTAL_PARAMETERS "?, ?, ?, ?, ?, ?, ?, ?, " AMOUNT_PARAMETERS
#define EXPECTED_COLUMNS "source, time_end IS NOT NULL, slurm_elapsed, nnodes"

/* What Slurm says of a job or a step. A number that it has not given is 0. */
struct expected {
    enum fact_source source;
    bool ended;
    double elapsed;
    int64_t nodes;
};

struct job {
    struct store *store;
    int64_t id;
    struct expected expected;
    bool numbers_all_steps; /* from 0, so that one that nobody told of leaves a hole */
    struct total sum;
    struct record_span *spans;
    size_t nspans;
};

struct step {
    int64_t id;
    bool stale;
    bool end_told; /* by sacct */
    struct expected expected;
    struct total sum;
    struct extent extent;
    char group[NAME_SIZE];
    int wait_status; /* the highest; -1 if any record lacks one */
};

static struct expected read_expected(sqlite3_stmt *row)
{
    return (struct expected){(enum fact_source)sqlite3_column_int(row, 0),
                             sqlite3_column_int(row, 1), sqlite3_column_double(row, 2),
                             sqlite3_column_int64(row, 3)};
}

/* Run an UPDATE whose parameters are TOTAL_PARAMETERS and then the rest. */
static void write_totals(struct store *store, const char *update, const struct extent *extent,
                         double elapsed, const struct amounts *total, const struct sql_value *rest)
{
    bool any = extent->nodes > 0;
    char *extras = any ? extras_to_text(store, total) : NULL;
    struct amount_values amounts;

    amounts_prepare(store, any ? total->of : NULL, &amounts);
    sql_do(&store->sql, update,
           VALUES(INT(any ? extent->start_ms : SQL_NULL), INT(any ? extent->end_ms : SQL_NULL),
                  REAL(any ? elapsed : NAN), INT(extent->nodes), INT(any ? extent->cpus : SQL_NULL),
                  INT(any ? extent->gpus : SQL_NULL), INT(extent->running), TEXT(extras),
                  LIST(amounts.values), LIST(rest)));
    free(extras);
}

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

/* Add up the step's records. Returns how many lack their end for good. */
static size_t add_records(struct job *job, struct step *step)
{
    struct store *store = job->store;
    sqlite3_stmt *row = sql_query(
        &store->sql,
        "SELECT node, start_ms, end_ms, elapsed, cpus, gpus, state, group_name, "
        "extras, wait_status, " AMOUNT_COLUMNS " FROM records WHERE job = ? AND step_id = ?"
        " ORDER BY node DESC, start_ms DESC",
        VALUES(INT(job->id), INT(step->id)));
    size_t first = job->nspans, unfinished = 0;
    int64_t last_node = SQL_NULL;
    struct amounts part;

    while (sql_next(&store->sql, row)) {
        int state = sqlite3_column_int(row, 6);
        struct record_span span = {sqlite3_column_int64(row, 0),
                                   sqlite3_column_int64(row, 1),
                                   sqlite3_column_int64(row, 2),
                                   sqlite3_column_double(row, 3),
                                   (uint32_t)sqlite3_column_int(row, 4),
                                   (uint32_t)sqlite3_column_int(row, 5),
                                   state == RECORD_RUNNING};
        /* A later record from the same node is from an agent that had lost its state. */
        bool superseded = span.node == last_node;

        if (last_node == SQL_NULL)
            snprintf(step->group, sizeof step->group, "%s", sql_text(row, 7));
        last_node = span.node;
        store_read_amounts(store, row, 10, sql_text(row, 8), &part);
        note_status(step, state == RECORD_ENDED ? sqlite3_column_int(row, 9) : -1);
        if (state == RECORD_DIED || (span.running && (step->expected.ended || superseded))) {
            amounts_limit(&part, false, 1, span.running ? NO_FINAL_RECORD : "the step died");
            span.running &= !superseded;
            unfinished++;
        }
        total_add(&step->sum, &part, span.elapsed);
        add_span(job, &span);
    }
    if (job->nspans > first)
        step->extent = extent_of(job->spans + first, job->nspans - first);
    return unfinished;
}

static void add_gaps(struct step *step, size_t unfinished)
{
    const struct extent *extent = &step->extent;
    double length = fmax(extent->longest, step->expected.elapsed);
    int64_t missing = step->expected.nodes - extent->nodes;

    if (extent->nodes == 0)
        total_add_gap(&step->sum, NO_STEP_RECORD, fmax(1, length) * fmax(1, (double)missing));
    else if (missing > 0)
        total_add_gap(&step->sum, NO_RECORD, extent->longest * (double)missing);
    if (unfinished > 0)
        total_add_gap(&step->sum, NO_FINAL_RECORD,
                      fmin(length * (double)extent->nodes - extent->node_seconds,
                           length * (double)unfinished));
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
    bool all_told = extent->nodes > 0 && extent->nodes >= step->expected.nodes;
    bool ended = step->expected.ended || (all_told && extent->running == 0);
    int status = all_told ? step->wait_status : -1;
    bool known = ended && status >= 0;

    if (step->expected.source == SOURCE_SACCT && (step->end_told || !known))
        return;
    sql_do(&job->store->sql,
           "UPDATE steps SET state = ?1, exit_code = ?2, exit_signal = ?3,"
           " name = coalesce(name, ?4), time_start = iif(source, time_start, start_ms / 1000),"
           " time_end = iif(?5, coalesce(end_ms / 1000, time_start), NULL) "
           "WHERE job = ?6 AND step_id = ?7",
           VALUES(TEXT(ended ? state_of(status) : "RUNNING"),
                  INT(known ? WEXITSTATUS(status) : SQL_NULL),
                  INT(known ? WTERMSIG(status) : SQL_NULL),
                  TEXT(step->id < 0 ? step_name((uint32_t)step->id, (char[STEP_NAME_SIZE]){""})
                                    : NULL),
                  INT(ended), INT(job->id), INT(step->id)));
}

static void add_step(struct job *job, struct step *step)
{
    const struct sql_value *key = VALUES(INT(job->id), INT(step->id));
    struct amounts total;

    total_init(&step->sum, ALL_QUANTITIES);
    step->sum.is_of_one_job = true;
    add_gaps(step, add_records(job, step));
    if (step->extent.nodes == 0 && step->expected.source == SOURCE_NODES) {
        sql_do(&job->store->sql, "DELETE FROM steps WHERE job = ? AND step_id = ?", key);
        return;
    }
    total_result(&step->sum, &total);
    if (step->extent.nodes > 0)
        total_add(&job->sum, &total, total_weight(&step->sum));
    else
        total_add_gap(&job->sum, NO_STEP_RECORD, total_weight(&step->sum));
    if (!step->stale)
        return;
    if (!step->expected.ended)
        extent_allow_for_lag(&step->extent, &total);
    write_totals(job->store,
                 "UPDATE steps SET (" TOTAL_COLUMNS ", group_name) = (" TOTAL_PARAMETERS
                 ", nullif(?, '')) WHERE job = ? AND step_id = ?",
                 &step->extent, step->extent.longest, &total, VALUES(TEXT(step->group), LIST(key)));
    infer_step_facts(job, step);
}

/* Steps are fetched one at a time, since their rows change on the way. */
static bool next_step(struct job *job, struct step *step)
{
    sqlite3_stmt *row =
        sql_query(&job->store->sql,
                  "SELECT " EXPECTED_COLUMNS
                  ", step_id, EXISTS (SELECT 1 FROM stale WHERE job = ?1 AND step_id = s.step_id)"
                  " FROM steps s WHERE job = ?1 AND step_id > ? ORDER BY step_id",
                  VALUES(INT(job->id), INT(step->id)));

    if (!sql_next(&job->store->sql, row))
        return false;
    step->expected = read_expected(row);
    step->end_told = step->expected.ended && step->expected.source == SOURCE_SACCT;
    step->expected.ended = job->expected.ended || step->end_told;
    step->id = sqlite3_column_int64(row, 4);
    step->stale = sqlite3_column_int(row, 5);
    step->extent = (struct extent){0};
    step->group[0] = '\0';
    step->wait_status = 0;
    sqlite3_reset(row);
    return true;
}

/* Steps may have run one after the other on different nodes. */
static double job_elapsed(const struct job *job, const struct extent *extent)
{
    return fmax(extent->longest, fmin(extent->any_node, job->expected.elapsed));
}

/* What runs on a node outside any step, as over ssh, is not seen. So a node without a record may
 * have done anything, while one that has had a step is taken to work in steps. */
static void mark_absent_nodes(const struct job *job, const struct extent *extent,
                              struct amounts *total)
{
    double elapsed = job_elapsed(job, extent);
    double nodes = fmax((double)job->expected.nodes, (double)extent->nodes);
    double seconds = extent->node_seconds + (job->expected.ended ? 0 : extent->lag);
    double share = elapsed > 0 ? seconds / (nodes * elapsed) : 0;

    if (job->expected.nodes > extent->nodes)
        amounts_limit(total, false, share, NO_RECORD);
    else if (is_part_time(extent->shortest, elapsed))
        amounts_limit(total, true, share, "some nodes ran no step for part of the job");
}

/* A job is COMPLETING from its last record until Slurm tells how it ended, or is given up on. And
 * slurmdbd hears of a start only seconds after it. */
static void infer_job_facts(const struct job *job, const struct extent *extent)
{
    const char *state = job->expected.ended ? "UNKNOWN"
                        : extent->running   ? "RUNNING"
                                            : "COMPLETING";

    if (job->expected.source == SOURCE_NODES)
        sql_do(&job->store->sql,
               "UPDATE jobs SET state = ?1, time_start = start_ms / 1000,"
               " time_end = iif(?1 = 'RUNNING', NULL, end_ms / 1000) WHERE id = ?2"
               " AND NOT (?1 = 'RUNNING' AND state = ?1 AND time_start = start_ms / 1000)",
               VALUES(TEXT(state), INT(job->id)));
    else if (!job->expected.ended && extent->running > 0)
        sql_do(&job->store->sql,
               "UPDATE jobs SET state = 'RUNNING', time_start = start_ms / 1000,"
               " nodelist = NULL WHERE id = ? AND time_start IS NULL",
               VALUES(INT(job->id)));
}

static void write_job(struct job *job)
{
    struct extent extent = extent_of(job->spans, job->nspans);
    struct amounts total;

    total_result(&job->sum, &total);
    amounts_for_job(&total);
    mark_absent_nodes(job, &extent, &total);
    if (!job->expected.ended)
        extent_allow_for_lag(&extent, &total);
    write_totals(job->store,
                 "UPDATE jobs SET (" TOTAL_COLUMNS ") = (" TOTAL_PARAMETERS ") WHERE id = ?",
                 &extent, job_elapsed(job, &extent), &total, VALUES(INT(job->id)));
    if (extent.nodes > 0)
        infer_job_facts(job, &extent);
}

/* The caller frees the spans. The parts of a heterogeneous job share their steps' numbers. */
static bool read_job(struct job *job, struct store *store, int64_t id)
{
    sqlite3_stmt *row = sql_query(&store->sql,
                                  "SELECT " EXPECTED_COLUMNS ", awaited IS NULL,"
                                  " source = 1 AND het_job_id IS NULL FROM jobs WHERE id = ?",
                                  VALUES(INT(id)));

    if (!sql_next(&store->sql, row))
        return false;
    job->store = store;
    job->id = id;
    job->expected = read_expected(row);
    if (job->expected.source == SOURCE_NODES)
        job->expected.ended = sqlite3_column_int(row, 4);
    job->numbers_all_steps = sqlite3_column_int(row, 5);
    sqlite3_reset(row);
    job->spans = NULL;
    job->nspans = 0;
    total_init(&job->sum, ALL_QUANTITIES);
    job->sum.is_of_one_job = true;
    return true;
}

void totals_update_job(struct store *store, int64_t id, bool every_step)
{
    int64_t next_number = 0;
    struct job job;
    struct step step;

    if (!read_job(&job, store, id))
        return;
    for (step.id = (int64_t)INT32_MIN - 1; next_step(&job, &step);) {
        if (job.numbers_all_steps && step.id > next_number)
            total_add_gap(&job.sum, NO_STEP_RECORD, (double)(step.id - next_number));
        next_number = step.id < 0 ? 0 : step.id + 1;
        step.stale |= every_step;
        add_step(&job, &step);
    }
    write_job(&job);
    free(job.spans);
}

void totals_update_step(struct store *store, int64_t id, int64_t step_id)
{
    struct job job;
    struct step step;

    if (!read_job(&job, store, id))
        return;
    step.id = step_id - 1;
    if (next_step(&job, &step))
        add_step(&job, &step);
    free(job.spans);
}
