/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs whose size changes while they run.
 *
 * sacct ends the job's row in the state RESIZING, and begins another whose Submit is that end. Its
 * Start is either the resize or the job's first start. Here the job keeps its row, with all its
 * steps and records, and that row takes the facts of the last size. Each earlier size gets a row of
 * bare facts, which points to it and which no sum counts.
 *
 * squeue just shows the new size, so the table "resizes" keeps what the earlier ones add. */
#include <math.h>

#include "store/internal.h"

/* Until sacct lists the later row, which it does next, that row has the earlier size. */
static int64_t carry_on(struct store *store, const struct facts *facts, int64_t row)
{
    struct facts later = *facts;
    bool changed;

    later.time_submit = later.time_eligible = facts->time_end;
    later.time_end = later.slurm_elapsed = FACT_UNKNOWN;
    later.suspended = 0;
    later.state = "RUNNING";
    sql_do(&store->sql, "UPDATE jobs SET time_submit = ? WHERE id = ?",
           VALUES(INT(later.time_submit), INT(row)));
    return facts_write_job(store, &later, &changed);
}

int64_t resizes_put_earlier_size(struct store *store, const struct facts *facts, int64_t *last,
                                 bool *changed)
{
    int64_t row = facts_find_job(store, facts->job_id, facts->time_submit);
    int64_t next = facts_find_job(store, facts->job_id, facts->time_end);
    bool is_new = next == SQL_NULL || row == SQL_NULL;

    *last = next == SQL_NULL
                ? carry_on(store, facts, row)
                : sql_number(&store->sql, "SELECT coalesce(resized_to, id) FROM jobs WHERE id = ?",
                             VALUES(INT(next)));
    row = is_new ? facts_insert_job(store, facts) : facts_write_job(store, facts, changed);
    *changed = is_new || *changed;
    if (!*changed)
        return row;
    sql_do(&store->sql,
           "UPDATE jobs SET resized_to = ?1 WHERE job_id = ?3 AND ?2 IN (id, resized_to)",
           VALUES(INT(*last), INT(row), INT(facts->job_id)));
    /* Steps that ended long ago are not listed again. */
    sql_do(&store->sql,
           "UPDATE stored_steps SET listed_under = ? WHERE job = ? AND listed_under IS NULL"
           " AND time_start < ?",
           VALUES(INT(row), INT(*last), INT(facts->time_end)));
    stale_mark(store, row, WHOLE_JOB, PRIORITY_AT_ONCE);
    return row;
}

/* A job can only shrink. It seems to grow if squeue first showed it as it was leaving its nodes. */
void resizes_note_change(struct store *store, int64_t job, const struct facts *facts)
{
    sql_do(&store->sql,
           "INSERT INTO resizes SELECT id, ncpus, nnodes, (ncpus - ?2) * ?4"
           " FROM jobs WHERE id = ?1 AND source > 0 AND time_end IS NULL AND nodelist IS NOT NULL"
           " AND ncpus > ?2 AND nnodes > ?3 AND ?4 > 0 AND time_start IS NOT NULL"
           " ON CONFLICT (job) DO UPDATE SET most_cpus = max(most_cpus, excluded.most_cpus),"
           " most_nodes = max(most_nodes, excluded.most_nodes),"
           " earlier_cpu_seconds = earlier_cpu_seconds + excluded.earlier_cpu_seconds",
           VALUES(INT(job), INT(facts->ncpus), INT(facts->nnodes), INT(facts->run_time)));
}

void resizes_add_to_grant(struct store *store, int64_t job, uint32_t job_id, struct grant *grant)
{
    /* An id may have very many rows, as a scrontab entry does, so look first at the one before. */
    sqlite3_stmt *row = sql_query(
        &store->sql,
        "SELECT max(ncpus), max(nnodes), sum((ncpus - ?3) * (time_end"
        " - max(time_start, time_submit) - coalesce(suspended, 0))), min(time_start),"
        " total(suspended) FROM jobs WHERE resized_to = ?2 AND job_id = (SELECT iif(resized_to,"
        " job_id, NULL) FROM jobs WHERE job_id = ?1 AND " ATTEMPT_TIME " < (SELECT " ATTEMPT_TIME
        " FROM jobs WHERE id = ?2) ORDER BY " ATTEMPT_TIME " DESC)"
        " UNION ALL SELECT most_cpus, most_nodes, earlier_cpu_seconds, ?4, 0 FROM resizes"
        " WHERE job = ?2",
        VALUES(INT(job_id), INT(job), INT(grant->cpus), INT(grant->start)));

    while (grant->most_cpus == 0 && sql_next(&store->sql, row)) {
        if (sqlite3_column_int64(row, 0) <= 0)
            continue;
        int64_t first_start = sqlite3_column_int64(row, 3);
        double suspended = sqlite3_column_double(row, 4);

        grant->most_cpus = sqlite3_column_int64(row, 0);
        grant->most_nodes = sqlite3_column_int64(row, 1);
        grant->earlier_cpu_seconds = sqlite3_column_double(row, 2);
        grant->elapsed += (double)(grant->start - first_start) - suspended;
        grant->suspended = fmax(0, grant->suspended) + suspended;
        grant->start = first_start;
    }
    sqlite3_reset(row);
}
