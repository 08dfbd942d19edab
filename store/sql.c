/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"

#define PROGRESS_SECONDS 2

static const char *advice(int code)
{
    switch (code) {
    case SQLITE_FULL:
        return "; free some space there";
    case SQLITE_CORRUPT:
        return "; restore it from a backup";
    case SQLITE_BUSY:
        return "; another program holds it for writing";
    default:
        return "";
    }
}

void sql_fail(struct sql *sql, int code, const char *why)
{
    if (sql->failure)
        return;
    sql->failure = code;
    fail(&sql->error, "database %s: %s%s", sql->path ? sql->path : "", why, advice(code));
}

static void note(struct sql *sql, int result)
{
    int code = result & 0xff, cause;
    char why[256];

    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return;
    cause = code == SQLITE_CANTOPEN || code == SQLITE_IOERR ? sqlite3_system_errno(sql->db) : 0;
    snprintf(why, sizeof why, "%s%s%s", sqlite3_errmsg(sql->db), cause ? ": " : "",
             cause ? strerror(cause) : "");
    sql_fail(sql, code, why);
}

int sql_status(const struct sql *sql, struct error *error)
{
    return sql->failure ? fail(error, "%s", sql->error.text) : 0;
}

/* SQLite gives its journal files the mode of the database. An existing file is never opened here:
 * closing it would drop the locks that this process holds on it. */
static void make_private(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    static const char *const endings[] = {"", "-wal", "-shm"};

    if (fd >= 0)
        close(fd);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        char *name = sqlite3_mprintf("%s%s", path, endings[i]);
        struct stat status;

        if (name && stat(name, &status) == 0 && S_ISREG(status.st_mode) &&
            (status.st_mode & S_IRWXO))
            chmod(name, 0600);
        sqlite3_free(name);
    }
}

/* By default every temporary table starts by touching 20 pages, which takes longer than a small
 * query, and every allocation takes a lock to be counted. */
static void configure_library(void)
{
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

int sql_open(struct sql *sql, const char *path, int flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, configure_library);
    memset(sql, 0, sizeof *sql);
    if (!(sql->path = strdup(path))) {
        sql_fail(sql, SQLITE_NOMEM, "out of memory");
        return -1;
    }
    if ((flags & SQLITE_OPEN_CREATE) && strcmp(path, SQL_IN_MEMORY) != 0)
        make_private(path);
    note(sql, sqlite3_open_v2(path, &sql->db, flags | SQLITE_OPEN_NOMUTEX, NULL));
    if (!sql->failure)
        sqlite3_busy_timeout(sql->db, SQL_BUSY_TIMEOUT_MS);
    return sql_status(sql, NULL);
}

void sql_close(struct sql *sql)
{
    for (size_t i = 0; i < SQL_MAX_STATEMENTS; i++)
        sqlite3_finalize(sql->prepared[i].statement);
    sqlite3_close_v2(sql->db);
    free(sql->path);
    memset(sql, 0, sizeof *sql);
}

static const char *migration(const struct sql_schema *schema, int64_t version)
{
    char name[64];

    snprintf(name, sizeof name, "%s-%" PRId64 ".sql", schema->name, version);
    for (size_t i = 0; schema->files[i][0]; i++)
        if (strcmp(schema->files[i][0], name) == 0)
            return schema->files[i][1];
    return NULL;
}

struct progress {
    double began;
    double told;
};

static int tell_progress(void *arg)
{
    struct progress *progress = arg;
    double now = steady_seconds();

    if (now - progress->told >= PROGRESS_SECONDS) {
        progress->told = now;
        log_line("still migrating, after %.0f s", now - progress->began);
    }
    return 0;
}

static void migrate_from(struct sql *sql, const struct sql_schema *schema, int64_t version)
{
    struct progress progress = {steady_seconds(), steady_seconds()};
    bool is_new = version == 0;
    const char *text;
    char stamp[128];

    sqlite3_progress_handler(sql->db, 100000, tell_progress, &progress);
    sql_script(sql, "BEGIN IMMEDIATE");
    for (; (text = migration(schema, version + 1)); version++) {
        if (!is_new)
            log_line("migrating %s from format %" PRId64 " to %" PRId64
                     "; stopping now would leave it as it was",
                     sql->path, version, version + 1);
        sql_script(sql, text);
    }
    snprintf(stamp, sizeof stamp,
             "PRAGMA application_id = %d; PRAGMA user_version = %" PRId64 "; COMMIT",
             schema->application_id, version);
    sql_script(sql, stamp);
    sqlite3_progress_handler(sql->db, 0, NULL, NULL);
    if (!is_new && !sql->failure)
        log_line("migrated %s in %.1f s", sql->path, steady_seconds() - progress.began);
}

/* Give the connection an empty, temporary table for each that the latest version has and the
 * database lacks. */
static void add_missing_tables(struct sql *sql, const struct sql_schema *schema)
{
    sqlite3_str *script = sqlite3_str_new(sql->db);
    sqlite3_stmt *tables;
    struct sql latest;

    sql_open(&latest, SQL_IN_MEMORY, SQLITE_OPEN_READWRITE);
    migrate_from(&latest, schema, 0);
    sqlite3_str_appendall(script, "PRAGMA temp_store = MEMORY;");
    tables = sql_query(&latest,
                       "SELECT name, substr(sql, length('CREATE TABLE') + 1) FROM sqlite_master"
                       " WHERE type = 'table'",
                       NULL);
    while (sql_next(&latest, tables))
        if (!sql_has_column(sql, sql_text(tables, 0), NULL))
            sqlite3_str_appendf(script, "CREATE TEMP TABLE%s;", sql_text(tables, 1));
    sql_close(&latest);
    sql_script_built(sql, script);
}

