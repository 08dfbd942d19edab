/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is done only for a person at a terminal: colour and progress. */
#ifndef JOBMETER_TERMINAL_H
#define JOBMETER_TERMINAL_H

#include "report/render/table.h"

/* With colour if out is a terminal that knows it and $NO_COLOR is unset or empty, and with UTF-8 if
 * the user's locale has it. */
struct layout terminal_layout(FILE *out);

/* layout_style() for that layout. */
const char *style(FILE *out, enum style style);

/* Print and destroy a table, in colour if out has it. Returns -1, having logged it, if memory ran
 * out. */
int print_table(struct table *table, FILE *out, struct layout layout);

/* Show "what: done of total" on standard error, if that is a terminal and the work has taken
 * more than half a second. The total is 0 if unknown. Cheap enough to call for every row. */
void progress_update(const char *what, size_t done, size_t total);

/* Remove the progress line. Call it before printing to the same terminal. */
void progress_clear(void);

#endif
