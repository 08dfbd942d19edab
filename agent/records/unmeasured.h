/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps that the admin's "measure = no" leaves out. Their sockets and GPUs are shared out as ever,
 * since other jobs' shares depend on that. But what they are given moves on to one nameless line of
 * the node, and their own records say only that they ran. */
#ifndef JOBMETER_UNMEASURED_H
#define JOBMETER_UNMEASURED_H

#include "agent/jobs/step.h"
#include "agent/node.h"

/* Move what such a step has been given to the node's line. Other steps are left alone. */
void unmeasured_take(struct node *node, struct step *step);

#endif
