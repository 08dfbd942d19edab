/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the server itself reads about nodes. */
#ifndef JOBMETER_STORE_NODES_H
#define JOBMETER_STORE_NODES_H

#include "store/write.h"

struct node_state {
    const char *name;
    double age; /* seconds since its rates were read */
    bool silent;
    struct node_report report; /* without jobs and calibration, but with njobs */
};

/* Visit every node that has reported, by name. */
int store_each_node(struct store *store, int64_t now_ms,
                    void (*visit)(const struct node_state *node, void *arg), void *arg,
                    struct error *error);

/* Those that have ever sent anything. */
int64_t store_count_nodes(struct store *store);

/* The calibration kept for the node's present hardware, or NULL. The caller releases it. */
json_t *store_calibration(struct store *store, const char *node);

int store_put_health(struct store *store, const char *node, const struct outbox_health *health,
                     struct error *error);

#endif
