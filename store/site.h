/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the server learns of the site now and then: Slurm's nodes, accounts and coordinators, and
 * which nodes stand out. All of it is for the writer, in a transaction. */
#ifndef JOBMETER_STORE_SITE_H
#define JOBMETER_STORE_SITE_H

#include "store/node_problems.h"
#include "store/store.h"

/* What Slurm says of a node. Finer states change with every job, and would be written as often. */
#define SLURM_IN_SERVICE "in service"
#define SLURM_DOWN "down" /* or drained, or not responding */
#define SLURM_POWERED_DOWN "powered down"

struct listed_node {
    char name[NAME_SIZE]; /* that its agent goes by, or without one Slurm's; first, for comparing */
    const char *state;
};

/* Replace Slurm's list. It must be in the order of strcmp(). Only what differs is written. */
int store_put_slurm_nodes(struct store *store, const struct listed_node *nodes, size_t count,
                          struct error *error);

/* What a review of the last day's jobs has found. */
int store_clear_node_findings(struct store *store, struct error *error);
int store_put_node_finding(struct store *store, const char *node, enum node_problem problem,
                           const char *detail, struct error *error);

/* The accounts' parents. */
int store_clear_accounts(struct store *store, struct error *error);
int store_put_account(struct store *store, const char *name, const char *parent,
                      struct error *error);

/* Who coordinates which account. */
int store_clear_coordinators(struct store *store, struct error *error);
int store_put_coordinator(struct store *store, uint32_t uid, const char *account,
                          struct error *error);

#endif
