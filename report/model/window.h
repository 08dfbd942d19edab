/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of a row that lies in a window of time. */
#ifndef JOBMETER_WINDOW_H
#define JOBMETER_WINDOW_H

#include "common/clock.h"
#include "store/query/query.h"

/* What the functions below read of a row. */
#define PERIOD_FIELDS                                                                              \
    (BIT(F_START) | BIT(F_END) | BIT(F_SUSPENDED) | BIT(F_START_MS) | BIT(F_END_MS) |              \
     BIT(F_ELAPSED) | BIT(F_CPU_SECONDS))

struct period {
    int64_t start_ms, end_ms; /* the end is outside it */
};

/* The end of a window that runs until now, even by the clock of a host that is ahead. */
static inline int64_t window_open_end(int64_t now)
{
    return now + 1 + MAX_CLOCK_SKEW_S;
}

/* Whether its time and coverage leave out a part of what Slurm says that it ran: it has no record,
 * or release 0.1.0 stored it, and some are missing. */
bool is_cut_short(const struct row *row);

/* When it ran by Slurm's clock. A node's clock gives the fractions of seconds, if the two agree. */
struct period row_period(const struct row *row, int64_t now_ms);

/* The share of a period that lies in a window. One of no length is all where its start is. */
double share_within(struct period period, struct period window);

/* Take that share of a total, which is then apportioned. A maximum stays whole. */
static inline void amount_take_share(struct amount *amount, bool is_max, double share)
{
    if (share >= 1 || is_max)
        return;
    amount->value *= share;
    amount_weaken(amount, QUALITY_APPORTIONED, NULL);
}

/* Cut Slurm's times at the query's window as sacct -T does, and the amounts in proportion. Returns
 * the share that is left, which the caller takes of the row's extras. */
double row_truncate(struct row *row, const struct query *query, int64_t now);

#endif
