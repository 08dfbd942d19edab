/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's life on the node, from its start to its last record. */
#ifndef JOBMETER_LIFECYCLE_H
#define JOBMETER_LIFECYCLE_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* Enough for 1,024 jobs of four steps each; a further step runs unmeasured. */
#define MAX_STEPS 4096

/* Begin counting. NULL if there is no room. */
struct step *step_start(struct node *node, const struct request *request);

/* Take the last reading; request may be NULL. The step's CPUs are handed on by the next
 * steps_hand_on(), which must come before any other call, but can wait until the plugin has its
 * reply. */
void step_stop(struct node *node, struct step *step, const struct request *request);
void steps_hand_on(struct node *node);

/* The step is NULL if this agent never heard of it; then there is only the request to go by. */
void step_goodbye(struct node *node, struct step *step, const struct request *request);

void step_died(struct node *node, struct step *step);

/* Go on with a step that a checkpoint of so many seconds ago held. */
void step_resume(struct node *node, struct step *step, double downtime, double now);

/* Look for steps without a connection whose slurmstepd has gone. */
void steps_check_alive(struct node *node);

#endif
