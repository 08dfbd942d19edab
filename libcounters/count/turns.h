/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events that share one counter, each for the time between some reads.
 *
 * The kernel's own multiplexing would interrupt the CPU at every tick and make all its counts
 * estimates. That is too dear for events that are needed only now and then: the signs of work that
 * a quantity misses, and the share of reads that another socket serves. */
#ifndef COUNTERS_TURNS_H
#define COUNTERS_TURNS_H

#include "libcounters/backends/backend.h"

/* Choose the event that has the first turn. Call it before the slot opens. */
void turns_begin(struct slot *slot);

/* After a read that gave these counts: hand the counter on, if it is time. */
void turns_advance(struct slot *slot, const struct sample *delta);

#endif
