/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rates of a job over time, summed from its nodes' series. Pure arithmetic. */
#ifndef JOBMETER_TIMELINE_H
#define JOBMETER_TIMELINE_H

#include "cli/profile/balance.h"
#include "common/series.h"

#define TIMELINE_BINS 240

struct timeline {
    int64_t start_ms, end_ms;
    size_t nseries;
    double covered_ms[TIMELINE_BINS];  /* by the series that covers most of the bin */
    double expected_ms[TIMELINE_BINS]; /* by all series together */
    struct track {
        size_t nseries; /* that ever counted this quantity */
        double amounts[TIMELINE_BINS];
        double missing_ms[TIMELINE_BINS];
    } tracks[NQUANTITIES];
};

/* The rates that are drawn. */
struct timeline_rate {
    const char *label;
    enum quantity quantity;
    const char *unit;       /* NULL for a count of CPUs */
    enum node_figure total; /* the quantity among a node's figures */
};

#define TIMELINE_RATES 4
extern const struct timeline_rate timeline_rates[TIMELINE_RATES];

char *timeline_format(char out[FORMAT_SIZE], const struct timeline_rate *rate, double value);

/* What the top of a chart stands for: the highest rate, or for busy CPUs all the job's cores. */
double timeline_top(const struct timeline_rate *rate, double highest,
                    const struct figure figures[NFIGURES]);

void timeline_init(struct timeline *timeline, int64_t start_ms, int64_t end_ms);

/* Add a series that started at start_ms. If it goes on, the time after its end is not yet known,
 * rather than idle. */
void timeline_add(struct timeline *timeline, const struct series *series, int64_t start_ms,
                  bool goes_on);

/* Fill count rates, which must divide TIMELINE_BINS, with the amount a second in each part of the
 * time; NAN where it was not counted. Returns the highest, or NAN if there is none. */
double timeline_read(const struct timeline *timeline, enum quantity quantity, double *rates,
                     size_t count);

/* How many series counted the quantity. */
size_t timeline_sources(const struct timeline *timeline, enum quantity quantity);

#endif
