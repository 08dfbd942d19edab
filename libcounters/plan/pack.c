/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/plan/pack.h"

#define LOW_COUNTERS 4

struct load {
    size_t events;
    size_t general;
    size_t low;
    size_t filters;
    bool turns; /* one more general counter serves all events that take turns */
};

static struct load cost_of(const struct event *event, struct budget *budget)
{
    const struct traits *traits = &event->traits;
    struct load cost = {.events = 1};
    if (traits->fixed >= 0 && !(budget->fixed_taken & 1U << traits->fixed)) {
        budget->fixed_taken |= 1U << traits->fixed;
        return cost;
    }
    cost.general = event->takes_turns ? 0 : traits->pair ? 2 : 1;
    cost.turns = event->takes_turns;
    cost.low = traits->low;
    cost.filters = budget->filters > 0 && event->config[1] != 0;
    return cost;
}

static struct load plus(struct load a, struct load b)
{
    return (struct load){a.events + b.events, a.general + b.general, a.low + b.low,
                         a.filters + b.filters, a.turns || b.turns};
}

static bool fits(struct load load, const struct budget *budget)
{
    return load.events <= BATCH_SIZE && load.general + load.turns <= budget->general &&
           load.low <= LOW_COUNTERS && load.filters <= budget->filters;
}

size_t pack(const struct event *const *events, size_t nevents, struct budget budget,
            size_t *batch_of)
{
    struct load loads[MAX_EVENTS];
    size_t nbatches = 0;
    for (size_t i = 0; i < nevents; i++) {
        struct load cost = cost_of(events[i], &budget);
        size_t batch = 0;
        while (batch < nbatches && !fits(plus(loads[batch], cost), &budget))
            batch++;
        loads[batch] = batch < nbatches ? plus(loads[batch], cost) : cost;
        nbatches += batch == nbatches;
        batch_of[i] = batch;
    }
    return nbatches;
}
