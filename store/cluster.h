/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cluster's name, now and before. A job is of the name that held when it was submitted. */
#ifndef JOBMETER_STORE_CLUSTER_H
#define JOBMETER_STORE_CLUSTER_H

#include "common/amounts.h"
#include "store/store.h"

struct cluster_names {
    char name[NAME_SIZE];   /* empty if not known */
    char former[NAME_SIZE]; /* the one before, or empty */
    int64_t renamed;        /* seconds since 1970 */
};

struct cluster_names store_cluster_names(struct store *store);

/* If the cluster has had another name, that held until the given time. Needs a transaction. */
int store_name_cluster(struct store *store, const char *name, int64_t since, struct error *error);

#endif
