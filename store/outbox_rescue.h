/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Moving what is left of a damaged outbox into a new one. The damaged file is first PATH.damaged,
 * so that a crash or a full disk only puts the rescue off, and afterwards PATH.corrupt. */
#ifndef JOBMETER_OUTBOX_RESCUE_H
#define JOBMETER_OUTBOX_RESCUE_H

#include "store/sql.h"

/* The file must be closed. */
void outbox_set_aside(const char *path);

/* If a damaged file waits beside this outbox, take its items and its checkpoint, and count those
 * of its items that are lost. A failure is the connection's. */
void outbox_rescue(struct sql *outbox);

#endif
