/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The starts and ends of steps that plugins left as notes, because no agent answered. */
#ifndef JOBMETER_NOTES_H
#define JOBMETER_NOTES_H

#include "agent/node.h"

/* Act on them and remove them, and also what prologs left long ago. Returns whether a step has
 * started or ended. */
bool take_notes(struct node *node);

#endif
