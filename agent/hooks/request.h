/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checking what a plugin sent. */
#ifndef JOBMETER_REQUEST_H
#define JOBMETER_REQUEST_H

#include <sys/types.h>

#include "common/log.h"
#include "common/protocol.h"

/* Root is, and so is the user who runs the agent. */
bool request_is_trusted(uid_t sender);

/* Whether a packet of that size is a request that the agent can act on. Afterwards its texts end
 * in NUL and its numbers are in range. */
int request_check(struct request *request, size_t size, struct error *error);

#endif
