/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/rollups.h"

#include "store/internal.h"

#define BEING_MADE 0 /* in place of a version */
#define HOURLY_PLAN "idle by hour"

/* A day has too few jobs of each user for their sums to save much, and they would take more room
 * than all the others. */
const struct rollup_plan rollup_plans[NROLLUP_PLANS] = {
    {"jobs by month", QUERY_JOBS, ROLLUP_LABELS & ~BIT(F_NODE), ROLLUP_MONTH},
    {"jobs by day", QUERY_JOBS, BIT(F_PARTITION) | BIT(F_QOS), ROLLUP_DAY},
    {"nodes by month", QUERY_JOB_NODES, BIT(F_NODE), ROLLUP_MONTH},
    {"idle by day", QUERY_IDLE, 0, ROLLUP_DAY},
    {"idle by month", QUERY_IDLE, BIT(F_NODE), ROLLUP_MONTH},
    {HOURLY_PLAN, QUERY_IDLE, 0, ROLLUP_HOUR},
};

int64_t rollup_last_time(struct store *store, const struct rollup_plan *plan, int64_t before)
{
    int64_t time = sql_number(
        &store->sql,
        plan->kind == QUERY_IDLE
            ? "SELECT max(start_ms) / 1000 FROM idle WHERE start_ms < 1000 * ?1"
            : "WITH RECURSIVE spans (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM spans LIMIT 11)"
              " SELECT max((SELECT max(time_end) FROM jobs WHERE span = n AND time_end < ?1))"
              " FROM spans",
        VALUES(INT(before)));

    return time < 0 ? -1 : time;
}

#define KEY_OF(rollup)                                                                             \
    TEXT((rollup)->plan->name), INT((rollup)->period.min), INT((rollup)->period.max)

bool rollup_is_current(struct store *store, const struct rollup *rollup, int64_t version)
{
    return sql_number(&store->sql,
                      "SELECT 1 FROM rollups WHERE (plan, time_from, time_until, version) ="
                      " (?, ?, ?, ?)",
                      VALUES(KEY_OF(rollup), INT(version))) == 1;
}

int rollup_begin(struct store *store, struct rollup *rollup, struct error *error)
{
    sql_do(&store->sql,
           "INSERT INTO rollups (plan, time_from, time_until, is_of_idle, version)"
           " VALUES (?, ?, ?, ?, ?)",
           VALUES(KEY_OF(rollup), INT(rollup->plan->kind == QUERY_IDLE), INT(BEING_MADE)));
    rollup->id = sqlite3_last_insert_rowid(store->sql.db);
    return sql_status(&store->sql, error);
}

int rollup_finish(struct store *store, const struct rollup *rollup, int64_t version,
                  const struct rollup_contents *contents, struct error *error)
{
    if (!sql_do(&store->sql, "UPDATE rollups SET version = ? WHERE id = ? AND version = ?",
                VALUES(INT(version), INT(rollup->id), INT(BEING_MADE))))
        return sql_status(&store->sql, error);
    sql_do(
        &store->sql,
        "DELETE FROM rollups WHERE plan = ?1 AND time_until > ?2 AND time_from < ?3 AND id != ?4",
        VALUES(KEY_OF(rollup), INT(rollup->id)));
    for (size_t i = 0; i < contents->nsums; i++) {
        const struct rollup_sum *sum = &contents->sums[i];

        sql_do(&store->sql,
               "INSERT INTO rollup_sums VALUES (?, nullif(?, -1), nullif(?, ''), nullif(?, ''),"
               " nullif(?, ''), nullif(?, ''), ?)",
               VALUES(INT(rollup->id), INT(sum->uid), TEXT(sum->texts[0]), TEXT(sum->texts[1]),
                      TEXT(sum->texts[2]), TEXT(sum->texts[3]),
                      BLOB(sum->packed.data, sum->packed.size)));
    }
    for (size_t i = 0; i < contents->nexceptions; i++)
        sql_do(&store->sql, "INSERT INTO rollup_exceptions VALUES (?, ?)",
               VALUES(INT(rollup->id), INT(contents->exceptions[i])));
    return sql_status(&store->sql, error);
}

int rollups_sweep(struct store *store, int64_t version, int64_t hours_until, struct error *error)
{
    sql_do(&store->sql,
           "DELETE FROM rollups WHERE version IS NOT ? OR (plan = ? AND time_until <= ?)",
           VALUES(INT(version), TEXT(HOURLY_PLAN), INT(hours_until)));
    return sql_status(&store->sql, error);
}
