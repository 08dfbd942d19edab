/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/import.h"

#include <string.h>
#include <sys/param.h>

#include "store/internal.h"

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
        importing->job = store->last_listed.job == SQL_NULL ? 0 : store->last_listed.job;
        importing->job_id = facts->job_id;
        importing->earlier_size = store->last_listed.earlier_size;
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

    store->last_listed =
        (struct listed_job){importing->job_id, importing->job, importing->earlier_size};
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
    struct listed_job pollers = store->last_listed;

    if (!facts->is_step)
        put_job(store, importing, facts);
    else if (importing->job && facts->job_id == importing->job_id)
        put_step(store, importing, facts);
    store->last_listed = pollers;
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
