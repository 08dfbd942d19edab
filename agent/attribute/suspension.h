/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Noticing that Slurm has suspended or resumed a step, for which it calls no hook. */
#ifndef JOBMETER_SUSPENSION_H
#define JOBMETER_SUSPENSION_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* Look at every running step. Returns whether one has been suspended or resumed since the last
 * look; then its CPUs have been read. */
bool suspension_follow(struct node *node, double now);

/* The same for the steps that have a CPU in common with one that has just started. */
void suspension_follow_beside(struct node *node, const struct step *step, double now);

/* Without a cgroup, only a later scan of /proc shows that a step has worked while it seemed to be
 * suspended. Its counts went to the steps on its CPUs, so theirs and its own become estimates. */
void suspension_mark_unseen_work(struct node *node);

/* Whether that has marked the step, or changes of turns may have put much of another job's work
 * into its counts, or it has ended with more cycles than its CPU time can hold. The last two need
 * no scan of /proc, which on a busy node may come too late. */
bool suspension_took_others_work(const struct step *step);

/* Seconds until the next look is due; INFINITY without steps. */
double suspension_look_interval(const struct node *node, double now);

#endif
