/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is measured for a step: the user's wishes, as far as the admin allows. */
#ifndef JOBMETER_POLICY_H
#define JOBMETER_POLICY_H

#include "common/config.h"
#include "common/record.h"

struct policy {
    char groups[NAME_SIZE]; /* comma-separated */
    bool off;               /* leave the core counters free */
    bool summary;
    bool is_unmeasured; /* off by the admin's word: nothing is kept of its use */
};

/* Gives a loaded group's own name, or NULL. */
typedef const char *group_finder(const char *name, void *arg);

/* config is the partition's. Words that name no group are passed over; returns how many. */
int policy_decide(struct policy *policy, const struct config *config, const char *options,
                  group_finder *find_group, void *arg);

#endif
