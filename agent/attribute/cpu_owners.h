/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which steps own each CPU, and what it is programmed to count for them. */
#ifndef JOBMETER_CPU_OWNERS_H
#define JOBMETER_CPU_OWNERS_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

struct cpus *cpus_create(const struct counters_hardware *hardware);

/* Gives every counter back. */
void cpus_destroy(struct cpus *cpus);

/* Make the steps that are placed the owners of new CPUs, and program those. */
void cpus_start(struct node *node, double now);

/* Do what is slow about placing a step, before its CPUs are read. */
void cpus_prepare(struct node *node, const struct step *step);

/* Make a step an owner of its CPUs, or no longer one. They must have been read just before. */
void cpus_place(struct node *node, struct step *step);
void cpus_displace(struct node *node, struct step *step);

/* Program the CPUs in a step's reach as their owners now want. */
void cpus_program(struct node *node, const struct step *step);

/* Whether all of these CPUs that have an owner were read at that time. */
bool cpus_are_read(const struct node *node, hwloc_const_bitmap_t set, double now);

/* Whether some CPU's counts are of several jobs, which cgroups do not tell apart. */
bool cpus_mix_jobs(const struct node *node);

/* Read the time that the kernel has booked to each CPU, unless that was done a moment ago. */
bool cpus_read_times(struct node *node, double now);

/* Whether the CPU is left to a profiler by its socket's meters too. */
bool cpus_is_vacated(const struct node *node, int number);

/* Visit the CPU's owners that no step of their job outranks. */
void cpus_each_top_owner(struct node *node, int number, void (*visit)(struct step *, void *),
                         void *arg);

/* Call after anything that may have written MSRs, which is not to be taken for a profiler. */
void cpus_forget_own_msr_writes(struct node *node);

#endif
