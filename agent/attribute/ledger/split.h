/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The inside of the ledger: the state of one call, and the two rules that weigh the claims. */
#ifndef JOBMETER_SPLIT_H
#define JOBMETER_SPLIT_H

#include <math.h>

#include "agent/attribute/ledger/ledger.h"

/* Turns CPU time into cycles and back, for a step that lacks one of them. */
#define NOMINAL_HZ 2.5e9

struct split {
    struct ledger *ledger;
    const struct interval *interval;
    struct claim *claims;
    size_t nclaims;
    bool quiet;    /* hardly a cycle ran, so the package may have slept */
    double cycles; /* of all the steps */
};

static inline double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static inline double metered_seconds(const struct interval *interval)
{
    return fmax(0, interval->seconds + interval->extra_seconds);
}

static inline double cycles_of(const struct claim *claim)
{
    double cycles = claim->activity[ACTIVITY_CYCLES];

    return isnan(cycles) ? or_zero(claim->activity[ACTIVITY_CPU_TIME]) * NOMINAL_HZ : cycles;
}

/* The bytes that the claim's cores read, or NAN. A dead PMU gives 0 bytes and no cycles. */
static inline double read_bytes_of(const struct claim *claim)
{
    double bytes = claim->activity[ACTIVITY_READ_BYTES];

    return bytes == 0 && isnan(claim->activity[ACTIVITY_CYCLES]) ? NAN : bytes;
}

/* Each writes every claim's weight to its shares[meter], and returns the idle line's weight. */
double traffic_weigh(struct split *split, enum meter meter);
double energy_weigh(struct split *split, enum meter meter);

/* Add the interval to the meter's fit. The claims must have their final shares of traffic. */
void energy_learn(struct split *split, enum meter meter);

#endif
