/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's and its steps' totals: their records, set against what Slurm says there should be. This
 * file reads and writes the rows. allocation.c works out their time and size, and job_sum.c how
 * much of a job its records cover. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/grow.h"
#include "common/hostlist.h"
#include "store/internal.h"
#include "store/job_memory.h"
#include "store/job_sum.h"

#define NO_RECORD "some nodes sent no record"
#define NO_STEP_RECORD "a step has no record"
#define NO_FINAL_RECORD "a node's final record is missing"
#define LAGGING "some nodes' last reports are older than the others'"

#define TOTAL_COLUMNS                                                                              \
    "start_ms, end_ms, nodes_reported, cpus, gpus, running, elapsed, mean_cpus, mean_cores,"       \
    " cores_are_estimated, smt_seconds, extras, " AMOUNT_COLUMNS
#define TOTAL_PARAMETERS "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, " AMOUNT_PARAMETERS

/* The times of a job that Slurm has forgotten are guesses. sacct ends a step that runs through a
 * resize there, though it goes on. */
#define GRANT_COLUMNS                                                                              \
    "source, time_end IS NOT NULL AND state != 'RESIZING',"                                        \
    " iif(state IN ('UNKNOWN', 'RESIZING'), NULL, slurm_elapsed),"                                 \
    " iif(state = 'RESIZING', NULL, suspended), iif(source, time_start, 0), ncpus, nnodes"
#define NGRANT_COLUMNS 7

#define THREADS_PER_CORE "1.0 * h.cpus / h.cores"

struct job {
    struct store *store;
    int64_t id;
    enum fact_source source;
    struct grant grant;
    bool is_earlier_size;
    bool had_nodes;
    bool is_heterogeneous;
    bool has_all_steps; /* sacct has listed every step that the job ran */
    bool has_steps;
    bool skips_numbers; /* of steps */
    int64_t
        nodes_watched; /* all through an extern step, so that they have counted the job's steps */
    double longest_step;
    int64_t widest_step;
    double smt_seconds;
    struct job_sum sum;
    struct record_span *spans;
    size_t nspans;
};

struct step {
    int64_t id;
    bool stale;
    bool end_told; /* by sacct */
    enum fact_source source;
    struct grant grant;
    struct total sum;
    struct extent extent;
    char group[NAME_SIZE];
    int wait_status; /* the highest; -1 if any record lacks one */
};

static double real_or_nan(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN
                                                           : sqlite3_column_double(row, column);
}

static struct grant read_grant(sqlite3_stmt *row, enum fact_source *source)
{
    /* If slurmdbd misses the start of a suspension, it takes that for 1970, and Elapsed is 0. */
    bool is_garbled = real_or_nan(row, 3) > (double)sqlite3_column_int64(row, 4) / 2 &&
                      sqlite3_column_int64(row, 4) > 0;

    *source = (enum fact_source)sqlite3_column_int(row, 0);
    return (struct grant){.has_ended = sqlite3_column_int(row, 1),
                          .elapsed = is_garbled ? NAN : real_or_nan(row, 2),
                          .suspended = is_garbled ? NAN : real_or_nan(row, 3),
                          .start = sqlite3_column_int64(row, 4),
                          .now = clock_seconds(CLOCK_REALTIME),
                          .cpus = sqlite3_column_int64(row, 5),
                          .nodes = sqlite3_column_int64(row, 6)};
}

/* A whole number that the arithmetic has blurred is made whole again, to be stored as one. */
static double mean_of(double product, double seconds)
{
    double mean = seconds > 0 ? product / seconds : product;

    return fabs(mean - round(mean)) <= 1e-14 * mean ? round(mean) : mean;
}

/* Run an UPDATE whose parameters are TOTAL_PARAMETERS and then the rest. The allocation and the
 * total may be NULL. */
