/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary by hour, day, month or year, as values for a chart: one for every period of its window,
 * also for those in which nothing is on record. */
#ifndef JOBMETER_TREND_H
#define JOBMETER_TREND_H

#include "report/model/summary.h"

#define TREND_MAX_PERIODS 128

enum trend_track {
    /* What the jobs used in each period. */
    TREND_CPU_SECONDS,
    TREND_GPU_SECONDS,
    TREND_ENERGY,
    /* Means over each period, of jobs and idle time together. */
    TREND_POWER,
    TREND_FLOPS,
    TREND_BANDWIDTH,
    TREND_CPUS,
    TREND_GPUS,
    TREND_GPU_FLOPS,
    NTREND_TRACKS,
};

struct trend {
    const struct summary *summary;
    size_t count;
    struct trend_period {
        struct period period; /* cut at the window's edges, and at the present */
        const struct trend_caveat {
            const char *subject, *reason;
        } * caveat; /* why all its means are partial or unavailable, or NULL */
        struct trend_value {
            struct amount whole;
            struct amount part; /* the jobs' power, or what was busy of the CPUs or GPUs held */
        } values[NTREND_TRACKS];
    } periods[];
};

/* The key whose periods suit a chart of that window. */
enum summary_key trend_key(const struct query *window, int64_t now);

/* The summary has been loaded by that key alone, and must outlast the result, which is for free().
 */
struct trend *trend_create(const struct summary *summary, struct error *error);

#endif
