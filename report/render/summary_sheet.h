/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sums of "jobmeter summary". */
#ifndef JOBMETER_SUMMARY_SHEET_H
#define JOBMETER_SUMMARY_SHEET_H

#include "report/model/summary.h"
#include "report/render/layout.h"

/* A line for each of the summary's, then idle time and the total. With fields, which may be NULL,
 * they replace the usual columns; the summary must have had their needs. */
int summary_write(FILE *out, const struct layout *layout, const struct summary *summary,
                  const struct metric_list *fields, struct error *error);

/* For people, the table alone, with at most so many lines: the first, or a tree's upper levels. */
int summary_write_some(FILE *out, const struct layout *layout, const struct summary *summary,
                       size_t most, struct error *error);

#endif
