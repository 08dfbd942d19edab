/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/jobs/placement.h"

#include <sched.h>

#include "agent/host/list.h"

#define MAX_CPUS 8192

int placement_init(struct placement *placement)
{
    placement->allotted = hwloc_bitmap_alloc();
    placement->reach = hwloc_bitmap_alloc();
    return placement->allotted && placement->reach ? 0 : -1;
}

void placement_release(struct placement *placement)
{
    hwloc_bitmap_free(placement->allotted);
    hwloc_bitmap_free(placement->reach);
}

static int core_depth(hwloc_topology_t topology)
{
    return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
}

hwloc_const_bitmap_t placement_core_of(hwloc_topology_t topology, int cpu)
{
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(topology, (unsigned)cpu);

    if (!thread)
        return NULL;
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);

    return (core ? core : thread)->cpuset;
}

/* Slurm numbers the cores that it may use in hwloc's order. */
static void add_slurm_cores(hwloc_topology_t topology, hwloc_const_bitmap_t numbers,
                            hwloc_bitmap_t cpus)
{
    hwloc_obj_t core = NULL;

    while ((core = hwloc_get_next_obj_by_depth(topology, core_depth(topology), core))) {
        if (hwloc_bitmap_isset(numbers, core->logical_index))
            hwloc_bitmap_or(cpus, cpus, core->cpuset);
    }
}

/* A set that spans more cores than Slurm gave the step does not confine it. */
static bool confines(hwloc_topology_t topology, hwloc_const_bitmap_t cpus, int slurm_cores)
{
    hwloc_obj_t core = NULL;
    int cores = 0;

    while ((core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, cpus, core_depth(topology),
                                                               core)))
        cores++;
    return cores > 0 && (cores <= slurm_cores || slurm_cores == 0);
}

static void read_affinity(hwloc_topology_t topology, const struct request *request,
                          hwloc_bitmap_t cpus)
{
    cpu_set_t all[MAX_CPUS / CPU_SETSIZE] = {0};
    cpu_set_t task[MAX_CPUS / CPU_SETSIZE];
    hwloc_const_bitmap_t online = hwloc_topology_get_topology_cpuset(topology);

    for (uint32_t i = 0; i < request->ntasks && i < PROTOCOL_MAX_TASKS; i++) {
        if (request->pids[i] > 0 && sched_getaffinity(request->pids[i], sizeof(task), task) == 0)
            CPU_OR_S(sizeof(all), all, all, task);
    }
    hwloc_bitmap_zero(cpus);
    for (int cpu = hwloc_bitmap_first(online); cpu >= 0; cpu = hwloc_bitmap_next(online, cpu)) {
        if (CPU_ISSET_S((size_t)cpu, sizeof(all), all))
            hwloc_bitmap_set(cpus, (unsigned)cpu);
    }
}

int placement_find(struct placement *placement, hwloc_topology_t topology,
                   const struct request *request, const struct cgroup *cgroup)
{
    hwloc_bitmap_t allotted = placement->allotted;
    hwloc_bitmap_t found = placement->reach;

    list_parse(request->cores, found);
    int slurm_cores = hwloc_bitmap_weight(found);

    add_slurm_cores(topology, found, allotted);
    /* The kernel's CPU numbers say nothing about a topology that describes another machine. */
    if (!hwloc_topology_is_thissystem(topology))
        return hwloc_bitmap_copy(placement->reach, allotted);
    if (cgroup_cpuset(cgroup, found) == 0 && confines(topology, found, slurm_cores))
        return hwloc_bitmap_copy(allotted, found);
    placement->is_unconfined = true;
    read_affinity(topology, request, found);
    if (!hwloc_bitmap_isincluded(found, allotted) && confines(topology, found, slurm_cores))
        return hwloc_bitmap_copy(allotted, found);
    return hwloc_bitmap_or(placement->reach, found, allotted);
}
