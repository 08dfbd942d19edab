/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's own figures say less than they seem to, and this file lets through only what holds:
 *
 * - Without a JobAcctGatherType, every CPU time is 0.
 * - CPU time comes from wait(), so a step that was killed lacks that of its running children.
 * - Memory is sampled, and a step that is shorter than the interval has only its first moment.
 * - MaxRSS is one task's. The sum of all tasks' peaks is a node's only if the step has one node.
 *
 * What holds is "estimated", with a reason that names Slurm. */
#include "store/import.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "store/internal.h"

#define FROM_SLURM "imported from Slurm's accounting"
#define NOT_MEASURED "the job was imported from Slurm, which gives only CPU time and memory"
#define NOT_GATHERED "imported from Slurm, which did not count it"
#define KILLED "imported from Slurm, which misses CPU time when a step is killed"
#define TOO_SHORT "imported from Slurm, which took too few samples of memory"
#define MANY_TASKS "imported from Slurm, which does not add up the tasks on each node"
#define OVERLAPPING "imported from Slurm, which does not add up steps that run together"
#define PURGED "imported from Slurm, which no longer has every step"

/* A job's memory is whole although steps for this share of its time have none. */
#define UNSAMPLED_SHARE 0.1

static bool is_known(struct store *store, const struct facts *facts)
{
    int64_t job = facts_find_job(store, facts->job_id, facts->time_submit);

    if (job == SQL_NULL)
        job = attempt_to_adopt(store, facts);
    return sql_number(&store->sql,
                      "SELECT resized_to IS NOT NULL OR id IN (SELECT job FROM imported_jobs)"
                      " OR EXISTS (SELECT 1 FROM stored_records WHERE job = id)"
                      " FROM jobs WHERE id = ?",
                      VALUES(INT(job))) == 1;
}

static void put_job(struct store *store, struct importing *importing, const struct facts *facts)
{
    store_import_end_job(store, importing, NULL);
    if (!is_known(store, facts)) {
        store_put_facts(store, facts, NULL);
        importing->job = store->told_job == SQL_NULL ? 0 : store->told_job;
        importing->job_id = facts->job_id;
        importing->earlier_size = store->told_earlier_size;
        importing->gpus = facts->usage.gpus;
    }
    importing->known += !importing->job && strcmp(facts->state, "RESIZING") != 0;
}

static void put_step(struct store *store, const struct importing *importing,
                     const struct facts *facts)
{
    const struct slurm_usage *usage = &facts->usage;
    bool is_sampled =
        importing->sample_seconds > 0 && facts->slurm_elapsed > importing->sample_seconds;

    store->told_job_id = facts->job_id;
    store->told_job = importing->job;
    store->told_earlier_size = importing->earlier_size;
    store_put_facts(store, facts, NULL);
    sql_do(&store->sql, "REPLACE INTO imported_steps VALUES (?, ?, ?, ?, ?, ?, ?)",
           VALUES(INT(importing->job), INT((int32_t)facts->step_id), INT(MAX(0, facts->step_part)),
                  INT(usage->cpu_ms), INT(usage->system_ms),
                  INT(is_sampled ? usage->max_rss : SQL_NULL),
                  INT(is_sampled ? usage->total_rss : SQL_NULL)));
}

/* The poller may be in the middle of another job's steps. */
int store_import(struct store *store, struct importing *importing, const struct facts *facts,
                 struct error *error)
{
    uint32_t job_id = store->told_job_id;
    int64_t job = store->told_job, earlier_size = store->told_earlier_size;

    if (!facts->is_step)
        put_job(store, importing, facts);
    else if (importing->job && facts->job_id == importing->job_id)
        put_step(store, importing, facts);
    store->told_job_id = job_id;
    store->told_job = job;
    store->told_earlier_size = earlier_size;
    return sql_status(&store->sql, error);
}

int store_import_end_job(struct store *store, struct importing *importing, struct error *error)
{
    if (importing->job && importing->earlier_size == SQL_NULL)
        importing->imported +=
            sql_do(&store->sql, "INSERT OR IGNORE INTO imported_jobs VALUES (?, ?)",
                   VALUES(INT(importing->job), INT(importing->gpus)));
    if (importing->job)
        stale_mark(store, importing->job, WHOLE_JOB, PRIORITY_AT_ONCE);
    importing->job = 0;
    return sql_status(&store->sql, error);
}

bool imported_begin(struct store *store, int64_t job, struct imported *imported)
{
    int64_t gpus = sql_number(&store->sql,
                              "SELECT coalesce(gpus, 0) FROM imported_jobs WHERE job = ?1"
                              " AND NOT EXISTS (SELECT 1 FROM stored_records WHERE job = ?1)",
                              VALUES(INT(job)));

    if (gpus == SQL_NULL)
        return false;
    *imported = (struct imported){.job = job, .gpus = gpus};
    imported->is_gathered =
        sql_number(&store->sql,
                   "SELECT 1 FROM imported_steps WHERE job = ? AND (cpu_ms > 0 OR max_rss > 0)",
                   VALUES(INT(job))) == 1;
    return true;
}

