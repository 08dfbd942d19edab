/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Intervals, deadlines and ages come from a clock that never steps; the wall clock only labels. */
#ifndef JOBMETER_CLOCK_H
#define JOBMETER_CLOCK_H

#include <stdint.h>
#include <time.h>

/* MUNGE refuses a host whose wall clock is further off than this. */
#define MAX_CLOCK_SKEW_S 300

static inline double clock_seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double steady_seconds(void)
{
    return clock_seconds(CLOCK_MONOTONIC);
}

static inline int64_t epoch_ms(void)
{
    return (int64_t)(clock_seconds(CLOCK_REALTIME) * 1000);
}

#endif
