/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which roll-ups answer part of a query. */
#ifndef JOBMETER_ROLLUP_CHOICE_H
#define JOBMETER_ROLLUP_CHOICE_H

#include "store/query/cursor.h"
#include "store/rollups.h"

/* In the order of time; they do not overlap. All zero is none. */
struct rollup_choice {
    struct rollup *items;
    size_t count;
    struct store *store; /* whose state is held; else NULL */
};

/* If the query takes sums, choose them, and hold the database's state until the choice is released.
 * That is needed even after a failure. */
int rollup_choose(struct rollup_choice *choice, struct store *store, const struct viewer *viewer,
                  const struct query *query, struct error *error);
void rollup_choice_release(struct rollup_choice *choice);

#endif
