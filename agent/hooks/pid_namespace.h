/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A slurmstepd in a PID namespace, as under namespace/linux or in a container, knows its processes
 * by ids that are other processes' for the agent. */
#ifndef JOBMETER_PID_NAMESPACE_H
#define JOBMETER_PID_NAMESPACE_H

#include <sys/types.h>

#include "common/protocol.h"

/* Replace the request's process ids by the agent's, or by 0 where those cannot be found. sender is
 * the process that the kernel says has sent it, or 0. */
void pid_namespace_translate(struct request *request, pid_t sender);

#endif
