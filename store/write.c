/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records and series into their tables. */
#include <stdlib.h>
#include <string.h>

#include "store/internal.h"

#define RECORD_COLUMNS                                                                             \
    "revision, state, elapsed, cpus, gpus, hardware, group_name, extras, wait_status, steady_ms, " \
    "job_cpus, job_steps, suspended_ms, shared_ms"

static struct record_key key_of(struct store *store, const struct origin *origin, int64_t step)
{
    return (struct record_key){
        origin->job_id, origin->uid, step, node_id(store, origin->node), origin->start_ms, 0};
}

static void touch_step(struct store *store, int64_t job, int64_t step_id, uint32_t nodes)
{
    sql_do(&store->sql,
           "INSERT INTO stored_steps (job, step_id, state, nnodes) VALUES (?1, ?2, 'RUNNING', "
           "nullif(?3, 0))"
           " ON CONFLICT (job, step_id) DO UPDATE SET nnodes = ?3 WHERE nnodes IS NULL AND ?3",
           VALUES(INT(job), INT(step_id), INT(nodes)));
    stale_mark(store, job, step_id, PRIORITY_USUAL);
}

/* Slurm's own word replaces this, if it comes. */
static void name_step(struct store *store, const struct sql_value *row_key,
                      const struct record *record)
{
    if (record->step_tasks > 0)
        sql_do(&store->sql,
               "UPDATE stored_steps SET name = coalesce(name, nullif(?5, '')), ntasks = ?6"
               " WHERE job = ?1 AND step_id = ?2 AND ntasks IS NULL",
               VALUES(LIST(row_key), TEXT(record->name), INT(record->step_tasks)));
}

static void read_step_name(struct store *store, const struct sql_value *row_key,
                           struct record *record)
{
    sqlite3_stmt *row = sql_query(
        &store->sql, "SELECT name, ntasks FROM steps WHERE job = ? AND step_id = ? AND source = 0",
        VALUES(row_key[0], row_key[1]));

    if (!sql_next(&store->sql, row))
        return;
    snprintf(record->name, sizeof record->name, "%s", sql_text(row, 0));
    record->step_tasks = (uint32_t)sqlite3_column_int(row, 1);
    sqlite3_reset(row);
}

/* A step's only record keeps its values in the step's row, to save room. Returns whether this one
 * is the only one. If it is the second, the first one's values move back to its own row. */
static bool make_room_in_step(struct store *store, const struct sql_value *row_key)
{
    int64_t in_step = sql_number(&store->sql,
                                 "SELECT in_step FROM stored_records WHERE job = ?1 AND"
                                 " step_id = ?2 AND NOT (node = ?3 AND start_ms = ?4)",
                                 row_key);

    if (in_step == 1)
        sql_do(&store->sql,
               "UPDATE stored_records SET (in_step, " VALUE_COLUMNS ") = (SELECT 0, " VALUE_COLUMNS
               " FROM stored_steps WHERE job = ?1 AND step_id = ?2) "
               "WHERE job = ?1 AND step_id = ?2 AND NOT (node = ?3 AND start_ms = ?4)",
               row_key);
    return in_step == SQL_NULL;
}

static void write_record(struct store *store, int64_t job, const struct record_key *key,
                         const struct record *record, int64_t hardware)
{
    const struct sql_value *row_key =
        VALUES(INT(job), INT(key->step_id), INT(key->node), INT(key->start_ms));
    const char *group = strcmp(record->group, DEFAULT_GROUP) == 0 ? NULL : record->group;
    char *extras = extras_to_text(store, &record->amounts);
    struct amount_values amounts;
    bool alone;

    touch_step(store, job, key->step_id, record->step_nodes);
    name_step(store, row_key, record);
    amounts_prepare(store, record->amounts.of, &amounts);
    amounts_shorten(&amounts);
    if ((alone = make_room_in_step(store, row_key))) {
        sql_do(&store->sql,
               "UPDATE stored_steps SET (" AMOUNT_COLUMNS ") = (" AMOUNT_PARAMETERS ")"
               " WHERE job = ? AND step_id = ?",
               VALUES(LIST(amounts.values), INT(job), INT(key->step_id)));
        for (int i = 2; i < NAMOUNT_COLUMNS; i++) /* all but marks and coverage */
            amounts.values[i] = (struct sql_value)INT(SQL_NULL);
    }
    sql_do(&store->sql,
           "REPLACE INTO stored_records (job, step_id, node, start_ms, in_step, "
           "length_ms, " RECORD_COLUMNS ", " AMOUNT_COLUMNS ") "
           "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, " AMOUNT_PARAMETERS
           ")",
           VALUES(LIST(row_key), INT(alone), INT(record->end_ms - key->start_ms),
                  INT(record->revision), INT(record->state), REAL(short_number(record->elapsed)),
                  INT(record->cpus), INT(record->gpus), INT(hardware), TEXT(group), TEXT(extras),
                  INT(record->wait_status), INT(record->steady_ms), INT(record->job_cpus),
                  INT(record->job_steps), INT((int64_t)(1000 * record->suspended)),
                  INT((int64_t)(1000 * record->shared_time)), LIST(amounts.values)));
    free(extras);
    devices_write(store, row_key, record);
    definitions_write(store, record);
}

