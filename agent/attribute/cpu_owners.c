/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A CPU's owners are the steps that can run on it. Within a job only those of the highest rank are
 * counted there, so that a CPU's counts go to one step and never to two.
 *
 * A CPU with one such owner is counted as a whole. With several it is counted for each cgroup where
 * the kernel can, and otherwise as a whole, for by_cpu.c to split. It is not counted at all while a
 * job needs the counters for itself. */
#include "agent/attribute/cpu_owners.h"

#include <stdlib.h>
#include <string.h>

#include "agent/attribute/by_cpu.h"
#include "agent/attribute/by_socket.h"
#include "agent/attribute/cpu.h"
#include "agent/host/watch.h"

/* Each owner that is counted by cgroup takes descriptors on each of its CPUs. */
#define MAX_CGROUP_OWNERS 16

struct cpus *cpus_create(const struct counters_hardware *hardware)
{
    struct cpus *cpus = calloc(1, sizeof *cpus);

    if (!cpus || !(cpus->all = calloc((size_t)hardware->cpu_limit, sizeof *cpus->all))) {
        free(cpus);
        return NULL;
    }
    for (; cpus->limit < hardware->cpu_limit; cpus->limit++)
        cpus->all[cpus->limit] = (struct cpu){.number = cpus->limit, .socket = -1};
    for (size_t s = 0; s < hardware->ndomains; s++) {
        for (size_t i = 0; i < hardware->domains[s].ncpus; i++) {
            struct cpu *cpu = &cpus->all[hardware->domains[s].cpus[i]];
            hwloc_const_bitmap_t core = placement_core_of(hardware->topology, cpu->number);

            cpu->socket = (int)s;
            cpu->core_share = core ? 1.0 / hwloc_bitmap_weight(core) : 1;
        }
    }
    return cpus;
}

static void close_counters(void **counters)
{
    cores_source.close(*counters);
    *counters = NULL;
}

void cpus_destroy(struct cpus *cpus)
{
    if (!cpus)
        return;
    for (struct cpu *cpu = cpus->all; cpu < cpus->all + cpus->limit; cpu++) {
        for (size_t i = 0; i < cpu->nowners; i++)
            close_counters(&cpu->owners[i].counters);
        close_counters(&cpu->counters);
        free(cpu->owners);
    }
    free(cpus->all);
    free(cpus);
}

struct cpu *next_cpu(const struct node *node, hwloc_const_bitmap_t set, const struct cpu *cpu)
{
    int number = cpu ? cpu->number : -1;

    while ((number = hwloc_bitmap_next(set, number)) >= 0 && number < node->cpus->limit) {
        if (node->cpus->all[number].socket >= 0)
            return &node->cpus->all[number];
    }
    return NULL;
}

static void add_owner(struct node *node, struct step *step)
{
    for (struct cpu *cpu = NULL; (cpu = next_cpu(node, step->placement.reach, cpu));) {
        struct owner *owners = reallocarray(cpu->owners, cpu->nowners + 1, sizeof(*owners));

        if (!owners) {
            step->distrust = NO_MEMORY_REASON;
            continue;
        }
        cpu->owners = owners;
        cpu->was_free = false;
        owners[cpu->nowners++] = (struct owner){.step = step};
    }
}

static void remove_owner(struct cpu *cpu, const struct step *step)
{
    for (size_t i = 0; i < cpu->nowners; i++) {
        struct owner *owner = &cpu->owners[i];

        if (owner->step != step)
            continue;
        owner->step->cpus_held -= owner->is_top;
        close_counters(&owner->counters);
        memmove(owner, owner + 1, (--cpu->nowners - i) * sizeof(*owner));
        return;
    }
}

static void rank_owners(struct cpu *cpu)
{
    for (size_t i = 0; i < cpu->nowners; i++) {
        cpu->owners[i].step->job->top_rank = 0;
        cpu->owners[i].step->job->is_allotted = false;
    }
    for (size_t i = 0; i < cpu->nowners; i++) {
        struct step *step = cpu->owners[i].step;

        if (step_rank(step) > step->job->top_rank)
            step->job->top_rank = step_rank(step);
        step->job->is_allotted |=
            hwloc_bitmap_isset(step->placement.allotted, (unsigned)cpu->number);
    }
    cpu->ntop = 0;
    for (size_t i = 0; i < cpu->nowners; i++) {
        struct owner *owner = &cpu->owners[i];
        bool is_top = step_rank(owner->step) == owner->step->job->top_rank;

        owner->step->cpus_held += is_top - owner->is_top;
        owner->is_top = is_top;
        owner->is_allotted = owner->step->job->is_allotted;
        cpu->ntop += is_top;
    }
}

