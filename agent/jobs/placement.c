/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/jobs/placement.h"

#include <sched.h>

#include "agent/host/list.h"
#include "common/record.h"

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

static int depth_of(hwloc_topology_t topology, enum numbering numbering)
{
    return numbering == NUMBERED_BY_CORE ? core_depth(topology)
                                         : hwloc_get_type_depth(topology, HWLOC_OBJ_PU);
}

/* Slurm numbers what it takes for cores in hwloc's order. */
static void cpus_of_numbers(hwloc_topology_t topology, enum numbering numbering,
                            hwloc_const_bitmap_t numbers, hwloc_bitmap_t cpus)
{
    hwloc_obj_t core = NULL;

    hwloc_bitmap_zero(cpus);
    while ((core = hwloc_get_next_obj_by_depth(topology, depth_of(topology, numbering), core))) {
        if (hwloc_bitmap_isset(numbers, core->logical_index))
            hwloc_bitmap_or(cpus, cpus, core->cpuset);
    }
}

void placement_renumber(struct placement *placement, hwloc_topology_t topology,
                        enum numbering numbering)
{
    int depth =
        depth_of(topology, numbering == NUMBERED_BY_CORE ? NUMBERED_BY_THREAD : NUMBERED_BY_CORE);
    hwloc_bitmap_t numbers = placement->reach;
    hwloc_obj_t core = NULL;

    hwloc_bitmap_zero(numbers);
    while ((core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, placement->allotted, depth,
                                                               core)))
        hwloc_bitmap_set(numbers, core->logical_index);
    uint32_t before = (uint32_t)hwloc_bitmap_weight(placement->allotted);

    cpus_of_numbers(topology, numbering, numbers, placement->allotted);
    if (before > 0)
        placement->job_cpus =
            placement->job_cpus * (uint32_t)hwloc_bitmap_weight(placement->allotted) / before;
    hwloc_bitmap_copy(placement->reach, placement->allotted);
}

/* The numbering is the one under which the step's CPUs include those that it is bound to. Where
 * both do, a batch step still tells: it is bound to all the cores of its job. Returns whether
 * both remain possible. */
static bool learn_numbering(hwloc_topology_t topology, const struct request *request,
                            hwloc_const_bitmap_t numbers, hwloc_const_bitmap_t bound,
                            hwloc_bitmap_t scratch, enum numbering *numbering)
{
    cpus_of_numbers(topology, NUMBERED_BY_CORE, numbers, scratch);
    bool fits_cores = hwloc_bitmap_isincluded(bound, scratch);
    cpus_of_numbers(topology, NUMBERED_BY_THREAD, numbers, scratch);
    bool fits_threads = hwloc_bitmap_isincluded(bound, scratch);
    int last = hwloc_bitmap_last(numbers);

    bool is_whole_batch =
        request->step_id == STEP_BATCH && last > 0 && hwloc_bitmap_isequal(bound, scratch);
    int cores = (int)hwloc_get_nbobjs_by_depth(topology, core_depth(topology));

    if (cores == (int)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU))
        return false;
    if (last >= cores || (fits_threads && (!fits_cores || is_whole_batch)))
        *numbering = NUMBERED_BY_THREAD;
    else if (fits_cores && !fits_threads)
        *numbering = NUMBERED_BY_CORE;
    else
        return fits_cores;
    return false;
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
                   const struct request *request, const struct cgroup *cgroup,
                   enum numbering *numbering)
{
    hwloc_bitmap_t allotted = placement->allotted;
    hwloc_bitmap_t found = placement->reach;
    hwloc_bitmap_t numbers = hwloc_bitmap_alloc();

    if (!numbers)
        return -1;
    list_parse(request->cores, numbers);
    int slurm_cores = hwloc_bitmap_weight(numbers);
    /* The kernel's CPU numbers say nothing about a topology that describes another machine. */
    bool asks_kernel = hwloc_topology_is_thissystem(topology);
    bool has_cpuset =
        asks_kernel && cgroup_cpuset(cgroup, found) == 0 && confines(topology, found, slurm_cores);

    placement->is_unconfined = asks_kernel && !has_cpuset;
    if (placement->is_unconfined) {
        read_affinity(topology, request, found);
        placement->is_ambiguous =
            learn_numbering(topology, request, numbers, found, allotted, numbering);
    }
    cpus_of_numbers(topology, *numbering, numbers, allotted);
    hwloc_bitmap_free(numbers);
    if (slurm_cores > 0 && request->job_cores <= MAX_CPUS)
        placement->job_cpus =
            request->job_cores * (uint32_t)hwloc_bitmap_weight(allotted) / (uint32_t)slurm_cores;
    if (!asks_kernel)
        return hwloc_bitmap_copy(placement->reach, allotted);
    if (has_cpuset ||
        (!hwloc_bitmap_isincluded(found, allotted) && confines(topology, found, slurm_cores)))
        return hwloc_bitmap_copy(allotted, found);
    return hwloc_bitmap_or(placement->reach, found, allotted);
}
