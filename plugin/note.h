/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests left as files for an agent that comes later. common/protocol.h describes them. */
#ifndef JOBMETER_NOTE_H
#define JOBMETER_NOTE_H

#include <stdbool.h>

#include "common/protocol.h"

/* Each takes the path of the agent's socket. None fails in a way that the step must know of. */

/* Let the agent find this process from another PID namespace. Returns a descriptor to keep open
 * until the step has ended, or -1. */
int note_register(const char *socket, const struct request *request);

/* Returns whether it was written. There is no room for a goodbye once too many wait. */
bool note_leave(const char *socket, const struct request *request);

/* Take back the note of the step's start. Returns false if an agent has taken it. */
bool note_withdraw(const char *socket, const struct request *request);

#endif
