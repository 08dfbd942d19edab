/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/profile/balance.h"

#include <math.h>

#include "cli/rows/spread.h"

/* Below this, a node's cycles say more about its waiting than about its clock. */
#define BUSY_ENOUGH 0.25

const enum figure_id node_figure_ids[NNODE_FIGURES] = {
#define X(id) FIG_##id,
    NODE_FIGURES(X)
#undef X
};

static struct figure named(struct figure like, const struct job_node *node)
{
    like.text = node->name;
    return like;
}

static struct figure valued(struct figure like, double value)
{
    like.value = value;
    return like;
}

static double per_core(const struct job_node *node, enum node_figure work)
{
    return node->figures[work].value / node->reported_share / node->figures[NODE_CORES].value;
}

/* The imbalance is the share of their time that the cores would wait for the busiest node's. */
static void compare_work(struct figure *imbalance, struct figure *most, struct figure *least,
                         struct figure total, enum node_figure work, const struct job_node *nodes,
                         size_t nnodes)
{
    const struct job_node *top = NULL, *bottom = NULL;
    double sum = 0, cores = 0;
    for (const struct job_node *node = nodes; node < nodes + nnodes; node++) {
        if (!isfinite(per_core(node, work)))
            continue;
        sum += per_core(node, work) * node->figures[NODE_CORES].value;
        cores += node->figures[NODE_CORES].value;
        if (!top || per_core(node, work) > per_core(top, work))
            top = node;
        if (!bottom || per_core(node, work) < per_core(bottom, work))
            bottom = node;
    }
    if (total.quality == QUALITY_UNAVAILABLE || !top) {
        *imbalance = *most = *least =
            figure_missing(top || total.reason ? total.reason : "the cores held are not known");
        return;
    }
    *imbalance = valued(total, sum > 0 ? fmax(0, 1 - sum / cores / per_core(top, work)) : 0);
    *most = named(total, top);
    *least = named(total, bottom);
}

static bool has_clock(const struct job_node *node)
{
    return figure_is_whole(&node->figures[NODE_CLOCK]) && node->figures[NODE_CLOCK].value > 0 &&
           node->figures[NODE_BUSY_SHARE].value >= BUSY_ENOUGH;
}

/* A node is held against the other nodes of its kind: an older CPU is not a fault. */
static void compare_clocks(struct figure *f, const struct job_node *nodes, size_t nnodes,
                           double *scratch)
{
    const struct job_node *slowest = NULL;
    double lowest = INFINITY;
    for (size_t kind = 0; kind < MAX_NODE_KINDS; kind++) {
        const struct job_node *last = NULL;
        size_t count = 0;
        for (const struct job_node *node = nodes; node < nodes + nnodes; node++) {
            if (node->kind != kind || !has_clock(node))
                continue;
            scratch[count++] = node->figures[NODE_CLOCK].value;
            if (!last || node->figures[NODE_CLOCK].value < last->figures[NODE_CLOCK].value)
                last = node;
        }
        struct spread clocks = spread_of(scratch, count);
        double share = clocks.least / spread_usual(&clocks, clocks.least);
        if (count >= 2 && share < lowest) {
            lowest = share;
            slowest = last;
        }
    }
    if (!slowest) {
        f[FIG_SLOWEST_NODE] = f[FIG_SLOWEST_CLOCK] = f[FIG_SLOWEST_SHARE] = figure_missing(
            figure_is_whole(&f[FIG_CLOCK]) ? "no two like nodes were busy" : f[FIG_CLOCK].reason);
        return;
    }
    f[FIG_SLOWEST_NODE] = named(f[FIG_CLOCK], slowest);
    f[FIG_SLOWEST_CLOCK] = valued(f[FIG_CLOCK], slowest->figures[NODE_CLOCK].value);
    f[FIG_SLOWEST_SHARE] = valued(f[FIG_CLOCK], lowest);
}

void balance_compute(struct figure f[NFIGURES], const struct job_node *nodes, size_t nnodes,
                     double *scratch)
{
    if (nnodes < 2) {
        for (int id = FIG_FLOP_IMBALANCE; id < NFIGURES; id++)
            f[id] = figure_missing("it takes the records of two nodes");
        return;
    }
    compare_work(&f[FIG_FLOP_IMBALANCE], &f[FIG_MOST_FLOP_NODE], &f[FIG_LEAST_FLOP_NODE],
                 f[FIG_FLOPS], NODE_FLOPS, nodes, nnodes);
    compare_work(&f[FIG_CPU_IMBALANCE], &f[FIG_MOST_CPU_NODE], &f[FIG_LEAST_CPU_NODE],
                 f[FIG_CPU_TIME], NODE_CPU_TIME, nodes, nnodes);
    compare_clocks(f, nodes, nnodes, scratch);
}
