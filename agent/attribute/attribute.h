/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When the sources are read and their readings shared out.
 *
 * Before the owners of a CPU change, the CPU is read (by_cpu.c). That gives its counts to the
 * steps, and notes what each did on its socket. Once all of a socket's CPUs have been read, its
 * meters are read and split by those notes (by_socket.c). Both take microseconds, and happen while
 * a hook waits. Devices (by_device.c) and /proc (by_step.c) are slow, so they are only asked here,
 * and their readings are shared out when they arrive. */
#ifndef JOBMETER_ATTRIBUTE_H
#define JOBMETER_ATTRIBUTE_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

struct attribution *attribution_create(struct node *node);
void attribution_destroy(struct attribution *attribution);

/* What was counted outside steps. */
struct node_tallies {
    struct tally idle[NQUANTITIES];       /* what no job held, since the idle record began */
    struct tally unmeasured[NQUANTITIES]; /* what unmeasured steps held, likewise */
    struct tally metered[NQUANTITIES];    /* the sockets' and devices' meters themselves */
    struct tally recent[NQUANTITIES];     /* the same since the last sample */
};

struct node_tallies *node_tallies(const struct node *node);

/* Add a meter's reading for an interval to metered and recent. */
void attribute_metered(struct node *node, enum quantity quantity, const struct amount *amount,
                       double seconds);

/* When all CPUs were last read. */
double attribute_read_at(const struct node *node);

/* Read every CPU and socket. */
void attribute_all(struct node *node, double now);

/* The same, after reading what every step's own sources count. */
void attribute_sample(struct node *node, double now);

/* Read at least the step's CPUs, and ask for its devices. Its sockets may be read later. */
void attribute_step(struct node *node, const struct step *step, double now);

enum slow_sources {
    SLOW_PROCESSES = 1,
    SLOW_DEVICES = 2,
    SLOW_ALL_STEPS = 4, /* with SLOW_PROCESSES: also those whose cgroup has their CPU time */
};

/* Ask for a reading of those slow sources, and call back once it has been shared out or after so
 * many seconds. The call comes at once if there is nothing to wait for. Otherwise it comes
 * straight from the event loop or from attribute_finish(), so it may destroy steps. */
typedef void attribute_callback(bool is_fresh, void *arg);
void attribute_refresh(struct node *node, unsigned which, double max_wait,
                       attribute_callback *callback, void *arg);

/* For the rules: a slow source has answered. */
void attribute_note_answer(struct node *node);

/* For the agent's end: read the slow sources once more, waiting a moment for each. */
void attribute_finish(struct node *node);

#endif
