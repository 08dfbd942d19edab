/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/unowned_load.h"

#include "agent/attribute/cpu.h"

#define MIN_BUSY_CPUS 0.5

static bool has_free_cpu(const struct cpus *cpus)
{
    for (const struct cpu *cpu = cpus->all; cpu < cpus->all + cpus->limit; cpu++) {
        if (cpu->socket >= 0 && cpu->nowners == 0)
            return true;
    }
    return false;
}

bool unowned_load_is_possible(const struct node *node)
{
    return plans_default(node->plans)->has_meters && has_free_cpu(node->cpus);
}

void unowned_load_update(struct node *node)
{
    struct cpus *cpus = node->cpus;

    for (struct cpu *cpu = cpus->all; cpu < cpus->all + cpus->limit; cpu++) {
        cpu->unowned_load =
            cpu->was_free && cpu->spent.user_s > 0 ? cpu->spent.user_s / cpus->times_seconds : 0;
        cpu->was_free = cpu->nowners == 0;
    }
}

void unowned_load_forget(struct node *node)
{
    for (int cpu = 0; cpu < node->cpus->limit; cpu++)
        node->cpus->all[cpu].was_free = false;
}

double unowned_load_of(const struct node *node, const struct counters_domain *socket)
{
    double busy = 0;

    for (size_t i = 0; i < socket->ncpus; i++) {
        const struct cpu *cpu = &node->cpus->all[socket->cpus[i]];

        busy += cpu->was_free ? cpu->unowned_load : 0;
    }
    return busy >= MIN_BUSY_CPUS ? busy : 0;
}
