/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any user can send any query. None may crash the server, or show another's job. */
#include <stdlib.h>
#include <string.h>

#include "store/query/cursor.h"
#include "t/acct/fixture.h"

#define OWN_UID 1000
#define JOB(id, uid, name)                                                                         \
    "{\"job\": {\"job_id\": " #id ", \"uid\": " #uid ", \"name\": \"" name                         \
    "\", \"time_start\": 10,"                                                                      \
    " \"time_end\": 20}, \"steps\": [{\"name\": \"" name "\", \"quantities\": {\"flops\": " #uid   \
    "}}]}"

static struct store *open_store(void)
{
    struct store *store = store_open(":memory:", STORE_CREATE, NULL);
    if (!store || store_begin(store, NULL) < 0 ||
        fixture_put_text(store, JOB(1, 1000, "own"), NULL) < 0 ||
        fixture_put_text(store, JOB(2, 2000, "secret"), NULL) < 0 ||
        store_commit_all(store, NULL) < 0)
        abort();
    return store;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct store *store;
    struct query query;
    struct error error;
    const struct row *row;

    if (!store)
        store = open_store();
    if (query_from_json(&query, &(struct query_columns){0}, (const char *)data, size, &error) < 0)
        return 0;
    struct cursor *cursor = cursor_open(store, &(struct viewer){.uid = OWN_UID}, &query, &error);
    while (cursor && cursor_next(cursor, &row, &error) > 0)
        if (row->job_id == 2 || row->uid > OWN_UID || strcmp(row->name, "secret") == 0 ||
            row->amounts[Q_FLOPS].value > OWN_UID)
            abort();
    cursor_close(cursor);
    query_clear(&query);
    return 0;
}
