/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The inside of a plan. */
#ifndef COUNTERS_PLAN_H
#define COUNTERS_PLAN_H

#include "libcounters/plan/pack.h"
#include "libcounters/plan/resolve.h"

#define MAX_METRICS 64
#define MAX_PARTS 4

/* What to make of a zero. */
enum moves {
    MOVES_MAYBE,
    MOVES_ONCE,   /* a counter that has never moved is dead */
    MOVES_ALWAYS, /* so is one that stops */
};

struct quantity {
    struct counters_quantity info;

    size_t nterms;
    struct term *terms;
    size_t nsigns; /* terms for the work that it does not count, as an estimate in its own unit */
    struct term *signs;
    const char *uncounted_reason;
    bool may_take_turns; /* it is of use even if only some reads give it */
    size_t nparts; /* of a total, such as energy: indexes of quantities, the first essential */
    size_t parts[MAX_PARTS];
    enum moves moves;
    struct formula *limit;
};

struct metric {
    struct counters_metric info;
    struct formula *formula;
};

struct counters_plan {
    struct context context;
    const char *dead; /* the witnesses that stayed at 0 during known work; NULL until tried */
    int cpu_time;     /* its index, or -1 */
    size_t nquantities;
    struct quantity quantities[COUNTERS_MAX_QUANTITIES];
    size_t nmetrics;
    struct metric metrics[MAX_METRICS];
    size_t nevents;
    struct event *events[MAX_EVENTS];
    size_t nbatches;
    struct batch *batches;
    bool keeps_ready;
    struct batch idle_batch;
    struct slot idle_slot;
};

bool plan_counts_domains(const struct counters_plan *plan);

/* choose.c: give a quantity the best formula that the node can count, or else a reason. */
void plan_choose(struct counters_plan *plan, struct quantity *quantity);

/* choose.c: make the batches, once all is chosen. */
void plan_make_batches(struct counters_plan *plan);

/* metric.c: add those of a group's metrics whose quantities are in the plan. */
void plan_add_metrics(struct counters_plan *plan, const struct datafile *group);

/* probe.c: find dead counters, and lower the core PMU's counters to those that the kernel has. */
void plan_probe(struct counters_plan *plan);

#endif
