/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/run/reading.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/hardware/run/gpus.h"
#include "report/format.h"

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

static struct amount amount_of_value(struct counters_value value)
{
    enum quality quality = quality_with_number(value.quality);
    return (struct amount){quality == QUALITY_UNAVAILABLE ? 0 : value.value,
                           value.coverage,
                           value.reason,
                           quality,
                           quality,
                           false};
}

static struct amount read_quantity(const struct reading *reading, size_t index)
{
    if (!applies(reading, counters_plan_quantity(reading->plan, index)))
        return amount_unavailable("it is counted for a whole socket");
    return amount_of_value(reading->values[index]);
}

static void fill_quantity(struct item *item, const struct reading *reading, size_t index)
{
    const struct counters_quantity *quantity = counters_plan_quantity(reading->plan, index);
    *item = (struct item){quantity->name, quantity->unit, .expected = !quantity->reason,
                          .amount = read_quantity(reading, index)};
}

static void fill_metric(struct item *item, const struct reading *reading, size_t index)
{
    const struct counters_metric *metric = counters_plan_metric(reading->plan, index);
    *item = (struct item){metric->name,
                          metric->unit,
                          true,
                          can_evaluate(reading, index, true),
                          FORM_ANY,
                          .amount = amount_of_value(counters_plan_evaluate(
                              reading->plan, index, reading->values, reading->seconds))};
}

static void figures_of_reading(struct figures *figures, const struct reading *reading,
                               const struct run_fields *fields)
{
    const struct counters_quantity *quantity;
    struct amounts *own = &figures->own;

    figures_init(figures, fields->metrics, "only a Slurm job has it");
    amounts_init(own, "only jobmeterd measures it, for a job");
    for (size_t i = 0; (quantity = counters_plan_quantity(reading->plan, i)); i++) {
        int q = quantity_find(quantity->name);
        if (q >= 0)
            own->of[q] = read_quantity(reading, i);
        else
            own->extras[own->nextras++] =
                (struct extra){quantity->name, false, read_quantity(reading, i)};
    }
    own->of[Q_MEMORY_PEAK] = reading->scope == READING_TOTAL
                                 ? amount_of_value(reading->memory_peak)
                                 : amount_unavailable("it is known of the whole run only");
    for (bit_set left = RUN_GPU_QUANTITIES; left; left &= left - 1)
        own->of[first_bit(left)] =
            reading->gpus ? reading->gpus->of[first_bit(left)]
                          : amount_unavailable("only the whole of a run with GPUs has it");
    own->of[Q_CORE_TIME] =
        amount_unavailable("only a run with -a or -C has cores, and only in all");
    if (fields->cores > 0 && reading->scope <= READING_INTERVAL) {
        own->of[Q_CORE_TIME] = amount_of(fields->cores * reading->seconds, QUALITY_MEASURED);
        figures->cpu_seconds = figures->cpu_seconds_counted = fields->cpus * reading->seconds;
    }
    figures->core_seconds = own->of[Q_CORE_TIME];
    figures->node_facts = &fields->node_facts;
    figures->seconds = reading->seconds;
    figures->nodes = 1;
    if (reading->scope == READING_TOTAL && !reading->gpus)
        figures->gpus = 0;
    figures->nominal_hz = fields->nominal_hz;
}

/* A run's energy is that of the CPUs and their memory. So a figure that rests on it has nothing of
 * the GPUs: their FLOP over that energy would be many times too high. */
static void leave_out_gpus(struct figures *figures)
{
    for (bit_set left = RUN_GPU_QUANTITIES; left; left &= left - 1)
        figures->own.of[first_bit(left)] = amount_not_applicable("a run's energy has no GPUs");
}

/* False if the groups' metrics, or the quantities, have shown it already. */
static bool fill_field(struct item *item, const struct reading *reading,
                       const struct run_fields *fields, size_t index)
{
    const struct metric *metric = fields->items[index].metric;
    int as_metric = plan_find_metric(reading->plan, fields->items[index].name);
    int as_quantity = counters_plan_find(reading->plan, fields->items[index].name);
    struct figures figures;

    if (as_metric >= 0) {
        fill_metric(item, reading, (size_t)as_metric);
    } else if (as_quantity >= 0) {
        fill_quantity(item, reading, (size_t)as_quantity);
    } else if (metric) {
        *item = (struct item){metric->name, metric->unit, .form = metric->form};
        figures_of_reading(&figures, reading, fields);
        if (metric->needs.quantities & BIT(Q_ENERGY))
            leave_out_gpus(&figures);
        item->amount = figures_read(&figures, metric, &item->cell);
    } else {
        *item = (struct item){fields->items[index].name, "",
                              .amount = amount_unavailable("with -m, only the regions count it")};
    }
    item->is_metric = item->expected = true;
    return fields->only || as_metric < 0;
}

void fill_gpu_item(struct item *item, const struct amounts *amounts, enum quantity quantity)
{
    *item = (struct item){quantities[quantity].name, quantities[quantity].unit,
                          .form = quantities[quantity].is_max ? FORM_MEMORY : FORM_ANY,
                          .amount = amounts->of[quantity]};
}

bool reading_next(const struct reading *reading, const struct run_fields *fields, size_t *cursor,
                  struct item *item)
{
    size_t size = counters_plan_size(reading->plan), nmetrics = 0;

    while (!fields->only && counters_plan_metric(reading->plan, nmetrics))
        nmetrics++;
    while (*cursor < size + 1 + nmetrics + fields->count + (reading->gpus ? NQUANTITIES : 0)) {
        size_t i = (*cursor)++;
        bool is_shown;

        if (i < size) {
            fill_quantity(item, reading, i);
            is_shown = applies(reading, counters_plan_quantity(reading->plan, i));
        } else if (i == size) {
            *item = (struct item){quantities[Q_MEMORY_PEAK].name,
                                  quantities[Q_MEMORY_PEAK].unit,
                                  false,
                                  true,
                                  FORM_MEMORY,
                                  .amount = amount_of_value(reading->memory_peak)};
            is_shown = reading->scope == READING_TOTAL;
        } else if ((i -= size + 1) < nmetrics) {
            fill_metric(item, reading, i);
            is_shown = reading->scope != READING_CPU || can_evaluate(reading, i, false);
        } else if ((i -= nmetrics) < fields->count) {
            is_shown = fill_field(item, reading, fields, i);
        } else if ((is_shown = reading->gpus && RUN_GPU_QUANTITIES & BIT(i - fields->count))) {
            fill_gpu_item(item, reading->gpus, (enum quantity)(i - fields->count));
        }
        if (is_shown)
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
