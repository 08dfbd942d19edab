/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's own list of nodes, against which the agents' reports are held. A node that Slurm has
 * powered down, or no longer has, is off rather than silent; and one that it has but that never
 * reported lacks its agent. Slurm is asked often only while some node is late with its reports. */
#ifndef JOBMETER_NODE_LIST_H
#define JOBMETER_NODE_LIST_H

#include "server/server.h"

/* All zero at first. */
struct node_list {
    double next_look, next_listing; /* steady seconds */
    bool has_unreported;
};

/* Do what is due. The interval is the poller's. */
void node_list_refresh(struct node_list *list, struct server *server, int stop_fd, double interval);

#endif
