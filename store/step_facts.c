/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Slurm says about steps. */
#include "store/internal.h"

#define FACT_COLUMNS SHARED_FACTS(FACT_COLUMN) STEP_FACTS(FACT_COLUMN)
#define FACT_PARAMETERS SHARED_FACTS(FACT_PARAMETER) STEP_FACTS(FACT_PARAMETER)
#define FACT_VALUES                                                                                \
    ((const struct sql_value[]){SHARED_FACTS(FACT_VALUE) STEP_FACTS(FACT_VALUE){.type = SQL_END}})
#define COLUMNS "source, listed_under" FACT_COLUMNS
#define PARAMETERS "?, ?" FACT_PARAMETERS

/* squeue has nothing to add to what it has said of a step, unless that has grown by a part. */
static bool write_step(struct store *store, const struct sql_value *key, int64_t listed_under,
                       const struct facts *facts)
{
    const struct sql_value *values =
        VALUES(INT(facts->source), INT(listed_under), LIST(FACT_VALUES));

    return sql_do(&store->sql,
                  "INSERT INTO stored_steps (job, step_id, " COLUMNS ") VALUES (?, ?, " PARAMETERS
                  ") ON CONFLICT (job, step_id) DO UPDATE SET (" COLUMNS ") = (" PARAMETERS
                  ") WHERE (source = 0 OR excluded.source = 2"
                  " OR (source = 1 AND excluded.ntasks > ntasks))"
                  " AND (" COLUMNS ") IS NOT (" PARAMETERS ")",
                  VALUES(LIST(key), LIST(values), LIST(values), LIST(values)));
}

/* squeue times a step by slurmctld's clock, which may differ from the server's. So only a step
 * whose job has been suspended is believed to have been. */
static bool note_suspension(struct store *store, const struct sql_value *key, int64_t seconds)
{
    return seconds > 0 &&
           sql_do(&store->sql,
                  "UPDATE stored_steps SET suspended = ?3 WHERE job = ?1 AND step_id = ?2 AND "
                  "source = 1"
                  " AND coalesce(suspended, 0) < ?3"
                  " AND (SELECT state = 'SUSPENDED' OR suspended > 0 FROM jobs WHERE id = ?1)",
                  VALUES(LIST(key), INT(seconds)));
}

static bool put_whole(struct store *store, const struct sql_value *key, int64_t listed_under,
                      struct facts facts)
{
    int64_t suspended = facts.suspended;

    facts.state = short_state(facts.state);
    if (facts.source == SOURCE_SACCT)
        return write_step(store, key, listed_under, &facts);
    facts.suspended = FACT_UNKNOWN;
    bool changed = write_step(store, key, listed_under, &facts);

    return note_suspension(store, key, suspended) || changed;
}

/* The step runs until its last part ends, and ends as its worst. It has its first part's name. */
static bool put_part(struct store *store, const struct sql_value *key, int64_t listed_under,
                     const struct facts *facts)
{
    struct facts whole = *facts;
    bool changed = false;

    sql_do(&store->sql,
           "REPLACE INTO step_parts (job, step_id, part" FACT_COLUMNS ")"
           " VALUES (?, ?, ?" FACT_PARAMETERS ")",
           VALUES(LIST(key), INT(facts->step_part), LIST(FACT_VALUES)));
    sqlite3_stmt *row = sql_query(
        &store->sql,
        "WITH parts AS (SELECT * FROM step_parts WHERE job = ? AND step_id = ? ORDER BY part)"
        " SELECT * FROM (SELECT min(time_start), max(time_end), max(slurm_elapsed),"
        " max(suspended), sum(ncpus), sum(nnodes), sum(ntasks), group_concat(nodelist),"
        " count(time_end) = count(*) FROM parts), (SELECT name FROM parts LIMIT 1),"
        " (SELECT state, cancelled_by, exit_code, exit_signal FROM parts"
        " ORDER BY time_end IS NOT NULL, state = 'COMPLETED', part LIMIT 1)",
        key);

    if (sql_next(&store->sql, row)) {
        bool has_ended = sqlite3_column_int(row, 8);

        whole.time_start = sql_integer(row, 0);
        whole.time_end = has_ended ? sql_integer(row, 1) : FACT_UNKNOWN;
        whole.slurm_elapsed = has_ended ? sql_integer(row, 2) : FACT_UNKNOWN;
        whole.suspended = sql_integer(row, 3);
        whole.ncpus = sql_integer(row, 4);
        whole.nnodes = sql_integer(row, 5);
        whole.ntasks = sql_integer(row, 6);
        whole.nodelist = sql_text(row, 7);
        whole.name = sql_text(row, 9);
        whole.state = sql_text(row, 10);
        whole.cancelled_by = sql_integer(row, 11);
        whole.exit_code = sql_integer(row, 12);
        whole.exit_signal = sql_integer(row, 13);
        changed = put_whole(store, key, listed_under, whole);
    }
    sqlite3_reset(row);
    return changed;
}

void facts_put_step(struct store *store, const struct facts *facts)
{
    int64_t step_id = (int32_t)facts->step_id, job = store->last_listed.job;
    int64_t listed_under = store->last_listed.earlier_size;

    if (store->last_listed.job_id != facts->job_id) {
        listed_under = SQL_NULL;
        job = sql_number(&store->sql,
                         "SELECT coalesce(resized_to, id) FROM jobs WHERE source > 0"
                         " AND time_start <= ?2 AND " ATTEMPTS_NEAR " ORDER BY time_start DESC",
                         VALUES(INT(facts->job_id), INT(facts->time_start)));
    }
    if (job == SQL_NULL)
        return;
    const struct sql_value *key = VALUES(INT(job), INT(step_id));

    if (facts->step_part == FACT_UNKNOWN ? put_whole(store, key, listed_under, *facts)
                                         : put_part(store, key, listed_under, facts))
        stale_mark(store, job, step_id, PRIORITY_AT_ONCE);
}
