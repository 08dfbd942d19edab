/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's nodes: what their hardware could do, and how they differ from each other. */
#ifndef JOBMETER_JOB_NODES_H
#define JOBMETER_JOB_NODES_H

#include "report/model/figures.h"

#define MAX_NODE_KINDS 16

/* What peaks_of_node() reads of a row, and what job_nodes_add() reads. */
#define PEAK_FIELDS                                                                                \
    (BIT(F_NODE_SOCKETS) | BIT(F_NODE_CORES) | BIT(F_PEAK_FLOPS_DP) | BIT(F_PEAK_FLOPS_SP) |       \
     BIT(F_PEAK_BANDWIDTH) | BIT(F_PEAKS_MEASURED))
#define NODE_FIELDS                                                                                \
    (PEAK_FIELDS | BIT(F_NODE) | ALLOCATION_FIELDS | BIT(F_START_MS) | BIT(F_RUNNING) |            \
     BIT(F_CPU_MODEL))

struct job_node {
    char name[NAME_SIZE];
    size_t kind;    /* the same for nodes with the same hardware */
    double seconds; /* NAN if unknown */
    struct amount core_seconds;
    double smt_seconds;
    bool covers_allocation, has_record;
    struct amount of[NQUANTITIES];
};

/* All zero is empty. The caller frees the items. */
struct job_nodes {
    struct job_node *items;
    struct node_facts facts; /* with their count */
    bool is_running;
    struct node_kind {
        char cpu_model[2 * NAME_SIZE];
        int64_t cores;
    } kinds[MAX_NODE_KINDS];
    size_t nkinds;
};

/* A row_visitor for one job's nodes. */
int job_nodes_add(const struct row *row, void *nodes, struct error *error);

/* After the last: put them in the order of their names' numbers, and complete the facts, whose
 * names then point into the items. */
int job_nodes_compare(struct job_nodes *nodes, struct metrics *metrics, struct error *error);

void figures_of_node(struct figures *figures, struct metrics *metrics, const struct job_node *node);

struct peaks peaks_of_node(const struct row *node);

/* Take more cores into the mean, which they held for that many core-seconds. */
void peaks_add(struct peaks *mean, const struct peaks *more, double core_time);

#endif
