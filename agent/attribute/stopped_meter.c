/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/stopped_meter.h"

#include <math.h>
#include <string.h>

#include "libcounters/counters.h"

bool meter_watch_follow(struct meter_watch *watch, const struct amount *count)
{
    bool was_dead = watch->is_dead;

    watch->is_still = amount_has_value(count) && count->value == 0;
    if (amount_has_value(count) && count->value > 0) {
        watch->moves++;
        watch->is_dead = false;
    } else if (watch->moves > 0 && count->reason) {
        watch->is_dead |= strcmp(count->reason, COUNTERS_DEAD_METER) == 0;
    }
    watch->has_stopped = was_dead || watch->is_dead;
    return watch->is_dead && !was_dead;
}

struct amount stopped_meter_amount(void)
{
    return amount_unavailable(COUNTERS_DEAD_METER);
}

void unproven_add(struct unproven *unproven, const struct meter_watch *watch,
                  const struct amount *share, double weight)
{
    if (unproven->moves != watch->moves)
        *unproven = (struct unproven){.moves = watch->moves};
    if (amount_has_value(share)) {
        unproven->value += (float)share->value;
        unproven->weight += (float)(weight * share->coverage);
    }
}

double unproven_take_back(struct unproven *unproven, const struct meter_watch *watch,
                          struct tally *tally)
{
    struct amount loss = stopped_meter_amount();
    double value = fmin(tally->value, unproven->value);
    double weight = fmin(tally->weight - tally->missed, unproven->weight);

    if (unproven->moves != watch->moves || !(weight > 0))
        return 0;
    tally->value -= value;
    tally->weight -= weight;
    tally_add_interval(tally, &loss, weight, false);
    if (tally->missed > (1 - NEGLIGIBLE) * tally->weight) {
        value += tally->value;
        tally->value = 0;
    }
    *unproven = (struct unproven){0};
    return value;
}
