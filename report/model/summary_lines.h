/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adding rows to a summary's lines and totals. Only summary.c uses this. */
#ifndef JOBMETER_SUMMARY_LINES_H
#define JOBMETER_SUMMARY_LINES_H

#include "report/model/summary.h"

/* A row_visitor for jobs, their nodes, idle records and sums. It also fills summary->also. */
int summary_add_row(const struct row *row, void *summary, struct error *error);

void summary_free_lines(struct summary *summary);

#endif
