/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libevent's timers, in seconds. */
#ifndef JOBMETER_TIMER_H
#define JOBMETER_TIMER_H

#include <event2/event.h>
#include <math.h>
#include <stdint.h>

static inline void timer_arm(struct event *timer, double seconds)
{
    int64_t microseconds = (int64_t)ceil(fmax(0, seconds) * 1e6);

    evtimer_add(timer, (&(struct timeval){microseconds / 1000000, microseconds % 1000000}));
}

static inline void timer_free(struct event *timer)
{
    if (timer)
        event_free(timer);
}

#endif
