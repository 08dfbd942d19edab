/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A query's filters as people type them, in an option or in a form. */
#ifndef JOBMETER_FILTERS_H
#define JOBMETER_FILTERS_H

#include "store/query/query.h"

/* X(short name, name) */
#define JOB_STATES(X)                                                                              \
    X("BF", "BOOT_FAIL")                                                                           \
    X("CA", "CANCELLED")                                                                           \
    X("CD", "COMPLETED")                                                                           \
    X("DL", "DEADLINE")                                                                            \
    X("F", "FAILED")                                                                               \
    X("NF", "NODE_FAIL")                                                                           \
    X("OOM", "OUT_OF_MEMORY")                                                                      \
    X("PD", "PENDING")                                                                             \
    X("PR", "PREEMPTED")                                                                           \
    X("R", "RUNNING")                                                                              \
    X("RQ", "REQUEUED")                                                                            \
    X("RS", "RESIZING")                                                                            \
    X("RV", "REVOKED")                                                                             \
    X("S", "SUSPENDED")                                                                            \
    X("TO", "TIMEOUT")                                                                             \
    X("UN", "UNKNOWN")

/* Add a list as sacct takes it: users and groups by name or number, states in short or in full,
 * nodes as n[01-04] and ids as 10-14. An empty list is a mistake. */
int filter_add_list(struct query *query, enum filter filter, const char *list, struct error *error);

/* Add a list of users. If this machine does not know them all, as when one has left, the names are
 * those on record. */
int filter_add_recorded_users(struct query *query, const char *list, struct error *error);

/* "4", "2-8", "2-" or "1k". */
int filter_read_range(struct range *range, const char *text, struct error *error);

#endif
