/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the pages of usage, of the cluster and of a node share: their tables as files, and the use
 * of nodes over time. */
#ifndef JOBMETER_SUMS_H
#define JOBMETER_SUMS_H

#include "report/model/fleet.h"
#include "web/controls.h"
#include "web/time_window.h"

#define SUMS_ARGUMENTS "period start end table format"

/* With no lines yet. It needs summary_clear(). */
struct summary sums_by(const struct page *page, enum summary_key key);

/* Links to this page's table of that name, as CSV and as JSON. */
void sums_put_file_links(struct page *page, const char *table);

/* Load the summary, and write it as "jobmeter summary" does. */
int sums_put_file(struct page *page, const struct layout *layout, struct summary *summary,
                  const struct query *query, struct error *error);

/* The periods that the cluster and a node can be seen for. */
extern const struct period_choice history_periods[];

/* A section with what the query's nodes did over time, against the peaks of that fleet. In another
 * layout than HTML, its table alone. */
int sums_put_history(struct page *page, const struct layout *layout, const struct query *query,
                     const struct fleet *fleet, struct error *error);

#endif
