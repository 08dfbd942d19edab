/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <string.h>

#include "common/clock.h"
#include "common/record.h"
#include "store/internal.h"

#define JOB_COLUMNS "source" SHARED_FACTS(FACT_COLUMN) JOB_FACTS(FACT_COLUMN)
#define JOB_PARAMETERS "?" SHARED_FACTS(FACT_PARAMETER) JOB_FACTS(FACT_PARAMETER)
#define JOB_VALUES                                                                                 \
    ((const struct sql_value[]){INT(facts->source),                                                \
                                SHARED_FACTS(FACT_VALUE) JOB_FACTS(FACT_VALUE){.type = SQL_END}})

/* A stub that slurmdbd has not filled in by then is all that it will have. */
#define STUB_LIFE_S 30
#define DISAGREEMENT_S 30

void facts_init(struct facts *facts, enum fact_source source, uint32_t job_id)
{
    *facts = (struct facts){
        .source = source, .job_id = job_id, .step_part = FACT_UNKNOWN, .run_time = FACT_UNKNOWN};
    facts->usage =
        (struct slurm_usage){FACT_UNKNOWN, FACT_UNKNOWN, FACT_UNKNOWN, FACT_UNKNOWN, FACT_UNKNOWN};
#define NOT_KNOWN_NUMBER FACT_UNKNOWN
#define NOT_KNOWN_TEXT NULL
#define X(column, type) facts->column = NOT_KNOWN_##type;
    SHARED_FACTS(X) STEP_FACTS(X) JOB_FACTS(X)
#undef X
}

static void put_names(struct store *store, const struct facts *facts)
{
    if (unless_empty(facts->user))
        sql_do(&store->sql,
               "INSERT INTO users VALUES (?1, ?2)"
               " ON CONFLICT (uid) DO UPDATE SET name = ?2 WHERE name != ?2",
               VALUES(INT(facts->uid), TEXT(facts->user)));
    if (unless_empty(facts->group) && facts->gid != FACT_UNKNOWN)
        sql_do(&store->sql,
               "INSERT INTO user_groups VALUES (?1, ?2)"
               " ON CONFLICT (gid) DO UPDATE SET name = ?2 WHERE name != ?2",
               VALUES(INT(facts->gid), TEXT(facts->group)));
}

/* squeue shows only the latest attempt, whose submission is when the one before it ended. If that
 * one ran and was seen only waiting, its CPUs are those that it asked for, not those that it got.
 */
static void end_earlier_attempts(struct store *store, const struct facts *facts)
{
    int64_t job;

    while ((job = sql_number(&store->sql,
                             "SELECT id FROM jobs WHERE time_submit < ?2 AND time_end IS NULL"
                             " AND " ATTEMPTS_NEAR,
                             VALUES(INT(facts->job_id), INT(facts->time_submit)))) != SQL_NULL) {
        sql_do(&store->sql,
               "UPDATE jobs SET time_end = ?1, slurm_elapsed = coalesce(slurm_elapsed,"
               " max(0, ?1 - time_start - coalesce(suspended, 0))),"
               " ncpus = iif(time_start IS NULL AND start_ms > 0, NULL, ncpus),"
               " state = ?2, awaited = NULL WHERE id = ?3",
               VALUES(INT(facts->time_submit), TEXT(facts->restarts > 0 ? "REQUEUED" : "UNKNOWN"),
                      INT(job)));
        stale_mark(store, job, WHOLE_JOB, PRIORITY_AT_ONCE);
    }
}

/* Either command may lag the other. Neither takes a job back to an earlier stage, and at the same
 * stage sacct's word is the better one, unless it lacks the nodes. */
static bool outdated(struct store *store, int64_t job, const struct facts *facts)
{
    int stage = facts->time_end != FACT_UNKNOWN ? 2 : facts->time_start != FACT_UNKNOWN;

    /* While a job completes, squeue shows only the nodes that it has yet to leave. */
    if (facts->is_completing &&
        sql_number(&store->sql,
                   "SELECT source > 0 AND time_start IS NOT NULL FROM jobs WHERE id = ?",
                   VALUES(INT(job))) == 1)
        return true;
    if (facts->is_stub)
        return sql_number(&store->sql,
                          "SELECT source = 1 AND state != 'UNKNOWN' FROM jobs WHERE id = ?",
                          VALUES(INT(job))) == 1;
    return sql_number(&store->sql,
                      "SELECT stage > ?3 OR (stage = ?3 AND source > ?2 AND (stage = 2 OR placed))"
                      " FROM (SELECT source, nodelist IS NOT NULL AS placed,"
                      " iif(time_end IS NULL, time_start IS NOT NULL, 2) AS stage FROM jobs"
                      " WHERE id = ?1 AND source NOT IN (0, ?2) AND state != 'UNKNOWN')",
                      VALUES(INT(job), INT(facts->source), INT(stage))) == 1;
}

