/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Nodes may have EL8's SQLite, so the SQL here and in sql.c must be that of release 3.26. */
#include "store/outbox.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/outbox_rescue.h"

#define BATCH_ITEMS 200
#define BATCH_BYTES (384 * 1024)

extern const char *const store_schema_files[][2];

static const struct sql_schema schema = {"outbox", 0x4a4d4f42, store_schema_files};

/* One of the two databases. Ids rise, so a batch is the items of each kind up to some id. */
struct backing_db {
    struct sql sql;
    int64_t sent[OUTBOX_KINDS]; /* acknowledged, even if a full disk keeps them from going */
    int64_t chosen[OUTBOX_KINDS];
};

enum {
    DISK,
    MEMORY,
    NDBS,
};

struct outbox {
    char *path;
    struct backing_db dbs[NDBS];
    struct backing_db *sending; /* the one that items were chosen from */
    bool disk_failing;
    bool full;
    int64_t lost_series; /* not counted on any database */
    int64_t lost_records;
};

static struct outbox_item *item_of(json_t *json, enum outbox_kind kind, const struct origin *origin,
                                   const char *what)
{
    char *text = json_dumps(json, JSON_COMPACT);
    size_t size = text ? strlen(text) : 0;
    struct outbox_item *item = text ? malloc(sizeof *item + size + 1) : NULL;

    if (item) {
        item->next = NULL;
        item->kind = kind;
        snprintf(item->key, sizeof item->key, "%s %" PRIu32 ".%s %" PRId64, origin->node,
                 origin->job_id, what, origin->start_ms);
        item->size = size;
        memcpy(item->json, text, size + 1);
    }
    free(text);
    json_decref(json);
    return item;
}

/* An agent that starts again from an old checkpoint may take a step that has ended for dead, so
 * such a record replaces none here. The server knows which to believe. */
struct outbox_item *outbox_item_of_record(const struct record *record)
{
    char what[STEP_NAME_SIZE + 8];

    step_name(record->step_id, what);
    return item_of(record_to_json(record),
                   record->state == RECORD_RUNNING ? OUTBOX_RUNNING : OUTBOX_FINAL, &record->origin,
                   strcat(what, record->state == RECORD_DIED ? " died" : ""));
}

struct outbox_item *outbox_item_of_series(const struct packed_series *series)
{
    return item_of(series_to_json(series), OUTBOX_SERIES, &series->origin, "series");
}

static void backing_db_close(struct backing_db *db)
{
    sql_close(&db->sql);
    memset(db, 0, sizeof *db);
}

/* The exclusive lock keeps a second agent out, and needs no shared memory, so that the file may
 * be on a network root. A commit survives the agent's death without waiting for the disk. */
static void backing_db_open(struct backing_db *db, const char *path)
{
    if (sql_open(&db->sql, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) < 0)
        return;
    sqlite3_busy_timeout(db->sql.db, 2000);
    sql_script(&db->sql, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -128;"
                         "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;"
                         "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256;"
                         "PRAGMA journal_size_limit = 2097152; PRAGMA temp_store = MEMORY");
    sql_check_schema(&db->sql, &schema, true);
}

static void inspect(struct sql *sql)
{
    sqlite3_stmt *row = sql_query(sql, "PRAGMA quick_check(1)", NULL);

    if (sql_next(sql, row) && strcmp(sql_text(row, 0), "ok") != 0)
        sql_fail(sql, SQLITE_CORRUPT, "it is damaged");
    sqlite3_reset(row);
}

static bool is_damaged(const struct outbox *outbox, const struct backing_db *db)
{
    return db == &outbox->dbs[DISK] &&
           (db->sql.failure == SQLITE_CORRUPT || db->sql.failure == SQLITE_NOTADB);
}

static void note_failure(struct outbox *outbox, const struct backing_db *db)
{
    if (!outbox->disk_failing)
        log_line("%s; records wait in memory meanwhile", db->sql.error.text);
    outbox->disk_failing = true;
}

static void set_aside(struct outbox *outbox)
{
    backing_db_close(&outbox->dbs[DISK]);
    outbox_set_aside(outbox->path);
}

/* Returns SQLite's code for why the database is not open, or 0. */
static int ensure_open(struct outbox *outbox, int which)
{
    struct backing_db *db = &outbox->dbs[which];
    int failure;

    if (db->sql.db)
        return 0;
    backing_db_open(db, which == MEMORY ? SQL_IN_MEMORY : outbox->path);
    inspect(&db->sql);
    if (is_damaged(outbox, db)) {
        set_aside(outbox);
        backing_db_open(db, outbox->path);
    }
    if (which == DISK)
        outbox_rescue(&db->sql);
    if ((failure = db->sql.failure) != 0) {
        if (failure != SQLITE_BUSY)
            note_failure(outbox, db);
        backing_db_close(db);
    }
    return failure;
}

/* Deal with the database's failure, if it has one. Returns whether all was well. */
static bool settle(struct outbox *outbox, struct backing_db *db)
{
    if (!db->sql.failure)
        return true;
    if (is_damaged(outbox, db)) {
        set_aside(outbox);
        ensure_open(outbox, DISK);
    } else {
        note_failure(outbox, db);
        sql_rollback(&db->sql);
    }
    return false;
}

