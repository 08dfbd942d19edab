/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Roll-ups: sums of a past hour, day or month, which spare a summary from reading each job.
 *
 * A roll-up's members are the jobs that began and ended in its period, by Slurm's times, or the
 * idle records that did. A query gets the sums of the roll-ups that fit it, and as plain rows all
 * that is not in those: what crosses an edge, what still runs, and what no roll-up covers.
 *
 * What must stay true:
 *
 * - Each job is in a query's answer once: in one sum, or as a row.
 * - Any change to a member puts the roll-up out of use, in the same transaction. The schema's
 *   triggers do that, whoever makes the change. So a roll-up is never corrected, only made anew.
 * - An answer is right with any set of roll-ups, or none. They only make it quick. */
#ifndef JOBMETER_STORE_ROLLUPS_H
#define JOBMETER_STORE_ROLLUPS_H

#include "store/query/query.h"
#include "store/store.h"

/* A kind of roll-up. Where several would serve a query, the earlier in the table is preferred. */
struct rollup_plan {
    const char *name; /* is stored */
    enum query_kind kind;
    bit_set labels; /* the fields by which its sums are told apart */
    enum rollup_length {
        ROLLUP_HOUR, /* of UTC; only the latest are kept */
        ROLLUP_DAY,
        ROLLUP_MONTH, /* or a month's days so far */
    } length;
};

#define NROLLUP_PLANS 6
extern const struct rollup_plan rollup_plans[NROLLUP_PLANS];

#define ROLLUP_LABELS (BIT(F_UID) | BIT(F_ACCOUNT) | BIT(F_PARTITION) | BIT(F_QOS) | BIT(F_NODE))

struct rollup {
    const struct rollup_plan *plan;
    struct range period; /* seconds; max is outside it */
    int64_t id;
};

#define NROLLUP_TEXTS 4

/* Labels that the plan lacks are ROW_NONE or empty. Among the sums of jobs' nodes, the one without
 * a node is their total. */
struct rollup_sum {
    int64_t uid;
    const char *texts[NROLLUP_TEXTS];
    struct buffer packed;
};

static inline struct rollup_sum rollup_labels_of(const struct row *row, bit_set labels)
{
    return (struct rollup_sum){.uid = labels & BIT(F_UID) ? row->uid : ROW_NONE,
                               .texts = {labels & BIT(F_ACCOUNT) ? row->account : "",
                                         labels & BIT(F_PARTITION) ? row->partition : "",
                                         labels & BIT(F_QOS) ? row->qos : "",
                                         labels & BIT(F_NODE) ? row->node : ""}};
}

struct rollup_contents {
    const struct rollup_sum *sums;
    size_t nsums;
    const int64_t *exceptions; /* members that are in no sum, and that queries must read */
    size_t nexceptions;
};

/* The last second before that one which belongs to any member of the plan; else -1. */
int64_t rollup_last_time(struct store *store, const struct rollup_plan *plan, int64_t before);

bool rollup_is_current(struct store *store, const struct rollup *rollup, int64_t version);

/* These two need a transaction each. Read the members between them: if one changes meanwhile,
 * finishing stores nothing. Beginning sets the id. */
int rollup_begin(struct store *store, struct rollup *rollup, struct error *error);
int rollup_finish(struct store *store, const struct rollup *rollup, int64_t version,
                  const struct rollup_contents *contents, struct error *error);

/* In a transaction: drop those that are out of use, and those of hours that ended by that time. */
int rollups_sweep(struct store *store, int64_t version, int64_t hours_until, struct error *error);

#endif