int64_t facts_find_job(struct store *store, uint32_t job_id, int64_t time_submit)
{
    return sql_number(
        &store->sql, "SELECT id FROM jobs WHERE job_id = ? AND " ATTEMPT_TIME " = ? AND source > 0",
        VALUES(INT(job_id), INT(time_submit)));
}

int64_t facts_insert_job(struct store *store, const struct facts *facts)
{
    sql_do(&store->sql, "INSERT INTO jobs (job_id, " JOB_COLUMNS ") VALUES (?, " JOB_PARAMETERS ")",
           VALUES(INT(facts->job_id), LIST(JOB_VALUES)));
    return sqlite3_last_insert_rowid(store->sql.db);
}

int64_t facts_write_job(struct store *store, const struct facts *facts, bool *changed)
{
    const struct sql_value *values = JOB_VALUES;
    int64_t job = facts_find_job(store, facts->job_id, facts->time_submit);

    *changed = job == SQL_NULL || !outdated(store, job, facts);
    if (job == SQL_NULL && (job = attempt_to_adopt(store, facts)) == SQL_NULL)
        return facts_insert_job(store, facts);
    if (*changed && facts->source == SOURCE_SQUEUE)
        resizes_note_change(store, job, facts);
    *changed =
        *changed && sql_do(&store->sql,
                           "UPDATE jobs SET (" JOB_COLUMNS ") = (" JOB_PARAMETERS ") WHERE id = ?"
                           " AND (" JOB_COLUMNS ") IS NOT (" JOB_PARAMETERS ")",
                           VALUES(LIST(values), INT(job), LIST(values)));
    return job;
}

static bool is_earlier_size(const struct facts *facts)
{
    return facts->source == SOURCE_SACCT && strcmp(facts->state, "RESIZING") == 0 &&
           facts->time_end > facts->time_submit;
}

static void put_job(struct store *store, const struct facts *facts)
{
    int64_t job, earlier = SQL_NULL;
    bool changed;

    if (is_earlier_size(facts))
        earlier = resizes_put_earlier_size(store, facts, &job, &changed);
    else
        job = facts_write_job(store, facts, &changed);
    if (changed) {
        put_names(store, facts);
        stale_mark(store, job, WHOLE_JOB, PRIORITY_AT_ONCE);
        if (facts->source == SOURCE_SQUEUE)
            end_earlier_attempts(store, facts);
        attempts_regroup(store, facts);
    }
    /* The news is in once Slurm agrees with the nodes on whether the job runs, or has
     * held to its word for a while: an allocation may go on long after its last step. */
    sql_do(&store->sql,
           "UPDATE jobs SET awaited = NULL WHERE id = ? AND awaited IS NOT NULL"
           " AND (time_end IS NOT NULL OR nodes_reported = 0"
           " OR (running > 0 AND time_start IS NOT NULL) OR awaited < strftime('%s') - ?)",
           VALUES(INT(job), INT(DISAGREEMENT_S)));
    if (store->sweeping && facts->time_end == FACT_UNKNOWN)
        sql_do(&store->sql, "INSERT OR IGNORE INTO temp.listed VALUES (?)", VALUES(INT(job)));
    store->last_listed = (struct listed_job){facts->job_id, job, earlier};
}

static bool is_fresh_stub(const struct facts *facts)
{
    int64_t last = facts->time_end > facts->time_submit ? facts->time_end : facts->time_submit;

    return facts->is_stub && epoch_ms() / 1000 - last < STUB_LIFE_S;
}

/* Slurm's word would bring back what "db forget" has removed. */
static bool is_forgotten(struct store *store, const struct facts *facts)
{
    return user_is_forgotten(store, facts->uid, start_or_submission(facts)) ||
           job_has_forgotten_node(store, facts);
}

int store_put_facts(struct store *store, const struct facts *facts, struct error *error)
{
    if (facts->is_step)
        facts_put_step(store, facts);
    else if (is_fresh_stub(facts) || is_forgotten(store, facts))
        store->last_listed = (struct listed_job){facts->job_id, SQL_NULL, SQL_NULL};
    else
        put_job(store, facts);
    return sql_status(&store->sql, error);
}

