/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the sources of network ports and file systems: from each device's two byte counters to what
 * it moved since the last round. */
#ifndef JOBMETER_TRAFFIC_H
#define JOBMETER_TRAFFIC_H

#include "agent/sources/source.h"

#define NO_FILE_SYSTEM_REASON "the node has no Lustre, GPFS or NFS mount"

/* One device's counters, as they stand. */
struct byte_counts {
    const char *kind, *name, *model;
    const char *identity; /* if set, it tells devices apart, and the name does not */
    uint64_t in, out;
    const char *problem; /* if set, why there are no counts */
    int layout;          /* counts of different layouts cannot be subtracted */
    bool began_at_zero;  /* when the device appeared, as a new mount's do */
};

struct traffic;

/* Calls traffic_put() for each device. Returns NULL, or why they could not be listed. */
typedef const char *traffic_lister(struct traffic *traffic);

/* With traffic_read() and free(), these make a source. */
void *traffic_open(traffic_lister *list, enum quantity in, enum quantity out, struct amount *lack);
void traffic_read(void *self, struct sink *sink);

/* A device that a round has already had is skipped. */
void traffic_put(struct traffic *traffic, const struct byte_counts *counts);

#endif
