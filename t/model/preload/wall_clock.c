/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The switch "wall": the node's wall clock is that many seconds ahead of the machine's. */
#include <pthread.h>
#include <sys/time.h>
#include <time.h>

#include "t/model/preload/preload.h"

time_t wall_clock_offset(void)
{
    return node ? (time_t)node->switches.wall : 0;
}

EXPORT time_t time(time_t *result)
{
    time_t now = REAL(time)(NULL) + wall_clock_offset();

    if (result)
        *result = now;
    return now;
}

EXPORT int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    int result = REAL(gettimeofday)(now, zone);

    now->tv_sec += wall_clock_offset();
    return result;
}

/* Slurm gives these deadlines by the wall clock. One on a steady clock lies decades before any. */
EXPORT int pthread_cond_timedwait(pthread_cond_t *restrict condition,
                                  pthread_mutex_t *restrict mutex,
                                  const struct timespec *restrict deadline)
{
    struct timespec real = *deadline;

    if (real.tv_sec < REAL(time)(NULL) / 2)
        return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, deadline);
    real.tv_sec -= wall_clock_offset();
    return pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, &real);
}
