/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A socket's traffic goes to the steps whose cores' own events saw it. */
#include "agent/attribute/ledger/split.h"

/* The cores' events miss prefetches and write-backs, but never this many for each that they see. */
#define MAX_BYTES_PER_EVENT_BYTE 16.0
#define MAX_BYTES_PER_CPU_SECOND 64e9
/* How much jobs differ in their bytes for each event. Writes may have only reads to go by. */
#define READ_SPREAD 0.1
#define WRITE_SPREAD 0.2
/* The usual gain is that of about the last so many bytes. */
#define MEMORY_BYTES 1e16
/* Until the events have seen about this many bytes, the gain is taken to be that of a program that
 * writes a third as much as it reads, and a tenth of whose traffic is missed. */
#define GUESS_BYTES 1e9
#define GUESSED_GAIN 1.1
#define GUESSED_WRITES_PER_READ (1 / 3.0)

/* Write events can weigh only if every step that has events has them. */
static bool all_count_writes(const struct split *split)
{
    for (size_t i = 0; i < split->nclaims; i++) {
        const double *activity = split->claims[i].activity;

        if (!isnan(activity[ACTIVITY_READ_BYTES]) && isnan(activity[ACTIVITY_WRITE_BYTES]))
            return false;
    }
    return true;
}

/* The part of a meter's bytes that the claim's cores saw, or NAN. */
static double event_bytes(const struct claim *claim, enum meter meter, bool with_writes)
{
    double read = claim->activity[ACTIVITY_READ_BYTES];
    double written = claim->activity[ACTIVITY_WRITE_BYTES];

    if (!with_writes || meter == METER_MEM_READ || isnan(read))
        return read;
    return meter == METER_MEM_WRITE ? written : read + written;
}

static double guess_gain(enum meter meter, bool with_writes)
{
    if (with_writes || meter == METER_MEM_READ)
        return GUESSED_GAIN;
    return GUESSED_GAIN * (GUESSED_WRITES_PER_READ + (meter == METER_MEM));
}

/* A claim without events is blind. */
struct survey {
    double guessed_gain;
    double caused; /* the meter, less what it shows at rest */
    double events;
    double cycles;
    double blind_cycles;
};

/* Leaves each claim's events in its share. */
static struct survey take_survey(struct split *split, enum meter meter)
{
    const struct calibration *calibration = &split->ledger->calibration;
    double background = calibration->quiet[meter] > 0 ? calibration->lowest[meter] : 0;
    struct survey survey = {
        .caused = fmax(0, split->interval->meters[meter] - background * split->interval->seconds)};
    bool with_writes = all_count_writes(split);

    survey.guessed_gain = guess_gain(meter, with_writes);
    for (struct claim *claim = split->claims; claim < split->claims + split->nclaims; claim++) {
        claim->shares[meter] = event_bytes(claim, meter, with_writes);
        if (isnan(claim->shares[meter])) {
            survey.blind_cycles += cycles_of(claim);
        } else {
            survey.events += claim->shares[meter];
            survey.cycles += cycles_of(claim);
        }
    }
    return survey;
}

/* Turn each claim's events into the bytes that it is expected to have moved, and return their sum.
 */
static double apply_gains(struct split *split, enum meter meter, const struct survey *survey)
{
    struct calibration *calibration = &split->ledger->calibration;
    struct gains *gains = &split->ledger->gains[meter];
    struct claim *end = split->claims + split->nclaims;
    bool telling = !split->interval->partial[meter] &&
                   survey->blind_cycles < 0.01 * survey->cycles && !split->quiet &&
                   survey->caused < survey->events * MAX_BYTES_PER_EVENT_BYTE;
    double expected = 0;

    if (telling) {
        double kept = exp(-survey->caused / MEMORY_BYTES);

        calibration->events[meter] = kept * calibration->events[meter] + survey->events;
        calibration->metered[meter] = kept * calibration->metered[meter] + survey->caused;
    }
    double usual = (calibration->metered[meter] + survey->guessed_gain * GUESS_BYTES) /
                   (calibration->events[meter] + GUESS_BYTES);

    for (const struct claim *claim = split->claims; claim < end; claim++) {
        if (claim->shares[meter] > 0)
            gains_expect(gains, claim->job, claim->shares[meter] * usual);
    }
    gains_update(gains, telling ? survey->caused : NAN, split->interval->seconds,
                 meter == METER_MEM_READ ? READ_SPREAD : WRITE_SPREAD);
    for (struct claim *claim = split->claims; claim < end; claim++) {
        claim->shares[meter] *= usual * gains_get(gains, claim->job);
        expected += or_zero(claim->shares[meter]);
    }
    return expected;
}

/* Blind claims get what the others leave. */
static double blind_bytes(const struct survey *survey, double expected)
{
    double bytes = survey->caused - expected;

    if (survey->blind_cycles == 0)
        return 0;
    bytes = fmax(bytes, survey->caused - survey->events * MAX_BYTES_PER_EVENT_BYTE);
    return fmin(fmax(bytes, 0), survey->blind_cycles / NOMINAL_HZ * MAX_BYTES_PER_CPU_SECOND);
}

double traffic_weigh(struct split *split, enum meter meter)
{
    struct survey survey = take_survey(split, meter);
    double expected = apply_gains(split, meter, &survey);
    double blind = blind_bytes(&survey, expected);
    double seen = fmin(survey.caused - blind, survey.events * MAX_BYTES_PER_EVENT_BYTE);

    for (struct claim *claim = split->claims; claim < split->claims + split->nclaims; claim++) {
        if (isnan(claim->shares[meter]))
            claim->shares[meter] = blind > 0 ? blind * cycles_of(claim) / survey.blind_cycles : 0;
        else
            claim->shares[meter] = seen > 0 ? seen * claim->shares[meter] / expected : 0;
    }
    return fmax(0, split->interval->meters[meter] - seen - blind);
}
