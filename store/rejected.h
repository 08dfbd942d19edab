/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records and series that the server could not read. Their node forgets them once the batch is
 * acknowledged, so the server keeps them, in case a later release can. */
#ifndef JOBMETER_REJECTED_H
#define JOBMETER_REJECTED_H

#include "store/store.h"

#define MAX_REJECTED_BYTES (256 * 1024 * 1024)

/* Keep a batch's list of rejected items (common/net/batch.h), inside a transaction. */
int store_put_rejected(struct store *store, const char *node, const json_t *rejected,
                       struct error *error);

/* Store those that can now be read, inside a transaction. The argument is not used. */
int store_retry_rejected(struct store *store, void *unused, struct error *error);

/* Negative if the database cannot be read. */
int64_t store_count_rejected(struct store *store);

#endif
