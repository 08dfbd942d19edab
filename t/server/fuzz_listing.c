/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The first byte chooses the command, and "|" is the delimiter. What is read goes into a database.
 */
#include <stdlib.h>
#include <string.h>

#include "server/listing.h"
#include "store/write.h"

static int put(const struct facts *facts, void *store, struct error *error)
{
    if (store_put_facts(store, facts, error) < 0)
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct store *store;
    static unsigned uses;
    struct listing listing = {.kind = size ? data[0] % NLISTING_KINDS : 0, .delimiter = "|"};
    char *text = size > 1 ? malloc(size - 1) : NULL;

    if (!text)
        return 0;
    if (uses++ % 256 == 0) {
        store_close(store);
        store = store_open(":memory:", STORE_CREATE, NULL);
    }
    memcpy(text, data + 1, size - 1);
    if (!store || store_begin(store, NULL) < 0 ||
        listing_parse(&listing, text, size - 1, put, store, NULL) > (ssize_t)size - 1 ||
        store_commit_all(store, NULL) < 0)
        abort();
    free(text);
    return 0;
}
