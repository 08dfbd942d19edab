/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rates of the last sample, of each job and of the whole node. */
#ifndef JOBMETER_LIVE_RATES_H
#define JOBMETER_LIVE_RATES_H

#include "agent/records/timeline.h"

struct live_rates {
    struct jobs_growth growth; /* since the last sample */
    bool devices_were_late;    /* for the last sample */
    double rates[NQUANTITIES]; /* the node's; NAN if not counted */
};

void live_rates_init(struct live_rates *live, const struct node *node);

/* After a sample: extend every job's series, and work out all the rates. */
void live_rates_sample(struct live_rates *live, struct node *node);

#endif
