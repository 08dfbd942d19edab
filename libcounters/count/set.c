/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a plan's batches are opened for a CPU, a task or a domain. */
#include "libcounters/count/set.h"

#include <hwloc.h>
#include <linux/perf_event.h>
#include <stdlib.h>

#include "libcounters/count/turns.h"
#include "libcounters/topology.h"

#define STOPPED_NS 1000000000

static const struct refusal given_back = {
    .reason = "a job's own profiler had the counters",
};

/* Counts nothing of the plan's: it is opened for its enabled time where no other event is. */
static const struct unit clock_unit = {.type = PERF_TYPE_SOFTWARE};
static const struct pmu clock_pmu = {.name = "software", .core = true, .backend = &perf_backend};
static const struct event clock_event = {.config = {PERF_COUNT_SW_TASK_CLOCK}, .index = SIZE_MAX};
static const struct batch clock_batch = {.pmu = &clock_pmu, .nevents = 1, .events = {&clock_event}};

/* Slots are laid out twice: without a set to count them, then into the set. */
struct placer {
    const struct counters_plan *plan;
    struct target target;
    int domain;
    struct counters_set *set;
    size_t nslots;
    size_t next_core;
};

static void place(struct placer *placer, const struct batch *batch, const struct unit *unit,
                  int cpu)
{
    if (placer->set) {
        struct slot *slot = &placer->set->slots[placer->nslots];
        *slot = (struct slot){.batch = batch, .unit = unit, .target = placer->target};
        slot->target.cpu = cpu;
        turns_begin(slot);
    }
    placer->nslots++;
}

static void place_on_domain(struct placer *placer, const struct batch *batch,
                            const struct unit *unit)
{
    const struct counters_hardware *hardware = &placer->plan->context.node->hardware;
    size_t domain = (size_t)placer->domain;
    size_t ncores = hardware->domains[domain].ncores;
    switch (batch->pmu->scope) {
    case SCOPE_DOMAIN:
        if (unit->domain == placer->domain)
            place(placer, batch, unit, unit->cpu);
        break;
    case SCOPE_ONE_CORE: /* in turn, so that no core loses many counters */
        place(placer, batch, unit, topology_core_cpu(hardware, domain, placer->next_core));
        placer->next_core = placer->next_core + 1 < ncores ? placer->next_core + 1 : 0;
        break;
    case SCOPE_EVERY_CORE:
        for (size_t core = 0; core < ncores; core++)
            place(placer, batch, unit, topology_core_cpu(hardware, domain, core));
        break;
    case SCOPE_CPU:
        break;
    }
}

static void place_all(struct placer *placer)
{
    const struct counters_plan *plan = placer->plan;
    int cpu = placer->target.cpu;
    placer->nslots = placer->next_core = 0;
    for (const struct batch *batch = plan->batches; batch < plan->batches + plan->nbatches;
         batch++) {
        for (const struct unit *unit = batch->pmu->units; unit; unit = unit->next) {
            if (placer->domain >= 0)
                place_on_domain(placer, batch, unit);
            else if (batch->pmu->scope == SCOPE_CPU &&
                     (cpu < 0 || !unit->cpus || ranges_have(unit->cpus, (uint64_t)cpu)))
                place(placer, batch, unit, cpu);
        }
    }
}

/* A task's or a cgroup's events are enabled for just as long as it runs. */
static void find_clock(struct counters_set *set, struct target target)
{
    for (size_t i = 0; i < set->nslots && !set->clock; i++)
        if (set->slots[i].nopen > 0)
            set->clock = &set->slots[i];
    if (set->clock || set->plan->cpu_time < 0 || (target.flags & COUNTERS_NO_CPU_TIME))
        return;
    struct slot *slot = &set->slots[set->nslots++];
    *slot = (struct slot){.batch = &clock_batch, .unit = &clock_unit, .target = target};
    slot_open(slot);
    set->clock = slot;
}

static struct counters_set *set_open(const struct counters_plan *plan, struct target target,
                                     int domain)
{
    bool has_clock = target.flags & (TARGET_TASK | TARGET_CGROUP);
    struct placer placer = {.plan = plan, .target = target, .domain = domain};
    place_all(&placer);
    struct counters_set *set =
        calloc(1, sizeof(*set) + (placer.nslots + has_clock) * sizeof(struct slot));
    if (!set || !(set->history = calloc(plan->nquantities, sizeof(*set->history)))) {
        free(set);
        return NULL;
    }
    placer.set = set;
    place_all(&placer);
    set->plan = plan;
    set->domain = domain;
    set->nslots = placer.nslots;
    uint64_t began_ns = monotonic_ns();
    for (size_t i = 0; i < set->nslots; i++)
        slot_open(&set->slots[i]);
    if (has_clock)
        find_clock(set, target);
    set->read_at_ns = monotonic_ns();
    set->read_took_ns = set->read_at_ns - began_ns;
    return set;
}

