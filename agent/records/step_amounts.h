/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From tallies to what is reported: each value with its quality, coverage and reason. */
#ifndef JOBMETER_STEP_AMOUNTS_H
#define JOBMETER_STEP_AMOUNTS_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* All of a step's quantities so far. */
void amounts_of_step(const struct node *node, const struct step *step, struct amounts *amounts);

/* The total of the job's steps on this node, past and present. */
void amounts_of_job(const struct node *node, const struct job *job, struct amounts *amounts);

/* Keep the amounts of a step that is about to go in its job's total. */
void amounts_close_step(struct step *step, const struct amounts *amounts);

/* From one of the node's own sets of tallies, which began then. */
void amounts_of_node(const struct node *node, const struct tally tallies[NQUANTITIES], double since,
                     struct amounts *amounts);

/* What unmeasured steps held, since the idle record began. */
void amounts_of_unmeasured(const struct node *node, struct amounts *amounts);

/* The step's record as of its last reading. The caller releases record->devices. */
void fill_record(const struct node *node, const struct step *step, struct record *record);

#endif
