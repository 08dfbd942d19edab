/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time and the nodes that some records span. No I/O. */
#ifndef JOBMETER_EXTENT_H
#define JOBMETER_EXTENT_H

#include "common/record.h"

/* A running step is reported sooner than this, even where the server asks nodes to hold back. */
#define SILENT_SECONDS 900

/* Whether a node whose steps cover so many of a job's seconds ran none for a notable part. */
bool is_part_time(double seconds, double job_seconds);

/* When and on what one record ran. */
struct record_span {
    int64_t node;
    int64_t start_ms;
    int64_t end_ms;
    double elapsed;
    uint32_t cpus;
    uint32_t gpus;
    bool running;
};

/* What some records span. */
struct extent {
    int64_t start_ms;
    int64_t end_ms;
    double longest;      /* seconds covered on the node that has most */
    double shortest;     /* and on the one that has least, its lag included */
    double node_seconds; /* and on all of them */
    double any_node;     /* seconds covered on any node, which trusts their clocks to agree */
    /* Nodes report running steps each at its own time. One that reported earlier lags. */
    double lag; /* seconds, summed over nodes */
    double longest_lag;
    int64_t nodes;
    int64_t cpus; /* the most that a record had, summed over nodes */
    int64_t gpus;
    int64_t running;
};

/* Reorders the spans. */
struct extent extent_of(struct record_span *spans, size_t count);

/* For the total of something that still runs. If its nodes lag a little, take the average node's
 * time for the total's, so that rates hold. If one lags much, the total is partial. */
void extent_allow_for_lag(struct extent *extent, struct amounts *total);

#endif
