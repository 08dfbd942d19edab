/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/count/trust.h"

#include <math.h>

#include "libcounters/files/formula.h"

/* How much a core must count of something else before a zero is a dead counter. */
#define ALWAYS_MOVES_WITHIN 1e6
#define ONCE_MOVES_WITHIN 1e9
#define TOO_SOON_S 0.05
#define CERTAIN_WORK_S 0.05
/* Allowed on top of a limit, as counters are not all read at one instant. */
#define SLACK_S 0.01
#define SLACK_CYCLES 1e5
#define FASTEST_HZ 7e9
#define MOST_COUNTS_PER_CYCLE 64
#define NEGLIGIBLE_SHARE 0.001

static const char reason_dead[] = "the counter does not move while the CPU works";

static struct counters_value add_terms(const struct quantity *quantity,
                                       const struct reading *readings)
{
    struct counters_value value = {.coverage = 1};
    double size = 0;
    bool may_be_negative = false;
    for (const struct term *term = quantity->terms; term < quantity->terms + quantity->nterms;
         term++) {
        const struct reading *reading = &readings[term->event->index];
        if (reading->covered <= 0)
            return value_unavailable(reading->reason ? reading->reason
                                                     : "the kernel offers no counter for it here");
        value.value += term->weight * reading->count;
        size += fabs(term->weight * reading->count);
        /* The kernel's counts go on while it reads them one after another. */
        may_be_negative |= term->event->traits.mode == MODE_KERNEL;
        if (reading->scaled)
            value_weaken(&value, COUNTERS_SCALED, 1, NULL);
        if (reading->covered < reading->units)
            value_weaken(&value, COUNTERS_PARTIAL, reading->covered / reading->units,
                         reading->reason);
    }
    if (value.value < -1e-12 * size && !may_be_negative)
        return value_unavailable("its events add up to less than 0");
    value.value = fmax(value.value, 0);
    return value;
}

static void check_signs(const struct quantity *quantity, const struct reading *readings,
                        struct counters_value *value)
{
    double missed = 0;
    for (size_t i = 0; i < quantity->nsigns; i++)
        missed += quantity->signs[i].weight * readings[quantity->signs[i].event->index].count;
    if (missed > NEGLIGIBLE_SHARE * value->value)
        value_weaken(value, COUNTERS_PARTIAL, value->value / (value->value + missed),
                     quantity->uncounted_reason);
}

static bool is_zero(const struct counters_value *value)
{
    return value->quality != COUNTERS_UNAVAILABLE && value->value == 0;
}

static bool pmu_moved(const struct counters_plan *plan, const struct pmu *pmu,
                      const struct reading *readings)
{
    for (size_t i = 0; i < plan->nevents; i++)
        if (plan->events[i]->pmu == pmu && readings[i].count > 0)
            return true;
    return false;
}

/* An idle socket may write nothing for a while, but its controllers never all stand still. */
static void check_meter_moves(const struct counters_plan *plan, const struct quantity *quantity,
                              const struct interval *interval, struct history *history,
                              struct counters_value *value)
{
    history->still += interval->seconds;
    if (history->moved && quantity->moves == MOVES_ONCE &&
        pmu_moved(plan, quantity->terms[0].event->pmu, interval->readings))
        history->still = 0;
    if (history->still > (history->moved ? COUNTERS_METER_MOVES_WITHIN : TOO_SOON_S))
        *value = value_unavailable(COUNTERS_DEAD_METER);
    else if (!history->moved)
        *value = value_unavailable(reason_too_soon);
}

/* A multiplexed counter may simply have been waiting while the work was done. Any counter may miss
 * the work that began or ended during a read, but not twice in a row. */
static void check_core_moves(const struct quantity *quantity, double work, double skew_s,
                             struct history *history, struct counters_value *value)
{
    double unseen = history->suspect ? 0 : skew_s * FASTEST_HZ * MOST_COUNTS_PER_CYCLE;
    history->suspect = work > ALWAYS_MOVES_WITHIN;
    history->still += work;
    bool strict = quantity->moves == MOVES_ALWAYS && value->quality == COUNTERS_MEASURED;
    if (strict ? work > ALWAYS_MOVES_WITHIN + unseen
               : !history->moved && history->still > ONCE_MOVES_WITHIN)
        *value = value_unavailable(reason_dead);
}

/* The core's largest count of user mode alone. APERF and its like also run in the kernel. */
static double core_work(const struct counters_plan *plan, const struct reading *readings)
{
    double work = 0;
    for (size_t i = 0; i < plan->nevents; i++)
        if (plan->events[i]->pmu->core && plan->events[i]->traits.mode == MODE_USER &&
            readings[i].covered > 0)
            work = fmax(work, readings[i].count);
    return work;
}

