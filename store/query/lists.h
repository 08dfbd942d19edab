/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A query's lists as SQL. SQLite takes up to 9 KiB for each literal row that it compiles, so a long
 * list goes into the statement as one JSON text. */
#ifndef JOBMETER_LISTS_H
#define JOBMETER_LISTS_H

#include <sqlite3.h>

#include "store/query/jobref.h"
#include "store/query/query.h"

/* A filter's values, in parentheses, to follow IN. */
void append_values(sqlite3_str *sql, const struct query *query, enum filter filter);

/* A select with a row for each reference: job id, first task, last task and het offset. */
void append_jobrefs(sqlite3_str *sql, const struct jobrefs *refs);

#endif
