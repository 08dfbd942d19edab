/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's links to other processes: each is a descriptor, and the event that reads it. */
#ifndef JOBMETER_LINK_H
#define JOBMETER_LINK_H

#include <event2/event.h>
#include <sys/types.h>

/* Start the agent's own program again, which is in memory, so that no disk is waited for. The
 * other end of a new socket of that type is its descriptors from 0 to last_stream. Returns NULL,
 * or sets *pid. */
struct event *link_spawn(struct event_base *base, int socket_type, int last_stream,
                         char *const argv[], event_callback_fn on_readable, void *arg, pid_t *pid);

/* Free the event, if there is one, close its descriptor, and set *link to NULL. */
void link_close(struct event **link);

#endif
