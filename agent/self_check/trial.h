/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judging what was counted while one kernel ran on one CPU. Pure arithmetic.
 *
 * Other work on the node adds to a count, and multiplexing can take from it. So a subject passes if
 * any round is right, and fails only if all rounds are wrong in the same way while it counts next
 * to nothing in the rests between them. Anything else leaves it in doubt. */
#ifndef JOBMETER_SELF_CHECK_TRIAL_H
#define JOBMETER_SELF_CHECK_TRIAL_H

#include "common/self_check.h"
#include "common/verify/known_work.h"

#define TRIAL_ROUNDS 5

/* Set the first two, and leave the rest zero. It is over once no subject is open. */
struct trial {
    unsigned open;   /* subjects that have no verdict yet */
    unsigned scaled; /* those whose events are multiplexed */
    unsigned failed;
    unsigned doubtful;
    const char *doubt; /* why the last of those is */

    unsigned rounds;
    double errors[NSUBJECTS]; /* of the first round, in tolerances */
    double ratios[NSUBJECTS]; /* of the count to the known work; infinite if it cannot be true */
    double quiet_rates[NSUBJECTS]; /* the most a second that it may count at rest */
};

/* Whether kernels of that kind can test it. */
bool subject_is_tested(enum subject subject, bool memory_kernel);

/* A count is NAN if there is none, and infinite if it was beyond what the hardware can do. */
void trial_add_round(struct trial *trial, const struct known_work *work,
                     const double counts[NSUBJECTS]);
void trial_add_rest(struct trial *trial, double seconds, const double counts[NSUBJECTS]);

#endif
