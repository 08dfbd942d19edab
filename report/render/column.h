/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The columns of "jobmeter acct": sacct's fields in sacct's forms, and any metric. */
#ifndef JOBMETER_COLUMN_H
#define JOBMETER_COLUMN_H

#include <stdio.h>

#include "report/model/figures.h"

#define MAX_COLUMN_WIDTH 10000

struct column {
    const struct metric *metric;
    const struct job_field *field; /* if it is shown as sacct would; else NULL */
    const char *heading;
    int width;       /* negative: to the left */
    bool is_of_line; /* "quality" and "coverage" sum up the line's other columns */
};

/* Set the first two, and leave the rest zero. */
struct columns {
    struct metrics *metrics;
    const struct query *jobs; /* as for metrics_find() */

    struct needs needs;
    size_t count;
    struct column items[MAX_LISTED];
};

/* Add the field of that name or start of a name, in any letter case. sacct's names come first. */
int columns_add_one(struct columns *columns, const char *name, struct error *error);

/* Add the fields of a list such as "jobid%-20,flops". With lenient, skip those that are not here.
 */
int columns_add(struct columns *columns, const char *list, bool lenient, struct error *error);

/* Add what it takes to fill them. */
void columns_add_needs(struct needs *needs, const struct columns *columns);

/* Whether it shows a value that was counted, and so has a mark. */
bool column_is_counted(const struct column *column);

/* Fill the cell with what the column says of the figures' row. line has all the line's columns. */
void column_read(struct cell *cell, struct amount *amount, const struct column *column,
                 const struct columns *line, const struct figures *figures,
                 const struct cell_style *style);

/* The list that -e prints. */
void columns_describe(FILE *out, struct metrics *metrics);

#endif
