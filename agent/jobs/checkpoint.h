/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's jobs and steps as bytes, so that a restart or an upgrade costs a marked gap and no
 * job. */
#ifndef JOBMETER_CHECKPOINT_H
#define JOBMETER_CHECKPOINT_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"
#include "common/bytes.h"

void checkpoint_save(const struct node *node, struct buffer *out);

/* Into a node without steps, from any format. Steps whose slurmstepd has gone come back as dead. */
int checkpoint_restore(struct node *node, struct bytes checkpoint, struct error *error);

/* For checkpoint_restore(): fill the job table from a checkpoint of release 0.1.0, without its
 * digest. Each job's started_at is how long it had run. Gives when the checkpoint was taken, by
 * protocol_now_ns(). */
int checkpoint_read_format_1(struct node *node, struct bytes in, int64_t *saved_ns);

#endif
