/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for a socket's memory traffic: it goes to the claims in proportion to the bytes that
 * their cores' own events counted. Those events miss some prefetches and most write-backs, so they
 * are only weights, and the meter gives the total.
 *
 * A claim whose cores have no such events is "uncounted". The uncounted claims share, by cycles,
 * what the meter shows beyond the usual bytes for the others' events. That says little
 * if there are two, since one may compute while the other streams, or if it is the small difference
 * of two large numbers. Such shares are "guessed".
 *
 * What must stay true: a claim never gets more than its events or its cycles can have caused, so a
 * job that sleeps is not charged for the system's traffic. That excess, and what the meter shows
 * at rest, goes to the idle line. */
#include "agent/attribute/ledger/split.h"

#define MAX_BYTES_PER_EVENT_BYTE 16.0
#define MAX_BYTES_PER_CPU_SECOND 64e9
/* The usual ratio of metered bytes to event bytes is that of about the last so many bytes. */
#define HISTORY_BYTES 1e16
/* Until the events have counted about this many bytes, the ratio is taken to be that of a program
 * that writes a third as much as it reads, and a tenth of whose traffic the events miss. */
#define PRIOR_BYTES 1e9
#define PRIOR_RATIO 1.1
#define PRIOR_WRITES_PER_READ (1 / 3.0)
/* The ratio is learnt only while uncounted claims have less than this share of the cycles. */
#define NEGLIGIBLE_CYCLES 0.01

/* A share is guessed if other uncounted claims can have caused more than this part of it. */
#define DOUBTFUL_SHARE 0.1
/* In a shorter interval, a claim may lack its events only because it was not their turn. */
#define TURN_SECONDS 0.1

/* One meter's interval, summed over the claims. */
struct totals {
    bool with_writes; /* the event bytes include the cores' write events */
    double metered;   /* the meter, less what it shows at rest */
    double event_bytes;
    double counted_cycles;
    double uncounted_cycles;
};

/* Write events can be weights only if every claim that counts reads counts writes too. */
static bool all_count_writes(const struct split *split)
{
    for (size_t i = 0; i < split->nclaims; i++) {
        const struct claim *claim = &split->claims[i];

        if (!isnan(read_bytes_of(claim)) && isnan(claim->activity[ACTIVITY_WRITE_BYTES]))
            return false;
    }
    return true;
}

/* The bytes that the claim's cores counted for a meter, or NAN. Reads stand in for writes. */
static double event_bytes(const struct claim *claim, enum meter meter, bool with_writes)
{
    double read = read_bytes_of(claim);
    double written = claim->activity[ACTIVITY_WRITE_BYTES];

    if (!with_writes || meter == METER_MEM_READ || isnan(read))
        return read;
    return meter == METER_MEM_WRITE ? written : read + written;
}

static struct totals sum_claims(const struct split *split, enum meter meter)
{
    const struct calibration *calibration = &split->ledger->calibration;
    double at_rest = calibration->quiet[meter] > 0 ? calibration->lowest[meter] : 0;
    struct totals totals = {
        .with_writes = all_count_writes(split),
        .metered =
            fmax(0, split->interval->meters[meter] - at_rest * metered_seconds(split->interval)),
    };

    for (size_t i = 0; i < split->nclaims; i++) {
        double bytes = event_bytes(&split->claims[i], meter, totals.with_writes);

        if (isnan(bytes)) {
            totals.uncounted_cycles += cycles_of(&split->claims[i]);
        } else {
            totals.event_bytes += bytes;
            totals.counted_cycles += cycles_of(&split->claims[i]);
        }
    }
    return totals;
}

/* Learn the usual ratio from an interval in which the events explain the meter. */
static void learn_ratio(struct split *split, enum meter meter, const struct totals *totals)
{
    struct calibration *calibration = &split->ledger->calibration;
    double kept = exp(-totals->metered / HISTORY_BYTES);

    if (split->interval->partial[meter] || split->quiet ||
        totals->uncounted_cycles >= NEGLIGIBLE_CYCLES * totals->counted_cycles ||
        totals->metered >= totals->event_bytes * MAX_BYTES_PER_EVENT_BYTE)
        return;
    calibration->events[meter] = kept * calibration->events[meter] + totals->event_bytes;
    calibration->metered[meter] = kept * calibration->metered[meter] + totals->metered;
}

