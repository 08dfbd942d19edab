/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Everything but batches: queries, the status, /metrics and upkeep. Each runs on a thread and a
 * database connection of its own, so a long one holds up neither another nor the writer. */
#ifndef JOBMETER_READERS_H
#define JOBMETER_READERS_H

#include "server/pool.h"

#define PATH_METRICS "/metrics"

#define READER_PATIENCE_S 600

struct readers *readers_create(struct server *server);

/* The calls must have been hung up, which ends their queries. */
void readers_destroy(struct readers *readers);

void readers_submit(struct readers *readers, struct call *call);

#endif
