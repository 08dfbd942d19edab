/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/job_nodes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "report/model/spread.h"

/* Below this, a node's cycles say more about its waiting than about its clock. */
#define BUSY_ENOUGH 0.25

static double positive_or_nan(double value)
{
    return value > 0 ? value : NAN;
}

struct peaks peaks_of_node(const struct row *node)
{
    double cores = positive_or_nan((double)node->node_cores);
    double sockets = positive_or_nan((double)node->node_sockets);
    return (struct peaks){
        .core_flops_dp = positive_or_nan(node->peak_flops_dp) / cores,
        .core_flops_sp = positive_or_nan(node->peak_flops_sp) / cores,
        .core_bandwidth = positive_or_nan(node->peak_bandwidth) / cores,
        .socket_cores = cores / sockets,
        .node_sockets = sockets,
        .measured = node->peaks_measured > 0,
    };
}

void peaks_add(struct peaks *mean, const struct peaks *more, double core_time)
{
    if (!(core_time > 0))
        return;
    mean->measured = more->measured && (mean->core_time == 0 || mean->measured);
    mean->core_time += core_time;
    double share = core_time / mean->core_time;
    mean->core_flops_dp += share * (more->core_flops_dp - mean->core_flops_dp);
    mean->core_flops_sp += share * (more->core_flops_sp - mean->core_flops_sp);
    mean->core_bandwidth += share * (more->core_bandwidth - mean->core_bandwidth);
    mean->socket_cores += share * (more->socket_cores - mean->socket_cores);
    mean->node_sockets += share * (more->node_sockets - mean->node_sockets);
}

static size_t kind_of(struct job_nodes *nodes, const struct row *row)
{
    struct node_kind kind = {.cores = row->node_cores};
    size_t i = 0;
    memcpy(kind.cpu_model, row->cpu_model, strnlen(row->cpu_model, sizeof(kind.cpu_model) - 1));
    while (i < nodes->nkinds && i + 1 < MAX_NODE_KINDS &&
           (nodes->kinds[i].cores != kind.cores ||
            strcmp(nodes->kinds[i].cpu_model, kind.cpu_model) != 0))
        i++;
    if (i == nodes->nkinds)
        nodes->kinds[nodes->nkinds++] = kind;
    return i;
}

int job_nodes_add(const struct row *row, void *arg, struct error *error)
{
    struct job_nodes *nodes = arg;
    struct job_node *items = grow(nodes->items, nodes->facts.count, sizeof(*items));
    if (!items)
        return fail(error, "out of memory");
    nodes->items = items;

    struct job_node *node = &items[nodes->facts.count++];
    struct peaks peaks = peaks_of_node(row);
    snprintf(node->name, sizeof(node->name), "%s", row->node);
    node->kind = kind_of(nodes, row);
    node->seconds = row->elapsed;
    node->core_seconds = row_core_seconds(row);
    node->smt_seconds = row_smt_seconds(row);
    node->covers_allocation = !isnan(row->cpu_seconds);
    node->has_record = row->start_ms >= 0;
    memcpy(node->of, row->amounts, sizeof(node->of));
    nodes->is_running |= row->running > 0;
    peaks_add(&nodes->facts.peaks, &peaks, row->amounts[Q_CORE_TIME].value);
    return 0;
}

void figures_of_node(struct figures *figures, struct metrics *metrics, const struct job_node *node)
{
    figures_init(figures, metrics, "the node sent no record");
    figures->seconds = node->seconds;
    figures->core_seconds = node->core_seconds;
    figures->smt_seconds = node->smt_seconds;
    figures->covers_allocation = node->covers_allocation;
    figures->of = node->of;
}

/* The imbalance is the share of their time that the cores would wait for the busiest node's. */
static struct imbalance compare_work(const struct job_nodes *nodes, enum quantity work,
                                     const double *cores)
{
    struct imbalance imbalance = {.quantity = work};
    double sum = 0, all_cores = 0, most = -1, least = INFINITY;
    for (size_t i = 0; i < nodes->facts.count; i++) {
        const struct job_node *node = &nodes->items[i];
        /* A running job's nodes report at different times. */
        double per_core = node->of[work].value / cores[i] / (nodes->is_running ? node->seconds : 1);
        if (!amount_has_value(&node->of[work]) || !isfinite(per_core))
            continue;
        sum += per_core * cores[i];
        all_cores += cores[i];
        imbalance.most = per_core > most ? node->name : imbalance.most;
        imbalance.least = per_core < least ? node->name : imbalance.least;
        most = fmax(most, per_core);
        least = fmin(least, per_core);
    }
    imbalance.share = sum > 0 ? fmax(0, 1 - sum / all_cores / most) : 0;
    return imbalance;
}

/* A node is held against the other nodes of its kind: an older CPU is not a fault. */
static void compare_clocks(struct job_nodes *nodes, const double *clocks, double *scratch)
{
    struct node_facts *facts = &nodes->facts;
    for (size_t kind = 0; kind < nodes->nkinds; kind++) {
        size_t count = 0, slowest = 0;
        for (size_t i = 0; i < facts->count; i++) {
            if (nodes->items[i].kind != kind || !(clocks[i] > 0))
                continue;
            slowest = count == 0 || clocks[i] < clocks[slowest] ? i : slowest;
            scratch[count++] = clocks[i];
        }
        struct spread spread = spread_of(scratch, count);
        double share = spread.least / spread_usual(&spread, spread.least);
        if (count >= 2 && (!facts->slowest || share < facts->slowest_share)) {
            facts->slowest = nodes->items[slowest].name;
            facts->slowest_clock = clocks[slowest];
            facts->slowest_share = share;
        }
    }
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct job_node *)a)->name, ((const struct job_node *)b)->name);
}

int job_nodes_compare(struct job_nodes *nodes, struct metrics *metrics, struct error *error)
{
    const struct metric *clock = metrics_get(metrics, "clock");
    const struct metric *busy_share = metrics_get(metrics, "busy_share");
    size_t count = nodes->facts.count;
    enum quantity flops = Q_FLOPS;
    double *cores = calloc(3 * count + 1, sizeof(*cores));

    if (!cores)
        return fail(error, "out of memory");
    if (count > 1)
        qsort(nodes->items, count, sizeof(*nodes->items), by_name);
    double *clocks = cores + count;
    for (size_t i = 0; i < count; i++) {
        struct figures node;
        figures_of_node(&node, metrics, &nodes->items[i]);
        struct amount hz = figures_read(&node, clock, NULL);
        cores[i] =
            amount_has_value(&node.core_seconds) ? node.core_seconds.value / node.seconds : NAN;
        if (amount_is_whole(&hz) && figures_read(&node, busy_share, NULL).value >= BUSY_ENOUGH)
            clocks[i] = hz.value;
        flops = flops == Q_FLOPS ? flops_to_show(node.of) : flops;
    }
    nodes->facts.flops = compare_work(nodes, flops, cores);
    nodes->facts.cpu_time = compare_work(nodes, Q_CPU_TIME, cores);
    compare_clocks(nodes, clocks, clocks + count);
    free(cores);
    return 0;
}