int store_sweep_begin(struct store *store, struct error *error)
{
    sql_script(&store->sql, "CREATE TEMP TABLE IF NOT EXISTS listed (job INTEGER PRIMARY KEY);"
                            "DELETE FROM temp.listed");
    store->sweeping = !store->sql.failure;
    return sql_status(&store->sql, error);
}

int store_sweep_end(struct store *store, struct error *error)
{
    if (!store->sweeping)
        return 0;
    sql_do(&store->sql,
           "UPDATE jobs SET awaited = strftime('%s')"
           " WHERE span = 0 AND awaited IS NULL AND id NOT IN temp.listed",
           NULL);
    store->sweeping = false;
    return sql_status(&store->sql, error);
}

bool store_any_open(struct store *store)
{
    return sql_number(&store->sql,
                      "SELECT 1 FROM jobs WHERE span = 0"
                      " UNION ALL SELECT 1 FROM jobs WHERE awaited IS NOT NULL",
                      NULL) == 1;
}

int64_t store_newest_job_id(struct store *store)
{
    int64_t id = sql_number(
        &store->sql, "SELECT max(job_id) FROM (SELECT job_id FROM jobs ORDER BY id DESC LIMIT 100)",
        NULL);

    return id == SQL_NULL ? 0 : id;
}

bool store_has_job(struct store *store, uint32_t job_id, int64_t since)
{
    return sql_number(&store->sql,
                      "SELECT coalesce(time_end >= ?2, 1) FROM jobs WHERE job_id = ?1"
                      " ORDER BY " ATTEMPT_TIME " DESC",
                      VALUES(INT(job_id), INT(since))) == 1;
}

#define AWAITED                                                                                    \
    "awaited >= ?1 AND (NOT ?1 OR nodes_reported > 0) AND (NOT ?2 OR awaited < ?2)"                \
    " AND (NOT ?3 OR running = 0 OR end_ms / 1000 < ?3)"
#define AWAITED_VALUES(which)                                                                      \
    INT((which)->reported_since), INT((which)->before), INT((which)->quiet_since)

size_t store_awaited(struct store *store, const struct awaiting *which, uint32_t *job_ids,
                     size_t room)
{
    sqlite3_stmt *rows = sql_query(
        &store->sql, "SELECT job_id FROM jobs WHERE " AWAITED " ORDER BY awaited LIMIT ?4",
        VALUES(AWAITED_VALUES(which), INT((int64_t)room)));
    size_t count = 0;

    while (sql_next(&store->sql, rows))
        job_ids[count++] = (uint32_t)sqlite3_column_int64(rows, 0);
    return count;
}

int store_give_up(struct store *store, const struct awaiting *which, uint32_t job_id,
                  struct error *error)
{
    int64_t job;

    while ((job = sql_number(&store->sql, "SELECT id FROM jobs WHERE " AWAITED " AND job_id = ?4",
                             VALUES(AWAITED_VALUES(which), INT(job_id)))) != SQL_NULL) {
        sql_do(&store->sql,
               "UPDATE jobs SET state = iif(time_end IS NULL, 'UNKNOWN', state), awaited = NULL,"
               " time_end = coalesce(time_end, max(end_ms / 1000, time_start), awaited)"
               " WHERE id = ?",
               VALUES(INT(job)));
        stale_mark(store, job, WHOLE_JOB, PRIORITY_AT_ONCE);
    }
    return sql_status(&store->sql, error);
}

int64_t store_swept_until(struct store *store)
{
    return sql_number(&store->sql, "SELECT value FROM meta WHERE key = 'swept_until'", NULL);
}

int store_put_swept_until(struct store *store, int64_t time, struct error *error)
{
    sql_do(&store->sql, "REPLACE INTO meta VALUES ('swept_until', ?)", VALUES(INT(time)));
    return sql_status(&store->sql, error);
}

int store_note_steps_listed(struct store *store, int64_t since, struct error *error)
{
    if (since == FACT_UNKNOWN)
        sql_do(&store->sql, "DELETE FROM meta WHERE key = 'steps_listed_since'", NULL);
    else
        sql_do(&store->sql, "INSERT OR IGNORE INTO meta VALUES ('steps_listed_since', ?)",
               VALUES(INT(since)));
    return sql_status(&store->sql, error);
}
