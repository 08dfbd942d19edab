/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which GPUs a step has, from what the plugin says. */
#ifndef JOBMETER_STEP_GPUS_H
#define JOBMETER_STEP_GPUS_H

#include "agent/jobs/step.h"
#include "agent/node.h"
#include "common/bytes.h"

#define UNKNOWN_GPUS_REASON                                                                        \
    "Slurm had not said which GPUs are the job's; restart slurmd, so that it runs the plugin's "   \
    "prolog"

/* For a new step, and its job. */
void step_take_gpus(const struct node *node, struct step *step, const struct request *request);

/* Another step of its job has started. */
void extern_learn_gpus(struct step *extern_step, const struct step *step, double now);

/* The device files of Slurm's GPUs, for the checkpoint. */
void gpu_files_pack(const struct node *node, struct buffer *out);
void gpu_files_unpack(const struct node *node, struct bytes in);

#endif
