/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When the node checks itself, and what comes of it. */
#ifndef JOBMETER_SELF_CHECK_SCHEDULE_H
#define JOBMETER_SELF_CHECK_SCHEDULE_H

#include "agent/delivery/delivery.h"
#include "agent/node.h"

/* Reads the last result from state_dir, and withholds what failed in it. From then on it follows
 * the node's events. NULL for want of memory. */
struct schedule *schedule_create(struct node *node, struct delivery *delivery);

/* End a check that is under way, as a step would. Both take NULL. */
void schedule_stop(struct schedule *schedule);
void schedule_destroy(struct schedule *schedule);

#endif
