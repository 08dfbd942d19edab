/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps that started while no agent answered have left notes beside the socket. */
#ifndef JOBMETER_MISSED_STARTS_H
#define JOBMETER_MISSED_STARTS_H

#include "agent/node.h"

/* Start counting for those that still run. Returns whether there were any. */
bool take_missed_starts(struct node *node);

#endif
