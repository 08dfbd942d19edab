/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splits one interval of one socket, meter by meter. The rule for the meter (traffic.c, energy.c)
 * gives each claim a weight, and one to the idle line; this file turns the weights into shares.
 * A job that holds every core is the socket's "owner", and gets the whole meter unless jobs on
 * other sockets used its memory.
 *
 * What must stay true:
 * - The shares and the idle line add up to the meter to the last bit, and none is negative.
 * - Reads and writes are split before their sum, and all traffic before energy, which has a term
 *   for bytes. That is the order of enum meter.
 * - Nothing here allocates, reads a clock or does I/O. */
#include "agent/attribute/ledger/ledger.h"

#include "agent/attribute/ledger/split.h"

/* Below this many cycles a second a package may sleep, and then says nothing of static power. */
#define QUIET_HZ 1e8
/* RAPL moves once a millisecond, so shorter intervals give no rate. */
#define MIN_RATE_SECONDS 0.2
/* An owner keeps a traffic meter to itself while other jobs cause less than this share of it. */
#define NEGLIGIBLE_REMOTE_SHARE 0.005

/* A claim of the job that holds the whole socket, or NULL. */
static const struct claim *find_owner(const struct split *split)
{
    const struct claim *owner = NULL;
    double cores = 0;

    for (size_t i = 0; i < split->nclaims; i++) {
        const struct claim *claim = &split->claims[i];

        if (claim->cores == 0 && cycles_of(claim) == 0)
            continue;
        if (owner && owner->job != claim->job)
            return NULL;
        owner = claim;
        cores += claim->cores;
    }
    return cores > split->interval->cores - 1e-6 ? owner : NULL;
}

static double sum_weights(const struct split *split, enum meter meter)
{
    double sum = 0;

    for (size_t i = 0; i < split->nclaims; i++)
        sum += split->claims[i].shares[meter];
    return sum;
}

/* Set the other jobs' weights to 0. If the owner's steps have no weights either, use their cores.
 */
static void give_to_owner(struct split *split, const struct claim *owner, enum meter meter)
{
    size_t steps = 0;

    for (size_t i = 0; i < split->nclaims; i++) {
        if (split->claims[i].job != owner->job)
            split->claims[i].shares[meter] = 0;
        else
            steps++;
    }
    bool no_weights = !(sum_weights(split, meter) > 0);

    for (size_t i = 0; i < split->nclaims; i++) {
        struct claim *claim = &split->claims[i];

        claim->job_whole[meter] = claim->job == owner->job;
        claim->whole[meter] = claim->job_whole[meter] && steps == 1;
        claim->guessed[meter] &= claim->job_whole[meter] && steps > 1;
        claim->job_guessed[meter] = false;
        if (no_weights && claim->job_whole[meter])
            claim->shares[meter] = claim->cores;
    }
}

/* Turn weights into shares, and return the idle share. Every share is made a multiple of the
 * total's last bit, so that no sum of them is ever rounded. */
static double weights_to_shares(struct split *split, enum meter meter, double idle_weight)
{
    double total = split->interval->meters[meter];
    double weights = sum_weights(split, meter) + idle_weight;
    double left = total;
    struct claim *largest = NULL;

    for (size_t i = 0; i < split->nclaims; i++) {
        struct claim *claim = &split->claims[i];
        double share = weights > 0 ? total * (claim->shares[meter] / weights) : 0;

        claim->shares[meter] = fmin(left, (share + total) - total);
        left -= claim->shares[meter];
        if (!largest || claim->shares[meter] > largest->shares[meter])
            largest = claim;
    }
    if (idle_weight > 0 || !(weights > 0) || !largest)
        return left;
    largest->shares[meter] += left;
    return 0;
}

static bool has_remote_traffic(const struct split *split, const struct claim *owner,
                               enum meter meter)
{
    double remote_bytes = 0;

    for (size_t i = 0; i < split->nclaims; i++) {
        if (split->claims[i].job != owner->job)
            remote_bytes += split->claims[i].shares[meter];
    }
    return remote_bytes > NEGLIGIBLE_REMOTE_SHARE * split->interval->meters[meter];
}

