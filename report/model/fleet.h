/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every node of the cluster: its state, what it is doing now, and what is wrong with it. The server
 * judges the nodes, in store/fleet.c, and tells only admins. */
#ifndef JOBMETER_FLEET_H
#define JOBMETER_FLEET_H

#include "common/total.h"
#include "report/model/findings.h"
#include "report/model/source.h"
#include "store/node_problems.h"

enum fleet_rate {
    FLEET_POWER,
    FLEET_BUSY,
    FLEET_FLOPS,
    FLEET_BANDWIDTH,
    FLEET_GPU_BUSY,
    NFLEET_RATES,
};

struct fleet_node {
    const char *name, *state, *slurm_state, *version, *self_check; /* each may be empty */
    const char *details;                                           /* for fleet_detail() */
    unsigned problems;                                             /* a bit for each */
    double age; /* of its last report; NAN if unknown, as are the numbers below */
    double cpus, gpus, cpus_held, jobs, waiting;
    double peak_flops, peak_bandwidth;
    struct amount rates[NFLEET_RATES];
    char texts[];
};

/* All zero is empty. */
struct fleet {
    struct fleet_node **nodes; /* in the order of their names' numbers */
    size_t count;
    bool is_visible; /* to this viewer */
    int64_t now_ms;  /* by the server's clock */
    size_t nlisted;  /* by Slurm; 0 if the server has no list */
    size_t nup, noff, nawaited, nfaulty;
    size_t having[NNODE_PROBLEMS];
    struct tally rates[NFLEET_RATES];
    struct tally peak_flops, peak_bandwidth; /* of the CPUs, in double precision */
    double cpus, gpus, cpus_held;
};

/* Of the query, only the filter by node counts. Fails, with is_visible false, for a viewer who is
 * no admin. */
int fleet_load(struct fleet *fleet, struct source *source, const struct query *filters,
               struct error *error);
void fleet_clear(struct fleet *fleet);

/* All zero chooses every node. */
struct node_choice {
    unsigned problems; /* of which it has one */
    const char *first, *last, *name_part;
};

/* Keep only the chosen nodes. The sums and the counts stay those of all. */
void fleet_keep(struct fleet *fleet, const struct node_choice *choice);

/* Read a list such as "no_agent,silent", or "any", into a set. */
int fleet_read_problems(unsigned *problems, const char *list, struct error *error);

static inline bool fleet_node_is(const struct fleet_node *node, const char *state)
{
    return strcasecmp(node->state, state) == 0;
}

/* What was seen of a problem that the node has. Returns out. */
char *fleet_detail(char out[NOTE_SIZE], const struct fleet_node *node, enum node_problem problem);

extern const struct problem_text {
    const char *heading, *fix;
} problem_texts[NNODE_PROBLEMS];

#endif