bool cpu_is_profiled(const struct cpu *cpu, const struct job *job)
{
    for (size_t i = 0; i < cpu->nowners; i++) {
        const struct step *step = cpu->owners[i].step;

        if (step->is_profiled && (!job || step->job == job))
            return true;
    }
    return false;
}

static const char *cgroup_of(const struct step *step)
{
    return step->tasks.cgroup.folders[CGROUP_UNIFIED];
}

static bool can_count_by_cgroup(const struct cpu *cpu)
{
    if (cpu->ntop < 2 || cpu->nowners > MAX_CGROUP_OWNERS)
        return false;
    for (size_t i = 0; i < cpu->nowners; i++) {
        const struct owner *owner = &cpu->owners[i];

        if (owner->step->plan->writes_msrs || (owner->is_top && !cgroup_of(owner->step)))
            return false;
    }
    return true;
}

/* Whether the CPU's counters must be left to a job. One that opted out may share the CPU with
 * jobs that did not; they keep the counters as long as a profiler would be noticed. */
static bool must_be_free(const struct node *node, const struct cpu *cpu)
{
    size_t off = 0;

    for (size_t i = 0; i < cpu->nowners; i++)
        off += cpu->owners[i].is_top && cpu->owners[i].step->policy.off;
    return cpu_is_profiled(cpu, NULL) ||
           (off > 0 && (off == cpu->ntop || watch_perf_problem(node->watch)));
}

/* The default plan serves owners of different groups best. */
static const struct plan *choose_plan(const struct node *node, const struct cpu *cpu)
{
    const struct plan *plan = NULL;

    for (size_t i = 0; i < cpu->nowners; i++) {
        const struct step *step = cpu->owners[i].step;

        if (cpu->owners[i].is_top && !step->policy.off && step->plan->counts &&
            (!plan || step->plan == plans_default(node->plans)))
            plan = step->plan;
    }
    return plan;
}

static void *open_counters(const struct cpu *cpu, const struct plan *plan, const char *cgroup)
{
    struct amount lack;

    return cores_source.open(&(struct target){.plan = plan, .cpu = cpu->number, .cgroup = cgroup},
                             &lack);
}

static bool will_share(const struct cpu *cpu, const struct step *step)
{
    for (size_t i = 0; cpu->counters && i < cpu->nowners; i++) {
        const struct step *other = cpu->owners[i].step;

        if (other->job != step->job || step_rank(other) == step_rank(step))
            return true;
    }
    return false;
}

/* The kernel's first cgroup event takes some 10 ms to open, and later ones none for a second. If
 * the step is going to share a CPU, take that wait while the CPU still counts. */
void cpus_prepare(struct node *node, const struct step *step)
{
    const struct cpu *cpu = NULL;

    if (!cgroup_of(step) || step->plan->writes_msrs)
        return;
    while ((cpu = next_cpu(node, step->placement.reach, cpu)) && !will_share(cpu, step))
        continue;
    if (cpu)
        cores_source.close(open_counters(cpu, step->plan, cgroup_of(step)));
}

static void program_cgroup(const struct cpu *cpu, struct owner *owner)
{
    const struct step *step = owner->step;

    if (!cpu->is_by_cgroup || !cgroup_of(step) || !step->plan->counts || step->policy.off ||
        cpu_is_profiled(cpu, step->job))
        close_counters(&owner->counters);
    else if (!owner->counters)
        owner->counters = open_counters(cpu, step->plan, cgroup_of(step));
}

