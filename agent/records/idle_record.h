/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The record of what no job held on the node, and beside it that of what unmeasured steps held.
 * A new one begins at each whole hour of UTC, and
 * when the node or its cluster gets another name. */
#ifndef JOBMETER_IDLE_RECORD_H
#define JOBMETER_IDLE_RECORD_H

#include "agent/delivery/delivery.h"
#include "agent/node.h"

struct idle_record {
    struct origin origin;
    double started_at;
    uint32_t revision;
};

void idle_record_begin(struct idle_record *idle, struct node *node);

/* Whether its hour has passed, or the wall clock has been set back. */
bool idle_record_is_over(const struct idle_record *idle);

double seconds_to_next_hour(void);

/* Hand it over as it stands, and begin the next if it is over. */
void idle_record_put(struct idle_record *idle, struct node *node, struct delivery *delivery);

#endif
