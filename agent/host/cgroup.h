/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's cgroups, of version 1 or 2. They are found from one of its processes, because the paths
 * differ between Slurm's releases and builds. */
#ifndef JOBMETER_CGROUP_H
#define JOBMETER_CGROUP_H

#include <hwloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum controller {
    CGROUP_UNIFIED,
    CGROUP_CPUACCT,
    CGROUP_CPUSET,
    CGROUP_MEMORY,
    CGROUP_FREEZER,
    NCONTROLLERS,
};

struct cgroup {
    char *folders[NCONTROLLERS]; /* NULL where Slurm made none */
    int cpu_time_fd;             /* read at every sample, so kept open; not above 0 until then */
    /* Once it has given these, a failure means that it has been removed, not that it lacks them. */
    bool gave_times;
    bool gave_memory;
    bool gave_last_times; /* after the step's end */
    bool lacks_times;
};

void cgroup_find(struct cgroup *cgroup, pid_t pid);
void cgroup_release(struct cgroup *cgroup);

/* The file that has the CPU time, as text: cpu.stat under version 2, and else cpuacct.usage. */
int cgroup_read_times(struct cgroup *cgroup, char *text, size_t size);

/* Whether its CPU time is still what *mark was set to by the last call. Start with 0. */
bool cgroup_is_still(struct cgroup *cgroup, uint64_t *mark);

/* The folder that has that file, or NULL. */
const char *cgroup_times_folder(const struct cgroup *cgroup);

/* Whether reading it is expected to work. */
bool cgroup_has_times(const struct cgroup *cgroup);

/* The start of another of its files. */
bool cgroup_read_file(const struct cgroup *cgroup, enum controller controller, const char *name,
                      char *text, size_t size);

/* Visit a cgroup's folder, and those below it. */
void cgroup_walk(const char *folder, void (*visit)(const char *folder, void *arg), void *arg);

bool cgroup_is_frozen(const struct cgroup *cgroup);
int cgroup_cpuset(const struct cgroup *cgroup, hwloc_bitmap_t cpus);

#endif
