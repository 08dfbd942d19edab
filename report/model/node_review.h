/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the last day's jobs and idle time say of each node: that it is slower or hungrier than its
 * siblings, by the rules of "summary --by node", or that Slurm ran a step there of which it sent no
 * record. That takes every row of the day, so the server does it in the background. */
#ifndef JOBMETER_NODE_REVIEW_H
#define JOBMETER_NODE_REVIEW_H

#include "store/node_problems.h"
#include "store/query/query.h"

/* Give each row of the query's answer to the visitor, as an admin would get it. */
typedef int review_reader(void *reader, const struct query *query,
                          int (*visit)(const struct row *row, void *arg, struct error *error),
                          void *arg, struct error *error);

typedef int review_visitor(const char *node, enum node_problem problem, const char *detail,
                           void *arg, struct error *error);

struct node_review *node_review_create(review_reader *read, void *reader, int64_t now,
                                       struct error *error);
void node_review_destroy(struct node_review *review);

/* Visit what it has found, until the visitor fails. */
int node_review_each(const struct node_review *review, review_visitor *visit, void *arg,
                     struct error *error);

#endif
