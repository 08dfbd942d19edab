/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The latest jobs of a window, for a picture of many jobs. Reading them takes as long for a year as
 * for a day. */
#ifndef JOBMETER_JOB_SAMPLE_H
#define JOBMETER_JOB_SAMPLE_H

#include "report/model/job_nodes.h"

#define SAMPLE_JOBS 300
#define SAMPLE_PEAK_NODES 32 /* the hardware of a job with more is not read */

/* Set the members down to the first blank line, and leave the rest zero. */
struct job_sample {
    struct metrics *metrics;
    int64_t now;

    struct row *jobs[SAMPLE_JOBS]; /* with their ids, users, names, FLOP and traffic */
    size_t count;
    struct peaks peaks; /* the highest of one core on their nodes; each NAN if unknown */
    bool has_larger_jobs;
};

int job_sample_load(struct job_sample *sample, const struct query *jobs, struct error *error);
void job_sample_clear(struct job_sample *sample);

#endif
