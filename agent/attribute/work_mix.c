/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/work_mix.h"

#include <math.h>

#define CYCLES (NQUANTITIES + ACTIVITY_CYCLES)

/* Older counts fade with this time constant. */
#define MEMORY_SECONDS 2.0

/* Less than this may be no more than a program's start. */
#define LEAST_CYCLES 5e8
#define LEAST_SECONDS 0.5

/* After sharing for this long, a step may well be doing something else. */
#define HOLDS_SECONDS 5.0

/* 0 for what was not counted. */
static double count_at(const struct reading *reading, size_t index)
{
    if (index >= NQUANTITIES)
        return fmax(0, reading->activity[index - NQUANTITIES]);
    const struct amount *amount = &reading->amounts.of[index];

    return reading->set & BIT(index) && amount_has_value(amount) ? amount->value : 0;
}

void work_mix_learn(struct work_mix *mix, const struct reading *reading, double seconds, double now)
{
    double kept = now > mix->learnt_at ? exp(-seconds / MEMORY_SECONDS) : 1;

    for (size_t i = 0; i < MIX_SIZE; i++)
        mix->counts[i] = (float)(kept * mix->counts[i] + count_at(reading, i));
    mix->seconds += now > mix->learnt_at ? seconds : 0;
    mix->learnt_at = now;
    mix->shared_from = 0;
}

static bool is_known(const struct mixed_reading *mixed, const struct work_mix *mix)
{
    return mix->counts[CYCLES] >= LEAST_CYCLES && mix->seconds >= LEAST_SECONDS &&
           count_at(mixed->whole, CYCLES) > 0 && mixed->until - mix->shared_from <= HOLDS_SECONDS;
}

static double expected_at(const struct mixed_reading *mixed, const struct work_mix *mix,
                          double time_share, size_t index)
{
    return time_share * count_at(mixed->whole, CYCLES) * mix->counts[index] / mix->counts[CYCLES];
}

void mixed_reading_add(struct mixed_reading *mixed, struct work_mix *mix, double time_share)
{
    if (mix->shared_from == 0)
        mix->shared_from = mixed->from;
    if (!is_known(mixed, mix)) {
        mixed->nunknown++;
        mixed->unknown_time += time_share;
        return;
    }
    mixed->nknown++;
    for (size_t i = 0; i < MIX_SIZE; i++)
        mixed->expected[i] += expected_at(mixed, mix, time_share, i);
}

static double share_at(const struct mixed_reading *mixed, const struct work_mix *mix,
                       double time_share, size_t index)
{
    double all = count_at(mixed->whole, index), expected = mixed->expected[index];

    if (all == 0 || (expected == 0 && mixed->nunknown == 0))
        return time_share;
    double of_known = mixed->nunknown > 0 ? fmin(1, expected / all) : 1;

    if (is_known(mixed, mix))
        return expected > 0 ? of_known * expected_at(mixed, mix, time_share, index) / expected : 0;
    return (1 - of_known) * (mixed->unknown_time > 0 ? time_share / mixed->unknown_time
                                                     : 1 / (double)mixed->nunknown);
}

const struct reading *mixed_reading_part(const struct mixed_reading *mixed,
                                         const struct work_mix *mix, double time_share,
                                         struct reading *part)
{
    *part = *mixed->whole;
    for (bit_set left = part->set; left; left &= left - 1)
        part->amounts.of[first_bit(left)].value *=
            share_at(mixed, mix, time_share, first_bit(left));
    for (size_t i = 0; i < part->amounts.nextras; i++)
        part->amounts.extras[i].amount.value *= time_share;
    for (size_t a = 0; a < NACTIVITIES; a++)
        part->activity[a] *= share_at(mixed, mix, time_share, NQUANTITIES + a);
    part->remote_bytes *= share_at(mixed, mix, time_share, NQUANTITIES + ACTIVITY_READ_BYTES);
    return part;
}
