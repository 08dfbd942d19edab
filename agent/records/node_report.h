/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's report: what the node is, and what it is doing now. */
#ifndef JOBMETER_NODE_REPORT_H
#define JOBMETER_NODE_REPORT_H

#include "agent/records/live_rates.h"
#include "common/net/report.h"

/* Everything but the interval and the calibration, with nominal peaks. Call report_release
 * afterwards. */
void describe_node(const struct node *node, const struct live_rates *live,
                   struct node_report *report);

#endif
