/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Random pauses, so that a cluster's nodes do not all act at one moment. */
#ifndef JOBMETER_RANDOM_H
#define JOBMETER_RANDOM_H

#include <stdint.h>
#include <sys/random.h>

#include "common/clock.h"

/* Early in a boot the kernel has no random bytes yet, and the clock has to do. */
static inline double random_between(double least, double most)
{
    uint16_t luck = 0;

    if (getrandom(&luck, sizeof luck, GRND_NONBLOCK) < 0)
        luck = (uint16_t)(steady_seconds() * 1e3);
    return least + (most - least) * luck / UINT16_MAX;
}

#endif
