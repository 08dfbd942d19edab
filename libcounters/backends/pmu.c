/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/backends/pmu.h"

#include <string.h>

#include "libcounters/sysfs.h"

/* A PMU that only sysfs describes belongs to domains if it has a cpumask. */
static enum scope find_scope(const struct pmu *pmu)
{
    static const char *const names[] = {"cpu", "domain", "one_core", "every_core"};
    const struct counters_node *node = pmu->context->node;
    const char *text = pmu_text(pmu, "scope");
    for (size_t i = 0; text && i < COUNT_OF(names); i++)
        if (strcasecmp(names[i], text) == 0)
            return (enum scope)i;
    for (const char *const *name = node->pmus; !pmu->declared && *name; name++)
        if (name_matches(pmu->name, *name, NULL) &&
            sysfs_integer(-1, "%s" PMU_FOLDER "/%s/cpumask", node->hardware.sysroot, *name) < 0)
            return SCOPE_CPU;
    return pmu->core ? SCOPE_CPU : SCOPE_DOMAIN;
}

struct pmu *pmu_named(struct context *context, const char *name)
{
    static const char *const ways[] = {"sysfs", "registers", "powercap", "hwmon_energy",
                                       "hwmon_power"};
    if (strcasecmp(name, "cpu") == 0 || name_matches("armv8_*", name, NULL))
        name = "core";
    struct pmu *pmu = context->pmus;
    while (pmu && strcasecmp(pmu->name, name) != 0)
        pmu = pmu->next;
    if (pmu || !(pmu = arena_alloc(&context->arena, sizeof(*pmu))))
        return pmu;
    *pmu = (struct pmu){
        .next = context->pmus,
        .context = context,
        .name = arena_printf(&context->arena, "%s", name),
        .core = strcasecmp(name, "core") == 0,
        .counters = (size_t)layers_number(&context->layers, "pmu", name, "counters"),
    };
    context->pmus = pmu;
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        pmu->declared |= pmu_text(pmu, ways[i]) != NULL;
    if (pmu->core)
        pmu->counters = (size_t)context->node->hardware.core_counters;
    pmu->saturates = pmu_flag(pmu, "saturates");
    pmu->scope = find_scope(pmu);
    return pmu;
}

/* An admin who opted in to MSR writes wants to hear why they fail. */
static const struct refusal *as_heard(const struct pmu *pmu, const struct refusal *refusal)
{
    const struct counters_node *node = pmu->context->node;
    if (!refusal || node->backends[pmu->rank] != &msr_backend || !node->msr_writes)
        return refusal;
    struct refusal louder = *refusal;
    louder.telling = true;
    return refusal_create(pmu->context, louder);
}

static void drop_backend(struct pmu *pmu, const struct refusal *refusal)
{
    pmu->refusal = refusal_prefer(pmu->refusal, as_heard(pmu, refusal));
    pmu->backend = NULL;
    pmu->units = NULL;
    pmu->rank++;
}

bool pmu_attach(struct pmu *pmu, size_t rank)
{
    const struct backend *const *backends = pmu->context->node->backends;
    while (!pmu->backend && pmu->rank <= rank && backends[pmu->rank]) {
        pmu->backend = backends[pmu->rank];
        const struct refusal *refusal = pmu->backend->attach(pmu);
        if (refusal || !pmu->units)
            drop_backend(pmu, refusal);
    }
    return pmu->backend && pmu->rank <= rank;
}

/* Open the event somewhere. A unit may be an empty place, and a CPU's counters may be in use. */
static const struct refusal *try_out(const struct event *event)
{
    const struct pmu *pmu = event->pmu;
    const struct counters_hardware *hardware = &pmu->context->node->hardware;
    struct batch batch = {.pmu = pmu, .nevents = 1, .events = {event}};
    const struct refusal *refusal = NULL;
    for (const struct unit *unit = pmu->units; unit; unit = unit->next) {
        struct slot slot = {.batch = &batch, .unit = unit, .target = {.cpu = unit->cpu}};
        uint64_t cpu;
        uint64_t last;
        const char *cpus = unit->cpus;
        if (hardware->ndomains == 0 || (pmu->scope == SCOPE_CPU && pmu->context->tasks))
            slot.target = (struct target){.cpu = -1, .flags = TARGET_TASK};
        else if (cpus && next_range(&cpus, &cpu, &last))
            slot.target.cpu = (int)cpu;
        else if (pmu->scope != SCOPE_DOMAIN)
            slot.target.cpu = hardware->domains[0].cpus[0];
        slot_open(&slot);
        slot_close(&slot);
        if (!slot.failures[0] || slot.failures[0]->passing)
            return NULL;
        refusal = refusal_prefer(refusal, slot.failures[0]);
    }
    return refusal;
}

static struct event *find_event(const struct context *context, const struct event *like)
{
    struct event *event = context->events;
    while (event && (event->pmu != like->pmu || event->scale != like->scale ||
                     event->traits.mode != like->traits.mode ||
                     memcmp(event->config, like->config, sizeof(like->config)) != 0))
        event = event->next;
    return event;
}

static struct event *keep_event(const struct event *event, const struct refusal **refusal)
{
    struct context *context = event->pmu->context;
    struct event *copy = arena_alloc(&context->arena, sizeof(*copy));

    if (!copy) {
        *refusal = &refusal_no_memory;
        return NULL;
    }
    *copy = *event;
    copy->next = context->events;
    event->pmu->tried = true;
    return context->events = copy;
}

/* Where events share counters, what holds for one holds for all. A filter is a register of its
 * own, which a hypervisor may withhold. */
static bool needs_trial(const struct event *event)
{
    const struct pmu *pmu = event->pmu;

    return !pmu->context->node->offline && (!pmu->tried || pmu->counters == 0 || event->config[1]);
}

struct event *pmu_event(struct pmu *pmu, const struct spec *spec, size_t rank,
                        const struct refusal **refusal)
{
    while (pmu_attach(pmu, rank)) {
        struct event event = {.pmu = pmu, .traits = spec->traits, .scale = 1, .index = SIZE_MAX};
        const struct refusal *failed = pmu->backend->encode(&event, spec);
        struct event *known = failed ? NULL : find_event(pmu->context, &event);
        if (known)
            return known;
        if (!failed && needs_trial(&event) && (failed = try_out(&event)) && !failed->absent &&
            !pmu->tried) {
            drop_backend(pmu, failed);
            continue;
        }
        if (!failed)
            return keep_event(&event, refusal);
        *refusal = refusal_prefer(pmu->refusal, as_heard(pmu, failed));
        return NULL;
    }
    *refusal = pmu->refusal;
    return NULL;
}
