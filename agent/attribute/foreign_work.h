/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holding what a job's CPUs did against the job's own CPU time. */
#ifndef JOBMETER_FOREIGN_WORK_H
#define JOBMETER_FOREIGN_WORK_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* Whether some step needs the CPUs' times to be read. */
bool foreign_work_is_possible(const struct node *node);

/* Add the CPUs' times, which have just been read, to what each job's CPUs did. */
void foreign_work_add_times(struct node *node);

/* Compare, for each job whose CPU time is known for about the same moment. Call it just after all
 * CPUs have been read. */
void foreign_work_check(struct node *node, double now);

/* Take the step's counts so far for its own. */
void foreign_work_vouch(struct step *step);

#endif
