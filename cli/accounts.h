/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What slurmdbd knows of accounts, from sacctmgr. */
#ifndef JOBMETER_ACCOUNTS_H
#define JOBMETER_ACCOUNTS_H

#include "store/query/query.h"

/* Add to the query's accounts all those below them. */
int accounts_add_children(struct query *query, struct error *error);

/* Visit each user who coordinates accounts. They have commas between, and include those below. */
typedef int coordinator_visitor(const char *user, char *accounts, void *arg, struct error *error);
int accounts_each_coordinator(coordinator_visitor *visit, void *arg, struct error *error);

#endif
