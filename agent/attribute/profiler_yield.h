/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step that runs a profiler gets its CPUs' counters, and keeps them until it ends. */
#ifndef JOBMETER_PROFILER_YIELD_H
#define JOBMETER_PROFILER_YIELD_H

#include <sys/types.h>

/* A watch_callback, whose arg is the node. */
void yield_to_profiler(int cpu, pid_t pid, void *node);

#endif
