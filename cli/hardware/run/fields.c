/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/run/fields.h"

#include <string.h>

#include "cli/hardware/verify/peaks.h"
#include "libcounters/base.h"

int plan_find_metric(const struct counters_plan *plan, const char *name)
{
    const struct counters_metric *metric;
    for (int i = 0; (metric = counters_plan_metric(plan, (size_t)i)); i++)
        if (strcasecmp(metric->name, name) == 0)
            return i;
    return -1;
}

static bool can_count(const struct machine *machine, const char *name)
{
    const char *quantity;
    for (size_t i = 0; (quantity = counters_node_quantity(machine->node, i)); i++)
        if (strcasecmp(quantity, name) == 0)
            return true;
    return false;
}

static void count(char counted[COUNTED_SIZE], const char *name)
{
    if (!list_has(counted, name))
        format_append(counted, COUNTED_SIZE, "%s%s", *counted ? "," : "", name);
}

static void count_inputs(char counted[COUNTED_SIZE], const struct machine *machine,
                         const struct metric *metric)
{
    for (bit_set left = metric->needs.quantities; left; left &= left - 1)
        if (can_count(machine, quantities[first_bit(left)].name))
            count(counted, quantities[first_bit(left)].name);
    if (metric->kind == METRIC_EXTRA && can_count(machine, metric->name))
        count(counted, metric->name);
    for (size_t i = 0; i < metric->ninputs; i++)
        count_inputs(counted, machine, metric->inputs[i]);
}

static int add(struct run_fields *fields, const char *name, const struct metric *metric,
               struct error *error)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcasecmp(fields->items[i].name, name) == 0)
            return 0;
    if (fields->count == COUNT_OF(fields->items))
        return fail(error, "at most %zu fields can be shown", fields->count);
    format_append(fields->items[fields->count].name, NAME_SIZE, "%s", name);
    fields->items[fields->count++].metric = metric;
    return 0;
}

/* Most runs name no field, and need no table. */
static struct metrics *table_of(struct run_fields *fields, const struct machine *machine,
                                struct error *error)
{
    if (!fields->metrics &&
        (fields->metrics = metrics_create_for_site(NULL, machine->config, error)))
        metrics_load_groups(fields->metrics, NULL);
    return fields->metrics;
}

/* A word that nobody knows is left for the plan to refuse. */
static int take_groups(struct run_fields *fields, const struct machine *machine, const char *groups,
                       char counted[COUNTED_SIZE], struct error *error)
{
    for (char word[WORD_SIZE]; next_word(&groups, ", \t", word);) {
        const struct metric *metric = NULL;
        if (!counters_node_find_group(machine->node, word) && !can_count(machine, word) &&
            table_of(fields, machine, NULL))
            metric = metrics_get(fields->metrics, word);
        if (!metric)
            count(counted, word);
        else if (add(fields, metric->name, metric, error) < 0)
            return -1;
    }
    return 0;
}

/* A site's group may define names of its own. */
static int take_list(struct run_fields *fields, const struct machine *machine, const char *list,
                     const char *groups, struct error *error)
{
    struct counters_plan *plan =
        *groups ? machine_plan(machine, groups, COUNTERS_PLAN_TASKS, NULL) : NULL;
    int result = table_of(fields, machine, error) ? 0 : -1;

    for (char name[WORD_SIZE]; result == 0 && next_word(&list, NAME_SEPARATORS, name);) {
        const struct metric *metric = NULL;
        *strchrnul(name, '%') = '\0';
        if (plan && (plan_find_metric(plan, name) >= 0 || counters_plan_find(plan, name) >= 0))
            result = add(fields, name, NULL, error);
        else
            result = (metric = metrics_find(fields->metrics, name, NULL, error))
                         ? add(fields, metric->name, metric, error)
                         : -1;
    }
    counters_plan_close(plan);
    return result == 0 && fields->count == 0 ? fail(error, "--fields names no field") : result;
}

static void describe_cpus(struct run_fields *fields, const struct machine *machine,
                          hwloc_const_bitmap_t cpus)
{
    fields->cpus = hwloc_bitmap_weight(cpus);
    fields->cores = (double)machine_cores_of(machine, cpus);
    fields->node_facts.peaks = peaks_of_machine(machine);
}

int run_fields_read(struct run_fields *fields, const struct machine *machine, const char *list,
                    const char *groups, hwloc_const_bitmap_t cpus, char counted[COUNTED_SIZE],
                    struct error *error)
{
    counted[0] = '\0';
    fields->only = list;
    fields->nominal_hz = machine->hardware->clock_hz;
    if (take_groups(fields, machine, groups, counted, error) < 0 ||
        (list && take_list(fields, machine, list, counted, error) < 0))
        return -1;
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].metric)
            count_inputs(counted, machine, fields->items[i].metric);
    if (fields->count > 0 && !*counted)
        count(counted, "cpu_time");
    if (fields->count > 0 && cpus)
        describe_cpus(fields, machine, cpus);
    return 0;
}
