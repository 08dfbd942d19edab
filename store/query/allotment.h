/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of an allocation that are not stored: a job's time since its last report, and each
 * node's share of it. */
#ifndef JOBMETER_ALLOTMENT_H
#define JOBMETER_ALLOTMENT_H

#include "store/extent.h"
#include "store/query/row.h"

/* What the spans of a node's records need. */
#define ALLOTMENT_RECORD_FIELDS                                                                    \
    (BIT(F_STEP_ID) | BIT(F_STEADY_MS) | BIT(F_JOB_CPUS) | BIT(F_NODE_CPUS) | BIT(F_NODE_CORES))

/* Extend a job that runs no step now to its idle_until. */
void allotment_extend_idle_job(struct row *job);

/* Extend something that runs, and was last reported long ago, until now. It is then partial. */
void allotment_extend_silent(struct row *row);

/* For how long one of the job's records was suspended, going by the job's row. */
double allotment_suspension(const struct record_span *span, const struct row *job);

/* Give the sum of a job's records on one node the node's share of the job's allocation. */
void allotment_of_node(struct row *node, const struct row *job, const struct extent *extent,
                       const struct record_span *spans, size_t count);
void allotment_of_absent_node(struct row *node, const struct row *job);

#endif
