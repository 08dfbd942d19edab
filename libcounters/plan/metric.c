/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A plan's metrics: rates and ratios of its quantities. */
#include <math.h>
#include <string.h>

#include "libcounters/files/formula.h"
#include "libcounters/files/metric_table.h"
#include "libcounters/plan/plan.h"
#include "libcounters/value.h"

static bool has_metric(const struct counters_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->nmetrics; i++)
        if (strcasecmp(plan->metrics[i].info.name, name) == 0)
            return true;
    return false;
}

/* A metric of a quantity that stayed out of the plan, as b of "a|b" may, stays out too. */
static bool has_inputs(const struct counters_plan *plan, const struct formula *formula)
{
    const char *name;
    for (size_t i = 0; (name = formula_name(formula, i)); i++)
        if (counters_plan_find(plan, name) < 0 && strcasecmp(name, "time") != 0 &&
            isnan(node_constant(NULL, name)))
            return false;
    return true;
}

static void add_metric(struct counters_plan *plan, const char *name, const char *unit,
                       const char *text)
{
    struct arena *arena = &plan->context.arena;
    if (has_metric(plan, name) || plan->nmetrics == MAX_METRICS)
        return;
    struct formula *formula = formula_parse(text, NULL);
    if (!formula || !has_inputs(plan, formula)) {
        formula_destroy(formula);
        return;
    }
    plan->metrics[plan->nmetrics++] = (struct metric){
        .info = {arena_copy(arena, name, strlen(name)), arena_copy(arena, unit, strlen(unit)),
                 arena_copy(arena, text, strlen(text))},
        .formula = formula,
    };
}

/* A group's own formula comes first, and so hides the table's of the same name. */
void plan_add_metrics(struct counters_plan *plan, const struct datafile *group)
{
    char text[METRIC_ROW_SIZE];
    struct metric_row row;
    for (const struct entry *entry = group->entries; entry; entry = entry->next)
        if (strcmp(entry->section, "metrics") == 0)
            add_metric(plan, entry->key, spec_split_metric(entry->value, text), text);
    for (const struct entry *entry = datafile_find(group, "group", "metrics"); entry;
         entry = entry_repeat(entry)) {
        const char *list = entry->value;
        for (char name[WORD_SIZE]; next_word(&list, ", \t", name);)
            if (metric_table_find(name, &row, text))
                add_metric(plan, name, row.unit, row.formula);
    }
}

const struct counters_metric *counters_plan_metric(const struct counters_plan *plan, size_t index)
{
    return index < plan->nmetrics ? &plan->metrics[index].info : NULL;
}

struct counters_value counters_plan_evaluate(const struct counters_plan *plan, size_t metric,
                                             const struct counters_value *values, double seconds)
{
    if (metric >= plan->nmetrics)
        return value_unavailable("the plan has no such metric");
    const struct formula *formula = plan->metrics[metric].formula;
    struct counters_value result = {.coverage = 1};
    double inputs[FORMULA_MAX_NAMES];
    const char *name;
    for (size_t i = 0; (name = formula_name(formula, i)); i++) {
        int index = counters_plan_find(plan, name);
        if (index >= 0) {
            inputs[i] = values[index].value;
            value_weaken(&result, values[index].quality, values[index].coverage,
                         values[index].reason);
        } else if (strcasecmp(name, "time") == 0) {
            inputs[i] = seconds;
        } else if ((inputs[i] = node_constant(plan->context.node, name)) == 0) {
            value_weaken(&result, COUNTERS_UNAVAILABLE, 0,
                         "the system does not tell a figure it needs");
        }
    }
    if (result.quality == COUNTERS_UNAVAILABLE)
        return value_unavailable(result.reason);
    result.value = formula_evaluate(formula, inputs);
    return isnan(result.value) ? value_unavailable("it would divide by zero") : result;
}
