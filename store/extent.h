/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time and the nodes that some records span. No I/O. */
#ifndef JOBMETER_EXTENT_H
#define JOBMETER_EXTENT_H

#include "common/record.h"

/* A running step is reported sooner than this, even where the server asks nodes to hold back. */
#define SILENT_SECONDS 900

/* When and on what one record ran. */
struct record_span {
    int64_t node;
    int64_t start_ms;
    int64_t end_ms;
    int64_t steady_ms; /* its start by the node's steady clock; not positive if unknown */
    int64_t began_ms;  /* its start by a clock that all the spans have; extent_of() sets it */
    double elapsed;
    double cpu_time;
    double memory_peak; /* 0 if unknown */
    uint32_t cpus;
    uint32_t job_cpus; /* 0 if unknown */
    uint32_t job_steps;
    double suspended;   /* as the node saw it, until allocation_suspension() has had Slurm's word */
    double shared_time; /* core-seconds that it held, and that are in other jobs' core_time */
    uint32_t gpus;
    double threads_per_core; /* 0 if unknown */
    bool is_script; /* a batch, interactive or extern step, which lasts as long as its job */
    bool is_extern;
    bool running;
};

double span_cores(const struct record_span *span);

/* Its seconds without suspensions. */
static inline double span_ran(const struct record_span *span)
{
    return span->elapsed - span->suspended;
}

/* What some records span. No time here is taken across nodes, whose clocks may differ. */
struct extent {
    bool is_of_step;
    int64_t start_ms;
    int64_t end_ms;
    /* With suspensions, each on the node that has most: */
    double longest;       /* seconds that the records cover */
    double longest_tasks; /* the same without the extern step, which has no tasks */
    double widest;        /* seconds from first start to last end */
    double suspended;
    /* Without suspensions: */
    double ran;          /* seconds covered on the node that has most */
    double node_seconds; /* and on all of them */
    double core_seconds; /* the same for the records' cores */
    double narrowest;    /* seconds from first start to last end, on the node that has least */
    /* Nodes report running steps each at its own time. One that reported earlier lags. */
    double lag; /* seconds, summed over nodes */
    double longest_lag;
    double cpu_time;
    int64_t nodes;
    int64_t cpus; /* the most that a record had, summed over nodes */
    int64_t gpus;
    double cores;        /* likewise, or the job's on a node that has told them */
    int64_t nodes_sized; /* those that have */
    double threads_per_core;
    int64_t nodes_with_script;
    bool lacks_records; /* a node has recorded more of the job's steps than have come */
    int64_t running;
};

/* Of a job's records, and of one step's. Both reorder the spans. */
struct extent extent_of(struct record_span *spans, size_t count);
struct extent extent_of_step(struct record_span *spans, size_t count);

/* For something that still runs. If its nodes lag a little, take the average node's time for the
 * whole's, so that rates hold. If one lags much, return the share of the total that is missing. */
double extent_allow_for_lag(struct extent *extent);

#endif