struct outbox *outbox_open(const char *path, struct error *error)
{
    struct outbox *outbox = calloc(1, sizeof *outbox);

    if (!outbox || !(outbox->path = strdup(path)))
        fail(error, "outbox %s: out of memory", path);
    else if (ensure_open(outbox, DISK) == SQLITE_BUSY)
        fail(error, "outbox %s is in use; stop the other jobmeterd, or give each its own state_dir",
             path);
    else
        return outbox;
    outbox_close(outbox);
    return NULL;
}

void outbox_close(struct outbox *outbox)
{
    if (!outbox)
        return;
    for (int i = 0; i < NDBS; i++)
        backing_db_close(&outbox->dbs[i]);
    free(outbox->path);
    free(outbox);
}

static void remove_sent(struct backing_db *db)
{
    for (int kind = 0; kind < OUTBOX_KINDS; kind++)
        sql_do(&db->sql, "DELETE FROM items WHERE kind = ? AND id <= ?",
               VALUES(INT(kind), INT(db->sent[kind])));
}

/* Remove an item, and count it. Returns whether there was one. */
static bool drop(struct sql *sql, int64_t id)
{
    sql_do(sql,
           "UPDATE health SET (dropped_series, dropped_records) ="
           " (SELECT dropped_series + total(kind = 0), dropped_records + total(kind > 0)"
           " FROM items WHERE id = ?)",
           VALUES(INT(id)));
    return sql_do(sql, "DELETE FROM items WHERE id = ?", VALUES(INT(id)));
}

static void trim(struct outbox *outbox, struct sql *sql, int64_t limit)
{
    while (sql_number(sql, "SELECT bytes FROM health", NULL) > limit &&
           drop(sql, sql_number(sql, "SELECT id FROM items ORDER BY kind, id", NULL))) {
        if (!outbox->full)
            log_line("the outbox is full and drops its oldest time series, then records; "
                     "bring the server back, or raise outbox_size");
        outbox->full = true;
    }
}

static void insert(struct sql *sql, const char *key, int64_t kind, const char *json)
{
    sql_do(sql, "DELETE FROM items WHERE key = ? AND kind <= ?", VALUES(TEXT(key), INT(kind)));
    sql_do(sql, "INSERT OR IGNORE INTO items (key, kind, json) VALUES (?, ?, ?)",
           VALUES(TEXT(key), INT(kind), TEXT(json)));
}

static void copy_items(struct sql *to, struct sql *from)
{
    sqlite3_stmt *row = sql_query(from, "SELECT key, kind, json FROM items ORDER BY id", NULL);

    while (!to->failure && sql_next(from, row))
        insert(to, sql_text(row, 0), sql_integer(row, 1), sql_text(row, 2));
    sqlite3_reset(row);
}

/* What waited in memory goes to the disk with the next items, so that a restart keeps it. */
static bool put_on(struct outbox *outbox, int which, const struct outbox_item *items,
                   const void *checkpoint, size_t checkpoint_size, int64_t limit)
{
    struct backing_db *db = &outbox->dbs[which];
    struct sql *sql = &db->sql, *memory = &outbox->dbs[MEMORY].sql;
    bool takes_over = which == DISK && memory->db;

    if (ensure_open(outbox, which) != 0)
        return false;
    sql_do(sql, "BEGIN IMMEDIATE", NULL);
    remove_sent(db);
    if (takes_over)
        copy_items(sql, memory);
    for (const struct outbox_item *item = items; item; item = item->next)
        insert(sql, item->key, item->kind, item->json);
    if (checkpoint)
        sql_do(sql, "REPLACE INTO checkpoint VALUES (1, ?)",
               VALUES(BLOB(checkpoint, checkpoint_size)));
    trim(outbox, sql, limit);
    sql_do(sql, "COMMIT", NULL);
    if (takes_over && !sql->failure && !memory->failure)
        sql_do(memory, "DELETE FROM items", NULL);
    return settle(outbox, db);
}

void outbox_put(struct outbox *outbox, const struct outbox_item *items, const void *checkpoint,
                size_t checkpoint_size, int64_t limit)
{
    /* The second try finds a new file in place of a damaged one. */
    for (int tries = 0; tries < 2; tries++) {
        if (put_on(outbox, DISK, items, checkpoint, checkpoint_size, limit)) {
            outbox->disk_failing = false;
            return;
        }
    }
    if (!put_on(outbox, MEMORY, items, NULL, 0, limit))
        for (const struct outbox_item *item = items; item; item = item->next)
            outbox_count_lost(outbox, item->kind == OUTBOX_SERIES, item->kind != OUTBOX_SERIES);
}

