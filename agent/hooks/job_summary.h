/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The few lines that --jobmeter=summary prints. */
#ifndef JOBMETER_JOB_SUMMARY_H
#define JOBMETER_JOB_SUMMARY_H

#include "agent/jobs/step.h"
#include "agent/node.h"

/* Whether this step is the one to print: the batch or interactive step for its job, and where
 * there is none, a numbered step for itself on its first node. */
bool job_summary_is_due(const struct step *step, const struct request *request);

/* The node must have been read since the step stopped. */
void job_summary_write(const struct node *node, const struct step *step,
                       const struct request *request, char *text, size_t size);

#endif
