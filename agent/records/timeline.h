/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Extending a job's time series by what its steps have done since it was last extended. */
#ifndef JOBMETER_AGENT_TIMELINE_H
#define JOBMETER_AGENT_TIMELINE_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* What all jobs together have done after some time. */
struct jobs_growth {
    double since;
    struct tally of[NQUANTITIES];
    bool lacks_scan; /* a scan of /proc came too late, so SCOPE_STEP is not all there */
};

/* A rate over less time than this is noise, so a series has no shorter points. */
double timeline_least_seconds(const struct node *node);

/* Extend the series until the node's last reading, or the end of the job's last step. The same
 * amounts are added to the job's rates and to growth. */
void timeline_extend(const struct node *node, struct job *job, struct jobs_growth *growth);

/* Begin a step's part anew after a restart: what it counted before is not drawn again. */
void timeline_resume(const struct node *node, struct step *step);

#endif
