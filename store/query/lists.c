/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/lists.h"

#include <stdlib.h>

/* Up to here literals are faster, and let SQLite plan better. */
#define MAX_LITERALS 100

/* Within an SQL text. Bytes that are not UTF-8 pass through SQLite's JSON as they are. */
static void append_json_string(sqlite3_str *sql, const char *text)
{
    sqlite3_str_appendchar(sql, 1, '"');
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || strchr("\"'\\", *byte))
            sqlite3_str_appendf(sql, "\\u%04x", *byte);
        else
            sqlite3_str_appendchar(sql, 1, (char)*byte);
    }
    sqlite3_str_appendchar(sql, 1, '"');
}

void append_values(sqlite3_str *sql, const struct query *query, enum filter filter)
{
    const struct values *values = &query->filters[filter];
    bool is_long = values->count > MAX_LITERALS;

    sqlite3_str_appendall(sql, is_long ? "(SELECT value FROM json_each('[" : "(");
    for (size_t i = 0; i < values->count; i++) {
        sqlite3_str_appendall(sql, i ? "," : "");
        if (filter == FILTER_UID || filter == FILTER_GID || filter == FILTER_KEY)
            sqlite3_str_appendf(sql, "%lld", strtoll(values->items[i], NULL, 10));
        else if (is_long)
            append_json_string(sql, values->items[i]);
        else
            sqlite3_str_appendf(sql, "%Q", values->items[i]);
    }
    sqlite3_str_appendall(sql, is_long ? "]'))" : ")");
}

void append_jobrefs(sqlite3_str *sql, const struct jobrefs *refs)
{
    bool is_long = refs->count > MAX_LITERALS;

    sqlite3_str_appendall(sql, is_long ? "SELECT json_extract(value, '$[0]'),"
                                         " json_extract(value, '$[1]'),"
                                         " json_extract(value, '$[2]'),"
                                         " json_extract(value, '$[3]') FROM json_each('["
                                       : "VALUES ");
    for (size_t i = 0; i < refs->count; i++) {
        const struct jobref *ref = &refs->items[i];

        sqlite3_str_appendf(sql, is_long ? "%s[%lld,%lld,%lld,%lld]" : "%s(%lld,%lld,%lld,%lld)",
                            i ? "," : "", (long long)ref->job_id, (long long)ref->first_task,
                            (long long)ref->last_task, (long long)ref->het_offset);
    }
    sqlite3_str_appendall(sql, is_long ? "]')" : "");
}
