/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tracks of a job's series that are each of one GPU. timeline.c makes the points. */
#ifndef JOBMETER_GPU_TIMELINE_H
#define JOBMETER_GPU_TIMELINE_H

#include "agent/jobs/step.h"

/* Note what the step's GPUs have counted since the last call. With is_left_out, it is a gap. */
void gpu_timeline_take(struct step *step, bool is_left_out);

/* Add that share of it to the last point of the job's series. */
void gpu_timeline_put(const struct step *step, double share);

#endif