static void inherit_guess(struct claim *claim, enum meter meter, enum meter from)
{
    claim->guessed[meter] |= claim->guessed[from];
    claim->job_guessed[meter] |= claim->job_guessed[from];
}

/* Where reads and writes are metered apart, a step's traffic is the sum of its two shares. */
static double add_reads_and_writes(struct split *split, const double idle[NMETERS])
{
    for (size_t i = 0; i < split->nclaims; i++) {
        struct claim *claim = &split->claims[i];

        claim->shares[METER_MEM] = claim->shares[METER_MEM_READ] + claim->shares[METER_MEM_WRITE];
        claim->whole[METER_MEM] = claim->whole[METER_MEM_READ] && claim->whole[METER_MEM_WRITE];
        claim->job_whole[METER_MEM] =
            claim->job_whole[METER_MEM_READ] && claim->job_whole[METER_MEM_WRITE];
        inherit_guess(claim, METER_MEM, METER_MEM_READ);
        inherit_guess(claim, METER_MEM, METER_MEM_WRITE);
    }
    return weights_to_shares(split, METER_MEM, idle[METER_MEM_READ] + idle[METER_MEM_WRITE]);
}

/* Keep the lowest rate that the meter has shown. A rate that is too low would never be replaced, so
 * divide by the least time that the reading can have covered. */
static void learn_lowest(struct split *split, enum meter meter)
{
    struct calibration *calibration = &split->ledger->calibration;
    double seconds = metered_seconds(split->interval) - split->interval->doubt_seconds;
    double rate = split->interval->meters[meter] / seconds;

    if (seconds < MIN_RATE_SECONDS || split->interval->partial[meter] ||
        (rate == 0 && meter >= FIRST_ENERGY_METER))
        return;
    if (calibration->seen[meter] == 0 || rate < calibration->lowest[meter])
        calibration->lowest[meter] = rate;
    calibration->seen[meter] += seconds;
    if (split->quiet)
        calibration->quiet[meter] += seconds;
}

static double split_meter(struct split *split, const struct claim *owner, enum meter meter,
                          const double idle[NMETERS])
{
    const double *meters = split->interval->meters;
    bool energy = meter >= FIRST_ENERGY_METER;

    if (meter == METER_MEM && meters[METER_MEM_READ] + meters[METER_MEM_WRITE] > 0)
        return add_reads_and_writes(split, idle);
    double idle_weight = energy ? energy_weigh(split, meter) : traffic_weigh(split, meter);

    if (energy)
        energy_learn(split, meter);
    /* Most of the memory's energy goes by the bytes. */
    for (size_t i = 0; meter == METER_DRAM && i < split->nclaims; i++)
        inherit_guess(&split->claims[i], meter, METER_MEM);
    if (owner && (energy || !has_remote_traffic(split, owner, meter))) {
        give_to_owner(split, owner, meter);
        idle_weight = 0;
    }
    return weights_to_shares(split, meter, idle_weight);
}

void ledger_split(struct ledger *ledger, const struct interval *interval, struct claim *claims,
                  size_t nclaims, double idle[NMETERS])
{
    struct split split = {ledger, interval, claims, nclaims, false, 0};

    for (size_t i = 0; i < nclaims; i++)
        split.cycles += cycles_of(&claims[i]);
    split.quiet = split.cycles < QUIET_HZ * interval->seconds;
    const struct claim *owner = find_owner(&split);

    for (enum meter meter = 0; meter < NMETERS; meter++) {
        for (size_t i = 0; i < nclaims; i++) {
            claims[i].shares[meter] = NAN;
            claims[i].whole[meter] = claims[i].job_whole[meter] = false;
            claims[i].guessed[meter] = claims[i].job_guessed[meter] = false;
        }
        idle[meter] = NAN;
        if (isnan(interval->meters[meter]))
            continue;
        idle[meter] = split_meter(&split, owner, meter, idle);
        learn_lowest(&split, meter);
    }
}
