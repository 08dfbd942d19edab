/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/total.h"
#include "libcounters/files/formula.h"
#include "libcounters/files/metric_table.h"
#include "report/model/facts.h"
#include "report/model/metrics_internal.h"
#include "report/model/rules.h"

#define OF_A_GROUP (BIT(F_EXTRAS) | BIT(F_GROUP))
#define MAX_METRICS 4096

bit_set standard_quantities(void)
{
    return MAIN_QUANTITIES | energy_domains() | BIT(Q_CORE_TIME);
}

bit_set further_quantities(void)
{
    bit_set set = 0;
    for (int q = 0; q < NQUANTITIES; q++)
        set |= quantities[q].is_detail ? 0 : BIT(q);
    return set & ~standard_quantities();
}

void needs_add(struct needs *needs, const struct needs *more)
{
    needs->fields |= more->fields;
    needs->quantities |= more->quantities;
    needs->nodes |= more->nodes;
    needs->gpus |= more->gpus;
    needs->gpu_series |= more->gpu_series;
}

const char *metrics_keep_text(struct metrics *metrics, const char *text)
{
    return arena_copy(&metrics->arena, text, strlen(text));
}

struct metric *metrics_keep(struct metrics *metrics, struct metric **list, struct metric metric)
{
    struct metric *copy = arena_alloc(&metrics->arena, sizeof(*copy));
    if (!copy)
        return NULL;
    *copy = metric;
    copy->next = list ? *list : NULL;
    return list ? *list = copy : copy;
}

static struct metric *append(struct metrics *metrics, struct metric metric)
{
    struct metric *copy =
        metrics->count < MAX_METRICS ? metrics_keep(metrics, metrics->end, metric) : NULL;
    if (copy) {
        metrics->end = &copy->next;
        metrics->count++;
    }
    return copy;
}

static struct metric extra_named(struct metrics *metrics, const char *name)
{
    return (struct metric){metrics_keep_text(metrics, name), "", "", .kind = METRIC_EXTRA,
                           .needs.fields = OF_A_GROUP};
}

static void append_row(struct metrics *metrics, const struct metric_row *row)
{
    static const char *const forms[] = {
        [FORM_SI] = "si",       [FORM_PLAIN] = "plain",   [FORM_COUNT] = "count",
        [FORM_SHARE] = "share", [FORM_MEMORY] = "memory", [FORM_NAME] = "name"};
    struct metric metric = {row->name, row->unit, row->help, .kind = METRIC_FORMULA,
                            .formula_text = row->formula};
    while (metric.form < FORM_NAME &&
           !(forms[metric.form] && !strcmp(forms[metric.form], row->form)))
        metric.form++;
    if (!*row->formula)
        metric.kind = METRIC_FACT;
    append(metrics, metric);
}

struct metrics *metrics_create(struct source *source, double co2_per_kwh, struct error *error)
{
    struct metrics *metrics = calloc(1, sizeof(*metrics));
    char *text = metrics ? arena_alloc(&metrics->arena, metric_table_size()) : NULL;
    struct metric_row row;

    if (text) {
        metrics->source = source;
        metrics->co2_per_kwh = co2_per_kwh;
        metrics->end = &metrics->first;
        for (size_t q = 0; q < NQUANTITIES; q++) {
            const struct quantity_info *info = &quantities[q];
            bool is_size = info->is_max && strcmp(info->unit, "B") == 0;
            append(metrics, (struct metric){info->name, info->unit, info->help,
                                            is_size ? FORM_MEMORY : FORM_SI, METRIC_QUANTITY,
                                            .needs.quantities = BIT(q), .index = q});
        }
        for (const char *cursor = NULL; metric_table_next(&cursor, &row, &text);)
            append_row(metrics, &row);
    }
    if (text && !metrics->arena.failed)
        return metrics;
    fail(error, "out of memory");
    metrics_destroy(metrics);
    return NULL;
}

struct metrics *metrics_create_for_site(struct source *source, const struct config *config,
                                        struct error *error)
{
    struct metrics *metrics = metrics_create(source, config->reports_co2_per_kwh, error);

    if (metrics) {
        metrics->pue = config->reports_pue;
        metrics->rules_path = config->reports_rules;
    }
    return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
    if (!metrics)
        return;
    for (const struct metric *metric = metrics->first; metric; metric = metric->next) {
        formula_destroy(metric->formula);
        for (const struct metric *own = metric->definitions; own; own = own->next)
            formula_destroy(own->formula);
    }
    free(metrics->rules);
    arena_free(&metrics->arena);
    free(metrics);
}

struct source *metrics_source(const struct metrics *metrics)
{
    return metrics->source;
}

double metrics_pue(const struct metrics *metrics)
{
    return metrics->pue;
}

double metrics_co2_per_kwh(const struct metrics *metrics)
{
    return metrics->co2_per_kwh;
}

void metrics_set_rules(struct metrics *metrics, const char *path)
{
    metrics->rules_path = path;
}

const struct rules *metrics_rules(struct metrics *metrics, struct error *error)
{
    if (!metrics->tried_rules) {
        metrics->tried_rules = true;
        metrics->rules = rules_load(metrics->rules_path, metrics, &metrics->rules_failure);
    }
    if (!metrics->rules)
        fail(error, "%s", metrics->rules_failure.text);
    return metrics->rules;
}

struct metric *metrics_named(struct metric *list, const char *name)
{
    while (list && ((*list->name ^ *name) & 0x1f || strcasecmp(list->name, name) != 0))
        list = list->next;
    return list;
}

