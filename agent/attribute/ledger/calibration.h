/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the ledgers have learnt, as JSON for the checkpoint and for the server, which keeps it for
 * nodes without a disk. */
#ifndef JOBMETER_CALIBRATION_H
#define JOBMETER_CALIBRATION_H

#include "agent/node.h"

/* The caller releases the result; NULL when out of memory. */
json_t *calibration_to_json(const struct node *node);

/* Adopt it for each socket of which it has seen more than the node has, if it is sound and for
 * this hardware. */
void calibration_adopt(struct node *node, const json_t *json);

#endif