/* An agent that starts again from an old checkpoint may take a step that has ended for dead. */
static bool replaces(const struct record *record, int64_t revision, int64_t state)
{
    if ((record->state == RECORD_ENDED) != (state == RECORD_ENDED))
        return record->state == RECORD_ENDED;
    return record->revision > revision;
}

/* An agent that has lost its state knows that a step is over, but not what it had counted. */
static void mark_died(struct store *store, int64_t job, const struct record_key *key)
{
    if (sql_do(&store->sql, "UPDATE stored_records SET state = 2 WHERE state = 0 AND " RECORD_KEY,
               VALUES(INT(job), INT(key->step_id), INT(key->node), INT(key->start_ms))))
        stale_mark(store, job, key->step_id, PRIORITY_USUAL);
}

static struct stored_record read_stored(struct store *store, sqlite3_stmt *row)
{
    struct stored_record stored = {.job = SQL_NULL};

    if (sql_next(&store->sql, row))
        stored =
            (struct stored_record){sql_integer(row, 0), sql_integer(row, 1), sql_integer(row, 2)};
    sqlite3_reset(row);
    return stored;
}

static struct stored_record find_record(struct store *store, const struct record_key *key)
{
    sqlite3_stmt *row = sql_query(
        &store->sql,
        "SELECT r.job, r.revision, r.state FROM jobs j CROSS JOIN stored_records r ON r.job = j.id"
        " WHERE r.step_id = ?3 AND r.node = ?4 AND r.start_ms = ?5 AND " ATTEMPTS_AROUND,
        VALUES(INT(key->job_id), INT(key->start_ms / 1000), INT(key->step_id), INT(key->node),
               INT(key->start_ms)));

    return read_stored(store, row);
}

struct stored_record record_find(struct store *store, const struct record *record)
{
    struct record_key key = key_of(store, &record->origin, (int32_t)record->step_id);

    return find_record(store, &key);
}

static void put_step_record(struct store *store, const struct record *record)
{
    struct record_key key = key_of(store, &record->origin, (int32_t)record->step_id);
    key.steady_ms = record->steady_ms;
    struct stored_record old = find_record(store, &key);
    bool known = old.job != SQL_NULL;
    bool newer = !known || replaces(record, old.revision, old.state);
    bool died = record->state == RECORD_DIED || (known && old.state == RECORD_DIED);
    int64_t job = known ? old.job : attempt_of(store, &key);

    if (newer)
        write_record(store, job, &key, record,
                     sql_number(&store->sql, "SELECT hardware FROM nodes WHERE id = ?",
                                VALUES(INT(key.node))));
    if (died)
        mark_died(store, job, &key);
    else if (!newer)
        return;
    /* A start or an end is the time to ask Slurm what became of the job. */
    sql_do(&store->sql,
           "UPDATE jobs SET awaited = strftime('%s') WHERE id = ? AND awaited IS NULL"
           " AND (source = 0 OR (? AND time_end IS NULL))",
           VALUES(INT(job), INT(!known || record->state != RECORD_RUNNING)));
    if (!known)
        attempts_settle(store, &key, job);
}

static bool is_forgotten(struct store *store, const struct origin *origin)
{
    return user_is_forgotten(store, origin->uid, origin->start_ms / 1000);
}

