/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the nodes of many jobs tell, read ahead of a report on those jobs: a visitor of rows cannot
 * query the same source. */
#ifndef JOBMETER_NODE_INDEX_H
#define JOBMETER_NODE_INDEX_H

#include "report/model/job_nodes.h"

/* The facts of each job that a query selects. */
struct node_index *node_index_load(struct source *source, const struct query *jobs,
                                   struct metrics *metrics, const struct needs *needs,
                                   struct error *error);
void node_index_destroy(struct node_index *index);

/* By the key of the job's row. NULL if the index is, or if it has no such job. */
const struct node_facts *node_index_find(const struct node_index *index, int64_t key);

#endif
