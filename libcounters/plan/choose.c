/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Choosing among a quantity's formulas, by backend and by the counters that are left. */
#include <stdio.h>
#include <string.h>

#include "libcounters/files/arch.h"
#include "libcounters/plan/plan.h"

static const struct refusal no_backend = {
    .reason = "none of the chosen backends can count it",
    .fix = "add perf_event, powercap, hwmon or msr to backends in jobmeter.conf",
    .absent = true,
};
static const struct refusal later_backend; /* stands for no refusal yet */
static const struct refusal no_room = {
    .reason = "no counter is left for it in this group",
    .fix = "ask for a group that has it, such as FLOPS_DP or FLOPS_SP",
    .telling = true,
};
static const struct refusal no_multiplexing = {
    .reason = "it needs more counters than there are, and the msr backend cannot multiplex",
    .fix = "use the perf_event backend, or a smaller group",
    .telling = true,
};
static const struct refusal too_few_work = {
    .reason = "it needs more counters than can count user mode alone on this CPU",
    .fix = "use a smaller group, or sysctl kernel.perf_event_paranoid=1",
    .telling = true,
};
static const struct refusal too_many = {.reason = "a plan may have at most 128 events"};
static const struct refusal wrong_scope = {
    .reason = "its events do not agree with its \"shared\" key",
    .fix = "correct the arch or group file",
};
static const struct refusal needs_domains = {
    .reason = "counted only for a whole socket, not for a process",
    .fix = "count the whole node or some CPUs: jobmeter run -a, or -C",
};

/* Events that a domain counts on its cores take the counters of those cores. */
static size_t reserved_counters(const struct counters_plan *plan)
{
    const struct counters_hardware *hardware = &plan->context.node->hardware;
    size_t fewest_cores = SIZE_MAX;
    for (size_t i = 0; i < hardware->ndomains; i++)
        if (hardware->domains[i].ncores < fewest_cores)
            fewest_cores = hardware->domains[i].ncores;
    size_t on_each = 0;
    size_t on_one = 0;
    for (size_t i = 0; i < plan->nevents; i++) {
        const struct pmu *pmu = plan->events[i]->pmu;
        on_each += pmu->backend->schedules && pmu->scope == SCOPE_EVERY_CORE;
        on_one += pmu->backend->schedules && pmu->scope == SCOPE_ONE_CORE;
    }
    return on_each + (on_one && fewest_cores ? (on_one - 1) / fewest_cores + 1 : 0);
}

static struct budget budget_of(const struct counters_plan *plan, const struct pmu *pmu)
{
    const struct layers *layers = &plan->context.layers;
    struct budget budget = {
        .general = pmu->counters,
        .filters = (size_t)layers_number(layers, "pmu", pmu->name, "filters"),
    };
    if (!pmu->core)
        return budget;
    size_t taken = reserved_counters(plan);
    for (int fixed = 0; fixed < 4; fixed++)
        budget.fixed_taken |= pmu_watchdog_has(pmu, fixed) ? 1U << fixed : 0;
    taken += plan->context.node->hardware.nmi_watchdog && !budget.fixed_taken;
    budget.general = budget.general > taken ? budget.general - taken : 1;
    return budget;
}

/* Pack the plan's events of one PMU. Without shared counters, each is a batch of its own. */
static size_t pack_pmu(const struct counters_plan *plan, const struct pmu *pmu,
                       const struct event **events, size_t *nevents, size_t *batch_of)
{
    *nevents = 0;
    for (size_t i = 0; i < plan->nevents; i++) {
        if (plan->events[i]->pmu == pmu) {
            batch_of[*nevents] = *nevents;
            events[(*nevents)++] = plan->events[i];
        }
    }
    if (*nevents == 0 || pmu->counters == 0)
        return *nevents;
    return pack(events, *nevents, budget_of(plan, pmu), batch_of);
}

/* How many batches must wait their turn, on one PMU or on all; SIZE_MAX if some cannot. */
static size_t waiting_batches(const struct counters_plan *plan, const struct pmu *only)
{
    size_t waiting = 0;
    for (const struct pmu *pmu = plan->context.pmus; pmu; pmu = pmu->next) {
        const struct event *events[MAX_EVENTS];
        size_t batch_of[MAX_EVENTS];
        size_t nevents;
        if (pmu->counters == 0 || (only && pmu != only))
            continue;
        size_t nbatches = pack_pmu(plan, pmu, events, &nevents, batch_of);
        if (nbatches > 1 && (!pmu->backend->schedules || pmu->one_batch))
            return SIZE_MAX;
        waiting += nbatches > 1 ? nbatches - 1 : 0;
    }
    return waiting;
}

