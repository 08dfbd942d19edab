/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread that keeps the roll-ups current, in time that nothing else wants. */
#ifndef JOBMETER_ROLLUP_THREAD_H
#define JOBMETER_ROLLUP_THREAD_H

#include "server/server.h"

struct rollup_thread *rollup_thread_create(struct server *server, struct error *error);
void rollup_thread_destroy(struct rollup_thread *thread);

#endif
