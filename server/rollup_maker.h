/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making the roll-ups that a database lacks: those of days that have passed since the last time,
 * and those that a late change has put out of use. */
#ifndef JOBMETER_ROLLUP_MAKER_H
#define JOBMETER_ROLLUP_MAKER_H

#include "store/query/query.h"
#include "store/store.h"

typedef int store_writing(struct store *store, void *arg, struct error *error);

struct rollup_maker {
    struct store *reader; /* outside a transaction */

    /* Runs a function in a transaction of the writer, and commits. */
    int (*write)(void *writer, store_writing *function, void *arg, struct error *error);
    void *writer;
};

/* Visit all the rows of a query to a struct store. */
int read_rows_as_admin(void *store, const struct query *query,
                       int (*visit)(const struct row *row, void *arg, struct error *error),
                       void *arg, struct error *error);

/* For every day of local time that has ended by then. */
int rollups_make(const struct rollup_maker *maker, int64_t until, struct error *error);

/* The same for a program that has the database to itself. */
struct rollup_maker rollup_maker_alone(struct store *store);
int rollups_make_alone(struct store *store, int64_t until, struct error *error);

#endif
