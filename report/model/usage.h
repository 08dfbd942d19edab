/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What some jobs, or idle nodes, used: sums by the rules of common/total.h, in which each row
 * weighs as much as its allocated CPU time, or an idle record as its node's cores' time. In the
 * GPUs' quantities it weighs as much as its GPU time.
 *
 * A row's energy is the sum of its domains, so the rows' energies add up to the sum of the domains'
 * totals. They are added as they are, because release 0.1.0 left a failed meter out of a row's
 * energy, and such a row keeps the value and the quality that it stored. */
#ifndef JOBMETER_USAGE_H
#define JOBMETER_USAGE_H

#include "common/total.h"
#include "report/model/job_nodes.h"
#include "report/model/window.h"

#define USAGE_FIELDS                                                                               \
    (BIT(F_KEY) | PERIOD_FIELDS | ALLOCATION_FIELDS | BIT(F_GPUS) | BIT(F_NODE_CORES) |            \
     BIT(F_NNODES) | BIT(F_NODES_REPORTED))

/* What every sum has of GPUs. */
#define USAGE_GPU_QUANTITIES (BIT(Q_GPU_TIME) | BIT(Q_GPU_BUSY_TIME) | BIT(Q_GPU_FLOPS))

/* What row_waste() reads. */
#define WASTE_QUANTITIES                                                                           \
    total_inputs(BIT(Q_CPU_TIME) | BIT(Q_CORE_TIME) | BIT(Q_ENERGY) | BIT(Q_GPU_TIME) |            \
                 BIT(Q_GPU_BUSY_TIME))

/* What a job held and did not use, and the same share of its energy. A job with GPUs is judged by
 * those alone, since its cores may rightly wait for them. */
struct waste {
    double held_seconds, unused_seconds; /* of cores */
    enum quality quality;                /* of all the seconds */
    struct amount energy;
    double held_gpu_seconds, unused_gpu_seconds;
};

/* False for a job that cannot be judged: some of its CPU time, or of its GPUs' busy time, is
 * missing. */
bool row_waste(const struct row *row, double share, struct waste *waste);

/* All zero is empty. */
struct waste_sum {
    struct waste waste; /* without its energy */
    struct tally energy;
};

void waste_add(struct waste_sum *sum, const struct waste *waste);
struct waste waste_result(const struct waste_sum *sum);

/* All zero is empty. */
struct usage {
    int64_t jobs;
    double cpu_seconds; /* allocated */
    struct tally of[NQUANTITIES];
    struct tally energy_if_measured; /* without the jobs that "measure = no" leaves out whole */
    scope_set scopes;
    struct waste_sum waste; /* of the jobs that can be judged */

    /* A job counts once towards jobs and seconds, however many of its nodes are added. */
    int64_t last_key;
    double last_seconds;

    double seconds, node_seconds, gpu_seconds;
    double smt_seconds, unbilled_seconds;
    struct tally core_seconds, held_gpu_seconds;
    struct node_facts node_facts; /* only the peaks */
    struct total *extras;         /* NULL until a row has some */
    char *groups;                 /* NULL until a row has some */
};

/* The members that roll-ups keep, besides jobs, of, scopes and the waste's quality. */
#define USAGE_NUMBERS(X)                                                                           \
    X(cpu_seconds)                                                                                 \
    X(seconds)                                                                                     \
    X(node_seconds)                                                                                \
    X(gpu_seconds)                                                                                 \
    X(smt_seconds)                                                                                 \
    X(unbilled_seconds)                                                                            \
    X(waste.waste.held_gpu_seconds)                                                                \
    X(waste.waste.unused_gpu_seconds)                                                              \
    X(waste.waste.held_seconds)                                                                    \
    X(waste.waste.unused_seconds)
#define USAGE_TALLIES(X) X(energy_if_measured) X(waste.energy) X(core_seconds) X(held_gpu_seconds)

/* Add those members of a usage of other jobs, for a set of quantities. */
void usage_merge(struct usage *usage, const struct usage *more, bit_set set);

/* Add what is needed of a share of a job, of a job's node or of an idle record that ran in that
 * period. A job's rows must come together. Fails for want of memory. */
int usage_add(struct usage *usage, const struct needs *needs, const struct figures *row,
              struct period period, double share);
void usage_clear(struct usage *usage);

/* The usage must outlast the figures. A sum's rates are over the sum of its jobs' seconds. */
void figures_of_usage(struct figures *figures, struct metrics *metrics, const struct usage *usage);

/* That of energy, or where there is none, of CPU time. */
double usage_coverage(const struct usage *usage);

#endif
