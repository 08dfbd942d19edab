/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sacct's options that select jobs, for acct and summary. */
#ifndef JOBMETER_SELECTION_H
#define JOBMETER_SELECTION_H

#include <time.h>

#include "cli/command.h"
#include "store/query/query.h"

extern const struct command_option selection_options[];

/* Add what the options say to a query, which needs query_clear() even after a failure. Times
 * that were not given stay 0. */
int selection_read(struct query *query, const struct invocation *invocation, time_t now,
                   struct error *error);

/* Fill in sacct's defaults: whose jobs, and the window. */
int selection_defaults(struct query *query, const struct invocation *invocation, time_t now,
                       struct error *error);

/* Fails for a window that ends before it starts. */
int selection_check_window(const struct query *query, struct error *error);

#endif
