/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rates of a job over time, summed from its nodes' series into bins. Pure arithmetic.
 *
 * - Bins are nearly equal, but a bin ends where a step starts or ends, so that no step's work is
 *   drawn under its neighbour.
 * - Where some of a quantity was not counted, its bin is a gap, not a dip.
 * - A node that never counts a quantity leaves no gap: the rate is then of fewer nodes. */
#ifndef JOBMETER_TIMELINE_H
#define JOBMETER_TIMELINE_H

#include "common/series.h"
#include "report/format.h"

#define TIMELINE_MAX_BINS 240

/* The details that are drawn all the same, where a job has enough of them to see. */
#define TIMELINE_DETAILS (BIT(Q_MEMORY_PEAK) | BIT(Q_IO_READ_BYTES) | BIT(Q_IO_WRITE_BYTES))

/* All zero before timeline_init(). */
struct timeline {
    const char *node, *device; /* if the caller sets them, only that node's or its device's rates */
    int64_t origin_ms;         /* from which times are told: the first edge, unless it is zoomed */
    size_t nbins;
    int64_t edges_ms[TIMELINE_MAX_BINS + 1];
    size_t nseries;
    double covered_ms[TIMELINE_MAX_BINS]; /* by the node that covers most of the bin */

    /* Of the node whose series are being added. */
    double node_ms[TIMELINE_MAX_BINS];
    bit_set node_tracks;

    struct track {
        size_t nnodes; /* that ever counted this quantity */
        double amounts[TIMELINE_MAX_BINS];
        double counted_ms[TIMELINE_MAX_BINS], expected_ms[TIMELINE_MAX_BINS];
    } tracks[NQUANTITIES];
};

/* Fill in the quantities that are drawn, in their order, and return how many they are. */
size_t timeline_quantities(enum quantity drawn[NQUANTITIES]);

/* A quantity's rate, with its unit. Seconds a second are a count, as of busy CPUs. */
char *timeline_format(char out[FORMAT_SIZE], enum quantity quantity, double rate);

void timeline_init(struct timeline *timeline, size_t nbins, int64_t start_ms, int64_t end_ms);

/* Before the first series: move the nearest edge between two bins to that time. */
void timeline_add_edge(struct timeline *timeline, int64_t time_ms);

/* Add a series that started at start_ms. One node's series come together. */
void timeline_add(struct timeline *timeline, const struct series *series, int64_t start_ms);

/* After a node's last series. The time from unknown_ms on is not yet reported, rather than idle. */
void timeline_end_node(struct timeline *timeline, int64_t unknown_ms);

/* Fill in each bin's amount a second, or for a maximum its highest value; NAN for a gap. Returns
 * the highest, or NAN if there is none. */
double timeline_read(const struct timeline *timeline, enum quantity quantity, double *rates);

/* Whether the quantity was counted and, if it is a detail, ever came to much. */
bool timeline_shows(const struct timeline *timeline, enum quantity quantity);

#endif
