/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /metrics, for Prometheus. Anyone gets the cluster's sums and the server's health. A series that
 * names a node, a partition, an account, a job or a user is only for the bearer of the token. */
#ifndef JOBMETER_SERVER_METRICS_H
#define JOBMETER_SERVER_METRICS_H

#include "server/call.h"

/* Answer the call, or refuse it. */
void metrics_answer(struct server *server, struct store *store, struct call *call);

#endif