static void write_totals(struct store *store, bool is_of_step, const char *update,
                         const struct extent *extent, const struct allocation *given,
                         const struct amounts *total, const struct sql_value *rest)
{
    static const struct allocation unknown = {
        .seconds = NAN, .cpu_seconds = NAN, .core_seconds = NAN, .smt_seconds = NAN};
    bool any = extent->nodes > 0;
    char *extras = total ? extras_to_text(store, total) : NULL;
    struct amount_values amounts;

    given = given ? given : &unknown;
    amounts_prepare(store, total ? total->of : NULL, &amounts);
    if (is_of_step)
        amounts_shorten(&amounts);
    sql_do(&store->sql, update,
           VALUES(INT(any ? extent->start_ms : SQL_NULL), INT(any ? extent->end_ms : SQL_NULL),
                  INT(extent->nodes), INT(any ? extent->cpus : SQL_NULL),
                  INT(any || extent->gpus > 0 ? extent->gpus : SQL_NULL), INT(extent->running),
                  REAL(is_of_step ? short_number(given->seconds) : to_millionths(given->seconds)),
                  REAL(mean_of(given->cpu_seconds, given->seconds)),
                  REAL(mean_of(given->core_seconds, given->seconds)),
                  INT(given->cores_are_estimated), REAL(given->smt_seconds), TEXT(extras),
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
                  "r.node))), job_steps, suspended_ms, " AMOUNT_COLUMNS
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
        store_read_amounts(store, row, 15, sql_text(row, 8), &part);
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

static void lose(struct job *job, struct step *step, const char *reason, double node_seconds)
{
    const struct extent *extent = &step->extent;
    double nodes = fmax(1, fmax((double)step->grant.nodes, (double)extent->nodes));
    double others = nodes - (double)extent->nodes;
    struct loss loss = {reason, node_seconds, (double)step->grant.cpus / nodes,
                        step->id < 0 || node_seconds >= UNKNOWN_SECONDS,
                        (uint32_t)step->id == STEP_EXTERN && extent->nodes == 0};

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
    /* Slurm may have forgotten the step, or never told of it. Its job's time then bounds the loss.
     */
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

static void limit_by_lag(struct amounts *total, double missing)
{
    if (missing > 0)
        amounts_limit(total, false, 1 - missing, LAGGING);
}

static void write_step_totals(struct job *job, const struct step *step,
                              const struct allocation *given, const struct amounts *total)
{
    write_totals(job->store, true,
                 "UPDATE stored_steps SET (" TOTAL_COLUMNS ", group_name) = (" TOTAL_PARAMETERS
                 ", ?) WHERE job = ? AND step_id = ?",
                 &step->extent, given, total,
                 VALUES(TEXT(short_group(step->group)), INT(job->id), INT(step->id)));
}

static void add_step(struct job *job, struct step *step)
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
    write_step_totals(job, step, any ? &given : NULL, any ? &total : NULL);
    infer_step_facts(job, step);
}

/* Steps are fetched one at a time, since their rows change on the way. */
static bool next_step(struct job *job, struct step *step)
{
    sqlite3_stmt *row =
        sql_query(&job->store->sql,
                  "SELECT " GRANT_COLUMNS
                  ", step_id, EXISTS (SELECT 1 FROM stale WHERE job = ?1 AND step_id = s.step_id)"
                  " FROM steps s WHERE job = ?1 AND step_id > ? ORDER BY step_id",
                  VALUES(INT(job->id), INT(step->id)));

    if (!sql_next(&job->store->sql, row))
        return false;
    step->grant = read_grant(row, &step->source);
    step->end_told = step->grant.has_ended && step->source == SOURCE_SACCT;
    step->grant.has_ended = job->grant.has_ended || step->end_told;
    step->id = sqlite3_column_int64(row, NGRANT_COLUMNS);
    step->stale = sqlite3_column_int(row, NGRANT_COLUMNS + 1);
    step->group[0] = '\0';
    step->wait_status = 0;
    sqlite3_reset(row);
    return true;
}

/* A job is COMPLETING from its last record until Slurm tells how it ended, or is given up on. And
 * slurmdbd hears of a start only seconds after it. */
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
               " nodelist = NULL WHERE id = ? AND time_start IS NULL",
               VALUES(INT(job->id)));
}

static int take_threads_per_core(const char *host, void *arg)
{
    struct job *job = arg;
    sqlite3_stmt *row = sql_query(&job->store->sql,
                                  "SELECT " THREADS_PER_CORE " FROM nodes n JOIN hardware h"
                                  " ON h.id = n.hardware WHERE n.name = ?",
                                  VALUES(TEXT(host)));
    int threads = sql_next(&job->store->sql, row) ? sqlite3_column_int(row, 0) : 1;

    sqlite3_reset(row);
    return MAX(1, threads);
}

/* Of the first node of a job that has no record. */
static double threads_per_core(struct job *job)
{
    sqlite3_stmt *row =
        sql_query(&job->store->sql, "SELECT nodelist FROM jobs WHERE id = ?", VALUES(INT(job->id)));
    int threads = 1;

    if (sql_next(&job->store->sql, row))
        threads = hostlist_each(sql_text(row, 0), take_threads_per_core, job);
    sqlite3_reset(row);
    return MAX(1, threads);
}

static void write_job_totals(struct job *job, const struct extent *extent,
                             const struct allocation *given, const struct amounts *total)
{
    write_totals(job->store, false,
                 "UPDATE jobs SET (" TOTAL_COLUMNS ") = (" TOTAL_PARAMETERS ") WHERE id = ?",
                 extent, given, total, VALUES(INT(job->id)));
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
        write_job_totals(job, &extent, NULL, &total);
    } else if (is_idle) {
        job->grant.elapsed = isnan(job->grant.elapsed) ? 1 : job->grant.elapsed;
        extent.threads_per_core = threads_per_core(job);
        given = allocation_of_job(&job->grant, &extent, 0);
        amounts_without_steps(total.of);
        total.nextras = 0;
        write_job_totals(job, &extent, &given, &total);
    } else {
        write_job_totals(job, &extent, NULL, NULL);
    }
}

