/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The totals of a job that "db import" took from sacct. Slurm's own figures say less than they seem
 * to, and this file lets through only what holds:
 *
 * - Without a JobAcctGatherType, every CPU time is 0.
 * - CPU time comes from wait(), so a step that was killed lacks that of its running children.
 * - Memory is sampled, and a step that is shorter than the interval has only its first moment.
 * - MaxRSS is one task's. The sum of all tasks' peaks is a node's only if the step has one node.
 *
 * What holds is "estimated", with a reason that names Slurm. */
#include <math.h>
#include <sys/param.h>

#include "store/totals/internal.h"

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

struct slurm_sums {
    double cpu_time, system_time, memory;
    const char *cpu_shortfall, *memory_shortfall; /* why it is only a lower bound, or NULL */
};

/* An imported job's steps, added up. */
struct imported {
    int64_t job;
    int64_t gpus;
    bool is_gathered; /* Slurm counted anything at all */
    struct slurm_sums sums;
    double unsampled_seconds;
    int64_t steps_end;
};

/* Returns whether the job was imported, and has no record. */
static bool read_imported(struct store *store, int64_t job, struct imported *imported)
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
static struct amount amount_from_slurm(double value, const char *shortfall, double least)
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
    amounts->of[Q_CPU_TIME] = amount_from_slurm(sums->cpu_time, sums->cpu_shortfall, 1);
    amounts->of[Q_SYSTEM_TIME] = amount_from_slurm(sums->system_time, sums->cpu_shortfall, 1);
    amounts->of[Q_MEMORY_PEAK] = amount_from_slurm(
        sums->memory,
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

static void add_step_sums(struct store *store, struct imported *imported, int64_t step_id,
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

static void job_result(struct imported *imported, bool lacks_steps, double seconds,
                       struct amounts *amounts)
{
    struct slurm_sums *sums = &imported->sums;

    if (imported->unsampled_seconds > UNSAMPLED_SHARE * seconds)
        sums->memory_shortfall = TOO_SHORT;
    if (lacks_steps)
        sums->cpu_shortfall = sums->memory_shortfall = PURGED;
    set_amounts(amounts, sums, imported->is_gathered);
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
    struct step step = {.id = BEFORE_ALL_STEPS, .extent = extent_of(NULL, 0)};
    struct allocation given;
    struct amounts total;

    step.extent.threads_per_core = totals_threads_per_core(job);
    while (totals_next_step(job, &step)) {
        add_step_sums(job->store, imported, step.id, &total);
        given = allocation_of_imported(step.grant, &step.extent, &total);
        totals_write_step(job, &step, isnan(step.grant.elapsed) ? NULL : &given, &total);
    }
    job_result(imported, job->skips_numbers, job->grant.elapsed, &total);
    step.extent.gpus = imported->gpus;
    given = allocation_of_imported(job->grant, &step.extent, &total);
    totals_write_job(job, &step.extent, &given, &total);
}

/* A job that is known to have run no step needs nothing of Slurm's. */
bool totals_update_if_imported(struct job *job)
{
    struct imported imported;

    if (!job->had_nodes || isnan(job->grant.elapsed) ||
        !read_imported(job->store, job->id, &imported) ||
        (job->has_all_steps && sql_number(&job->store->sql, "SELECT 1 FROM steps WHERE job = ?",
                                          VALUES(INT(job->id))) != 1))
        return false;
    write_imported_job(job, &imported);
    return true;
}
