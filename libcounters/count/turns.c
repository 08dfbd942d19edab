/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/count/turns.h"

#include <math.h>

/* Turns begin short, so that a short job sees every event, and grow, since each change interrupts
 * the CPU twice. */
#define SHORTEST_TURN_NS 1e8
#define LONGEST_TURN_NS 25e9

/* Half of the CPUs take the turns backwards, so the threads of one job show all signs at once. This
 * halves a run of CPU numbers as well as every second or fourth. */
static bool goes_backwards(const struct slot *slot)
{
    return __builtin_parity((unsigned)slot->target.cpu);
}

static size_t next_on_duty(const struct slot *slot)
{
    size_t count = slot->batch->nevents;
    size_t next = slot->on_duty;
    do
        next = (next + (goes_backwards(slot) ? count - 1 : 1)) % count;
    while (next != slot->on_duty && !slot->batch->events[next]->takes_turns);
    return next;
}

/* A share goes first, as the turns that follow depend on its last value. */
void turns_begin(struct slot *slot)
{
    slot->on_duty = 0;
    slot->on_duty = next_on_duty(slot);
    for (size_t i = 0; i < slot->batch->nevents; i++)
        if (slot->batch->events[i]->takes_turns && !slot->batch->events[i]->is_sign)
            slot->on_duty = i;
}

void turns_advance(struct slot *slot, const struct sample *delta)
{
    const struct event *event = slot->batch->events[slot->on_duty];
    double length = fmin(fmax((double)slot->turn_began_ns, SHORTEST_TURN_NS), LONGEST_TURN_NS);
    bool was_idle = slot->still_ns > 0;
    bool sees_work = event->is_sign && delta->counts[slot->on_duty] > 0;
    size_t next = event->takes_turns ? next_on_duty(slot) : slot->on_duty;

    if (next == slot->on_duty || was_idle || sees_work ||
        (double)(slot->last.enabled - slot->turn_began_ns) < length)
        return;
    event->pmu->backend->toggle(slot, slot->on_duty, false);
    event->pmu->backend->toggle(slot, next, true);
    slot->on_duty = next;
    slot->turn_began_ns = slot->last.enabled;
}
