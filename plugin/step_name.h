/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's name as Slurm has it: what followed srun's -J, or else the command without its folder.
 * Slurm does not tell a node. The step's SLURM_JOB_NAME is the first, unless srun has inherited it
 * from the job, so srun passes on what it inherited. */
#ifndef JOBMETER_STEP_NAME_H
#define JOBMETER_STEP_NAME_H

#include <slurm/spank.h>
#include <stddef.h>

/* Call it in srun, before that reads its options. */
void step_name_prepare(void);

/* Call it in slurmstepd, before the tasks are forked. A long name is cut. */
void step_name_get(spank_t spank, char *name, size_t size);

#endif
