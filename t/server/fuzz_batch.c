/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A batch goes all the way into a database, so that what the parser lets through is tried too. */
#include <stdlib.h>

#include "common/net/batch.h"
#include "store/nodes.h"
#include "store/rejected.h"
#include "store/self_checks.h"

static void check(int rc)
{
    if (rc < 0)
        abort();
}

static void store_batch(const struct batch *batch)
{
    static struct store *store;
    static unsigned uses;

    if (uses++ % 256 == 0) {
        store_close(store);
        check((store = store_open(":memory:", STORE_CREATE, NULL)) ? 0 : -1);
    }
    check(store_begin(store, NULL));
    if (batch->has_report)
        check(store_put_report(store, batch->sender.node, &batch->report, 0, NULL));
    for (size_t i = 0; i < batch->nrecords; i++)
        check(store_put_record(store, &batch->records[i], NULL));
    for (size_t i = 0; i < batch->nseries; i++)
        check(store_put_series(store, &batch->series[i], NULL));
    check(store_put_rejected(store, batch->sender.node, batch->rejected, NULL));
    check(store_put_health(store, batch->sender.node, &batch->outbox, NULL));
    check(store_put_self_check(store, batch->sender.node, batch->self_check, NULL));
    check(store_commit_all(store, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct batch batch;

    if (batch_parse(&batch, (const char *)data, size, NULL) == 0)
        store_batch(&batch);
    batch_release(&batch);
    return 0;
}