/* With a shortfall the value is only a lower bound, and one under "least" says nothing. */
static struct amount slurms(double value, const char *shortfall, double least)
{
    struct amount amount = amount_of(value, QUALITY_MEASURED);

    if (!shortfall)
        amount_weaken(&amount, QUALITY_ESTIMATED, FROM_SLURM);
    else
        amount_weaken(&amount, value < least ? QUALITY_UNAVAILABLE : QUALITY_PARTIAL, shortfall);
    return amount;
}

static void set_amounts(struct amounts *amounts, const struct slurm_sums *sums, bool is_gathered)
{
    amounts_init(amounts, NOT_MEASURED);
    amounts->of[Q_CPU_TIME] = slurms(sums->cpu_time, sums->cpu_shortfall, 1);
    amounts->of[Q_SYSTEM_TIME] = slurms(sums->system_time, sums->cpu_shortfall, 1);
    amounts->of[Q_MEMORY_PEAK] =
        slurms(sums->memory,
               sums->memory_shortfall || sums->memory > 0 ? sums->memory_shortfall : TOO_SHORT, 1);
    if (!is_gathered)
        amounts->of[Q_CPU_TIME] = amounts->of[Q_SYSTEM_TIME] = amounts->of[Q_MEMORY_PEAK] =
            amount_unavailable(NOT_GATHERED);
}

enum {
    CPU_MS,
    SYSTEM_MS,
    MAX_RSS,
    TOTAL_RSS,
    NNODES,
    NTASKS,
    HAS_EXITED,
    TIME_START,
    TIME_END,
};

static void read_memory(sqlite3_stmt *row, struct slurm_sums *step)
{
    double largest = sqlite3_column_double(row, MAX_RSS),
           all = sqlite3_column_double(row, TOTAL_RSS);
    int64_t nodes = sqlite3_column_int64(row, NNODES), tasks = sqlite3_column_int64(row, NTASKS);

    step->memory = fmax(largest, all / (double)MAX(1, nodes));
    if (largest > 0 && tasks > nodes && (nodes > 1 || all == 0))
        step->memory_shortfall = MANY_TASKS;
}

/* The extern step does none of the work, and Slurm ends it by force. */
static void add_to_job(struct imported *imported, int64_t step_id, const struct slurm_sums *step,
                       int64_t start, int64_t end)
{
    struct slurm_sums *job = &imported->sums;

    job->cpu_time += step->cpu_time;
    job->system_time += step->system_time;
    job->memory = fmax(job->memory, step->memory);
    if ((uint32_t)step_id == STEP_EXTERN)
        return;
    job->cpu_shortfall = job->cpu_shortfall ? job->cpu_shortfall : step->cpu_shortfall;
    job->memory_shortfall = job->memory_shortfall ? job->memory_shortfall : step->memory_shortfall;
    if (step->memory == 0)
        imported->unsampled_seconds += (double)MAX(1, end - start);
    if (step_id >= 0 && start < imported->steps_end - 1)
        job->memory_shortfall = OVERLAPPING;
    if (step_id >= 0)
        imported->steps_end = MAX(imported->steps_end, end);
}

void imported_add_step(struct store *store, struct imported *imported, int64_t step_id,
                       struct amounts *amounts)
{
    sqlite3_stmt *row = sql_query(
        &store->sql,
        "SELECT sum(cpu_ms), sum(system_ms), max(max_rss), sum(total_rss), nnodes, ntasks,"
        " state IN ('COMPLETED', 'FAILED') AND NOT exit_signal, time_start, time_end"
        " FROM steps LEFT JOIN imported_steps USING (job, step_id) WHERE job = ? AND step_id = ?",
        VALUES(INT(imported->job), INT(step_id)));
    struct slurm_sums step = {0};

    if (sql_next(&store->sql, row)) {
        step.cpu_time = sqlite3_column_double(row, CPU_MS) / 1000;
        step.system_time = sqlite3_column_double(row, SYSTEM_MS) / 1000;
        if (sql_integer(row, CPU_MS) == SQL_NULL)
            step.cpu_shortfall = NOT_GATHERED;
        else if (!sqlite3_column_int(row, HAS_EXITED))
            step.cpu_shortfall = KILLED;
        read_memory(row, &step);
        add_to_job(imported, step_id, &step, sqlite3_column_int64(row, TIME_START),
                   sqlite3_column_int64(row, TIME_END));
    }
    sqlite3_reset(row);
    set_amounts(amounts, &step, imported->is_gathered);
}

void imported_result(struct imported *imported, bool lacks_steps, double seconds,
                     struct amounts *amounts)
{
    struct slurm_sums *sums = &imported->sums;

    if (imported->unsampled_seconds > UNSAMPLED_SHARE * seconds)
        sums->memory_shortfall = TOO_SHORT;
    if (lacks_steps)
        sums->cpu_shortfall = sums->memory_shortfall = PURGED;
    set_amounts(amounts, sums, imported->is_gathered);
}
