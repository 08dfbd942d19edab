/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/self_checks.h"

#include <stdlib.h>
#include <string.h>

#include "common/self_check.h"
#include "store/internal.h"

int store_put_self_check(struct store *store, const char *node, const json_t *check,
                         struct error *error)
{
    const char *result = json_string_value(json_object_get(check, "result"));
    char *text = result ? json_dumps(check, JSON_COMPACT) : NULL;

    if (text && strlen(text) <= SELF_CHECK_MAX_BYTES)
        sql_do(&store->sql, "REPLACE INTO self_checks VALUES (?, ?, ?, ?)",
               VALUES(INT(node_id(store, node)), TEXT(result),
                      INT(json_integer_value(json_object_get(check, "time_ms"))), TEXT(text)));
    free(text);
    return sql_status(&store->sql, error);
}

json_t *store_self_check(struct store *store, const char *node)
{
    sqlite3_stmt *row = sql_query(
        &store->sql, "SELECT json FROM nodes JOIN self_checks ON node = id WHERE name = ?",
        VALUES(TEXT(node)));
    json_t *json = sql_next(&store->sql, row) ? json_loads(sql_text(row, 0), 0, NULL) : NULL;

    sqlite3_reset(row);
    return json;
}
