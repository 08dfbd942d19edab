/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which attempt of a job a record or a series belongs to.
 *
 * A job's id repeats after a requeue, for each run of a scrontab entry, and when ids wrap. Slurm
 * tells attempts apart by their submission time. A node knows only the id, the user and the time by
 * its own clock, and its record may come before Slurm has told of the attempt.
 *
 * So a record joins the attempt that is nearest in time, or gets a row of its own with source 0,
 * which Slurm's facts later adopt. Whenever Slurm tells of an attempt, the records near it in time
 * are placed again. What must stay true:
 *
 * - Every record is in exactly one row of jobs.
 * - A record joins only an attempt of its own user, except that root may run a step in any job.
 * - An attempt holds one ended run of a step on a node, and one of the batch step in all. A second
 *   such run, called a rival here, belongs to another attempt.
 * - A record that begins after an attempt is known to be over is of another job with the same id.
 * - The work for one record is bounded, however many attempts its id has. */
#include <stdlib.h>

#include "common/grow.h"
#include "store/internal.h"

/* Slurm's times are whole seconds. */
#define ROUNDING_S 2
#define MAX_ROUNDS 3

#define ATTEMPT_COLUMNS                                                                            \
    "coalesce(resized_to, id), source, uid, time_submit, time_start, time_end, restarts,"          \
    " source > 0 AND time_end > 0 AND state NOT IN ('UNKNOWN', 'RESIZING')"

struct attempt {
    int64_t row;
    enum fact_source source;
    int64_t uid;
    int64_t from;
    int64_t until;      /* SQL_NULL while open */
    int64_t not_before; /* or SQL_NULL */
    bool end_is_told;   /* by Slurm, and not guessed */
};

/* squeue may have missed the attempt before a requeued one, which ended at that one's submission.
 * The border between them lies halfway through the wait. */
static void set_times(struct attempt *attempt, int64_t submit, int64_t start, int64_t restarts)
{
    attempt->from = start != SQL_NULL ? start : submit;
    attempt->not_before = SQL_NULL;
    if (restarts > 0)
        attempt->not_before = start != SQL_NULL ? (submit + start + 1) / 2 : submit + ROUNDING_S;
}

static struct attempt read_attempt(sqlite3_stmt *row)
{
    struct attempt attempt = {.row = sqlite3_column_int64(row, 0),
                              .source = (enum fact_source)sqlite3_column_int(row, 1),
                              .uid = sqlite3_column_int64(row, 2),
                              .until = sql_integer(row, 5),
                              .end_is_told = sqlite3_column_int(row, 7)};

    set_times(&attempt, sql_integer(row, 3), sql_integer(row, 4), sql_integer(row, 6));
    return attempt;
}

/* Root may run a numbered step in another's job. */
static bool may_be_a_guest(const struct record_key *key)
{
    return key->step_id >= 0 || key->step_id == SQL_NULL;
}

/* Seconds between a start and the attempt's run, or -1 if it cannot be the attempt's. */
static int64_t distance(const struct attempt *attempt, const struct record_key *key, int64_t start)
{
    int64_t gap = 0;

    if (start < attempt->from)
        gap = attempt->from - start;
    else if (attempt->until != SQL_NULL && start > attempt->until)
        gap = start - attempt->until;
    if (start < attempt->not_before || gap > MAX_DISTANCE_S)
        return -1;
    if (key->uid != attempt->uid && (key->uid != 0 || !may_be_a_guest(key) || gap > ROUNDING_S ||
                                     attempt->source == SOURCE_NODES))
        return -1;
    return gap;
}

/* In each attempt a step runs once on a node, and the batch step once in all. Returns the start of
 * another such run that the attempt holds, or SQL_NULL. */
static int64_t rival_start_ms(struct store *store, int64_t job, const struct record_key *key)
{
    bool is_batch = key->step_id == (int32_t)STEP_BATCH;

    return sql_number(&store->sql,
                      "SELECT start_ms FROM stored_records WHERE job = ? AND step_id = ?"
                      " AND node BETWEEN ? AND ? AND start_ms != ? AND state = 1",
                      VALUES(INT(job), INT(key->step_id), INT(is_batch ? 0 : key->node),
                             INT(is_batch ? INT64_MAX : key->node), INT(key->start_ms)));
}

/* For a start after the attempt's end, by wall clocks that may differ or step. The attempt's other
 * records on the node tell better: no step starts once the batch or extern step has ended, nor
 * further from another, by the steady clock, than the attempt lasted. */
