/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of Slurm's accounts lies below which. Names are compared in any letter case, as in Slurm.
 */
#ifndef JOBMETER_ACCOUNT_TREE_H
#define JOBMETER_ACCOUNT_TREE_H

#include "report/model/source.h"

/* Deeper than this, which only a loop would be, accounts have no parent. */
#define MAX_ACCOUNT_DEPTH 32

/* All zero is empty. */
struct account_tree {
    void *index; /* of tsearch() */
    struct account_link **links;
    size_t count;
};

int account_tree_add(struct account_tree *tree, const char *account, const char *parent,
                     struct error *error);

/* Add the links that the source's viewer may see. */
int account_tree_load(struct account_tree *tree, struct source *source, struct error *error);
void account_tree_clear(struct account_tree *tree);

/* NULL if it has none. */
const char *account_tree_parent(const struct account_tree *tree, const char *account);

/* Add to the query's accounts all those below them. */
int account_tree_widen(const struct account_tree *tree, struct query *query, struct error *error);

/* Drop the links to parents that the query does not select, whose sums would lack some jobs. */
void account_tree_narrow(struct account_tree *tree, const struct query *query);

#endif
