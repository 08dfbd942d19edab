/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the nodes and the server are, for Prometheus and for jobmeter doctor. */
#ifndef JOBMETER_STATUS_H
#define JOBMETER_STATUS_H

#include <stdio.h>

#include "server/server.h"

/* Every node's last report, copied so that a slow reader holds nothing of the database. */
struct node_snapshot *node_snapshot_take(struct store *store, struct error *error);
void node_snapshot_destroy(struct node_snapshot *snapshot);

/* Anyone may read this, so it tells nothing of a user or a job. */
void metrics_print(FILE *out, struct server *server, const struct node_snapshot *snapshot);

json_t *status_json(struct server *server, const struct node_snapshot *snapshot, uid_t uid,
                    bool admin);

#endif
