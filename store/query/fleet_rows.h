/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer to QUERY_FLEET: a ROW_CLUSTER, and then a ROW_NODE for each member of the fleet. */
#ifndef JOBMETER_FLEET_ROWS_H
#define JOBMETER_FLEET_ROWS_H

#include "store/query/select.h"

/* Anyone but an admin gets no row. */
struct fleet_rows *fleet_rows_open(struct store *store, const struct selection *selection,
                                   struct error *error);
void fleet_rows_close(struct fleet_rows *rows);

/* A row that lasts until the next call, or NULL after the last. */
const struct row *fleet_rows_next(struct fleet_rows *rows);

#endif
