/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A slow source in a process of its own, which the agent can kill and start again. So a vendor's
 * library that hangs, crashes or has been replaced costs only that source's numbers. */
#ifndef JOBMETER_HELPER_H
#define JOBMETER_HELPER_H

#include <event2/event.h>

#include "agent/sources/source.h"

/* jobmeterd takes this, a source's name and its setting as its arguments, to be that helper. */
#define HELPER_OPTION "--helper"

struct helper_calls {
    /* One reading of a round, taken at that time of the steady clock. */
    void (*reading)(const struct reading *reading, double at, void *arg);
    /* A round is over. lack is NULL, or says why the source could not be read. */
    void (*done)(const struct amount *lack, void *arg);
};

/* No process runs until the first round. NULL for want of memory. */
struct helper *helper_create(struct event_base *base, const struct source *source,
                             const struct helper_calls *calls, void *arg);
void helper_destroy(struct helper *helper);

/* What the source finds in its sink in the rounds that begin from now on. It is not copied. */
#define HELPER_MAX_REQUEST 4096
void helper_set_request(struct helper *helper, const void *request, size_t size);

/* Begin a round of readings, and start the process if there is none. If a round is under way,
 * another follows it. This never waits, but a round that fails may be over before it returns. */
void helper_ask(struct helper *helper, const char *setting);

/* End the process, and any round with it. No call follows. */
void helper_stop(struct helper *helper);

/* When the round that ended last was asked for, or 0; and whether one is under way. */
double helper_asked_at(const struct helper *helper);
bool helper_is_busy(const struct helper *helper);

/* Wait at most so many seconds for the rounds under way. Only for the agent's start and end. */
void helper_await(struct helper *helper, double seconds);

/* The CPU time that its processes have used. */
double helper_cpu_time(const struct helper *helper);

/* The helper's own side. Returns its exit status. */
int helper_main(const char *source_name, const char *setting);

#endif
