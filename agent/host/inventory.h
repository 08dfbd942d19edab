/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which CPUs and drivers the kernel has, cheaply enough to be asked at every sample. */
#ifndef JOBMETER_INVENTORY_H
#define JOBMETER_INVENTORY_H

#include <hwloc.h>
#include <stdbool.h>
#include <stdint.h>

/* All zero before the first update. */
struct inventory {
    hwloc_bitmap_t online;
    hwloc_bitmap_t lost; /* the CPUs that the last update found gone */
    uint64_t drivers;    /* a hash of the PMUs, energy meters and MSR devices */
    uint64_t uevents;    /* the kernel's count when that was taken; 0 if not known */
    bool has_watchdog;   /* the NMI watchdog takes a counter; not among the changes */
};

/* Returns whether anything has changed. */
bool inventory_update(struct inventory *inventory);
void inventory_release(struct inventory *inventory);

#endif
