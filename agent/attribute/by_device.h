/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for SCOPE_DEVICE: a device's readings go to the steps that Slurm gave it to. */
#ifndef JOBMETER_BY_DEVICE_H
#define JOBMETER_BY_DEVICE_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* A GPU's meter moves in ticks of up to 0.1 s, so an edge cannot be placed more exactly. A reading
 * that comes later than that after an edge is apportioned. */
#define DEVICE_EXACT_SECONDS 0.1

struct devices *devices_create(struct node *node);
void devices_destroy(struct devices *self);

/* Follow the node's configuration and switch, and look afresh for the sources that did not open. */
void devices_reconfigure(struct node *node);

/* Ask for a reading of the GPUs that jobs hold, and of the others if it is time. So is a driver
 * that failed tried again. */
void devices_ask(struct node *node);

/* A step with devices has started or ended: ask, as soon as its hook has been answered. */
void devices_note_edge(struct node *node);

/* Bring each step's gpu_time up to now. */
void devices_count_time(struct node *node, double now);

/* The device files of the node's MAX_GPUS GPUs, as Slurm last gave them. The caller may set them.
 */
struct gpu_file *devices_files(const struct node *node);

/* A step is about to leave the table. If its devices have not been read since it stopped, their
 * next reading cannot be shared out. */
void devices_forget_step(struct node *node, const struct step *step);

/* The time until which all devices have been read, or given up for lost. */
double devices_read_until(const struct node *node);

/* Whether every reading that was asked for by then has arrived, or failed. */
bool devices_are_read(const struct node *node, double since);

/* Wait for them, for so many seconds at most. Only for the agent's start and end. */
void devices_await(struct node *node, double seconds);

/* A tally of so many devices' quantity, as an amount. It counts for a step or the node from one
 * time until another, and any of that time that has not yet been read is missing. */
struct amount devices_result(const struct node *node, struct tally tally, size_t count, double from,
                             double until);

/* How many devices there are, and the CPU time that reading them has cost. */
size_t devices_count(const struct node *node);
double devices_cpu_time(const struct node *node);

#endif
