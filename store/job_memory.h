/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory that a job needed on a node, where several of its steps ran at once. No I/O. */
#ifndef JOBMETER_JOB_MEMORY_H
#define JOBMETER_JOB_MEMORY_H

#include "store/extent.h"

/* peak is the highest of the records', whose spans extent_of() has ordered. If the peaks of steps
 * that overlap add up to more, it becomes that sum, which is estimated: they may not have come at
 * the same moment. */
void job_memory_add_overlaps(struct amount *peak, const struct record_span *spans, size_t count);

#endif
