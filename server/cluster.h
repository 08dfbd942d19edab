/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which cluster the server is of, and keeping other clusters' records out. */
#ifndef JOBMETER_SERVER_CLUSTER_H
#define JOBMETER_SERVER_CLUSTER_H

#include "common/net/batch.h"
#include "server/server.h"

/* Go by the database until Slurm has been asked. */
void cluster_recall(struct server *server);

/* Take slurmctld's word, which it has held since it started at that time. */
void cluster_set(struct server *server, const char *name, int64_t started);

/* Fails if the batch is from another cluster's node. If only some of its items are of another, as
 * after a node was moved, those are set apart. */
int cluster_check(struct server *server, struct batch *batch, struct error *error);

#endif
