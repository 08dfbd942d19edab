/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps SQLite's write-ahead log small. The log starts over only at a moment when no query is open,
 * so one query that stays open, or short ones that overlap, would let it grow for ever.
 *
 * Once the log is large, the guard makes such a moment: new queries wait until the open ones have
 * ended. Only if the log nears its limit does the guard end them. The writer never waits for a
 * query. */
#ifndef JOBMETER_LOG_GUARD_H
#define JOBMETER_LOG_GUARD_H

#include <sys/queue.h>

#include "server/server.h"

/* One open query. */
struct reading {
    atomic_bool must_end;
    double since;
    TAILQ_ENTRY(reading) link;
};

struct log_guard *log_guard_create(struct server *server);
void log_guard_destroy(struct log_guard *guard);

/* Before a query's first statement, and after its last. Entering may wait for a few seconds. */
void log_guard_enter(struct log_guard *guard, struct reading *reading);
void log_guard_leave(struct log_guard *guard, struct reading *reading);

#endif