int sql_check_schema(struct sql *sql, const struct sql_schema *schema, bool migrate)
{
    int64_t version = sql_number(sql, "PRAGMA user_version", NULL);
    int64_t id = sql_number(sql, "PRAGMA application_id", NULL);
    bool blank = migrate && id == 0 && version == 0 &&
                 sql_number(sql, "SELECT count(*) FROM sqlite_master", NULL) == 0;
    char why[160];

    if (sql->failure)
        return -1;
    if (!blank && id != schema->application_id) {
        snprintf(why, sizeof why, "it is not a jobmeter %s database; check the path", schema->name);
        sql_fail(sql, SQLITE_NOTADB, why);
    } else if (!blank && !migration(schema, version)) {
        snprintf(why, sizeof why,
                 "its schema, version %" PRId64 ", is newer than this program; upgrade jobmeter",
                 version);
        sql_fail(sql, SQLITE_MISMATCH, why);
    } else if (migration(schema, version + 1) && migrate) {
        migrate_from(sql, schema, version);
    } else if (migration(schema, version + 1)) {
        add_missing_tables(sql, schema);
    }
    return sql_status(sql, NULL);
}

void sql_script(struct sql *sql, const char *text)
{
    if (!sql->failure)
        note(sql, sqlite3_exec(sql->db, text, NULL, NULL, NULL));
}

void sql_script_built(struct sql *sql, sqlite3_str *text)
{
    if (sqlite3_str_errcode(text) != SQLITE_OK)
        sql_fail(sql, SQLITE_NOMEM, "out of memory");
    else if (sqlite3_str_length(text) > 0)
        sql_script(sql, sqlite3_str_value(text));
    sqlite3_free(sqlite3_str_finish(text));
}

bool sql_has_column(struct sql *sql, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(sql->db, "main", table, column, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    for (size_t tries = 0; tries < SQL_MAX_STATEMENTS; tries++) {
        size_t slot = ((uintptr_t)text / 8 + tries) % SQL_MAX_STATEMENTS;
        sqlite3_stmt **statement = &sql->prepared[slot].statement;

        if (!*statement) {
            sql->prepared[slot].text = text;
            note(sql,
                 sqlite3_prepare_v3(sql->db, text, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL));
        }
        if (sql->prepared[slot].text == text)
            return *statement;
    }
    sql_fail(sql, SQLITE_INTERNAL, "too many prepared statements");
    return NULL;
}

/* Returns the index after the last one bound. */
static int bind_all(struct sql *sql, sqlite3_stmt *to, int index, const struct sql_value *value)
{
    for (; value && value->type != SQL_END; value++) {
        if (value->type == SQL_LIST)
            index = bind_all(sql, to, index, value->data);
        else if (value->type == SQL_INTEGER && value->integer != SQL_NULL)
            note(sql, sqlite3_bind_int64(to, index++, value->integer));
        else if (value->type == SQL_REAL)
            note(sql, sqlite3_bind_double(to, index++, value->real));
        else if (value->type == SQL_TEXT)
            note(sql, sqlite3_bind_text(to, index++, value->data, -1, SQLITE_STATIC));
        else if (value->type == SQL_BLOB)
            note(sql, sqlite3_bind_blob64(to, index++, value->data, value->size, SQLITE_STATIC));
        else
            note(sql, sqlite3_bind_null(to, index++));
    }
    return index;
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const struct sql_value *values)
{
    if (!text)
        sql_fail(sql, SQLITE_NOMEM, "out of memory");
    sqlite3_stmt *statement = sql->failure ? NULL : prepare(sql, text);

    if (statement) {
        sqlite3_reset(statement);
        bind_all(sql, statement, 1, values);
    }
    return statement;
}

bool sql_next(struct sql *sql, sqlite3_stmt *statement)
{
    int result = sql->failure ? SQLITE_DONE : sqlite3_step(statement);

    if (result == SQLITE_ROW)
        return true;
    note(sql, result);
    sqlite3_reset(statement);
    return false;
}

int sql_do(struct sql *sql, const char *text, const struct sql_value *values)
{
    sqlite3_stmt *statement = sql_query(sql, text, values);

    while (sql_next(sql, statement))
        continue;
    return sql->failure ? 0 : sqlite3_changes(sql->db);
}

int64_t sql_number(struct sql *sql, const char *text, const struct sql_value *values)
{
    sqlite3_stmt *statement = sql_query(sql, text, values);
    int64_t number = sql_next(sql, statement) ? sql_integer(statement, 0) : SQL_NULL;

    sqlite3_reset(statement);
    return number;
}

int64_t sql_integer(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? SQL_NULL
                                                           : sqlite3_column_int64(row, column);
}

const char *sql_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);

    return text ? (const char *)text : "";
}

void sql_rollback(struct sql *sql)
{
    for (size_t i = 0; i < SQL_MAX_STATEMENTS; i++)
        sqlite3_reset(sql->prepared[i].statement);
    if (sql->db && !sqlite3_get_autocommit(sql->db))
        sqlite3_exec(sql->db, "ROLLBACK", NULL, NULL, NULL);
    sql->failure = 0;
}
