/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/run/reading.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/output/format.h"

void reading_init(struct reading *reading, enum reading_scope scope,
                  const struct counters_plan *plan, double seconds,
                  const struct counters_value *values)
{
    *reading = (struct reading){.scope = scope, .seconds = seconds, .plan = plan};
    memcpy(reading->values, values, counters_plan_size(plan) * sizeof *values);
}

static bool applies(const struct reading *reading, const struct counters_quantity *quantity)
{
    return !quantity->shared || reading->scope != READING_CPU;
}

/* Whether a metric can be had from the quantities that apply: from all, or from those counted. */
static bool can_evaluate(const struct reading *reading, size_t metric, bool counted_only)
{
    struct counters_value trial[COUNTERS_MAX_QUANTITIES];
    const struct counters_quantity *quantity;

    for (size_t i = 0; (quantity = counters_plan_quantity(reading->plan, i)); i++) {
        bool present = applies(reading, quantity) && (!quantity->reason || !counted_only);

        /* Unequal values, so that no difference in a divisor comes to zero. */
        trial[i] = present ? (struct counters_value){(double)i + 1, 1, COUNTERS_MEASURED, NULL}
                           : (struct counters_value){NAN, 0, COUNTERS_UNAVAILABLE, ""};
    }
    return counters_plan_evaluate(reading->plan, metric, trial, 1).quality != COUNTERS_UNAVAILABLE;
}

bool reading_next(const struct reading *reading, size_t *cursor, struct item *item)
{
    size_t size = counters_plan_size(reading->plan);
    const struct counters_metric *metric;

    while (*cursor < size) {
        size_t i = (*cursor)++;
        const struct counters_quantity *quantity = counters_plan_quantity(reading->plan, i);

        *item = (struct item){quantity->name, quantity->unit, false, !quantity->reason,
                              reading->values[i]};
        if (applies(reading, quantity))
            return true;
    }
    if (*cursor == size) {
        const struct quantity_info *peak = &quantities[Q_MEMORY_PEAK];

        ++*cursor;
        *item = (struct item){peak->name, peak->unit, false, true, reading->memory_peak};
        if (reading->scope == READING_TOTAL)
            return true;
    }
    while ((metric = counters_plan_metric(reading->plan, *cursor - size - 1))) {
        size_t i = (*cursor)++ - size - 1;

        *item = (struct item){
            metric->name, metric->unit, true, can_evaluate(reading, i, true),
            counters_plan_evaluate(reading->plan, i, reading->values, reading->seconds)};
        if (reading->scope != READING_CPU || can_evaluate(reading, i, false))
            return true;
    }
    return false;
}

bool reading_next_cpu(const struct counters *counters, size_t *cursor, struct reading *reading)
{
    const struct counters_part *part = counters_get_part(counters, (*cursor)++);

    if (!part || part->cpu < 0)
        return false;
    reading_init(reading, READING_CPU, counters_get_plan(counters), part->seconds, part->values);
    snprintf(reading->label, sizeof reading->label, "%d", part->cpu);
    return true;
}

static void sum_add(struct value_sum *sum, const struct counters_value *value, double weight)
{
    struct amount amount = amount_of(value->value, quality_with_number(value->quality));

    amount.coverage = value->coverage;
    tally_add(&sum->tally, &amount, weight, false);
    sum->reason = sum->reason ? sum->reason : value->reason;
}

static struct counters_value sum_result(const struct value_sum *sum)
{
    struct amount total = tally_result(&sum->tally);

    return (struct counters_value){
        total.quality == QUALITY_UNAVAILABLE ? NAN : total.value, total.coverage,
        (enum counters_quality)quality_number(total.quality), sum->reason};
}

static struct counters_value sum_of_cpus(const struct counters *counters, int domain, size_t index)
{
    const struct counters_part *part;
    struct value_sum sum = {0};

    for (size_t i = 0; (part = counters_get_part(counters, i)) && part->cpu >= 0; i++)
        if (part->domain == domain)
            sum_add(&sum, &part->values[index], 1);
    return sum_result(&sum);
}

bool reading_next_socket(const struct counters *counters, size_t *cursor, struct reading *reading)
{
    const struct counters_plan *plan = counters_get_plan(counters);
    const struct counters_quantity *quantity;
    const struct counters_part *part;

    do {
        if (!(part = counters_get_part(counters, (*cursor)++)))
            return false;
    } while (part->cpu >= 0 || part->domain < 0);
    reading_init(reading, READING_SOCKET, plan, part->seconds, part->values);
    snprintf(reading->label, sizeof reading->label, "%d", part->domain);
    for (size_t i = 0; (quantity = counters_plan_quantity(plan, i)); i++)
        if (!quantity->shared)
            reading->values[i] = sum_of_cpus(counters, part->domain, i);
    return true;
}

bool reading_next_region(struct counters_regions *regions, size_t *cursor, struct reading *reading)
{
    const struct counters_region *region = counters_regions_get(regions, (*cursor)++);

    if (!region)
        return false;
    reading_init(reading, READING_REGION, counters_regions_plan(regions), region->seconds,
                 region->values);
    snprintf(reading->label, sizeof reading->label, "%s", region->name);
    reading->calls = region->calls;
    reading->threads = region->threads;
    return true;
}

void interval_add(struct interval_sum *sum, const struct counters *counters)
{
    const struct counters_part *total = counters_total(counters);

    for (size_t i = 0; i < counters_plan_size(counters_get_plan(counters)); i++)
        sum_add(&sum->values[i], &total->last_values[i], total->last_seconds);
    sum->seconds += total->last_seconds;
    sum->reads++;
}

void interval_take(struct interval_sum *sum, const struct counters *counters,
                   struct reading *reading)
{
    const struct counters_plan *plan = counters_get_plan(counters);

    *reading = (struct reading){.scope = READING_INTERVAL, .seconds = sum->seconds, .plan = plan};
    format_fixed(reading->label, counters_total(counters)->seconds, 3);
    for (size_t i = 0; i < counters_plan_size(plan); i++)
        reading->values[i] = sum_result(&sum->values[i]);
    *sum = (struct interval_sum){0};
}
