/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work on CPUs that no step owns: jobs older than the agent, logins, the tasks of a slurmstepd
 * that was killed. The meters show it, and it is not to be charged to the socket's jobs. */
#ifndef JOBMETER_UNOWNED_LOAD_H
#define JOBMETER_UNOWNED_LOAD_H

#include "agent/node.h"

/* Whether there are meters to share out, and CPUs that no step owns. */
bool unowned_load_is_possible(const struct node *node);

/* Find how busy the free CPUs have been, from the CPUs' times that have just been read. */
void unowned_load_update(struct node *node);

/* How many of the socket's free CPUs were then busy; 0 for what a node's daemons do. */
double unowned_load_of(const struct node *node, const struct counters_domain *socket);

/* What has run on free CPUs so far has ended, and says nothing of the time to come. */
void unowned_load_forget(struct node *node);

#endif
