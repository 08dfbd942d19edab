/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/rejected.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "store/internal.h"
#include "store/write.h"

#define KEY_SIZE (2 * crypto_hash_sha256_BYTES + 1)

/* A digest of the members that tell an item from its later revisions, or else of all of it. */
static void key_of(const char *node, const json_t *item, const char *text, char key[KEY_SIZE])
{
    json_t *members = json_pack("[s, O, O, O?, O?]", node, json_object_get(item, "job_id"),
                                json_object_get(item, "start_ms"), json_object_get(item, "step"),
                                json_object_get(item, "state"));
    char *names = json_dumps(members, JSON_COMPACT);
    uint8_t digest[crypto_hash_sha256_BYTES];

    crypto_hash_sha256(digest, (const uint8_t *)(names ? names : text),
                       strlen(names ? names : text));
    sodium_bin2hex(key, KEY_SIZE, digest, sizeof digest);
    free(names);
    json_decref(members);
}

/* Series go before records, and the oldest first, as in a node's outbox. */
static void trim(struct sql *sql)
{
    int dropped = 0;

    while (
        sql_number(sql, "SELECT bytes FROM rejected_size", NULL) > MAX_REJECTED_BYTES &&
        sql_do(
            sql,
            "DELETE FROM rejected WHERE id = coalesce("
            "(SELECT min(id) FROM rejected WHERE kind = 'series'), (SELECT min(id) FROM rejected))",
            NULL) > 0)
        dropped++;
    if (dropped > 0)
        log_line("the table \"rejected\" is full, and has dropped its %d oldest items; upgrade the "
                 "server, "
                 "or repair the nodes that send them",
                 dropped);
}

int store_put_rejected(struct store *store, const char *node, const json_t *rejected,
                       struct error *error)
{
    for (size_t i = 0; i < json_array_size(rejected); i++) {
        const json_t *entry = json_array_get(rejected, i), *item = json_object_get(entry, "item");
        char *text = json_dumps(item, JSON_COMPACT | JSON_ENCODE_ANY);
        char key[KEY_SIZE];

        if (!text)
            return fail(error, "out of memory");
        key_of(node, item, text, key);
        sql_do(&store->sql, "DELETE FROM rejected WHERE key = ?", VALUES(TEXT(key)));
        sql_do(&store->sql, "INSERT INTO rejected VALUES (NULL, ?, ?, ?, strftime('%s'), ?, ?)",
               VALUES(TEXT(key), TEXT(node),
                      TEXT(json_string_value(json_object_get(entry, "kind"))),
                      TEXT(json_string_value(json_object_get(entry, "reason"))), TEXT(text)));
        free(text);
    }
    if (json_array_size(rejected) > 0)
        trim(&store->sql);
    return sql_status(&store->sql, error);
}

static bool retry(struct store *store, bool is_series, const json_t *item)
{
    struct packed_series series;
    struct record record;

    if (!is_series)
        return record_from_json(&record, item, NULL) == 0 &&
               store_put_record(store, &record, NULL) == 0;
    if (series_from_json(&series, item, NULL) < 0)
        return false;
    bool is_stored = store_put_series(store, &series, NULL) == 0;

    free(series.packed.data);
    return is_stored;
}

int store_retry_rejected(struct store *store, void *unused, struct error *error)
{
    sqlite3_stmt *rows = sql_query(
        &store->sql,
        "SELECT id, kind = 'series', json FROM rejected WHERE kind != 'foreign' ORDER BY id", NULL);
    size_t stored = 0;

    (void)unused;
    while (sql_next(&store->sql, rows)) {
        json_t *item = json_loads(sql_text(rows, 2), 0, NULL);

        if (item && retry(store, sql_integer(rows, 1), item))
            stored += (size_t)sql_do(&store->sql, "DELETE FROM rejected WHERE id = ?",
                                     VALUES(INT(sql_integer(rows, 0))));
        json_decref(item);
    }
    if (stored > 0 && !store->sql.failure)
        log_line("stored %zu records and series that had been rejected", stored);
    return sql_status(&store->sql, error);
}

int64_t store_count_rejected(struct store *store)
{
    return sql_number(&store->sql, "SELECT count(*) FROM rejected", NULL);
}
