/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's Unix socket, and the plugins' connections to it. */
#ifndef JOBMETER_LISTENER_H
#define JOBMETER_LISTENER_H

#include "agent/hooks/serve.h"

struct listener;

/* Claim the socket's path, which fails if another agent has. Plugins are turned away at once,
 * rather than kept waiting, until listener_start. */
struct listener *listener_create(const char *path, struct error *error);
int listener_start(struct listener *listener, const struct service *service, struct error *error);

/* Serves what has already arrived. The steps whose connections this closes have not died. */
void listener_close(struct listener *listener);

/* After listener_close: give up the claim. */
void listener_destroy(struct listener *listener);

#endif
