/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which steps a GPU's reading goes to. */
#ifndef JOBMETER_GPU_HOLDERS_H
#define JOBMETER_GPU_HOLDERS_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* One of Slurm's GPUs over one interval. */
struct holding {
    const struct reading *reading; /* its device has no kind if the driver did not give it */
    int gpu;                       /* -1 for one that Slurm does not hand out */
    double from, until;
    double exact_seconds; /* after an edge, within which the reading counts as taken at it */
    double idle_watts;    /* the GPU's; NAN if not known */
    bool is_lost;         /* a step that held the GPU has left the table */
};

/* Add the reading to the steps' tallies, and the energy that none of them held to the idle line. */
void holders_share_out(struct node *node, const struct holding *holding);

/* Add that time to the gpu_time of the steps that held GPUs in it. It takes no reading. */
void holders_count_time(struct node *node, double from, double until);

#endif
