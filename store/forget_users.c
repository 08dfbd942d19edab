/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A forgotten user's jobs pass to one nameless user. They lose their ids, their time series and
 * every text that the user chose, and so are in no listing. Their numbers stay in every sum, with
 * their partition, their QOS and their account, unless that is named after the user. */
#include <inttypes.h>

#include "store/forget_internal.h"
#include "store/query/row.h"
#include "store/recent/internal.h"

#define NOBODY "4294967295"
_Static_assert(ROW_FORGOTTEN_UID == 4294967295, "as in the SQL above");

#define THEIR_JOBS                                                                                 \
    " FROM jobs NOT INDEXED WHERE id > ?1 AND id <= ?2 AND time_end IS NOT NULL"                   \
    " AND uid IN" LEAVING_IDS
#define THEIR_IDS " (SELECT id" THEIR_JOBS ")"

/* Whether a text has one of their names as a word, as "ada" and "def-ada" do. */
#define IS_NAMED_AFTER(column)                                                                     \
    "EXISTS (SELECT 1 FROM temp.leaving l WHERE lower(' ' || " column " || ' ')"                   \
    " GLOB '*[^a-z0-9]' || lower(l.name) || '[^a-z0-9]*')"
#define UNLESS_NAMED_AFTER(column)                                                                 \
    column " = iif(" IS_NAMED_AFTER(column) ", '" ROW_FORGOTTEN "', " column ")"

bool user_is_forgotten(struct store *store, int64_t uid, int64_t time)
{
    return sql_number(&store->sql, "SELECT 1 FROM forgotten_users WHERE uid = ? AND until >= ?",
                      VALUES(INT(uid), INT(time))) == 1;
}

static int begin(struct store *store, bool only_count, struct error *refusal)
{
    int64_t job_id = sql_number(
        &store->sql, "SELECT job_id FROM jobs WHERE span = 0 AND uid IN" LEAVING_IDS, NULL);

    if (job_id != SQL_NULL)
        return fail(refusal, "job %" PRId64 " has not ended; wait for it, or cancel it", job_id);
    if (!only_count)
        sql_script(&store->sql,
                   "INSERT INTO forgotten_users SELECT l.id, coalesce((SELECT max(max(time_end,"
                   " coalesce(end_ms / 1000, 0))) FROM jobs WHERE uid = l.id), 0)"
                   " FROM temp.leaving l WHERE true"
                   " ON CONFLICT (uid) DO UPDATE SET until = max(until, excluded.until)");
    return 0;
}

/* The server drops what it holds of a job once it sees that its id has gone. */
static int64_t note_jobs(struct store *store, const struct sql_value *range)
{
    sqlite3_stmt *rows = sql_query(&store->sql, "SELECT id" THEIR_JOBS, range);
    int64_t count = 0;

    for (; sql_next(&store->sql, rows); count++)
        recent_note_change(store, sqlite3_column_int64(rows, 0));
    return count;
}

static int64_t change_jobs(struct store *store, const struct sql_value *range, bool only_count)
{
    /* A statement is no C string that lacks a comma.
     * NOLINTBEGIN(bugprone-suspicious-missing-comma) */
    static const char *const changes[] = {
        "DELETE FROM series WHERE job IN" THEIR_IDS,
        "DELETE FROM live WHERE job IN" THEIR_IDS,
        "DELETE FROM step_parts WHERE job IN" THEIR_IDS,
        "UPDATE stored_steps SET name = NULL, cancelled_by = NULL WHERE job IN" THEIR_IDS,
        "UPDATE jobs SET job_id = 0, attempt = 0, uid = " NOBODY ", gid = NULL,"
        " name = '" ROW_FORGOTTEN "', wckey = NULL, constraints = NULL, reservation = NULL,"
        " array_job_id = NULL, array_task_id = NULL, array_tasks = NULL, het_job_id = NULL,"
        " het_offset = NULL, cancelled_by = NULL, awaited = NULL, " UNLESS_NAMED_AFTER(
            "account") ", " UNLESS_NAMED_AFTER("qos") " WHERE id IN" THEIR_IDS,
        "UPDATE jobs SET cancelled_by = NULL WHERE id > ?1 AND id <= ?2"
        " AND cancelled_by IN" LEAVING_IDS,
        "UPDATE stored_steps SET cancelled_by = NULL WHERE job > ?1 AND job <= ?2"
        " AND cancelled_by IN" LEAVING_IDS,
    };
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    int64_t count = note_jobs(store, range);

    for (size_t i = 0; !only_count && i < sizeof changes / sizeof *changes; i++)
        sql_do(&store->sql, changes[i], range);
    return count;
}

/* Others may go on using an account that is named after them. */
static bool is_their_account(struct store *store, const char *account)
{
    return sql_number(&store->sql,
                      "SELECT 1 WHERE " IS_NAMED_AFTER(
                          "?1") " AND NOT EXISTS (SELECT 1 FROM jobs WHERE account = ?1)",
                      VALUES(TEXT(account))) == 1;
}

static void finish(struct store *store)
{
    counters_forget_accounts(store, is_their_account);
    sql_script(
        &store->sql,
        "DELETE FROM accounts WHERE " IS_NAMED_AFTER(
            "accounts.name") " AND NOT EXISTS (SELECT 1 FROM jobs WHERE account = accounts.name)");
    sql_script(
        &store->sql,
        "DELETE FROM rejected WHERE json_extract(json, '$.uid') IN" LEAVING_IDS ";"
        "DELETE FROM coordinators WHERE uid IN" LEAVING_IDS ";"
        "DELETE FROM user_groups WHERE gid NOT IN (SELECT gid FROM jobs WHERE gid IS NOT NULL);"
        "DELETE FROM users WHERE uid IN" LEAVING_IDS ";"
        "INSERT OR IGNORE INTO users VALUES (" NOBODY ", '" ROW_FORGOTTEN "')");
}

/* A user of whom only nodes have told has a number, and no name. */
const struct forgettable forgettable_users = {
    .noun = "user",
    .add_to_leaving = "REPLACE INTO temp.leaving SELECT * FROM ("
                      " SELECT uid, (SELECT name FROM users u WHERE u.uid = j.uid) FROM"
                      " (SELECT uid FROM jobs WHERE uid = ?1 LIMIT 1) j"
                      " UNION SELECT uid, name FROM users WHERE name = ?1 OR uid = ?1)"
                      " WHERE uid != " NOBODY,
    .begin = begin,
    .change_jobs = change_jobs,
    .finish = finish,
};