static void write_job(struct job *job)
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
    write_job_totals(job, &extent, &given, &total);
    infer_job_facts(job, &extent);
}

/* Slurm's rounding can take off up to a second, and no node has told how many cores there were. */
static struct allocation allocation_of_imported(struct grant grant, const struct extent *extent,
                                                const struct amounts *total)
{
    double cpu_time = total->of[Q_CPU_TIME].value;
    struct allocation given;

    grant.elapsed =
        fmax(grant.elapsed, fmin(grant.elapsed + 1, cpu_time / (double)MAX(1, grant.cpus)));
    given = allocation_of_job(&grant, extent, 0);
    given.cores_are_estimated = true;
    given.smt_seconds = fmax(0, fmin(cpu_time - given.core_seconds,
                                     (extent->threads_per_core - 1) * given.core_seconds));
    return given;
}

static void write_imported_job(struct job *job, struct imported *imported)
{
    struct step step = {.id = (int64_t)INT32_MIN - 1, .extent = extent_of(NULL, 0)};
    int64_t next_number = 0;
    bool lacks_steps = false;
    struct allocation given;
    struct amounts total;

    step.extent.threads_per_core = threads_per_core(job);
    while (next_step(job, &step)) {
        lacks_steps |= step.id > next_number && !job->is_heterogeneous;
        next_number = step.id < 0 ? 0 : step.id + 1;
        imported_add_step(job->store, imported, step.id, &total);
        given = allocation_of_imported(step.grant, &step.extent, &total);
        write_step_totals(job, &step, isnan(step.grant.elapsed) ? NULL : &given, &total);
    }
    imported_result(imported, lacks_steps, job->grant.elapsed, &total);
    step.extent.gpus = imported->gpus;
    given = allocation_of_imported(job->grant, &step.extent, &total);
    write_job_totals(job, &step.extent, &given, &total);
}

/* A job that is known to have run no step needs nothing of Slurm's. */
static bool update_if_imported(struct job *job)
{
    struct imported imported;

    if (!job->had_nodes || isnan(job->grant.elapsed) ||
        !imported_begin(job->store, job->id, &imported) ||
        (job->has_all_steps && sql_number(&job->store->sql, "SELECT 1 FROM steps WHERE job = ?",
                                          VALUES(INT(job->id))) != 1))
        return false;
    write_imported_job(job, &imported);
    return true;
}

/* The caller frees the spans. */
static bool read_job(struct job *job, struct store *store, int64_t id)
{
    sqlite3_stmt *row =
        sql_query(&store->sql,
                  "SELECT " GRANT_COLUMNS ", awaited IS NULL, resized_to IS NOT NULL, " HAD_NODES
                  ", het_job_id IS NOT NULL, " HAS_ALL_STEPS ", job_id FROM jobs WHERE id = ?",
                  VALUES(INT(id)));

    if (!sql_next(&store->sql, row))
        return false;
    memset(job, 0, offsetof(struct job, sum));
    job->store = store;
    job->id = id;
    job->grant = read_grant(row, &job->source);
    if (job->source == SOURCE_NODES)
        job->grant.has_ended = sqlite3_column_int(row, NGRANT_COLUMNS);
    job->is_earlier_size = sqlite3_column_int(row, NGRANT_COLUMNS + 1);
    job->had_nodes = sqlite3_column_int(row, NGRANT_COLUMNS + 2);
    job->is_heterogeneous = sqlite3_column_int(row, NGRANT_COLUMNS + 3);
    job->has_all_steps = sqlite3_column_int(row, NGRANT_COLUMNS + 4);
    uint32_t job_id = (uint32_t)sqlite3_column_int64(row, NGRANT_COLUMNS + 5);

    sqlite3_reset(row);
    if (job->had_nodes)
        resizes_add_to_grant(store, id, job_id, &job->grant);
    job->spans = NULL;
    job->nspans = 0;
    job_sum_init(&job->sum);
    return true;
}

void totals_update_job(struct store *store, int64_t id, bool every_step)
{
    int64_t next_number = 0;
    struct job job;
    struct step step;

    if (!read_job(&job, store, id) || update_if_imported(&job))
        return;
    for (step.id = (int64_t)INT32_MIN - 1; next_step(&job, &step);) {
        /* Steps are numbered from 0, but the parts of a heterogeneous job share the numbers. */
        job.skips_numbers |= step.id > next_number && !job.is_heterogeneous;
        next_number = step.id < 0 ? 0 : step.id + 1;
        step.stale |= every_step;
        add_step(&job, &step);
    }
    if (job.nspans > 0)
        write_job(&job);
    else
        write_job_without_records(&job);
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