static void drop_events(struct counters_plan *plan, size_t keep)
{
    while (plan->nevents > keep)
        plan->events[--plan->nevents]->index = SIZE_MAX;
}

/* What a quantity is to be counted with. */
struct choice {
    const struct entry *formula;
    struct sum sum;
    bool takes_turns;
    struct sum signs;
    const struct refusal *refusal;
};

/* Only a plan for sharing is so short of counters, and only it is read often enough. */
static bool can_take_turns(const struct counters_plan *plan, const struct event *event)
{
    return plan->context.sharing && !plan->context.tasks && event->pmu->backend->toggle;
}

static bool adopt_events(struct counters_plan *plan, const struct sum *sum, bool are_signs,
                         bool in_turns)
{
    for (size_t i = 0; i < sum->nterms; i++) {
        struct event *event = sum->terms[i].event;
        if (event->index != SIZE_MAX) {
            event->takes_turns &= in_turns;
            continue;
        }
        if (plan->nevents == MAX_EVENTS)
            return false;
        event->is_sign = are_signs;
        event->takes_turns = in_turns && can_take_turns(plan, event);
        event->index = plan->nevents;
        plan->events[plan->nevents++] = event;
    }
    return true;
}

static bool adopt_choice(struct counters_plan *plan, const struct choice *choice)
{
    return adopt_events(plan, &choice->sum, false, choice->takes_turns) &&
           adopt_events(plan, &choice->signs, true, true);
}

/* Why the choice cannot join the plan, or NULL; *free says whether it adds no multiplexing. */
static const struct refusal *weigh(struct counters_plan *plan, const struct quantity *quantity,
                                   const struct choice *choice, bool *free)
{
    const struct pmu *pmu = choice->sum.terms[0].event->pmu;
    if ((pmu->scope != SCOPE_CPU) != quantity->info.shared)
        return &wrong_scope;
    size_t keep = plan->nevents;
    size_t before = waiting_batches(plan, NULL);
    bool adopted = adopt_choice(plan, choice);
    size_t after = waiting_batches(plan, NULL);
    drop_events(plan, keep);
    *free = after <= before;
    if (!adopted)
        return &too_many;
    if (quantity->info.optional && !*free)
        return &no_room;
    if (after == SIZE_MAX)
        return pmu->one_batch ? &too_few_work : &no_multiplexing;
    return NULL;
}

/* Why the choice's formula will not do, or NULL. */
static const struct refusal *try_formula(struct counters_plan *plan,
                                         const struct quantity *quantity, size_t rank,
                                         struct choice *choice, bool *free)
{
    char section[2 * WORD_SIZE];
    snprintf(section, sizeof(section), "quantity %s", quantity->info.name);
    const struct entry *signs = layers_find(&plan->context.layers, section, "uncounted");
    const struct refusal *refusal;
    if (!resolve_formula(&plan->context, choice->formula, rank, &choice->sum, &refusal))
        return refusal ? refusal : &later_backend;
    if (signs && !resolve_formula(&plan->context, signs, rank, &choice->signs, &refusal))
        return refusal ? refusal : &later_backend;
    refusal = weigh(plan, quantity, choice, free);
    if (refusal != &no_room || !quantity->may_take_turns)
        return refusal;
    choice->takes_turns = true;
    return weigh(plan, quantity, choice, free);
}

/* Of the formulas that backends up to this rank can count, the first that is free, else the first.
 */
static void choose_at_rank(struct counters_plan *plan, const struct quantity *quantity,
                           const struct entry *formula, size_t rank, struct choice *choice)
{
    for (bool free = false; formula && !free; formula = entry_repeat(formula)) {
        struct choice next = {.formula = formula};
        const struct refusal *refusal = try_formula(plan, quantity, rank, &next, &free);
        if (!refusal && (free || !choice->formula))
            *choice = next;
        if (refusal && refusal != &later_backend)
            choice->refusal = refusal_prefer(choice->refusal, refusal);
        free &= !refusal;
    }
}

static const struct refusal *undefined(struct counters_plan *plan)
{
    const struct counters_hardware *hardware = &plan->context.node->hardware;
    struct refusal refusal = {.reason = "this CPU has no event for it", .absent = true};
    if (hardware->hybrid) {
        refusal.reason = "a hybrid CPU's kinds of core count it differently";
    } else if (strcmp(hardware->arch, "generic") == 0) {
        refusal.reason = arena_printf(&plan->context.arena, "no arch file describes this CPU (%s)",
                                      hardware->identity);
        refusal.fix = "write one: see doc/cpus.md";
    }
    return refusal_create(&plan->context, refusal);
}

