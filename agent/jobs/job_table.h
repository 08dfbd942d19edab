/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's jobs and steps. */
#ifndef JOBMETER_JOB_TABLE_H
#define JOBMETER_JOB_TABLE_H

#include "agent/jobs/step.h"

struct job_table *job_table_create(void);
void job_table_destroy(struct job_table *table);

/* Give every step, now and later, room for its activity on so many sockets. */
int job_table_fit_sockets(struct job_table *table, size_t nsockets);

/* What the steps so far have shown of Slurm's numbers for cores. */
enum numbering *job_table_numbering(struct job_table *table);

/* The newest; go on with next. */
struct job *first_job(const struct job_table *table);
struct step *first_step(const struct job_table *table);
size_t count_steps(const struct job_table *table);

struct step *find_step(const struct job_table *table, uint32_t job_id, uint32_t step_id,
                       int64_t start_ms);
struct step *find_step_of_stepd(const struct job_table *table, pid_t stepd);

/* An empty job or step in the table, or NULL. */
struct job *job_create(struct job_table *table);
struct step *step_create(struct job_table *table, struct job *job);

/* A step must own no CPU, and a job must have no steps. */
void step_destroy(struct job_table *table, struct step *step);
void job_destroy(struct job_table *table, struct job *job);

bool job_is_running(const struct job *job);

/* job->closed, which is made if need be. NULL for want of memory. */
struct tally *job_closed(struct job *job);

/* The quantity must have a rate. */
struct job_rate *job_rate(const struct job *job, int quantity);

/* The step's tally of an extra or of a device, which is made if need be. NULL for want of memory.
 * The names are interned. */
struct tally *step_extra(struct step *step, const char *name);
struct step_device *step_device(struct step *step, const char *kind, const char *name);
bool step_has_device(const struct step *step, const char *kind, const char *name);

/* Count by this plan from now on. What it counts and the earlier one did not has missed the time so
 * far. */
void step_set_plan(struct step *step, const struct plan *plan);

/* The same before any of the job's work has run, so that the time so far is no loss. */
void step_set_first_plan(struct step *step, const struct plan *plan);

/* Note that the agent missed that time of the step. */
void step_add_gap(struct step *step, double from, double until, const char *reason);

#endif
