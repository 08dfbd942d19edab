/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How what nodes send enters the database. Writing a thing twice changes nothing. */
#ifndef JOBMETER_WRITE_H
#define JOBMETER_WRITE_H

#include "common/net/report.h"
#include "common/series_pack.h"
#include "store/store.h"

/* Every write goes between a begin and a commit. After any failure, roll back. */
int store_begin(struct store *store, struct error *error);
void store_rollback(struct store *store);

/* Bring the totals of changed jobs up to date, and commit. A job whose totals are costly, since
 * it has thousands of records, may be left for a later commit. */
int store_commit(struct store *store, struct error *error);

/* Whether the last commit left such a job, or other work for the next. */
bool store_lags(const struct store *store);

/* Commit, and leave none. */
int store_commit_all(struct store *store, struct error *error);

/* A step's record, or an idle one. */
int store_put_record(struct store *store, const struct record *record, struct error *error);
int store_put_series(struct store *store, const struct packed_series *series, struct error *error);

/* Note in the idle line that the nodes which are silent have counted nothing until now. */
int store_note_silent_nodes(struct store *store, int64_t now_ms, struct error *error);

/* The hardware that the node's records have from now on. A report sets it too. */
int store_put_hardware(struct store *store, const char *node, const struct hardware *hardware,
                       struct error *error);

/* seen_ms is when the report's rates were read, by the server's clock. The rates of a job that is
 * not yet stored are left out. */
int store_put_report(struct store *store, const char *node, const struct node_report *report,
                     int64_t seen_ms, struct error *error);

/* The cluster's name, which meta holds under the key "cluster". */
int store_put_cluster(struct store *store, const char *name, struct error *error);

#endif
