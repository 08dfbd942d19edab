/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/extent.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PART_TIME_SECONDS 5
#define PART_TIME_SHARE 0.02
#define MAX_LAG_SHARE 0.1

bool is_part_time(double seconds, double job_seconds)
{
    return job_seconds - seconds > PART_TIME_SECONDS + PART_TIME_SHARE * job_seconds;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_start(const void *a, const void *b)
{
    return compare(((const struct record_span *)a)->start_ms,
                   ((const struct record_span *)b)->start_ms);
}

static int by_node(const void *a, const void *b)
{
    int order =
        compare(((const struct record_span *)a)->node, ((const struct record_span *)b)->node);

    return order ? order : by_start(a, b);
}

/* Seconds that spans in order of their starts cover. */
static double covered(const struct record_span *spans, size_t count)
{
    double seconds = 0, reached = 0;

    for (size_t i = 0; i < count; i++) {
        double start = (double)(spans[i].start_ms - spans[0].start_ms) / 1000;
        double end = start + spans[i].elapsed;

        seconds += fmax(0, end - fmax(start, reached));
        reached = fmax(reached, end);
    }
    return seconds;
}

static void add_node(struct extent *extent, const struct record_span *spans, size_t count)
{
    double seconds = covered(spans, count);
    uint32_t cpus = 0, gpus = 0;

    for (const struct record_span *span = spans; span < spans + count; span++) {
        cpus = span->cpus > cpus ? span->cpus : cpus;
        gpus = span->gpus > gpus ? span->gpus : gpus;
        extent->running += span->running;
        if (span->end_ms > extent->end_ms)
            extent->end_ms = span->end_ms;
    }
    extent->nodes++;
    extent->longest = fmax(extent->longest, seconds);
    extent->node_seconds += seconds;
    extent->cpus += cpus;
    extent->gpus += gpus;
}

/* A node that started late is short too, and one whose clock is off seems to end early. Only one
 * that lags is both. */
static void add_lag(struct extent *extent, const struct record_span *spans, size_t count)
{
    double seconds = covered(spans, count), lag = extent->longest - seconds;
    bool running = false;

    for (const struct record_span *span = spans; span < spans + count; span++) {
        running |= span->running;
        lag = fmin(lag, (double)(extent->end_ms - span->end_ms) / 1000);
    }
    lag = running ? lag : 0;
    extent->shortest = fmin(extent->shortest, seconds + lag);
    extent->longest_lag = fmax(extent->longest_lag, lag);
    extent->lag += lag;
}

static void each_node(struct extent *extent, const struct record_span *spans, size_t count,
                      void (*add)(struct extent *, const struct record_span *, size_t))
{
    for (size_t first = 0, next = 1; first < count; next++) {
        if (next == count || spans[next].node != spans[first].node) {
            add(extent, spans + first, next - first);
            first = next;
        }
    }
}

struct extent extent_of(struct record_span *spans, size_t count)
{
    struct extent extent = {0};

    if (count == 0)
        return extent;
    qsort(spans, count, sizeof *spans, by_start);
    extent.start_ms = extent.end_ms = spans[0].start_ms;
    extent.any_node = covered(spans, count);
    qsort(spans, count, sizeof *spans, by_node);
    each_node(&extent, spans, count, add_node);
    extent.shortest = extent.longest;
    each_node(&extent, spans, count, add_lag);
    return extent;
}

void extent_allow_for_lag(struct extent *extent, struct amounts *total)
{
    double mean = extent->lag / fmax(1, (double)extent->nodes);

    if (extent->longest_lag > fmin(MAX_LAG_SHARE * extent->longest, SILENT_SECONDS)) {
        amounts_limit(total, false, 1 - mean / extent->longest,
                      "some nodes' last reports are older than the others'");
    } else {
        extent->longest -= mean;
        extent->end_ms -= llround(1000 * mean);
    }
}