static bool comes_too_late(struct store *store, const struct attempt *attempt,
                           const struct record_key *key, int64_t gap)
{
    int64_t length_ms =
        attempt->end_is_told ? 1000 * (attempt->until - attempt->from + ROUNDING_S) : SQL_NULL;

    if (gap <= ROUNDING_S || key->start_ms / 1000 < attempt->from)
        return false;
    return sql_number(&store->sql,
                      "SELECT 1 FROM records WHERE job = ?1 AND step_id IN (-5, -4)"
                      " AND node = ?2 AND state = 1 AND ?3 > end_ms + 1000 AND NOT"
                      " coalesce(?4 > 0 AND ?4 - steady_ms BETWEEN -1000 AND 1000 * elapsed, 0)"
                      " UNION ALL SELECT 1 FROM (SELECT steady_ms FROM stored_records"
                      " WHERE job = ?1 AND node = ?2 LIMIT 1)"
                      " WHERE ?4 > 0 AND steady_ms > 0 AND abs(?4 - steady_ms) > ?5",
                      VALUES(INT(attempt->row), INT(key->node), INT(key->start_ms),
                             INT(key->steady_ms), INT(length_ms))) == 1;
}

/* Of two runs, the attempt's own is the nearer, and else the one before its requeue. */
static bool beats(const struct attempt *attempt, const struct record_key *key, int64_t gap,
                  int64_t rival_ms)
{
    int64_t rival_gap = distance(attempt, key, rival_ms / 1000);

    return gap <= ROUNDING_S &&
           (rival_gap < 0 || gap < rival_gap || (gap == rival_gap && key->start_ms < rival_ms));
}

/* After a reply from Slurm (told), match the record only to the attempts that Slurm has listed, and
 * let it displace a rival, which an earlier guess may have placed wrongly. */
static int64_t nearest(struct store *store, const struct record_key *key, bool told)
{
    sqlite3_stmt *rows =
        sql_query(&store->sql, "SELECT " ATTEMPT_COLUMNS " FROM jobs WHERE " ATTEMPTS_NEAR,
                  VALUES(INT(key->job_id), INT(key->start_ms / 1000)));
    struct attempt best = {.row = SQL_NULL};
    int64_t best_gap = INT64_MAX;

    while (sql_next(&store->sql, rows)) {
        struct attempt attempt = read_attempt(rows);
        int64_t gap = distance(&attempt, key, key->start_ms / 1000);
        bool known = attempt.source != SOURCE_NODES;
        int64_t rival_ms;

        if (gap < 0 || (told && !known) || gap > best_gap ||
            (gap == best_gap && attempt.from < best.from) ||
            comes_too_late(store, &attempt, key, gap))
            continue;
        rival_ms = rival_start_ms(store, attempt.row, key);
        if (rival_ms == SQL_NULL || (told && beats(&attempt, key, gap, rival_ms))) {
            best = attempt;
            best_gap = gap;
        }
    }
    return best.row;
}

/* After a change near that time. The rows of a resized job are one attempt. */
static void renumber(struct store *store, uint32_t job_id, int64_t time)
{
    sql_do(&store->sql,
           "UPDATE jobs SET attempt = n FROM (SELECT id,"
           " sum(resized_to IS NULL) OVER (ORDER BY " ATTEMPT_TIME ", source, id)"
           " - (resized_to IS NULL) + coalesce((SELECT attempt + (resized_to IS NULL) FROM jobs"
           " WHERE job_id = ?1 AND " ATTEMPT_TIME " < " FIRST_AROUND " ORDER BY " ATTEMPT_TIME
           " DESC, source DESC, id DESC), 0) AS n"
           " FROM jobs WHERE job_id = ?1 AND " ATTEMPT_TIME " >= " FIRST_AROUND ") AS ranked "
           "WHERE jobs.id = ranked.id AND attempt != n",
           VALUES(INT(job_id), INT(time)));
}

static bool has_several(struct store *store, uint32_t job_id)
{
    return sql_number(&store->sql, "SELECT 1 FROM jobs WHERE job_id = ? LIMIT 1 OFFSET 1",
                      VALUES(INT(job_id))) == 1;
}

int64_t attempt_of(struct store *store, const struct record_key *key)
{
    int64_t job = nearest(store, key, false);

    if (job != SQL_NULL)
        return job;
    sql_do(&store->sql,
           "INSERT INTO jobs (job_id, uid, time_start, state, awaited)"
           " VALUES (?, ?, ?, 'RUNNING', strftime('%s'))",
           VALUES(INT(key->job_id), INT(key->uid), INT(key->start_ms / 1000)));
    job = sqlite3_last_insert_rowid(store->sql.db);
    if (has_several(store, key->job_id))
        renumber(store, key->job_id, key->start_ms / 1000);
    return job;
}

int64_t attempt_to_adopt(struct store *store, const struct facts *facts)
{
    struct attempt told = {.source = facts->source, .uid = facts->uid, .until = facts->time_end};
    sqlite3_stmt *rows = sql_query(
        &store->sql, "SELECT id, uid, time_start FROM jobs WHERE source = 0 AND " ATTEMPTS_NEAR,
        VALUES(INT(facts->job_id), INT(start_or_submission(facts))));
    int64_t best = SQL_NULL, best_gap = INT64_MAX;

    set_times(&told, facts->time_submit, facts->time_start, facts->restarts);
    while (sql_next(&store->sql, rows)) {
        struct record_key key = {.uid = (uint32_t)sqlite3_column_int64(rows, 1)};
        int64_t gap = distance(&told, &key, sqlite3_column_int64(rows, 2));

        if (gap >= 0 && gap < best_gap) {
            best = sqlite3_column_int64(rows, 0);
            best_gap = gap;
        }
    }
    return best;
}