static void check_moves(const struct counters_plan *plan, const struct interval *interval,
                        struct history *histories, struct counters_value *values)
{
    double work = interval->shared ? 0 : core_work(plan, interval->readings);
    for (size_t i = 0; i < plan->nquantities; i++) {
        const struct quantity *quantity = &plan->quantities[i];
        struct history none = {.moved = true};
        struct history *history = histories ? &histories[i] : &none;
        if (quantity->moves == MOVES_MAYBE || values[i].quality == COUNTERS_UNAVAILABLE)
            continue;
        if (!is_zero(&values[i]))
            *history = (struct history){.moved = true};
        else if (interval->shared)
            check_meter_moves(plan, quantity, interval, history, &values[i]);
        else
            check_core_moves(quantity, work, interval->skew_s, history, &values[i]);
    }
}

static void check_limit(const struct quantity *quantity, double seconds, double cycles,
                        struct counters_value *value)
{
    double bounds[] = {seconds + SLACK_S, cycles + SLACK_CYCLES};
    if (quantity->limit && value->value > formula_evaluate(quantity->limit, bounds))
        *value = value_unavailable(COUNTERS_IMPOSSIBLE);
}

/* Cycles bound the rest only if they were counted over the very same time, and are themselves
 * possible. */
static void check_limits(const struct counters_plan *plan, const struct interval *interval,
                         struct counters_value *values)
{
    double seconds = interval->seconds + interval->skew_s;
    double most_cycles = FASTEST_HZ * (seconds + SLACK_S);
    double cycles = most_cycles;
    int index = counters_plan_find(plan, "cycles");
    if (index >= 0 && values[index].quality == COUNTERS_MEASURED && values[index].value > 0)
        cycles = fmin(cycles, values[index].value + FASTEST_HZ * interval->skew_s);
    for (size_t i = 0; i < plan->nquantities; i++)
        check_limit(&plan->quantities[i], seconds,
                    values[i].quality == COUNTERS_MEASURED ? cycles : most_cycles, &values[i]);
}

static struct counters_value add_parts(const struct quantity *total,
                                       const struct counters_value *values)
{
    struct counters_value value = values[total->parts[0]];
    for (size_t i = 1; i < total->nparts && value.quality != COUNTERS_UNAVAILABLE; i++) {
        const struct counters_value *part = &values[total->parts[i]];
        if (part->reason == reason_too_soon)
            continue;
        if (part->quality == COUNTERS_UNAVAILABLE) {
            value_weaken(&value, COUNTERS_PARTIAL, 1 - 1 / (double)total->nparts, part->reason);
        } else {
            value.value += part->value;
            value_weaken(&value, part->quality, part->coverage, part->reason);
        }
    }
    return value;
}

void values_of_interval(const struct counters_plan *plan, const struct interval *interval,
                        struct history *history, struct counters_value *values)
{
    for (size_t i = 0; i < plan->nquantities; i++) {
        const struct quantity *quantity = &plan->quantities[i];
        if (quantity->info.reason)
            values[i] = value_unavailable(quantity->info.reason);
        else if (quantity->info.shared != interval->shared || quantity->nterms == 0)
            values[i] = value_unavailable(interval->shared ? "counted for each CPU, not a socket"
                                                           : "counted only for a whole socket");
        else
            values[i] = add_terms(quantity, interval->readings);
    }
    check_limits(plan, interval, values);
    check_moves(plan, interval, history, values);
    for (size_t i = 0; i < plan->nquantities; i++)
        check_signs(&plan->quantities[i], interval->readings, &values[i]);
    if (plan->cpu_time >= 0 && !interval->shared)
        values[plan->cpu_time] = interval->cpu_time;
    for (size_t i = 0; i < plan->nquantities; i++)
        if (plan->quantities[i].nparts > 0)
            values[i] = add_parts(&plan->quantities[i], values);
}

void counters_plan_check(const struct counters_plan *plan, struct counters_value *values,
                         double user_seconds)
{
    bool any_dead = false;
    bool any_alive = false;
    for (size_t i = 0; user_seconds >= CERTAIN_WORK_S && i < plan->nquantities; i++) {
        const struct quantity *quantity = &plan->quantities[i];
        if (quantity->info.shared || quantity->nterms == 0 || !quantity->terms[0].event->pmu->core)
            continue;
        any_alive |= values[i].quality != COUNTERS_UNAVAILABLE && values[i].value > 0;
        if (quantity->moves == MOVES_ALWAYS && is_zero(&values[i])) {
            values[i] = value_unavailable(reason_dead);
            any_dead = true;
        }
    }
    for (size_t i = 0; any_dead && !any_alive && i < plan->nquantities; i++)
        if (!plan->quantities[i].info.shared && plan->quantities[i].nterms && is_zero(&values[i]))
            values[i] = value_unavailable(reason_dead);
}
