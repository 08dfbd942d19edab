/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splitting a CPU's counts between steps that have only just come to run together, as in the second
 * before Slurm suspends a new job under gang scheduling. CPU time alone would give a scalar job
 * half of a DGEMM's FLOP. So a step that has run alone is taken to go on with the same counts for
 * each cycle, and steps that have not get what is left. The parts always add up to the reading. */
#ifndef JOBMETER_WORK_MIX_H
#define JOBMETER_WORK_MIX_H

#include "agent/sources/source.h"

#define MIX_SIZE (NQUANTITIES + NACTIVITIES)

/* What a step has lately counted on CPUs that it had to itself. All zero at first. */
struct work_mix {
    float counts[MIX_SIZE]; /* the quantities, and then the activities */
    double seconds;         /* for which it has had any */
    double learnt_at;
    double shared_from; /* the start of the first shared interval since; else 0 */
};

void work_mix_learn(struct work_mix *mix, const struct reading *reading, double seconds,
                    double now);

/* One reading that is being split. Set the first three members, and the rest to zero. */
struct mixed_reading {
    const struct reading *whole;
    double from, until;
    double expected[MIX_SIZE]; /* of the steps whose mix is known */
    size_t nknown, nunknown;
    double unknown_time; /* the others' share of the CPU time */
};

/* First add each step, with its share of the CPU time. Then, if any is known, take each one's part.
 */
void mixed_reading_add(struct mixed_reading *mixed, struct work_mix *mix, double time_share);
const struct reading *mixed_reading_part(const struct mixed_reading *mixed,
                                         const struct work_mix *mix, double time_share,
                                         struct reading *part);

#endif