void *outbox_checkpoint(struct outbox *outbox, size_t *size)
{
    struct backing_db *db = &outbox->dbs[DISK];
    sqlite3_stmt *row;
    void *copy = NULL;

    *size = 0;
    if (!db->sql.db)
        return NULL;
    row = sql_query(&db->sql, "SELECT data FROM checkpoint", NULL);
    if (sql_next(&db->sql, row)) {
        const void *data = sqlite3_column_blob(row, 0);
        size_t length = (size_t)sqlite3_column_bytes(row, 0);

        if (data && (copy = calloc(1, length + 1)))
            memcpy(copy, data, *size = length);
    }
    sqlite3_reset(row);
    settle(outbox, db);
    return copy;
}

static void choose_from(struct backing_db *db, struct outbox_health *chosen)
{
    for (int kind = OUTBOX_KINDS - 1; kind >= 0; kind--) {
        sqlite3_stmt *row = sql_query(
            &db->sql, "SELECT id, length(json) FROM items WHERE kind = ? AND id > ? ORDER BY id",
            VALUES(INT(kind), INT(db->sent[kind])));

        db->chosen[kind] = db->sent[kind];
        while (chosen->items < BATCH_ITEMS && chosen->bytes < BATCH_BYTES &&
               sql_next(&db->sql, row)) {
            db->chosen[kind] = sqlite3_column_int64(row, 0);
            chosen->items++;
            chosen->bytes += sqlite3_column_int64(row, 1);
        }
        sqlite3_reset(row);
    }
}

size_t outbox_choose(struct outbox *outbox, struct outbox_health *after)
{
    *after = outbox_health(outbox);
    outbox->sending = NULL;
    for (struct backing_db *db = outbox->dbs; db < outbox->dbs + NDBS; db++) {
        struct outbox_health chosen = {0};

        if (db->sql.db)
            choose_from(db, &chosen);
        if (is_damaged(outbox, db) && !settle(outbox, db) && db->sql.db) {
            *after = outbox_health(outbox);
            chosen = (struct outbox_health){0};
            choose_from(db, &chosen);
        }
        if (settle(outbox, db) && chosen.items > 0) {
            outbox->sending = db;
            after->items -= chosen.items;
            after->bytes -= chosen.bytes;
            return (size_t)chosen.items;
        }
    }
    outbox->full = false;
    return 0;
}

static sqlite3_stmt *chosen_items(struct backing_db *db, int kind)
{
    return sql_query(&db->sql,
                     "SELECT json, id FROM items WHERE kind = ? AND id > ? AND id <= ? ORDER BY id",
                     VALUES(INT(kind), INT(db->sent[kind]), INT(db->chosen[kind])));
}

void outbox_fill(struct outbox *outbox, struct batch_writer *batch)
{
    struct backing_db *db = outbox->sending;

    for (int kind = OUTBOX_KINDS - 1; db && kind >= 0; kind--) {
        sqlite3_stmt *row = chosen_items(db, kind);

        while (sql_next(&db->sql, row))
            (kind == OUTBOX_SERIES ? batch_add_series : batch_add_record)(batch, sql_text(row, 0));
    }
    if (db && !settle(outbox, db))
        outbox->sending = NULL;
}

void outbox_drop_damaged(struct outbox *outbox)
{
    struct backing_db *db = outbox->sending;

    for (int kind = 0; db && db->sql.db && kind < OUTBOX_KINDS; kind++) {
        sqlite3_stmt *row = chosen_items(db, kind);
        bool any = false;

        while (sql_next(&db->sql, row)) {
            json_t *json = json_loads(sql_text(row, 0), 0, NULL);

            if (!json && drop(&db->sql, sql_integer(row, 1))) {
                log_line("dropped an item of the outbox that was damaged; check the node's disk");
                any = true;
            }
            json_decref(json);
        }
        /* A damaged text no longer has the length with which it was counted. */
        if (any)
            sql_do(&db->sql, "UPDATE health SET bytes = (SELECT total(length(json)) FROM items)",
                   NULL);
        settle(outbox, db);
    }
}

void outbox_acknowledge(struct outbox *outbox)
{
    struct backing_db *db = outbox->sending;

    outbox->sending = NULL;
    if (!db || !db->sql.db)
        return;
    memcpy(db->sent, db->chosen, sizeof db->sent);
    sql_do(&db->sql, "BEGIN IMMEDIATE", NULL);
    remove_sent(db);
    sql_do(&db->sql, "COMMIT", NULL);
    settle(outbox, db);
}

void outbox_count_lost(struct outbox *outbox, int64_t series, int64_t records)
{
    outbox->lost_series += series;
    outbox->lost_records += records;
}

struct outbox_health outbox_health(struct outbox *outbox)
{
    struct outbox_health health = {0, 0, outbox->lost_series, outbox->lost_records};

    for (struct backing_db *db = outbox->dbs; db < outbox->dbs + NDBS; db++) {
        sqlite3_stmt *row;

        if (!db->sql.db)
            continue;
        row = sql_query(&db->sql,
                        "SELECT items, bytes, dropped_series, dropped_records FROM health", NULL);
        while (sql_next(&db->sql, row)) {
            health.items += sqlite3_column_int64(row, 0);
            health.bytes += sqlite3_column_int64(row, 1);
            health.dropped_series += sqlite3_column_int64(row, 2);
            health.dropped_records += sqlite3_column_int64(row, 3);
        }
        settle(outbox, db);
    }
    return health;
}