static void add_input(struct metrics *metrics, struct metric *metric, const char *name)
{
    bool is_time = strcasecmp(name, "time") == 0;
    struct metric *input = metrics_named(metrics->first, is_time ? "seconds" : name);
    bool is_visible = input && (!metric->groups || input->kind == METRIC_QUANTITY || is_time ||
                                strcasecmp(name, "nominal_hz") == 0);

    if (!is_visible || input->kind == METRIC_EXTRA)
        input = metrics_keep(metrics, NULL, extra_named(metrics, name));
    if ((metric->inputs[metric->ninputs++] = metrics_prepare(metrics, input)))
        needs_add(&metric->needs, &input->needs);
}

struct metric *metrics_prepare(struct metrics *metrics, struct metric *metric)
{
    const char *names = "";
    size_t count = FACT_MAX_INPUTS;

    if (!metric || metric->is_prepared)
        return metric;
    metric->is_prepared = true;
    if (metric->kind == METRIC_FACT)
        metric->index = fact_find(metric->name, &metric->needs, &names);
    else if (metric->kind == METRIC_FORMULA &&
             (metric->formula = formula_parse(metric->formula_text, NULL)))
        for (count = 0; formula_name(metric->formula, count);)
            count++;
    else
        return metric;

    if (metric_is_verdict(metric))
        rules_add_needs(metrics_rules(metrics, NULL), &metric->needs);
    if (!(metric->inputs = arena_alloc(&metrics->arena, (count + 1) * sizeof(struct metric *))))
        return metric;
    for (char name[WORD_SIZE]; next_word(&names, " ", name);)
        add_input(metrics, metric, name);
    while (metric->formula && metric->ninputs < count)
        add_input(metrics, metric, formula_name(metric->formula, metric->ninputs));
    metric->needs.quantities = total_inputs(metric->needs.quantities);
    return metric;
}

struct metric *metrics_named_or_new(struct metrics *metrics, const char *name, const char *unit,
                                    const char *help)
{
    struct metric *metric = metrics_named(metrics->first, name);
    if (!metric && (metric = append(metrics, extra_named(metrics, name)))) {
        metric->unit = metrics_keep_text(metrics, unit);
        metric->help = metrics_keep_text(metrics, help);
    }
    return metrics_prepare(metrics, metric);
}

static struct metric *add_job_field(struct metrics *metrics, const struct job_field *field)
{
    struct metric metric = {field->name,
                            "",
                            field->help ? field->help : "",
                            FORM_NAME,
                            METRIC_JOB_FIELD,
                            .needs.fields = job_field_inputs(field),
                            .index = (size_t)(field - job_fields)};
    if (field->style >= AS_ENERGY) {
        metric = *metrics_named(metrics->first, quantities[field->source].name);
        metric.name = field->name;
    } else if (field->style >= AS_INTEGER) {
        metric.unit = field->style >= AS_SECONDS ? "s" : field->style == AS_MEMORY ? "B" : "";
        metric.form = field->style == AS_MEMORY ? FORM_MEMORY : *metric.unit ? FORM_SI : FORM_COUNT;
    }
    metric.is_unlisted = true;
    return metrics_keep(metrics, &metrics->unlisted, metric);
}

static struct metric *add_aspect(struct metrics *metrics, const char *name)
{
    static const char *const suffixes[] = {"_quality", "_coverage", "_reason"};
    const char *suffix = strrchr(name, '_');

    for (size_t i = 0; suffix && suffix > name && i < COUNT_OF(suffixes); i++) {
        enum metric_kind kind = METRIC_QUALITY + (unsigned)i;
        const struct metric **base;
        char stem[2 * NAME_SIZE];

        if (strcasecmp(suffix, suffixes[i]) != 0)
            continue;
        snprintf(stem, sizeof(stem), "%.*s", (int)(suffix - name), name);
        if ((base = arena_alloc(&metrics->arena, sizeof(struct metric *))) &&
            (*base = metrics_get(metrics, stem)))
            return metrics_keep(
                metrics, &metrics->unlisted,
                (struct metric){arena_printf(&metrics->arena, "%s%s", (*base)->name, suffixes[i]),
                                "", "", kind == METRIC_COVERAGE ? FORM_SHARE : FORM_NAME, kind,
                                (*base)->needs, .inputs = base, .ninputs = 1, .is_unlisted = true});
    }
    return NULL;
}

const struct metric *metrics_get(struct metrics *metrics, const char *name)
{
    struct metric *metric = metrics_prepare(metrics, metrics_named(metrics->first, name));
    const struct job_field *field;

    if (metric && metric_is_of_a_group(metric))
        return metrics_load_groups(metrics, NULL) < 0 ? NULL : metric;
    if (metric || (metric = metrics_named(metrics->unlisted, name)))
        return metric;
    return (field = job_field_find(name)) ? add_job_field(metrics, field)
                                          : add_aspect(metrics, name);
}

const struct metric *metrics_next(struct metrics *metrics, const struct metric *previous)
{
    return metrics_prepare(metrics, previous ? previous->next : metrics->first);
}

bool metric_is_verdict(const struct metric *metric)
{
    return metric->kind == METRIC_FACT && strcmp(metric->name, "verdict") == 0;
}

bool metric_list_has(const struct metric_list *list, const struct metric *metric)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == metric)
            return true;
    return false;
}

bool metric_list_add(struct metric_list *list, const struct metric *metric)
{
    if (list->count == MAX_LISTED || metric_list_has(list, metric))
        return false;
    list->items[list->count++] = metric;
    return true;
}
