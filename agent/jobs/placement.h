/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which CPUs are a step's. */
#ifndef JOBMETER_PLACEMENT_H
#define JOBMETER_PLACEMENT_H

#include "agent/host/cgroup.h"
#include "common/protocol.h"

/* The two are the same unless the tasks are not bound. */
struct placement {
    hwloc_bitmap_t allotted; /* what Slurm gave it */
    hwloc_bitmap_t reach;    /* where it can run */
    uint32_t job_cpus;       /* how many it gave the whole job; 0 if not known */
    bool is_unconfined;      /* no cpuset keeps it there, nor other jobs away */
    bool is_ambiguous;       /* its tasks, if it has any, fit both numberings below */
};

int placement_init(struct placement *placement);
void placement_release(struct placement *placement);

/* What Slurm's numbers for a step's cores stand for. Where the node's line in slurm.conf names no
 * threads, as in "CPUs=64", Slurm takes each thread for a core. It does not tell a plugin so. */
enum numbering {
    NUMBERED_BY_CORE,
    NUMBERED_BY_THREAD,
};

/* The step's cpuset if it has one; else Slurm's cores, checked against the tasks' affinity.
 * *numbering is what earlier steps have shown, and changes if this one shows otherwise. */
int placement_find(struct placement *placement, hwloc_topology_t topology,
                   const struct request *request, const struct cgroup *cgroup,
                   enum numbering *numbering);

/* For an ambiguous placement, after the numbering has changed to this. */
void placement_renumber(struct placement *placement, hwloc_topology_t topology,
                        enum numbering numbering);

/* The CPUs of the core that has this CPU. */
hwloc_const_bitmap_t placement_core_of(hwloc_topology_t topology, int cpu);

#endif
