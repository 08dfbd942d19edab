/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/extent.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_LAG_SHARE 0.1

double span_cores(const struct record_span *span)
{
    return span->cpus / fmax(1, span->threads_per_core);
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_node(const void *left, const void *right)
{
    const struct record_span *a = left, *b = right;

    return a->node != b->node ? compare(a->node, b->node) : compare(a->began_ms, b->began_ms);
}

/* Seconds that one node's spans cover, and that lie between their first start and last end. */
static double covered(const struct record_span *spans, size_t count, bool with_extern,
                      double *reached)
{
    double seconds = 0;

    *reached = 0;
    for (size_t i = 0; i < count; i++) {
        double start = (double)(spans[i].began_ms - spans[0].began_ms) / 1000;
        double end = start + spans[i].elapsed;

        if (spans[i].is_extern && !with_extern)
            continue;
        seconds += fmax(0, end - fmax(start, *reached));
        *reached = fmax(*reached, end);
    }
    return seconds;
}

/* For how long the node's job was suspended in the seconds that its spans cover. A script lasts as
 * long as the job, but a step can work on while it is stopped. Other steps may follow each other or
 * overlap, so their mean share is taken. */
static double suspended_in(const struct record_span *spans, size_t count, double seconds)
{
    double of_script = NAN, suspended = 0, elapsed = 0, longest_run = 0;

    for (const struct record_span *span = spans; span < spans + count; span++) {
        if (span->is_script)
            of_script = fmax(of_script, span->suspended);
        else
            longest_run = fmax(longest_run, span_ran(span));
        suspended += span->suspended;
        elapsed += span->elapsed;
    }
    if (!isnan(of_script))
        return fmax(0, fmin(of_script, seconds - longest_run));
    return suspended > 0 ? seconds * suspended / elapsed : 0;
}

static void add_node(struct extent *extent, const struct record_span *spans, size_t count)
{
    double width, seconds = covered(spans, count, true, &width), core_seconds = 0;
    double suspended = suspended_in(spans, count, seconds), ran = seconds - suspended;
    double threads = fmax(1, spans->threads_per_core);
    uint32_t cpus = 0, job_cpus = 0, gpus = 0;
    bool has_script = false;

    for (const struct record_span *span = spans; span < spans + count; span++) {
        cpus = MAX(cpus, span->cpus);
        if (!extent->is_of_step)
            job_cpus = MAX(job_cpus, MAX(span->job_cpus, span->is_script ? span->cpus : 0));
        gpus = MAX(gpus, span->gpus);
        core_seconds += span_cores(span) * span_ran(span);
        extent->cpu_time += span->cpu_time;
        has_script |= span->is_script;
        extent->lacks_records |= span->job_steps > count;
        extent->running += span->running;
        extent->start_ms = MIN(extent->start_ms, span->start_ms);
        extent->end_ms = MAX(extent->end_ms, span->end_ms);
    }
    double cores = MAX(cpus, job_cpus) / threads;

    extent->nodes++;
    extent->nodes_with_script += has_script;
    extent->longest = fmax(extent->longest, seconds);
    extent->widest = fmax(extent->widest, width);
    extent->suspended = fmax(extent->suspended, suspended);
    extent->ran = fmax(extent->ran, ran);
    extent->node_seconds += ran;
    extent->core_seconds += fmin(core_seconds, cores * ran);
    extent->narrowest = fmin(extent->nodes == 1 ? INFINITY : extent->narrowest, width - suspended);
    extent->longest_tasks = fmax(extent->longest_tasks, covered(spans, count, false, &width));
    extent->cpus += cpus;
    extent->gpus += gpus;
    extent->cores += cores;
    extent->nodes_sized += job_cpus > 0;
    extent->threads_per_core = fmax(extent->threads_per_core, threads);
}

/* A node that started late is short too, and one whose clock is off seems to end early. Only one
 * that lags is both. */
static void add_lag(struct extent *extent, const struct record_span *spans, size_t count)
{
    double width, lag = extent->longest - covered(spans, count, true, &width);
    bool running = false;

    for (const struct record_span *span = spans; span < spans + count; span++) {
        running |= span->running;
        lag = fmin(lag, (double)(extent->end_ms - span->end_ms) / 1000);
    }
    lag = running ? lag : 0;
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

/* An agent of release 0.1.0 tells only the wall clock. */
static void choose_clock(struct record_span *spans, size_t count)
{
    bool all_steady = true;

    for (size_t i = 0; i < count; i++)
        all_steady &= spans[i].steady_ms > 0;
    for (size_t i = 0; i < count; i++)
        spans[i].began_ms = all_steady ? spans[i].steady_ms : spans[i].start_ms;
}

static struct extent measure(struct record_span *spans, size_t count, bool is_of_step)
{
    struct extent extent = {.is_of_step = is_of_step, .threads_per_core = 1};

    if (count == 0)
        return extent;
    extent.start_ms = extent.end_ms = spans[0].start_ms;
    choose_clock(spans, count);
    qsort(spans, count, sizeof *spans, by_node);
    each_node(&extent, spans, count, add_node);
    each_node(&extent, spans, count, add_lag);
    return extent;
}

struct extent extent_of(struct record_span *spans, size_t count)
{
    return measure(spans, count, false);
}

struct extent extent_of_step(struct record_span *spans, size_t count)
{
    return measure(spans, count, true);
}

double extent_allow_for_lag(struct extent *extent)
{
    double mean = extent->lag / fmax(1, (double)extent->nodes);

    if (extent->longest_lag > fmin(MAX_LAG_SHARE * extent->longest, SILENT_SECONDS)) {
        extent->core_seconds += mean * extent->cores;
        return mean / extent->longest;
    }
    extent->longest -= mean;
    extent->longest_tasks = fmin(extent->longest_tasks, extent->longest);
    extent->ran = fmax(0, extent->ran - mean);
    extent->widest -= mean;
    extent->end_ms -= llround(1000 * mean);
    return 0;
}
