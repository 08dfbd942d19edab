/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The first byte chooses the command, where "u" is sacct for an import, and "|" is the delimiter.
 * What is read goes into a database. */
#include <stdlib.h>
#include <string.h>

#include "server/listing.h"
#include "store/import.h"
#include "store/write.h"

static struct store *store;

static int put(const struct facts *facts, void *importing, struct error *error)
{
    if ((importing ? store_import(store, importing, facts, error)
                   : store_put_facts(store, facts, error)) < 0)
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static unsigned uses;
    struct listing listing = {.kind = size ? data[0] % NLISTING_KINDS : 0, .delimiter = "|"};
    struct importing importing = {.sample_seconds = 30};
    char *text = size > 1 ? malloc(size - 1) : NULL;

    if (!text)
        return 0;
    if (uses++ % 256 == 0) {
        store_close(store);
        store = store_open(":memory:", STORE_CREATE, NULL);
    }
    listing.has_usage = data[0] == 'u';
    memcpy(text, data + 1, size - 1);
    if (!store || store_begin(store, NULL) < 0 ||
        listing_parse(&listing, text, size - 1, put, listing.has_usage ? &importing : NULL, NULL) >
            (ssize_t)size - 1 ||
        store_import_end_job(store, &importing, NULL) < 0 || store_commit_all(store, NULL) < 0)
        abort();
    free(text);
    return 0;
}
