/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The self-check's trials: each kernel of known work in turn, on one CPU, counted by the plans and
 * meters that jobs get. The agent goes on answering hooks meanwhile. */
#ifndef JOBMETER_SELF_CHECK_TRIALS_H
#define JOBMETER_SELF_CHECK_TRIALS_H

#include "agent/node.h"
#include "common/self_check.h"

enum trials_end {
    TRIALS_OVER, /* or given up for now: the check's problem then says why */
    TRIALS_CRASHED,
};

typedef void trials_callback(enum trials_end end, void *arg);

/* They write their verdicts and problems into *check. NULL for want of memory. */
struct trials *trials_create(struct node *node, struct self_check *check, trials_callback *callback,
                             void *arg);
void trials_destroy(struct trials *trials);

/* The subjects that the node counts. */
unsigned trials_subjects(const struct trials *trials);

/* Go on from where the last ones were stopped. The node must have no step. The call comes within
 * three seconds, and may come at once. */
void trials_start(struct trials *trials);

/* Kill the child and give the counters back. No call follows. */
void trials_stop(struct trials *trials);

/* Have the next ones start from the beginning. */
void trials_rewind(struct trials *trials);

#endif
