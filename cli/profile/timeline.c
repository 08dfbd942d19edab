/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/profile/timeline.h"

#include <math.h>
#include <string.h>

/* With more than this share of its nodes' time missing, a bin would show a false dip. */
#define MOST_MISSING 0.02

const struct timeline_rate timeline_rates[TIMELINE_RATES] = {
    {"Busy CPUs", Q_CPU_TIME, NULL, NODE_CPU_TIME},
    {"FLOP/s", Q_FLOPS, "FLOP/s", NODE_FLOPS},
    {"Bandwidth", Q_MEM_BYTES, "B/s", NODE_MEM_BYTES},
    {"Power", Q_ENERGY, "W", NODE_ENERGY},
};

char *timeline_format(char out[FORMAT_SIZE], const struct timeline_rate *rate, double value)
{
    return rate->unit ? format_si(out, value, rate->unit) : format_fixed(out, value, value < 99.95);
}

double timeline_top(const struct timeline_rate *rate, double highest,
                    const struct figure figures[NFIGURES])
{
    return rate->quantity == Q_CPU_TIME ? fmax(highest, figures[FIG_CORES].value) : highest;
}

void timeline_init(struct timeline *timeline, int64_t start_ms, int64_t end_ms)
{
    memset(timeline, 0, sizeof(*timeline));
    timeline->start_ms = start_ms;
    timeline->end_ms = end_ms > start_ms ? end_ms : start_ms + 1;
}

static double bin_ms(const struct timeline *timeline)
{
    return (double)(timeline->end_ms - timeline->start_ms) / TIMELINE_BINS;
}

/* Spread an amount evenly from one time to another, both in bins. */
static void spread(double bins[TIMELINE_BINS], double from, double to, double amount)
{
    if (to <= from || to <= 0 || from >= TIMELINE_BINS)
        return;
    double per_bin = amount / (to - from);
    from = from < 0 ? 0 : from;
    for (size_t bin = (size_t)from; bin < TIMELINE_BINS && from < to; bin++) {
        double until = to < (double)bin + 1 ? to : (double)bin + 1;
        bins[bin] += per_bin * (until - from);
        from = until;
    }
}

void timeline_add(struct timeline *timeline, const struct series *series, int64_t start_ms,
                  bool goes_on)
{
    double width = bin_ms(timeline);
    double start = (double)(start_ms - timeline->start_ms) / width;
    double end = start + (double)series_length_ms(series) / width;
    double covered[TIMELINE_BINS] = {0};

    timeline->nseries++;
    spread(covered, start, end, (double)series_length_ms(series));
    for (size_t bin = 0; bin < TIMELINE_BINS; bin++) {
        timeline->covered_ms[bin] = fmax(timeline->covered_ms[bin], covered[bin]);
        timeline->expected_ms[bin] += covered[bin];
    }
    for (size_t t = 0; t < series->ntracks; t++) {
        const struct series_point *points = series->tracks[t].points;
        struct track *track = &timeline->tracks[series->tracks[t].quantity];
        if (series->tracks[t].device)
            continue;
        track->nseries++;
        for (uint32_t i = 0; i < series->npoints; i++) {
            double from = start + (double)series_start_ms(series, i) / width;
            double to = start + (double)series->spans[i].end_ms / width;
            spread(track->missing_ms, from, to, (to - from) * width * (1 - points[i].counted));
            spread(track->amounts, from, to, points[i].amount);
        }
        if (goes_on)
            spread(track->missing_ms, end, TIMELINE_BINS, (TIMELINE_BINS - end) * width);
    }
}

size_t timeline_sources(const struct timeline *timeline, enum quantity quantity)
{
    return timeline->tracks[quantity].nseries;
}

double timeline_read(const struct timeline *timeline, enum quantity quantity, double *rates,
                     size_t count)
{
    const struct track *track = &timeline->tracks[quantity];
    size_t merged = TIMELINE_BINS / count;
    double highest = NAN;
    for (size_t i = 0; i < count; i++) {
        double amount = 0, ms = 0;
        for (size_t bin = i * merged; track->nseries > 0 && bin < (i + 1) * merged; bin++) {
            if (track->missing_ms[bin] <= MOST_MISSING * timeline->expected_ms[bin]) {
                amount += track->amounts[bin];
                ms += timeline->covered_ms[bin];
            }
        }
        rates[i] = ms > 0 ? 1000 * amount / ms : NAN;
        highest = fmax(highest, rates[i]);
    }
    return highest;
}