static bool is_dead(const struct counters_plan *plan, const struct quantity *quantity)
{
    const char *witness =
        layers_text(&plan->context.layers, "quantity", quantity->info.name, "witness");
    return witness && plan->dead && list_has(plan->dead, witness);
}

static void take(struct counters_plan *plan, struct quantity *quantity, const struct choice *choice)
{
    struct arena *arena = &plan->context.arena;
    const struct pmu *pmu = choice->sum.terms[0].event->pmu;
    quantity->info.backend = pmu->backend->name;
    quantity->info.source = arena_printf(arena, "%s: %s", pmu->name, choice->formula->value);
    if (pmu->backend->schedules && is_dead(plan, quantity)) {
        quantity->info.reason = "its counter stays at 0 during known work";
        quantity->info.fix = "in a virtual machine, turn its PMU on; else check the arch file";
        return;
    }
    size_t nterms = choice->sum.nterms;
    size_t nsigns = choice->signs.nterms;
    if (!(quantity->terms = arena_alloc(arena, (nterms + nsigns) * sizeof(struct term))))
        return;
    quantity->nterms = nterms;
    quantity->nsigns = nsigns;
    quantity->signs = quantity->terms + nterms;
    memcpy(quantity->terms, choice->sum.terms, nterms * sizeof(struct term));
    memcpy(quantity->signs, choice->signs.terms, nsigns * sizeof(struct term));
    const char *reason =
        layers_text(&plan->context.layers, "quantity", quantity->info.name, "uncounted_reason");
    quantity->uncounted_reason = reason ? reason : "some of the work is of a kind that it misses";
    adopt_choice(plan, choice);
}

void plan_choose(struct counters_plan *plan, struct quantity *quantity)
{
    const struct counters_node *node = plan->context.node;
    const struct entry *formula = arch_definition(&plan->context.layers, quantity->info.name);
    struct choice choice = {0};
    if (!formula) {
        choice.refusal = undefined(plan);
    } else if (quantity->info.shared && node->hardware.ndomains == 0 &&
               strcmp(formula->section, "missing") != 0) {
        choice.refusal = &needs_domains;
    } else {
        if (!quantity->info.shared)
            plan_probe(plan);
        for (size_t rank = 0; node->backends[rank] && !choice.formula; rank++)
            choose_at_rank(plan, quantity, formula, rank, &choice);
    }
    if (choice.formula) {
        take(plan, quantity, &choice);
        return;
    }
    const struct refusal *refusal = choice.refusal ? choice.refusal : &no_backend;
    quantity->info.reason = refusal->reason;
    quantity->info.fix = refusal->fix;
    quantity->info.absent = refusal->absent;
}

static void mark_multiplexed(struct counters_plan *plan, struct quantity *quantity)
{
    for (size_t i = 0; i < quantity->nterms; i++) {
        const struct pmu *pmu = quantity->terms[i].event->pmu;
        if ((i == 0 || pmu != quantity->terms[i - 1].event->pmu) && waiting_batches(plan, pmu) > 0)
            quantity->info.multiplexed = true;
    }
}

/* A batch's first event starts and stops them all, so it cannot take turns. */
static void choose_leader(struct counters_plan *plan, struct batch *batch)
{
    size_t leader = 0;
    while (leader < batch->nevents && batch->events[leader]->takes_turns)
        leader++;
    if (leader < batch->nevents) {
        const struct event *first = batch->events[0];
        batch->events[0] = batch->events[leader];
        batch->events[leader] = first;
        return;
    }
    for (size_t i = 0; i < batch->nevents; i++)
        plan->events[batch->events[i]->index]->takes_turns = false;
}

void plan_make_batches(struct counters_plan *plan)
{
    plan->batches = arena_alloc(&plan->context.arena, plan->nevents * sizeof(*plan->batches));
    for (const struct pmu *pmu = plan->context.pmus; pmu && plan->batches; pmu = pmu->next) {
        const struct event *events[MAX_EVENTS];
        size_t batch_of[MAX_EVENTS];
        size_t nevents;
        size_t nbatches = pack_pmu(plan, pmu, events, &nevents, batch_of);
        for (size_t i = 0; i < nevents; i++) {
            struct batch *batch = &plan->batches[plan->nbatches + batch_of[i]];
            batch->pmu = pmu;
            batch->events[batch->nevents++] = events[i];
        }
        plan->nbatches += nbatches;
    }
    for (size_t i = 0; i < plan->nquantities; i++)
        mark_multiplexed(plan, &plan->quantities[i]);
    for (size_t i = 0; i < plan->nbatches; i++)
        choose_leader(plan, &plan->batches[i]);
}
