/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The server's part of "jobmeter db prune". Each request is one short transaction, so that batches
 * are stored in between. */
#ifndef JOBMETER_PRUNE_H
#define JOBMETER_PRUNE_H

#include "server/gate.h"

void prune_answer(struct server *server, struct caller *caller);

#endif
