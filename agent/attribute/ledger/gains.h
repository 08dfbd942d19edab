/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How many bytes each job moves for one byte that its cores' events see. Jobs differ in their
 * prefetches and write-backs, and the meter shows by how much as they come, go and vary. This is a
 * Kalman filter over one meter. */
#ifndef JOBMETER_GAINS_H
#define JOBMETER_GAINS_H

#include <stddef.h>
#include <stdint.h>

/* The filter is quadratic in its jobs. Further ones keep the usual gain. */
#define MAX_GAINS 16

/* Plain data, in which all zero is empty. Gains are relative to the usual one. */
struct gains {
    size_t count;
    uint32_t jobs[MAX_GAINS];
    double gains[MAX_GAINS];
    double covariance[MAX_GAINS][MAX_GAINS];
    double pending[MAX_GAINS];
    double pending_others;
};

/* Add bytes that a job would have moved in this interval at the usual gain. */
void gains_expect(struct gains *gains, uint32_t job, double bytes);

/* End the interval: learn from the meter unless it is NAN, and forget jobs that had no bytes.
 * spread is how much jobs' gains differ, as a standard deviation. */
void gains_update(struct gains *gains, double metered, double seconds, double spread);

double gains_get(const struct gains *gains, uint32_t job);

#endif