static void program(struct node *node, struct cpu *cpu)
{
    rank_owners(cpu);
    if (!node->counting)
        return;
    bool vacate = must_be_free(node, cpu);

    cpu->is_by_cgroup = can_count_by_cgroup(cpu);
    const struct plan *plan = cpu->is_by_cgroup || vacate ? NULL : choose_plan(node, cpu);

    if (plan != cpu->plan)
        close_counters(&cpu->counters);
    for (size_t i = 0; i < cpu->nowners; i++)
        program_cgroup(cpu, &cpu->owners[i]);

    /* Where the meters use core counters, energy is kept until a profiler really comes. */
    vacate &= cpu_is_profiled(cpu, NULL) || watch_perf_problem(node->watch);
    if (vacate != cpu->is_vacated)
        sockets_vacate(node, (size_t)cpu->socket, cpu->number, vacate);
    cpu->is_vacated = vacate;

    if (plan && !cpu->counters)
        cpu->counters = open_counters(cpu, plan, NULL);
    cpu->plan = cpu->counters ? plan : NULL;
    if (cpu->nowners > 0)
        watch_mute(node->watch, cpu->number, !cpu->is_by_cgroup && cpu_is_profiled(cpu, NULL));
}

void cpus_forget_own_msr_writes(struct node *node)
{
    if (node->config->counters_msr_writes)
        watch_forget_msr_writes(node->watch);
}

void cpus_program(struct node *node, const struct step *step)
{
    for (struct cpu *cpu = NULL; (cpu = next_cpu(node, step->placement.reach, cpu));) {
        program(node, cpu);
        /* Where a CPU has just become shared, CPU times must count from here. */
        if (cpu->ntop > 1 && node->counting)
            by_cpu_weigh(node, cpu, cpu->read_at);
    }
    cpus_forget_own_msr_writes(node);
}

void cpus_place(struct node *node, struct step *step)
{
    step->is_placed = true;
    add_owner(node, step);
    cpus_program(node, step);
}

void cpus_displace(struct node *node, struct step *step)
{
    if (!step->is_placed)
        return;
    step->is_placed = false;
    for (struct cpu *cpu = NULL; (cpu = next_cpu(node, step->placement.reach, cpu));)
        remove_owner(cpu, step);
    cpus_program(node, step);
}

void cpus_start(struct node *node, double now)
{
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        step->cpus_held = 0;
        if (step->is_placed)
            add_owner(node, step);
    }
    for (struct cpu *cpu = node->cpus->all; cpu < node->cpus->all + node->cpus->limit; cpu++) {
        cpu->read_at = now;
        if (cpu->socket >= 0)
            program(node, cpu);
    }
}

bool cpus_are_read(const struct node *node, hwloc_const_bitmap_t set, double now)
{
    for (const struct cpu *cpu = NULL; (cpu = next_cpu(node, set, cpu));) {
        if (cpu->nowners > 0 && cpu->read_at != now)
            return false;
    }
    return true;
}

bool cpu_has_several_jobs(const struct cpu *cpu)
{
    for (size_t i = 1; i < cpu->nowners; i++) {
        if (cpu->owners[i].step->job != cpu->owners[0].step->job)
            return true;
    }
    return false;
}

bool cpus_mix_jobs(const struct node *node)
{
    for (const struct cpu *cpu = node->cpus->all; cpu < node->cpus->all + node->cpus->limit;
         cpu++) {
        if (!cpu->is_by_cgroup && cpu_has_several_jobs(cpu))
            return true;
    }
    return false;
}

bool cpus_read_times(struct node *node, double now)
{
    struct cpus *cpus = node->cpus;
    struct counters_cpu_time *times;

    if (now - cpus->times_at < LEAST_TIMES_SECONDS ||
        !(times = reallocarray(NULL, (size_t)cpus->limit, sizeof(*times))))
        return false;
    counters_node_cpu_times(plans_node(node->plans), times);
    cpus->times_seconds = now - cpus->times_at;
    cpus->times_at = now;
    for (struct cpu *cpu = cpus->all; cpu < cpus->all + cpus->limit; cpu++) {
        cpu->spent.user_s = times[cpu->number].user_s - cpu->times.user_s;
        cpu->spent.busy_s = times[cpu->number].busy_s - cpu->times.busy_s;
        cpu->times = times[cpu->number];
    }
    free(times);
    return true;
}

bool cpus_is_vacated(const struct node *node, int number)
{
    return node->cpus->all[number].is_vacated;
}

void cpus_each_top_owner(struct node *node, int number, void (*visit)(struct step *, void *),
                         void *arg)
{
    const struct cpu *cpu = &node->cpus->all[number];

    for (size_t i = 0; i < cpu->nowners; i++) {
        if (cpu->owners[i].is_top)
            visit(cpu->owners[i].step, arg);
    }
}
