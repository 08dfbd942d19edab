/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's use of one node over time, in a bounded amount of memory.
 *
 * A series is a run of points, each with a length of its own, so that a point can end where a step
 * starts or ends. A track holds one quantity, of the whole job or of one device: for each point the
 * amount, and the share of the point that was counted. When the points run out two neighbours
 * merge, preferably short ones that have no step's edge and no gap's edge between them.
 * Merging and packing keep each track's total. */
#ifndef JOBMETER_SERIES_H
#define JOBMETER_SERIES_H

#include "common/record.h"

#define SERIES_MAX_POINTS 128
#define SERIES_MAX_TRACKS 256
#define SERIES_MAX_MS (INT64_C(1) << 40) /* 34 years */

struct series_span {
    int64_t end_ms; /* from the series' start */
    bool at_edge;   /* a step starts or ends there */
};

struct series_point {
    float amount;  /* the sum over the point, or the highest value for a maximum */
    float counted; /* 0 to 1 */
};

struct series_track {
    enum quantity quantity;
    const char *device; /* interned; NULL for the job's part of the whole node */
    double total;
    struct series_point *points;
};

/* All zero is empty. */
struct series {
    uint32_t npoints;
    uint32_t room;
    struct series_span *spans;
    size_t ntracks;
    struct series_track *tracks;
};

void series_release(struct series *series);

static inline int64_t series_start_ms(const struct series *series, uint32_t point)
{
    return point > 0 ? series->spans[point - 1].end_ms : 0;
}

static inline int64_t series_length_ms(const struct series *series)
{
    return series_start_ms(series, series->npoints);
}

/* NULL if the series has no such track. */
const struct series_track *series_find(const struct series *series, enum quantity quantity,
                                       const char *device);

/* Append a point of which nothing is counted yet. It lasts at least a millisecond. */
int series_append(struct series *series, int64_t end_ms, bool at_edge);

/* Add an amount to the last point, and say how much of that point was counted. The first amount of
 * a quantity and device makes its track. Fails for want of memory or of tracks. */
int series_put(struct series *series, enum quantity quantity, const char *device, double amount,
               double counted);

/* Once the last point has its amounts: merge it with the one before if either is shorter than
 * least_ms, since a rate over so short a time is noise. A step's edge is given up only where two
 * lie that close together. */
void series_settle(struct series *series, int64_t least_ms);

#endif
