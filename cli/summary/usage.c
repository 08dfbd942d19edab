/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/summary/usage.h"

#include <math.h>

#define LEAST_SECONDS 0.001 /* so that a job of no length still weighs in the coverage */
#define CLOCK_SLACK_MS 5000 /* by which Slurm's times and a node's may differ */

_Static_assert(__builtin_popcountll((uint64_t)USAGE_QUANTITIES) == NUSAGE_QUANTITIES,
               "one tally for each");

bool is_cut_short(const struct row *row)
{
    if (row->start_ms < 0)
        return true;
    return row->amounts[Q_CPU_TIME].quality >= QUALITY_PARTIAL && row->start > 0 &&
           (row->end == ROW_NONE || row->start_ms - row->start * 1000 > CLOCK_SLACK_MS ||
            row->end * 1000 - row->end_ms > CLOCK_SLACK_MS);
}

struct period row_period(const struct row *row, int64_t now_ms)
{
    if (is_cut_short(row))
        return (struct period){row->start * 1000, row->end >= 0 ? row->end * 1000 : now_ms};
    return (struct period){row->start_ms, row->end_ms};
}

bool row_waste(const struct row *row, double share, struct waste *waste)
{
    const struct amount *used = &row->amounts[Q_CPU_TIME], *held = &row->amounts[Q_CORE_TIME];
    if (row->kind == ROW_IDLE || row->gpus > 0 || used->quality >= QUALITY_PARTIAL)
        return false;

    /* Cores rather than CPUs, since one thread on each core wastes nothing. */
    double seconds =
        held->quality < QUALITY_UNAVAILABLE ? held->value : row->elapsed * (double)row->cpus;
    if (!(seconds > 0))
        return false;
    double unused = fmax(0, 1 - used->value / seconds);
    waste->energy = row->amounts[Q_ENERGY];
    waste->energy.value *= share * unused;
    amount_weaken(&waste->energy, QUALITY_APPORTIONED, NULL);

    /* Between its steps a node has no record, yet the job held it. */
    if (held->quality == QUALITY_PARTIAL && held->coverage > 0)
        seconds /= held->coverage;
    waste->held_seconds = share * seconds;
    waste->unused_seconds = share * fmax(0, seconds - used->value);
    return true;
}

static void add_waste(struct usage *usage, const struct row *row, double share)
{
    struct waste waste;
    if (!row_waste(row, share, &waste))
        return;
    usage->held_seconds += waste.held_seconds;
    usage->unused_seconds += waste.unused_seconds;
    tally_add(&usage->wasted_energy, &waste.energy, waste.held_seconds, false);
}

struct waste usage_waste(const struct usage *usage)
{
    return (struct waste){usage->held_seconds, usage->unused_seconds,
                          tally_result(&usage->wasted_energy)};
}

/* Whether the lack of a value leaves a gap in the sum. Idle CPUs are not counted at all, and a
 * job without GPUs has no energy of theirs to miss. */
static bool is_expected(const struct row *row, enum quantity quantity)
{
    if (quantity == Q_ENERGY_GPU)
        return row->gpus > 0;
    return row->kind != ROW_IDLE || BIT(quantity) & ENERGY_QUANTITIES;
}

void usage_add(struct usage *usage, const struct row *row, struct period period, double share)
{
    double seconds = row->elapsed, recorded = 1;
    if (is_cut_short(row)) {
        seconds = (double)(period.end_ms - period.start_ms) / 1000;
        recorded = fmin(1, row->elapsed / seconds);
    }
    double weight = share * fmax(seconds, LEAST_SECONDS) * fmax(1, (double)row->cpus);
    if (row->kind == ROW_IDLE) {
        if (row->amounts[Q_CORE_TIME].quality < QUALITY_UNAVAILABLE)
            weight = share * row->amounts[Q_CORE_TIME].value;
    } else {
        usage->jobs += row->key != usage->last_key;
        usage->last_key = row->key;
        usage->cpu_seconds += weight;
    }

    struct tally *tally = usage->tallies;
    for (bit_set left = USAGE_QUANTITIES; left; left &= left - 1, tally++) {
        enum quantity quantity = first_bit(left);
        struct amount amount = row->amounts[quantity];
        if (amount.quality == QUALITY_UNAVAILABLE && !is_expected(row, quantity))
            continue;
        amount.coverage = fmin(amount.coverage, recorded);
        amount_take_share(&amount, quantity, share);
        tally_add(tally, &amount, weight, quantities[quantity].is_max);
    }
    usage->scopes |= energy_scopes(row);
    add_waste(usage, row, share);
}

static const struct tally *tally_of(const struct usage *usage, enum quantity quantity)
{
    return &usage
                ->tallies[__builtin_popcountll((uint64_t)(USAGE_QUANTITIES & (BIT(quantity) - 1)))];
}

struct amount usage_amount(const struct usage *usage, enum quantity quantity)
{
    return tally_result(tally_of(usage, quantity));
}

struct amount usage_efficiency(const struct usage *usage)
{
    struct amount amount = usage_amount(usage, Q_CPU_TIME);
    amount_divide(&amount, usage->cpu_seconds > 0 ? tally_of(usage, Q_CPU_TIME)->weight -
                                                        tally_of(usage, Q_CPU_TIME)->missed
                                                  : 0);
    return amount;
}

double usage_coverage(const struct usage *usage)
{
    struct amount energy = usage_amount(usage, Q_ENERGY);
    if (energy.quality < QUALITY_UNAVAILABLE)
        return energy.coverage;
    return usage_amount(usage, Q_CPU_TIME).coverage;
}
