/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Handing records, series, the node's report and the checkpoint over to delivery. */
#ifndef JOBMETER_PUBLISHER_H
#define JOBMETER_PUBLISHER_H

#include "agent/delivery/delivery.h"
#include "agent/records/live_rates.h"

/* Hands over the node's first report. NULL for want of memory. */
struct publisher *publisher_create(struct node *node, struct delivery *delivery,
                                   struct live_rates *live);
void publisher_destroy(struct publisher *publisher);

/* A step has started or ended, so the checkpoint is out of date. */
void publisher_note_change(struct publisher *publisher);

/* After the node has been read for such a change, or for a sample: hand over what is due. Returns
 * whether something is left that should not wait for the next sample. */
bool publish_change(struct publisher *publisher);
bool publish_sample(struct publisher *publisher);

/* The same for what was left. */
bool publish_rest(struct publisher *publisher);

/* After a sample, hand over everything. The last report also has the calibration. */
void publish_everything(struct publisher *publisher, bool is_last);

#endif
