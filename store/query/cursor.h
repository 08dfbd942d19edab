/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer to a query, row by row, cut down to what the viewer may see. */
#ifndef JOBMETER_CURSOR_H
#define JOBMETER_CURSOR_H

#include "store/query/query.h"
#include "store/store.h"

/* Who asks. Anyone but an admin sees their own jobs and those of accounts that they coordinate. */
struct viewer {
    uint32_t uid;
    bool admin;
};

/* Whether the user coordinates any account. It grants nothing, so a failure passes for yes. */
bool cursor_is_coordinator(struct store *store, uint32_t uid);

/* Tune a store that will answer only a few queries, for which a page cache costs more to fill
 * than it saves. */
void cursor_expect_few(struct store *store);

/* The store is the cursor's alone until it is closed, and the query must last as long.
 * All rows come from one state of the database. */
struct cursor *cursor_open(struct store *store, const struct viewer *viewer,
                           const struct query *query, struct error *error);

/* 1 and a row that lasts until the next call, 0 at the end, or -1. */
int cursor_next(struct cursor *cursor, const struct row **row, struct error *error);

void cursor_close(struct cursor *cursor);

#endif
