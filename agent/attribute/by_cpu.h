/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for SCOPE_CPU: a CPU's counts go to the step that owns it. */
#ifndef JOBMETER_BY_CPU_H
#define JOBMETER_BY_CPU_H

#include "agent/attribute/cpu_owners.h"

struct cpu;

/* Give the owners of these CPUs what was counted since they were last read. */
void by_cpu_read(struct node *node, hwloc_const_bitmap_t set, double now);

/* Take the CPU time of those of a CPU's owners whose share will depend on it. */
void by_cpu_weigh(struct node *node, const struct cpu *cpu, double now);

/* Whether some step's share depends on a CPU time that only a scan of /proc can give. */
bool by_cpu_needs_scan(const struct node *node);

#endif
