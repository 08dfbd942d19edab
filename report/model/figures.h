/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The value of any metric for one job, step, node, sum of jobs or run of a command.
 *
 * - A figure has the weakest quality of what it is made from, and the least coverage.
 * - A figure of quantities that cover different parts of the job is unavailable: the cycles of half
 *   a job over the CPU time of all of it would pass for half the clock.
 * - A rate of a partial quantity is over the part of the allocation that the quantity covers.
 * - A figure of anything that does not apply does not apply. */
#ifndef JOBMETER_FIGURES_H
#define JOBMETER_FIGURES_H

#include "report/model/energy_scope.h"
#include "report/model/metrics.h"

/* What the hardware of some cores could do, a second: the mean over the time that they were held.
 * Each is NAN if unknown. All zero is empty. */
struct peaks {
    double core_flops_dp;
    double core_flops_sp;
    double core_bandwidth; /* a core's even share of the node's */
    double socket_cores;
    double node_sockets;
    bool measured;
    double core_time; /* the weight of all this */
};

/* What only the rows of a job's nodes tell. report/model/job_nodes.h works it out. */
struct node_facts {
    size_t count;
    struct peaks peaks;
    struct imbalance {
        enum quantity quantity;
        double share;
        const char *most, *least; /* nodes; NULL if there was nothing to compare */
    } flops, cpu_time;
    const char *slowest; /* NULL unless two like nodes were busy */
    double slowest_clock, slowest_share;
    const struct gpu_facts *gpus; /* may be NULL */
};

/* All that figures are made from. Numbers that are not known are NAN. */
struct figures {
    struct metrics *metrics;
    const struct row *row;               /* NULL unless they are of one job or step */
    const struct node_facts *node_facts; /* may be NULL */
    const struct amount *memory_growth;  /* NULL unless the job's timeline was read */
    const char *unknown;                 /* why a fact is missing */
    const char *groups;                  /* that were counted, with commas between */
    int64_t now;

    double seconds, nodes, gpus;
    double cpu_seconds, cpu_seconds_counted;
    double smt_seconds;      /* CPU time that adds nothing to the busy cores */
    double unbilled_seconds; /* and that adds nothing to the busy CPUs, where those are cores */
    bool covers_allocation;  /* coverage is a share of seconds, which release 0.1.0's was not */
    double nominal_hz;
    struct amount core_seconds;
    const struct tally *summed_gpu_seconds; /* NULL unless they are of a sum */
    scope_set scopes;                       /* of a sum, whose jobs may differ in that; else 0 */

    const struct amount *of; /* each quantity */
    struct amounts own;      /* the extras; and the quantities, unless a row has them */
};

/* With no extras and no facts. The caller fills own.of, or points "of" elsewhere. */
void figures_init(struct figures *figures, struct metrics *metrics, const char *unknown);

/* Of a job, a step or a job's node. The row and the node_facts, which may be NULL, must last. */
void figures_of_row(struct figures *figures, struct metrics *metrics, const struct row *row,
                    const struct node_facts *node_facts, int64_t now);

/* Withhold each extra that two of the groups count under one name, but define differently. */
void figures_check_extras(struct figures *figures);

/* The allocation of a row with ALLOCATION_FIELDS, cpu_time and core_time. For a row that release
 * 0.1.0 stored, it is worked out from what was measured. */
double row_cpu_seconds(const struct row *row);
struct amount row_core_seconds(const struct row *row);
double row_smt_seconds(const struct row *row);

/* The FLOP that a report shows: all, unless only one precision was counted, or far more of it.
 */
enum quantity flops_to_show(const struct amount of[NQUANTITIES]);

/* The counts and the traffic that are estimated, because they were shared with other work and could
 * only be split by time. Unlike other estimates, they can be off many times over. */
bit_set guessed_quantities(const struct amount of[NQUANTITIES]);
#define GUESS_REASON "split with other work by time, which can be off many times over"

/* A metric that is a name leaves its text in the cell, which may be NULL. */
struct amount figures_read(const struct figures *figures, const struct metric *metric,
                           struct cell *cell);

/* The same for long listings, where copying amounts takes longer than working them out. */
void figures_evaluate(struct amount *amount, const struct figures *figures,
                      const struct metric *metric, struct cell *cell);

/* By the name of a metric that every job has. The number is NAN if it is unavailable. */
struct amount figures_get(const struct figures *figures, const char *name);
double figures_number(const struct figures *figures, const char *name);

/* The metric as these figures' groups define it, for its unit and form. */
const struct metric *figures_meaning(const struct figures *figures, const struct metric *metric);

/* Put the figure in the cell as people see it: with its unit and, as format_marked() adds it, its
 * mark. */
struct amount figures_format(const struct figures *figures, const struct metric *metric,
                             struct cell *cell, unsigned *seen);

/* Add what the groups counted and define beyond what every job has. */
void figures_list_groups(const struct figures *figures, struct metric_list *list);

/* A value that was worked out from some amounts, by the rules above. */
struct amount amount_derived(double value, const struct amount *inputs, size_t count);

/* Lower the quality and the coverage to those of an amount that has a value. Start unavailable. */
void amount_keep_weakest(struct amount *weakest, const struct amount *amount);

#endif
