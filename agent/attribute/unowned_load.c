/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/unowned_load.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/cpu.h"

/* The kernel counts in hundredths of a second, and is slow to list a large node's CPUs. */
#define MIN_SECONDS 1.0
#define MIN_BUSY_CPUS 0.5

static bool has_free_cpu(const struct cpus *cpus)
{
    for (const struct cpu *cpu = cpus->all; cpu < cpus->all + cpus->limit; cpu++) {
        if (cpu->socket >= 0 && cpu->nowners == 0)
            return true;
    }
    return false;
}

void unowned_load_update(struct node *node, double now)
{
    struct cpus *cpus = node->cpus;
    double seconds = now - cpus->load_read_at;
    struct counters_cpu_time *times;

    if (seconds < MIN_SECONDS || !plans_default(node->plans)->has_meters || !has_free_cpu(cpus) ||
        !(times = reallocarray(NULL, (size_t)cpus->limit, sizeof(*times))))
        return;
    counters_node_cpu_times(plans_node(node->plans), times);
    cpus->load_read_at = now;
    for (struct cpu *cpu = cpus->all; cpu < cpus->all + cpus->limit; cpu++) {
        double user_time = times[cpu->number].user_s;

        cpu->unowned_load = cpu->was_free ? fmax(0, user_time - cpu->user_time) / seconds : 0;
        cpu->was_free = cpu->nowners == 0;
        cpu->user_time = user_time;
    }
    free(times);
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
