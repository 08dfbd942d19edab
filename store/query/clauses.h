/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The clauses from which select.c puts a statement together. Each function appends its text. */
#ifndef JOBMETER_CLAUSES_H
#define JOBMETER_CLAUSES_H

#include "store/query/select.h"

#define END_OF_TIME 1000000000000LL

/* In seconds since 1970. */
struct window {
    long long start, end;
};

static inline struct window window_of(const struct query *query)
{
    return (struct window){query->start, query->end ? query->end : END_OF_TIME};
}

/* candidates.c */

/* A select of the keys of all jobs that may be wanted, and a few more. */
void append_candidates(sqlite3_str *sql, const struct selection *selection);

/* In parentheses, to follow IN. */
void append_rollup_ids(sqlite3_str *sql, const struct rollup_choice *rollups);

/* The table "gaps": the stretches of the window before, between and after the chosen roll-ups. Most
 * have no length. */
void append_gaps(sqlite3_str *sql, const struct rollup_choice *rollups, struct window window);

/* conditions.c */

/* The condition for the jobs that the viewer may see. */
void where_visible(sqlite3_str *sql, const struct viewer *viewer);

/* " AND ..." for each of the query's filters and limits. */
void where_filtered(sqlite3_str *sql, const struct query *query);

/* All that a job must meet: both of those, and the window. */
void append_conditions(sqlite3_str *sql, const struct selection *selection);

#endif
