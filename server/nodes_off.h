/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node that Slurm has powered down, or no longer has, is off rather than silent. Slurm is asked
 * only while some node is late with its reports. */
#ifndef JOBMETER_NODES_OFF_H
#define JOBMETER_NODES_OFF_H

#include "server/server.h"

/* Returns the seconds until the next call is due. The interval is the poller's. */
double nodes_off_refresh(struct server *server, int stop_fd, double interval);

#endif