struct placed {
    struct record_key key;
    int64_t job;
    bool job_is_told;
};

/* Records and series near a time, gathered first because moving them changes the tables. */
static struct placed *gather(struct store *store, uint32_t job_id, int64_t time, size_t *count)
{
    sqlite3_stmt *rows = sql_query(
        &store->sql,
        "WITH j AS (SELECT id, uid, source, " ATTEMPT_TIME IS_NEAR " AS near FROM jobs"
        " WHERE " ATTEMPTS_AROUND ") "
        "SELECT j.id, j.uid, r.step_id, r.node, r.start_ms, j.source, r.steady_ms FROM j"
        " CROSS JOIN stored_records r ON r.job = j.id WHERE near OR r.start_ms / 1000" IS_NEAR
        " UNION ALL SELECT j.id, j.uid, NULL, s.node, s.start_ms, j.source, 0 FROM j"
        " CROSS JOIN series s ON s.job = j.id WHERE near OR s.start_ms / 1000" IS_NEAR,
        VALUES(INT(job_id), INT(time)));
    struct placed *all = NULL, *more;

    for (*count = 0; sql_next(&store->sql, rows);) {
        if (!(more = grow(all, *count, sizeof *all))) {
            sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
            break;
        }
        all = more;
        all[(*count)++] =
            (struct placed){{job_id, (uint32_t)sqlite3_column_int64(rows, 1), sql_integer(rows, 2),
                             sqlite3_column_int64(rows, 3), sqlite3_column_int64(rows, 4),
                             sqlite3_column_int64(rows, 6)},
                            sqlite3_column_int64(rows, 0),
                            sqlite3_column_int(rows, 5) != SOURCE_NODES};
    }
    return all;
}

static void delete_if_empty(struct store *store, int64_t job)
{
    const struct sql_value *key = VALUES(INT(job));

    if (!sql_do(&store->sql,
                "DELETE FROM jobs WHERE id = ?1 AND source = 0"
                " AND NOT EXISTS (SELECT 1 FROM stored_records WHERE job = ?1)"
                " AND NOT EXISTS (SELECT 1 FROM series WHERE job = ?1)",
                key))
        return;
    sql_do(&store->sql, "DELETE FROM stored_steps WHERE job = ?", key);
    sql_do(&store->sql, "DELETE FROM live WHERE job = ?", key);
    sql_do(&store->sql, "DELETE FROM stale WHERE job = ?", key);
}

/* A record is taken to be its job's owner's. But one that began while root's job had the id is
 * root's, and was mistaken for a guest in an older job that Slurm never ended. */
static bool is_roots_own(const struct record_key *key, const struct facts *facts)
{
    int64_t start = key->start_ms / 1000;

    return facts->uid == 0 && may_be_a_guest(key) && facts->time_start != FACT_UNKNOWN &&
           start >= facts->time_start &&
           (facts->time_end == FACT_UNKNOWN || start <= facts->time_end);
}

/* Move what lies near a time to where it belongs. Returns whether anything moved. */
static bool sort_out(struct store *store, uint32_t job_id, int64_t time, const struct facts *news)
{
    size_t count;
    struct placed *all = gather(store, job_id, time, &count);
    bool moved = false;

    for (size_t i = 0; i < count; i++) {
        struct placed *each = &all[i];
        int64_t job;

        if (news && each->job_is_told && is_roots_own(&each->key, news))
            each->key.uid = 0;
        if ((job = nearest(store, &each->key, true)) == SQL_NULL && each->job_is_told)
            job = attempt_of(store, &each->key);
        if (job != SQL_NULL && job != each->job) {
            record_key_move(store, &each->key, each->job, job);
            delete_if_empty(store, each->job);
            moved = true;
        }
    }
    free(all);
    return moved;
}

/* One move may make way for another, or oust a rival. */
static void regroup(struct store *store, uint32_t job_id, int64_t time, const struct facts *news)
{
    for (int round = 0; round < MAX_ROUNDS && sort_out(store, job_id, time, news); round++)
        continue;
    renumber(store, job_id, news ? news->time_submit : time);
}

void attempts_regroup(struct store *store, const struct facts *facts)
{
    if (facts->restarts > 0 || has_several(store, facts->job_id))
        regroup(store, facts->job_id, start_or_submission(facts), facts);
}

void attempts_settle(struct store *store, const struct record_key *key, int64_t job)
{
    int64_t rightful = has_several(store, key->job_id) ? nearest(store, key, true) : job;

    if (rightful != SQL_NULL && rightful != job && rival_start_ms(store, rightful, key) != SQL_NULL)
        regroup(store, key->job_id, key->start_ms / 1000, NULL);
}
