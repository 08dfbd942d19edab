/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The program that does known work, as a harmless child of the agent: at idle priority, with
 * bounded memory, and first in line if memory runs out. Nothing here waits for it. */
#ifndef JOBMETER_SELF_CHECK_CHILD_H
#define JOBMETER_SELF_CHECK_CHILD_H

#include <event2/event.h>
#include <stdbool.h>

/* jobmeterd takes this and the program's arguments, to limit itself and become that program. */
#define KNOWN_WORK_OPTION "--known-work"

/* What a kernel may stream through. It fits the unit's MemoryMax beside the agent. */
#define CHILD_ARRAY_BYTES ((size_t)256 << 20)

#define CHILD_MAX_ARGUMENTS 3

struct child_calls {
    void (*line)(const char *line, void *arg); /* of its output, without the end */
    void (*ended)(int wait_status, void *arg);
};

/* NULL for want of memory. */
struct child *child_create(struct event_base *base, const struct child_calls *calls, void *arg);
void child_destroy(struct child *child);

/* The arguments end with NULL. Fails while the last process is still there. */
int child_start(struct child *child, const char *const *arguments);

/* Ask for so many seconds of work; or for no more, upon which it ends. */
void child_ask(struct child *child, double seconds);
void child_dismiss(struct child *child);

/* No call follows. */
void child_kill(struct child *child);

/* The child's own side. argv starts with KNOWN_WORK_OPTION. Returns only if it fails. */
int child_main(char **argv);

#endif
