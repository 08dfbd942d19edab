/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What forget.c needs to know of users, and of nodes. Failures stay in store->sql. */
#ifndef JOBMETER_FORGET_INTERNAL_H
#define JOBMETER_FORGET_INTERNAL_H

#include "store/internal.h"

/* The temporary table "leaving" has those who are to be forgotten: an id and a name for each. */
#define LEAVING_IDS " (SELECT id FROM temp.leaving)"
#define LEAVING_NAMES " (SELECT name FROM temp.leaving WHERE name IS NOT NULL)"

struct forgettable {
    const char *noun;
    const char *add_to_leaving; /* a statement that takes one name */

    /* Fails with the reason, and without a change, if they are still at work. */
    int (*begin)(struct store *store, bool only_count, struct error *refusal);

    /* Change the rows of jobs after the first value and up to the second. Returns how many. */
    int64_t (*change_jobs)(struct store *store, const struct sql_value *range, bool only_count);

    void (*finish)(struct store *store);
};

extern const struct forgettable forgettable_users, forgettable_nodes;

#endif
