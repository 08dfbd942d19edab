/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who gets what only the whole node can count. The steps and the idle line always add up to the
 * meter. */
#ifndef JOBMETER_NODE_SHARES_H
#define JOBMETER_NODE_SHARES_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* A reading that is further than this from a step's edge cannot be cut there. */
#define NODE_USEFUL_SECONDS 2.0

struct node_interval {
    double from, until;
    double delay; /* from until to the reading */
};

/* What one port, mount or meter counted. */
struct node_reading {
    const char *kind, *name, *model; /* interned; NULL if the reading stands for all devices */
    size_t count;
    enum quantity quantities[2];
    struct amount amounts[2];
};

/* Bytes go to a job that is alone on the node, and within it to the steps of the highest rank.
 * Jobs that share the node get none: those go to the idle line too. */
void share_bytes(struct node *node, const struct node_interval *interval,
                 const struct node_reading *readings, size_t count);

/* The node's side of an interval of its energy. Each step has its own in its power_claim. */
struct power_claims {
    double joules;       /* of the components' own meters, in the interval */
    double total_joules; /* and so far */
};

/* As the meter is asked: note what has been held and used since it last was, at that time. */
void power_claims_take(struct node *node, struct power_claims *claims, double since);

/* A job that held every core gets all. Otherwise each step keeps its energy of the components, and
 * the rest goes by the cores held, of which the free ones are the idle line's. */
void share_power(struct node *node, const struct node_interval *interval,
                 const struct power_claims *claims, const struct amount *joules);

#endif
