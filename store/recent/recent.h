/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What changes with every report, kept in the server's memory and written rarely: nodes' rates, and
 * the later revisions of running records, of their series and of the current hour's idle records.
 * Queries see it all as if it had been written.
 *
 * What must stay true:
 *
 * - The final revision of each item is committed before it is acknowledged, so a kill loses only
 *   what the nodes are about to send again.
 * - So is the first, or on a large cluster within seconds. Queries find rows in the database, and
 *   only bring them up to date from here.
 * - What is held is written once its node falls silent, once Slurm ends its job, when the server
 *   stops, and otherwise at long intervals.
 * - A record's growth is added to the counters once, and only after its transaction has committed.
 * - Only the writer's thread changes anything. It takes the lock to do so, and readers to look. */
#ifndef JOBMETER_RECENT_H
#define JOBMETER_RECENT_H

#include "common/net/batch.h"
#include "store/write.h"

struct recent;

/* For the writing store, outside a transaction. Destroy it after every store that uses it. */
struct recent *recent_create(struct store *writer, struct error *error);
void recent_destroy(struct recent *recent);

/* Let a reading store's queries see what is held. */
void recent_share(struct recent *recent, struct store *reader);

/* These two are for the writer, in a transaction. */

/* Hold or store a batch's records, series, report and the health of its outbox. seen_ms is as for
 * store_put_report(). With must_write, nothing of it is only held. */
int recent_put_batch(struct store *store, const struct batch *batch, int64_t seen_ms,
                     bool must_write, struct error *error);

/* Write all that is held, for the last time. */
int recent_finish(struct store *store, struct error *error);

/* Whether there is no room to hold more, so that further running totals are written as they come.
 */
bool recent_is_full(const struct store *store);

/* How much of each of quantities_with_counters(), in order, has been used since the server started.
 * Every job and node has a set, so there is not room for all quantities; a test fails if there is
 * too little. */
#define MAX_COUNTERS 14
struct usage_counters {
    double of[MAX_COUNTERS];
};

/* NAN if nothing has counted the quantity, or it has no counter. */
double usage_counter(const struct usage_counters *counters, enum quantity quantity);

/* The jobs of one account in one partition; or with a job_id, one job that runs. */
struct counted_jobs {
    const char *account;
    const char *partition;
    uint32_t job_id;
    const char *user;
    struct usage_counters counters;
};

/* The visitor runs under the lock, and the texts last only as long. */
void recent_each_counted(const struct store *store, bool each_job,
                         void (*visit)(const struct counted_jobs *jobs, void *arg), void *arg);

struct usage_counters recent_cluster_counters(const struct store *store);

#endif