struct counters_set *counters_set_open_cpu(const struct counters_plan *plan, int cpu)
{
    return set_open(plan, (struct target){.cpu = cpu}, -1);
}

struct counters_set *counters_set_open_cgroup(const struct counters_plan *plan, int cpu,
                                              int cgroup_fd)
{
    return set_open(plan, (struct target){.cpu = cpu, .id = cgroup_fd, .flags = TARGET_CGROUP}, -1);
}

struct counters_set *counters_set_open_task(const struct counters_plan *plan, pid_t pid,
                                            unsigned flags)
{
    flags &= COUNTERS_INHERIT | COUNTERS_ON_EXEC | COUNTERS_NO_CPU_TIME;
    return set_open(plan, (struct target){.cpu = -1, .id = pid, .flags = flags | TARGET_TASK}, -1);
}

struct counters_set *counters_set_open_domain(const struct counters_plan *plan, size_t domain)
{
    if (domain >= plan->context.node->hardware.ndomains)
        return NULL;
    return set_open(plan, (struct target){0}, (int)domain);
}

void counters_set_close(struct counters_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->nslots; i++)
        slot_close(&set->slots[i]);
    hwloc_bitmap_free(set->vacated);
    free(set->history);
    free(set);
}

static bool borrows_core(const struct slot *slot)
{
    const struct pmu *pmu = slot->batch->pmu;
    return pmu->backend->schedules &&
           (pmu->scope == SCOPE_ONE_CORE || pmu->scope == SCOPE_EVERY_CORE);
}

static bool is_vacated(const struct counters_set *set, int cpu)
{
    return set->vacated && hwloc_bitmap_isset(set->vacated, (unsigned)cpu);
}

static size_t slots_on(const struct counters_set *set, int cpu)
{
    size_t count = 0;
    for (size_t i = 0; i < set->nslots; i++)
        count += set->slots[i].target.cpu == cpu && borrows_core(&set->slots[i]);
    return count;
}

/* To the least burdened of the domain's other cores, if there is one. */
static void move_slot(const struct counters_set *set, struct slot *slot)
{
    const struct counters_hardware *hardware = &set->plan->context.node->hardware;
    int best = -1;
    int cpu;
    for (size_t core = 0; (cpu = topology_core_cpu(hardware, (size_t)set->domain, core)) >= 0;
         core++)
        if (cpu != slot->target.cpu && !is_vacated(set, cpu) &&
            (best < 0 || slots_on(set, cpu) < slots_on(set, best)))
            best = cpu;
    if (best >= 0)
        slot->target.cpu = best;
}

static void reopen(const struct counters_set *set, struct slot *slot)
{
    slot_close(slot);
    if (slot->batch->pmu->scope == SCOPE_ONE_CORE &&
        (is_vacated(set, slot->target.cpu) || slot->failures[0] == &refusal_offline))
        move_slot(set, slot);
    if (borrows_core(slot) && is_vacated(set, slot->target.cpu))
        slot_fail(slot, &given_back);
    else
        slot_open(slot);
}

/* The kernel writes a counter's control only when its event starts, so one that another program has
 * cleared stays so. While a profiler is at work, the counter may be that profiler's. */
static bool has_stopped(const struct counters_set *set, const struct slot *slot)
{
    const struct pmu *pmu = slot->batch->pmu;
    return pmu->backend->schedules && pmu->scope == SCOPE_DOMAIN && slot->moved &&
           slot->still_ns >= STOPPED_NS && (!set->vacated || hwloc_bitmap_iszero(set->vacated));
}

void set_repair(struct counters_set *set)
{
    for (struct slot *slot = set->slots; slot < set->slots + set->nslots; slot++) {
        /* A task would lose its children, and a cgroup's descriptor is gone. */
        if (slot->target.flags & (TARGET_TASK | TARGET_CGROUP))
            continue;
        bool broken = slot->worn || has_stopped(set, slot);
        for (size_t i = 0; i < slot->batch->nevents; i++)
            broken |= slot->failures[i] && !slot->failures[i]->absent;
        if (broken)
            reopen(set, slot);
    }
}

void counters_set_vacate(struct counters_set *set, int cpu, bool vacate)
{
    if (set->domain < 0 || cpu < 0 || is_vacated(set, cpu) == vacate)
        return;
    if (!set->vacated && !(set->vacated = hwloc_bitmap_alloc()))
        return;
    if (vacate)
        hwloc_bitmap_set(set->vacated, (unsigned)cpu);
    else
        hwloc_bitmap_clr(set->vacated, (unsigned)cpu);
    for (struct slot *slot = set->slots; slot < set->slots + set->nslots; slot++)
        if (borrows_core(slot) &&
            (vacate ? slot->target.cpu == cpu : slot->failures[0] == &given_back))
            reopen(set, slot);
}