int store_put_record(struct store *store, const struct record *record, struct error *error)
{
    if (record_is_of_node(record))
        idle_put_record(store, record);
    else if (!is_forgotten(store, &record->origin))
        put_step_record(store, record);
    return sql_status(&store->sql, error);
}

struct stored_record series_find_stored(struct store *store, const struct packed_series *series)
{
    struct record_key key = key_of(store, &series->origin, SQL_NULL);
    sqlite3_stmt *row = sql_query(
        &store->sql,
        "SELECT s.job, s.revision, 0 FROM jobs j CROSS JOIN series s ON s.job = j.id"
        " WHERE s.node = ?3 AND s.start_ms = ?4 AND " ATTEMPTS_AROUND,
        VALUES(INT(key.job_id), INT(key.start_ms / 1000), INT(key.node), INT(key.start_ms)));

    return read_stored(store, row);
}

int store_put_series(struct store *store, const struct packed_series *series, struct error *error)
{
    struct record_key key = key_of(store, &series->origin, SQL_NULL);
    int64_t job = series_find_stored(store, series).job;

    if (job == SQL_NULL && is_forgotten(store, &series->origin))
        return sql_status(&store->sql, error);
    if (job == SQL_NULL)
        job = attempt_of(store, &key);
    sql_do(&store->sql,
           "INSERT INTO series VALUES (?, ?, ?, ?, ?) ON CONFLICT (job, node, start_ms) DO UPDATE"
           " SET revision = excluded.revision, packed = excluded.packed"
           " WHERE excluded.revision > revision",
           VALUES(INT(job), INT(key.node), INT(key.start_ms), INT(series->revision),
                  BLOB(series->packed.data, series->packed.size)));
    return sql_status(&store->sql, error);
}

static void move_record(struct store *store, const struct record_key *key, int64_t from, int64_t to)
{
    const struct sql_value *row_key =
        VALUES(INT(from), INT(key->step_id), INT(key->node), INT(key->start_ms));
    sqlite3_stmt *row = sql_query(&store->sql,
                                  "SELECT " RECORD_COLUMNS ", end_ms,"
                                  " (SELECT nnodes FROM steps WHERE job = ?1 AND step_id = ?2 AND "
                                  "source = 0), " AMOUNT_COLUMNS " FROM records WHERE " RECORD_KEY,
                                  row_key);
    struct record record = {0};
    int64_t hardware;

    if (!sql_next(&store->sql, row))
        return;
    record.revision = (uint32_t)sqlite3_column_int64(row, 0);
    record.state = (enum record_state)sqlite3_column_int(row, 1);
    record.elapsed = sqlite3_column_double(row, 2);
    record.cpus = (uint32_t)sqlite3_column_int(row, 3);
    record.gpus = (uint32_t)sqlite3_column_int(row, 4);
    hardware = sql_integer(row, 5);
    snprintf(record.group, sizeof record.group, "%s", sql_text(row, 6));
    record.wait_status = sqlite3_column_int(row, 8);
    record.steady_ms = sqlite3_column_int64(row, 9);
    record.job_cpus = (uint32_t)sqlite3_column_int(row, 10);
    record.job_steps = (uint32_t)sqlite3_column_int(row, 11);
    record.suspended = sqlite3_column_double(row, 12) / 1000;
    record.shared_time = sqlite3_column_double(row, 13) / 1000;
    record.end_ms = sqlite3_column_int64(row, 14);
    record.step_nodes = (uint32_t)sqlite3_column_int(row, 15);
    store_read_amounts(store, row, 16, sql_text(row, 7), &record.amounts);
    sqlite3_reset(row);

    read_step_name(store, row_key, &record);
    sql_do(&store->sql, "DELETE FROM stored_records WHERE " RECORD_KEY, row_key);
    touch_step(store, from, key->step_id, 0);
    devices_move(store, row_key, to);
    write_record(store, to, key, &record, hardware);
}

void record_key_move(struct store *store, const struct record_key *key, int64_t from, int64_t to)
{
    if (key->step_id != SQL_NULL)
        move_record(store, key, from, to);
    else
        sql_do(&store->sql, "UPDATE series SET job = ? WHERE job = ? AND node = ? AND start_ms = ?",
               VALUES(INT(to), INT(from), INT(key->node), INT(key->start_ms)));
}
