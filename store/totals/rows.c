/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading what Slurm has said of a job and its steps, and writing their totals. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "store/totals/internal.h"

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

bool totals_read_job(struct job *job, struct store *store, int64_t id)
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

/* Steps are fetched one at a time, since their rows change on the way. */
bool totals_next_step(struct job *job, struct step *step)
{
    int64_t next_number = step->id < 0 ? 0 : step->id + 1;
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
    /* Steps are numbered from 0, but the parts of a heterogeneous job share the numbers. */
    job->skips_numbers |= step->id > next_number && !job->is_heterogeneous;
    step->stale = sqlite3_column_int(row, NGRANT_COLUMNS + 1);
    step->group[0] = '\0';
    step->wait_status = 0;
    sqlite3_reset(row);
    return true;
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

double totals_threads_per_core(struct job *job)
{
    sqlite3_stmt *row =
        sql_query(&job->store->sql, "SELECT nodelist FROM jobs WHERE id = ?", VALUES(INT(job->id)));
    int threads = 1;

    if (sql_next(&job->store->sql, row))
        threads = hostlist_each(sql_text(row, 0), take_threads_per_core, job);
    sqlite3_reset(row);
    return MAX(1, threads);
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

void totals_write_step(struct job *job, const struct step *step, const struct allocation *given,
                       const struct amounts *total)
{
    write_totals(job->store, true,
                 "UPDATE stored_steps SET (" TOTAL_COLUMNS ", group_name) = (" TOTAL_PARAMETERS
                 ", ?) WHERE job = ? AND step_id = ?",
                 &step->extent, given, total,
                 VALUES(TEXT(short_group(step->group)), INT(job->id), INT(step->id)));
}

void totals_write_job(struct job *job, const struct extent *extent, const struct allocation *given,
                      const struct amounts *total)
{
    write_totals(job->store, false,
                 "UPDATE jobs SET (" TOTAL_COLUMNS ") = (" TOTAL_PARAMETERS ") WHERE id = ?",
                 extent, given, total, VALUES(INT(job->id)));
}