/* Metered bytes for each byte that the events count. */
static double usual_ratio(const struct calibration *calibration, enum meter meter, bool with_writes)
{
    double prior = PRIOR_RATIO;

    if (!with_writes && meter != METER_MEM_READ)
        prior *= PRIOR_WRITES_PER_READ + (meter == METER_MEM);
    return (calibration->metered[meter] + prior * PRIOR_BYTES) /
           (calibration->events[meter] + PRIOR_BYTES);
}

static double most_bytes(double cycles)
{
    return cycles / NOMINAL_HZ * MAX_BYTES_PER_CPU_SECOND;
}

/* The bytes of all uncounted claims together. */
static double uncounted_bytes(const struct split *split, enum meter meter,
                              const struct totals *totals)
{
    double ratio = usual_ratio(&split->ledger->calibration, meter, totals->with_writes);
    double left = totals->metered - totals->event_bytes * fmin(ratio, MAX_BYTES_PER_EVENT_BYTE);

    return fmin(fmax(left, 0), most_bytes(totals->uncounted_cycles));
}

/* Whether so many bytes may well be others', who have those uncounted cycles and counted bytes. The
 * usual ratio can be off by a third, and so can the counted bytes. */
static bool is_doubtful(const struct split *split, double bytes, double uncounted_cycles,
                        double counted_bytes)
{
    return (bytes > 0 && most_bytes(uncounted_cycles) > DOUBTFUL_SHARE * bytes) ||
           (counted_bytes > bytes + 1 && split->interval->seconds > TURN_SECONDS);
}

/* For the uncounted claims of one job, which lie side by side from first. Returns the next claim.
 */
static struct claim *mark_guesses(const struct split *split, enum meter meter,
                                  const struct totals *totals, double counted, struct claim *first)
{
    struct claim *end = first;
    double job_cycles = 0;
    double job_bytes = 0;
    double others_counted = counted;

    for (; end < split->claims + split->nclaims && end->job == first->job; end++) {
        job_cycles += isnan(read_bytes_of(end)) ? cycles_of(end) : 0;
        job_bytes += isnan(read_bytes_of(end)) ? end->shares[meter] : 0;
        others_counted -= isnan(read_bytes_of(end)) ? 0 : end->shares[meter];
    }
    for (struct claim *claim = first; claim < end; claim++) {
        if (!isnan(read_bytes_of(claim)) || cycles_of(claim) == 0)
            continue;
        claim->job_guessed[meter] =
            is_doubtful(split, job_bytes, totals->uncounted_cycles - job_cycles, others_counted);
        claim->guessed[meter] = claim->job_guessed[meter] ||
                                is_doubtful(split, claim->shares[meter],
                                            totals->uncounted_cycles - cycles_of(claim), counted);
    }
    return end;
}

double traffic_weigh(struct split *split, enum meter meter)
{
    struct totals totals = sum_claims(split, meter);

    learn_ratio(split, meter, &totals);
    double uncounted = uncounted_bytes(split, meter, &totals);
    double counted =
        fmin(totals.metered - uncounted, totals.event_bytes * MAX_BYTES_PER_EVENT_BYTE);

    for (struct claim *claim = split->claims; claim < split->claims + split->nclaims; claim++) {
        double bytes = event_bytes(claim, meter, totals.with_writes);

        if (isnan(bytes))
            claim->shares[meter] =
                uncounted > 0 ? uncounted * cycles_of(claim) / totals.uncounted_cycles : 0;
        else
            claim->shares[meter] = counted > 0 ? counted * bytes / totals.event_bytes : 0;
    }
    for (struct claim *claim = split->claims; claim < split->claims + split->nclaims;)
        claim = mark_guesses(split, meter, &totals, counted, claim);
    return fmax(0, split->interval->meters[meter] - counted - uncounted);
}
