/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Storing what report/model/node_review.h finds. */
#ifndef JOBMETER_SERVER_REVIEW_H
#define JOBMETER_SERVER_REVIEW_H

#include "server/rollup_maker.h"

/* It reads and writes as the making of roll-ups does. */
int review_nodes(const struct rollup_maker *maker, int64_t now, struct error *error);

#endif
