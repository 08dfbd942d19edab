/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which GPUs Slurm has given a step. */
#ifndef JOBMETER_PLUGIN_GPUS_H
#define JOBMETER_PLUGIN_GPUS_H

#include "plugin/prolog.h"

/* In slurmstepd: fill in the GPUs of a request that has its job and step. facts is NULL unless it
 * is an extern step that has them. */
void gpus_describe(spank_t spank, const struct job_facts *facts, struct request *request);

#endif
