/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the nodes and the server are, for jobmeter doctor. */
#ifndef JOBMETER_STATUS_H
#define JOBMETER_STATUS_H

#include "server/server.h"
#include "store/nodes.h"

struct node_counts {
    size_t known;
    size_t silent;
    size_t off;
};

void count_node(const struct node_state *node, void *counts);

/* Seconds since Slurm last answered, or NAN. */
double slurm_age(const struct health *health);

/* Its text as printable ASCII, since it may quote a path or another program in any encoding. JSON's
 * null if it has none. */
json_t *problem_json(struct error problem);

json_t *status_json(struct server *server, struct store *store, uid_t uid, bool admin,
                    struct error *error);

#endif
