/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine as libcounters sees it, and a plan for each group in use. */
#ifndef JOBMETER_PLANS_H
#define JOBMETER_PLANS_H

#include "agent/attribute/ledger/ledger.h"
#include "agent/jobs/policy.h"
#include "common/amounts.h"
#include "common/self_check.h"
#include "libcounters/counters.h"

/* A quantity of a group that is not in the table of quantities. */
struct plan_extra {
    const char *name; /* interned */
    int index;
    struct amount lack;
};

/* Each int is an index into the plan's values, or -1. */
struct plan {
    struct plan *next;
    char groups[NAME_SIZE];
    struct counters_plan *counters;
    int indexes[NQUANTITIES];
    bit_set core_quantities; /* those that it counts */
    bit_set socket_quantities;
    bit_set withheld;                 /* by the self-check, and so in neither of those */
    struct amount lacks[NQUANTITIES]; /* unavailable, with the reason, for those that it cannot */
    struct plan_extra extras[COUNTERS_MAX_QUANTITIES];
    size_t nextras;
    json_t *definitions; /* for records; NULL for the default group */
    int activities[NACTIVITIES];
    int remote_bytes;
    bool counts;     /* anything on a core */
    bool has_meters; /* there is traffic or energy to split */
    bool writes_msrs;
};

struct plans;

/* Logs the site's files that it had to leave out; plans_problems says how many. */
struct plans *plans_create(const struct config *config, struct error *error);
void plans_destroy(struct plans *plans);

size_t plans_problems(const struct plans *plans);
const struct counters_node *plans_node(const struct plans *plans);
const struct counters_hardware *plans_hardware(const struct plans *plans);

/* From now on no plan gives what failed in that check, which is copied. */
void plans_withhold(struct plans *plans, const struct self_check *check);

/* The default plan, which also has the sockets' meters. */
const struct plan *plans_default(const struct plans *plans);

/* The plan for those groups, or else the default. */
const struct plan *plans_get(struct plans *plans, const char *groups);

/* If there is no room for another plan, forget those that are not in use. */
typedef bool plan_test(const struct plan *plan, void *arg);
void plans_make_room(struct plans *plans, plan_test *is_used, void *arg);

/* A group_finder, whose arg is the plans. */
const char *plans_find_group(const char *name, void *plans);

#endif
