/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's records, summed for each of its nodes. The sums add up to the job, and where the job's
 * total has a gap, so has one of them. */
#ifndef JOBMETER_NODESUM_H
#define JOBMETER_NODESUM_H

#include "store/query/reader.h"

/* What the job's row needs, besides the quantities that are asked for. */
#define NODESUM_JOB_FIELDS                                                                         \
    (BIT(F_KEY) | BIT(F_END) | BIT(F_NNODES) | BIT(F_NODES_REPORTED) | BIT(F_NODELIST) |           \
     ALLOCATION_FIELDS | BIT(F_SUSPENDED) | NODESUM_EXTENT_FIELDS)
#define NODESUM_EXTENT_FIELDS                                                                      \
    (BIT(F_START_MS) | BIT(F_END_MS) | BIT(F_ELAPSED) | BIT(F_CPUS) | BIT(F_GPUS) | BIT(F_RUNNING))

struct nodesum *nodesum_open(struct store *store, const struct selection *selection,
                             struct error *error);
void nodesum_close(struct nodesum *sums);

/* Go on to this job, whose row must last until its nodes have been read. */
int nodesum_seek(struct nodesum *sums, const struct row *job, struct error *error);

/* 1 and a ROW_JOB_NODE that lasts until the next call, 0 after the job's last, or -1. */
int nodesum_next(struct nodesum *sums, const struct row **row, struct error *error);

#endif
