/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the server itself reads about nodes. */
#ifndef JOBMETER_STORE_NODES_H
#define JOBMETER_STORE_NODES_H

#include "store/recent/recent.h"

struct node_state {
    const char *name;
    double age; /* seconds since its rates were read */

    /* At most one of these holds. If none does, the node is silent. */
    bool is_up;
    bool is_off;     /* Slurm has powered it down, or no longer has it */
    bool is_awaited; /* it was up, and the server has only just started */

    struct node_report report; /* without jobs and calibration, but with njobs */
    struct usage_counters counters;
};

typedef void node_visitor(const struct node_state *node, void *arg);

/* Visit every node that has reported, by name. */
int store_each_node(struct store *store, int64_t now_ms, node_visitor *visit, void *arg,
                    struct error *error);

/* The same for the one with that name, or with NULL for all. */
int store_each_node_named(struct store *store, const char *name, int64_t now_ms,
                          node_visitor *visit, void *arg, struct error *error);

/* Those that have reported, and are not off, as of some seconds ago. */
int64_t store_count_nodes(struct store *store);

/* The calibration kept for the node's present hardware, or NULL. The caller releases it. */
json_t *store_calibration(struct store *store, const char *node);

int store_put_health(struct store *store, const char *node, const struct outbox_health *health,
                     struct error *error);

/* The records that all outboxes have dropped; SQL_NULL after a failure. */
int64_t store_count_dropped(struct store *store);

/* A node is no longer off once it reports. */
int store_put_node_off(struct store *store, const char *node, bool is_off, struct error *error);

#endif
