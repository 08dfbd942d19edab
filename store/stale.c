/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When totals are brought up to date. Most are with the commit that changes them. Doing so for a
 * job of thousands of nodes or steps would take time quadratic in its size, so that one waits its
 * turn, while its small steps go ahead. */
#include "common/clock.h"
#include "store/recent/internal.h"

#define LARGE 128 /* records or steps */

/* After working out the totals that wait, the server leaves them alone for this many times as long
 * as that took. */
#define ENDED_JOBS_REST 9
#define OPEN_JOBS_REST 99

void stale_mark(struct store *store, int64_t job, int64_t step_id, enum priority priority)
{
    recent_note_change(store, job);
    sql_do(&store->sql,
           "INSERT INTO stale VALUES (?1, ?2, ?3)"
           " ON CONFLICT (job, step_id) DO UPDATE SET haste = ?3 WHERE ?3 = 2",
           VALUES(INT(job), INT(step_id), INT(priority)));
}

static bool many_records(struct store *store, int64_t job, int64_t first_step, int64_t last_step)
{
    return sql_number(&store->sql,
                      "SELECT 1 FROM stored_records WHERE job = ? AND step_id BETWEEN ? AND ?"
                      " LIMIT 1 OFFSET ?",
                      VALUES(INT(job), INT(first_step), INT(last_step), INT(LARGE))) == 1;
}

static bool is_large(struct store *store, int64_t job)
{
    return many_records(store, job, INT32_MIN, INT32_MAX) ||
           sql_number(&store->sql, "SELECT 1 FROM steps WHERE job = ? LIMIT 1 OFFSET ?",
                      VALUES(INT(job), INT(LARGE))) == 1;
}

static int64_t priority_of(struct store *store, int64_t job, int64_t step_id)
{
    return sql_number(&store->sql, "SELECT haste FROM stale WHERE job = ? AND step_id = ?",
                      VALUES(INT(job), INT(step_id)));
}

static void update_job(struct store *store, int64_t job, bool every_step)
{
    totals_update_job(store, job, every_step);
    sql_do(&store->sql, "DELETE FROM stale WHERE job = ?", VALUES(INT(job)));
}

static void update_small_steps(struct store *store, int64_t job)
{
    int64_t step = (int64_t)INT32_MIN - 1;

    stale_mark(store, job, WHOLE_JOB, PRIORITY_WAITING);
    while ((step = sql_number(&store->sql,
                              "SELECT step_id FROM stale WHERE job = ? AND step_id > ? AND haste"
                              " ORDER BY step_id",
                              VALUES(INT(job), INT(step)))) != SQL_NULL) {
        const struct sql_value *key = VALUES(INT(job), INT(step));

        if (priority_of(store, job, step) != PRIORITY_AT_ONCE &&
            many_records(store, job, step, step)) {
            sql_do(&store->sql, "UPDATE stale SET haste = 0 WHERE job = ? AND step_id = ?", key);
            continue;
        }
        totals_update_step(store, job, step);
        sql_do(&store->sql, "DELETE FROM stale WHERE job = ? AND step_id = ?", key);
    }
}

static void update_changed(struct store *store)
{
    int64_t job = 0;

    while (
        (job = sql_number(&store->sql, "SELECT job FROM stale WHERE job > ? AND haste ORDER BY job",
                          VALUES(INT(job)))) != SQL_NULL) {
        bool at_once = priority_of(store, job, WHOLE_JOB) == PRIORITY_AT_ONCE;

        if (at_once || !is_large(store, job))
            update_job(store, job, at_once);
        else
            update_small_steps(store, job);
    }
}

static void update_waiting(struct store *store, bool ended)
{
    double start = steady_seconds(), end = start;
    int64_t job = 0;

    while ((job = sql_number(&store->sql,
                             "SELECT job FROM stale CROSS JOIN jobs ON id = job"
                             " WHERE job > ? AND (time_end IS NOT NULL) = ? ORDER BY job",
                             VALUES(INT(job), INT(ended)))) != SQL_NULL) {
        update_job(store, job, false);
        end = steady_seconds();
    }
    store->next_turn[ended] = end + (ended ? ENDED_JOBS_REST : OPEN_JOBS_REST) * (end - start);
}

bool stale_update(struct store *store, bool all)
{
    update_changed(store);
    for (int ended = 0; ended <= 1; ended++)
        if (all || steady_seconds() >= store->next_turn[ended])
            update_waiting(store, ended);
    return sql_number(&store->sql, "SELECT 1 FROM stale", NULL) == 1;
}
