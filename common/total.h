/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adding up. Intervals add up to a record, records to a step, steps to a job and jobs to a sum,
 * all by the rules here:
 *
 * - A total has the weakest quality of its parts.
 * - Each part has a weight, such as the seconds that it stands for. A total's coverage is the share
 *   of the weight that was counted.
 * - A part that was lost makes the total partial, and unavailable if all were.
 * - A part that does not apply is left out, weight and all. There is one exception: a job with
 *   some nodes that meter their memory and some that do not has a partial energy_dram.
 * - "energy" is never added up as such, but derived from the totals of its domains. */
#ifndef JOBMETER_TOTAL_H
#define JOBMETER_TOTAL_H

#include "common/amounts.h"

/* A counter may miss this share of its time, as while it is being reprogrammed, and stay whole. */
#define NEGLIGIBLE 0.001

/* One quantity's total in progress. Plain data, in which all zero is empty. */
struct tally {
    double value;
    double weight;
    double missed;      /* the part of the weight that value does not cover */
    const char *reason; /* of the largest loss, or else why the parts did not apply */
    uint8_t quality;    /* an enum quality, in a byte because a node keeps many tallies */
    uint8_t job_quality;
    bool has_value;
    bool has_loss;
};

void tally_add(struct tally *tally, const struct amount *part, double weight, bool is_max);

/* Add what a counter gave for one interval. Unlike a lost part, intervals without a value leave the
 * total whole as long as they are NEGLIGIBLE. */
void tally_add_interval(struct tally *tally, const struct amount *part, double weight, bool is_max);

/* Add all the parts of another tally. */
void tally_merge(struct tally *tally, const struct tally *more, bool is_max);

static inline bool tally_is_empty(const struct tally *tally)
{
    return !tally->has_value && !tally->reason;
}

struct amount tally_result(const struct tally *tally);

/* Set "energy" to the sum of its domains. */
void derive_energy(struct amount of[NQUANTITIES]);

/* The totals of a set of quantities, and of any extras. */
struct total {
    bit_set set;
    bool is_of_one_job; /* set it after total_init() */
    double weight;      /* of the parts, without the gaps */
    struct tally gaps;
    bit_set estimates, job_estimates; /* what total_add() was given an estimate of */
    struct tally of[NQUANTITIES];
    size_t nextras;
    struct extra_tally {
        const char *name;
        bool is_max;
        double weight; /* of the parts that named it */
        struct tally tally;
    } extras[MAX_EXTRAS];
};

/* The quantities that the parts must have for the total to give those that are wanted. */
bit_set total_inputs(bit_set wanted);

void total_init(struct total *total, bit_set wanted);

/* The first takes a part without extras. */
void total_add_quantities(struct total *total, const struct amount of[NQUANTITIES], double weight);
void total_add(struct total *total, const struct amounts *part, double weight);

/* Add a part of which nothing is known. A quantity that applies to none of the other parts is taken
 * not to apply to this one. */
void total_add_gap(struct total *total, const char *reason, double weight);

/* Leaves the quantities outside the set as they are. */
void total_result(const struct total *total, struct amounts *result);

/* Once the result of a step or a job is final, have its partial values tell of estimates in them.
 */
void total_note_estimates(const struct total *total, bool for_job, struct amounts *result);

#endif
