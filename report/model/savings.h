/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The changes that would save a user most. A change is the advice of a verdict, for the jobs of one
 * name that got it.
 *
 * - A job counts towards its first verdict that has advice, and no other.
 * - What a change is worth is what its jobs left unused, as report/model/usage.h has it. Of a job
 *   that was killed at a limit, that is all that it held.
 * - Changes go by that energy if all have one. Else they go by GPU time, and then by core time.
 * - Where the jobs kept what they held busy, nobody knows what the change would save. Such changes
 *   come last, by the time that their jobs held. */
#ifndef JOBMETER_SAVINGS_H
#define JOBMETER_SAVINGS_H

#include "report/model/job_id.h"
#include "report/model/usage.h"
#include "report/model/verdict.h"

#define SAVINGS_MAX_JOBS 2000 /* of those that have ended, the largest are judged */

struct saving {
    const struct rule *rule;
    char *job_name;
    size_t jobs, killed;
    struct waste_sum sum;
    struct waste waste; /* the sum's result */
    bool was_busy;

    /* Of the job that wasted most. */
    double example_seconds;
    char example[ROW_ID_SIZE];
    char *evidence, *advice;
};

/* Set the first two, and leave the rest zero. */
struct savings {
    struct metrics *metrics;
    int64_t now;

    struct saving *items; /* the best first */
    size_t count;
    size_t judged, not_judged;
    bool is_cut;    /* there were more jobs than SAVINGS_MAX_JOBS, or just as many */
    unsigned marks; /* the qualities in the texts */
};

/* Judge the jobs that the query selects, in its window. */
int savings_load(struct savings *savings, const struct query *jobs, struct error *error);
void savings_clear(struct savings *savings);

#endif
