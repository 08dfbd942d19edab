/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows of metrics/metrics.txt, which is compiled in. Groups and reports both read it. */
#ifndef COUNTERS_METRIC_TABLE_H
#define COUNTERS_METRIC_TABLE_H

#include "libcounters/base.h"

#define METRIC_ROW_SIZE 256

/* The texts point into the room that the caller gives. */
struct metric_row {
    const char *name, *unit, *form, *formula, *help;
};

/* The room that the texts of all rows take. */
size_t metric_table_size(void);

/* Take the row after *cursor, which starts as NULL, and move *room past its texts. False after the
 * last. */
bool metric_table_next(const char **cursor, struct metric_row *row, char **room);

/* In any letter case. A row that is only another name for a formula gives that formula's row. */
bool metric_table_find(const char *name, struct metric_row *row, char line[METRIC_ROW_SIZE]);

#endif
