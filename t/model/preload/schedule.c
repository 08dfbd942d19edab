/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which events get a counter. */
#include "t/model/preload/event.h"

#define FIXED_CYCLES 1

/* What is still free. */
struct budget {
    int general;
    int low; /* of those, how many may be among the first four */
    int offcore_filters;
    unsigned fixed;
};

static struct budget whole_pmu(const struct pmu *pmu)
{
    const struct chip *chip = node_chip(node);
    struct budget budget = {pmu->counters, 4, 2, (1U << chip_fixed_counters(chip)) - 1};

    if (chip_is_arm(chip) && !node_has_smt(node))
        budget.fixed = 1U << FIXED_CYCLES;
    return budget;
}

static int fixed_counter_for(const struct chip *chip, uint64_t config)
{
    static const uint64_t intel[FIXED_COUNTERS] = {0xc0, 0x3c, 0x300, 0x400};

    if (chip_is_arm(chip))
        return config == 0x11 ? FIXED_CYCLES : -1;
    for (int i = 0; i < chip_fixed_counters(chip); i++)
        if (config == intel[i])
            return i;
    return -1;
}

static bool needs_low_counter(const struct chip *chip, unsigned code)
{
    if (chip->kind < ICX || chip->kind > GNR || code == 0x2e || code == 0x3c)
        return false;
    return code < 0x90 || code == 0xb7 || code == 0xbb || (code >= 0xd0 && code <= 0xdf);
}

static bool take_core_counter(struct budget *budget, uint64_t config, uint64_t config1)
{
    const struct chip *chip = node_chip(node);
    int fixed = fixed_counter_for(chip, config);

    if (fixed >= 0 && budget->fixed >> fixed & 1) {
        budget->fixed &= ~(1U << fixed);
        return true;
    }
    if (fixed > FIXED_CYCLES)
        return false;
    budget->general -= needs_pair(chip, config) ? 2 : 1;
    budget->low -= needs_low_counter(chip, config & 0xff);
    budget->offcore_filters -= chip_is_intel(chip) && config1;
    return budget->general >= 0 && budget->low >= 0 && budget->offcore_filters >= 0;
}

static bool take_counter(struct budget *budget, const struct event *event)
{
    switch (event->pmu->kind) {
    case PMU_SOFTWARE:
    case PMU_MSR:
    case PMU_POWER:
    case PMU_IMC_FREE:
        return true;
    case PMU_CORE:
        return take_core_counter(budget, event->config, event->attr.config1);
    default:
        return --budget->general >= 0;
    }
}

/* A group gets all of its counters or none. A member that is disabled takes none. */
static bool take_group(struct budget *budget, const struct event *leader)
{
    struct budget left = *budget;

    for (const struct event *event = leader; event; event = event->next_member)
        if ((event == leader || event->enabled) && !take_counter(&left, event))
            return false;
    *budget = left;
    return true;
}

bool group_fits(const struct event *leader)
{
    struct budget budget = whole_pmu(leader->context->pmu);

    return take_group(&budget, leader);
}

static struct budget left_by_others(const struct context *context)
{
    struct budget budget = whole_pmu(context->pmu);

    if (context->pmu->kind != PMU_CORE)
        return budget;
    if (context->watchdog)
        take_core_counter(&budget, chip_is_amd(node_chip(node)) ? 0x76 : 0x3c, 0);
    budget.general -= (int)context->hog;
    return budget;
}

static bool is_flexible(const struct event *leader)
{
    return leader->enabled && !leader->attr.pinned;
}

static struct event *next_in_rotation(const struct event *leader)
{
    return leader->next_leader ? leader->next_leader : leader->context->leaders;
}

/* The kernel hands general counters out from the lowest, and last to the events that could also
 * have had a fixed one. budget is what was free before that many groups went on. */
static void note_blind_events(struct event *first, int groups, struct budget budget, double share)
{
    const struct chip *chip = node_chip(node);

    for (int last = 0; last < 2 && first->context->pmu->kind == PMU_CORE; last++) {
        struct event *leader = first;

        for (int i = 0; i < groups; i++, leader = next_in_rotation(leader)) {
            for (struct event *event = leader; event && is_flexible(leader);
                 event = event->next_member) {
                int counter = event->pmu->counters - budget.general, free = budget.general;

                if (!event->enabled || (fixed_counter_for(chip, event->config) >= 0) != last)
                    continue;
                take_counter(&budget, event);
                if (budget.general < free && event->attr.exclude_kernel &&
                    misses_user_mode(chip, counter))
                    event->blind_share += share;
            }
        }
    }
}

/* One turn of the rotation: groups go on from the first until one does not fit. */
static void schedule_turn(struct event *first, struct budget budget, double share)
{
    struct event *leader = first;
    struct budget left = budget;
    int groups = 0;

    do {
        if (is_flexible(leader)) {
            if (!take_group(&left, leader))
                break;
            leader->share += share;
        }
        groups++;
    } while ((leader = next_in_rotation(leader)) != first);
    note_blind_events(first, groups, budget, share);
}

void context_schedule(struct context *context)
{
    struct budget budget;
    int turns = 0;

    context->hog = node->switches.hog;
    context->watchdog = node_has_watchdog(node);
    budget = left_by_others(context);
    for (struct event *leader = context->leaders; leader; leader = leader->next_leader) {
        leader->share = leader->enabled && leader->attr.pinned && take_group(&budget, leader);
        turns += is_flexible(leader);
        for (struct event *event = leader; event; event = event->next_member)
            event->blind_share = 0;
    }
    for (struct event *leader = context->leaders; leader; leader = leader->next_leader)
        if (is_flexible(leader))
            schedule_turn(leader, budget, 1.0 / turns);
    for (struct event *leader = context->leaders; leader; leader = leader->next_leader)
        if (leader->share > 0.9999)
            leader->share = 1;
}
