/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How readers see what is held. Each function does nothing for a store without a struct recent. */
#ifndef JOBMETER_RECENT_VIEW_H
#define JOBMETER_RECENT_VIEW_H

#include "store/nodes.h"
#include "store/query/row.h"

#define ANY_USER (-1)

/* Until recent_end_view(), the table "nodes", and with_jobs "live", have the latest reports for
 * this connection. With a uid, which needs with_jobs, that holds only for the nodes of that user's
 * jobs. */
int recent_view_reports(struct store *store, bool with_jobs, int64_t uid, struct error *error);
void recent_end_view(struct store *store);

/* Bring a node that was read from the database up to date. */
void recent_view_node(struct store *store, int64_t now_ms, struct node_state *state);

/* For the writer: a calibration that is not yet written, or NULL. */
const char *recent_calibration(struct store *store, const char *node, int64_t hardware);

/* The fields that recent_view_row() may change, besides the amounts. */
#define RECENT_FIELDS                                                                              \
    (BIT(F_START_MS) | BIT(F_END_MS) | ALLOCATION_FIELDS | BIT(F_EXTRAS) | BIT(F_SERIES))

/* The fields that recent_view_row() must find in a row of that kind. */
bit_set recent_key_fields(const struct store *store, enum row_kind kind);

/* Bring a row that was read from the database up to date, in those fields and quantities. A
 * ROW_JOB_NODE is a single record. The job is its row in jobs; for a ROW_IDLE of the table
 * "unmeasured" it is STEP_UNMEASURED. The row may then point to *copy,
 * which is NULL at first, lasts until the next call, and is the caller's to free. */
void recent_view_row(struct store *store, int64_t job, struct row *row, bit_set fields,
                     bit_set wanted, void **copy);

/* A device's amounts from the JSON that a record has for it. */
void device_read_amounts(const json_t *json, bit_set wanted, struct amount of[NQUANTITIES]);

#endif
