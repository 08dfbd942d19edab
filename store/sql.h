/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An SQLite connection that keeps its statements prepared and remembers its first failure.
 * After a failure every statement does nothing until sql_rollback: SQLite may have rolled the
 * transaction back by itself, and what followed would be committed on its own. So callers run a
 * series of statements and ask sql_status once. */
#ifndef JOBMETER_SQL_H
#define JOBMETER_SQL_H

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

#include "common/log.h"

#define SQL_NULL INT64_MIN
#define SQL_IN_MEMORY ":memory:" /* as a path */
#define SQL_BUSY_TIMEOUT_MS 10000

/* A statement stays prepared as long as its connection. The server's writer can come to have over
 * 200, and one too many would fail every later write that needs it. */
#define SQL_MAX_STATEMENTS 512

struct sql {
    sqlite3 *db;
    char *path;
    int failure; /* SQLite's primary result code, or 0 */
    struct error error;
    struct {
        const char *text;
        sqlite3_stmt *statement;
    } prepared[SQL_MAX_STATEMENTS];
};

/* A parameter. Texts and blobs are not copied. */
struct sql_value {
    enum {
        SQL_END,
        SQL_INTEGER, /* NULL if SQL_NULL */
        SQL_REAL,    /* NULL if NAN */
        SQL_TEXT,
        SQL_BLOB,
        SQL_LIST, /* several parameters */
    } type;
    union {
        int64_t integer;
        double real;
        size_t size;
    };
    const void *data;
};

/* clang-format off */
#define INT(x) {.type = SQL_INTEGER, .integer = (x)}
#define REAL(x) {.type = SQL_REAL, .real = (x)}
#define TEXT(x) {.type = SQL_TEXT, .data = (x)}
#define BLOB(x, n) {.type = SQL_BLOB, .data = (x), .size = (n)}
#define LIST(x) {.type = SQL_LIST, .data = (x)}
#define VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {.type = SQL_END}})
/* clang-format on */

/* Migration n is the file NAME-n.sql, and brings the schema from version n - 1 to n. */
struct sql_schema {
    const char *name;
    int application_id;
    const char *const (*files)[2];
};

/* Whatever this returns, call sql_close. A file that it creates is for its owner alone. */
int sql_open(struct sql *sql, const char *path, int flags);
void sql_close(struct sql *sql);

/* Fail for a database of another kind or of a later version. An earlier one is migrated in one
 * transaction, with its progress in the log. Without migrate it stays as it is, and the tables that
 * it lacks appear empty to this connection. */
int sql_check_schema(struct sql *sql, const struct sql_schema *schema, bool migrate);

/* Run the statements that a builder holds, and free it. */
void sql_script_built(struct sql *sql, sqlite3_str *text);

bool sql_has_column(struct sql *sql, const char *table, const char *column);

/* Run any number of statements that have no parameters. */
void sql_script(struct sql *sql, const char *text);

/* Start a statement, whose text must last as long as the connection. values may be NULL. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const struct sql_value *values);

/* Step to the next row. A caller that stops early resets the statement. */
bool sql_next(struct sql *sql, sqlite3_stmt *statement);

/* Run a statement, and return how many rows it changed. */
int sql_do(struct sql *sql, const char *text, const struct sql_value *values);

/* The first column of the first row, or SQL_NULL. */
int64_t sql_number(struct sql *sql, const char *text, const struct sql_value *values);

/* A column, or SQL_NULL; and a column, or "". */
int64_t sql_integer(sqlite3_stmt *row, int column);
const char *sql_text(sqlite3_stmt *row, int column);

/* Record a failure that is not SQLite's own. */
void sql_fail(struct sql *sql, int code, const char *why);

int sql_status(const struct sql *sql, struct error *error);

/* End any transaction, and forget the failure. */
void sql_rollback(struct sql *sql);

#endif
