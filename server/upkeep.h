/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The server's part of "jobmeter db prune", "forget" and "import": a database has one writer. Each
 * request does a small piece of the work, so that batches are stored in between, and a client that
 * stops leaves nothing half done. */
#ifndef JOBMETER_SERVER_UPKEEP_H
#define JOBMETER_SERVER_UPKEEP_H

#include "server/gate.h"

/* Returns false, and leaves the call, if it is for another path. Slurm's commands are ended once
 * stop_fd is readable. */
bool upkeep_answer(struct server *server, struct caller *caller, int stop_fd);

#endif
