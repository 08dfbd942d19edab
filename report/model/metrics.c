/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A name must never give a number by another formula than the one that its reader expects:
 *
 * - A name that every job has, such as ipc, means the same for all of them. If a group defines it
 *   otherwise, that definition is called GROUP.ipc.
 * - Any other name means what the job's own groups say, and failing that what the table says.
 *   Where those groups disagree, it has no value.
 * - A group's formula sees quantities and "time" only, as it does on the node. */
#include "report/model/metrics.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/total.h"
#include "libcounters/files/datafile.h"
#include "libcounters/files/formula.h"
#include "libcounters/files/metric_table.h"
#include "report/model/facts.h"
#include "report/model/rules.h"

#define OF_A_GROUP (BIT(F_EXTRAS) | BIT(F_GROUP))
#define MAX_METRICS 4096

extern const char *const shipped_archs[][2];

struct metrics {
    struct source *source;
    double co2_per_kwh, pue;
    struct arena arena;
    struct metric *first, **end;
    struct metric *unlisted; /* job fields, and NAME_quality and its like */
    size_t count;
    bool has_groups, source_failed;
    struct error failure;

    const char *rules_path;
    bool tried_rules;
    struct rules *rules;
    struct error rules_failure;
};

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

static const char *keep_text(struct metrics *metrics, const char *text)
{
    return arena_copy(&metrics->arena, text, strlen(text));
}

/* A lasting copy, at the head of a list unless that is NULL. */
static struct metric *keep(struct metrics *metrics, struct metric **list, struct metric metric)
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
    struct metric *copy = metrics->count < MAX_METRICS ? keep(metrics, metrics->end, metric) : NULL;
    if (copy) {
        metrics->end = &copy->next;
        metrics->count++;
    }
    return copy;
}

static struct metric extra_named(struct metrics *metrics, const char *name)
{
    return (struct metric){keep_text(metrics, name), "", "", .kind = METRIC_EXTRA,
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

static struct metric *named(struct metric *list, const char *name)
{
    while (list && ((*list->name ^ *name) & 0x1f || strcasecmp(list->name, name) != 0))
        list = list->next;
    return list;
}

static struct metric *prepare(struct metrics *metrics, struct metric *metric);

static void add_input(struct metrics *metrics, struct metric *metric, const char *name)
{
    bool is_time = strcasecmp(name, "time") == 0;
    struct metric *input = named(metrics->first, is_time ? "seconds" : name);
    bool is_visible = input && (!metric->groups || input->kind == METRIC_QUANTITY || is_time ||
                                strcasecmp(name, "nominal_hz") == 0);

    if (!is_visible || input->kind == METRIC_EXTRA)
        input = keep(metrics, NULL, extra_named(metrics, name));
    if ((metric->inputs[metric->ninputs++] = prepare(metrics, input)))
        needs_add(&metric->needs, &input->needs);
}

/* Compile it and all that it rests on. What cannot be compiled has no inputs, and no value. */
static struct metric *prepare(struct metrics *metrics, struct metric *metric)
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

/* Blanks and letter case make no difference. */
static bool same_formula(const char *a, const char *b)
{
    do {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
    } while (*a && tolower((unsigned char)*a) == tolower((unsigned char)*b) && a++ && b++);
    return !*a && !*b;
}

static bool share_a_group(const char *a, const char *b)
{
    for (char group[WORD_SIZE]; next_word(&a, ",", group);)
        if (list_has(b, group))
            return true;
    return false;
}

bool metrics_agree(const struct metric *a, const struct metric *b)
{
    char line[METRIC_ROW_SIZE];
    struct metric_row row;

    if (a == b)
        return true;
    if (a->groups && !b->groups)
        return metrics_agree(b, a);
    if (strcmp(a->unit, b->unit) != 0 || (a->kind == METRIC_FORMULA) != (b->kind == METRIC_FORMULA))
        return false;
    /* A quantity without a description has its name for help, and could be anything. */
    if (a->kind != METRIC_FORMULA)
        return strcmp(a->help, b->help) == 0 &&
               (!a->groups || strcmp(a->help, a->name) != 0 || share_a_group(a->groups, b->groups));
    /* Nodes send the formula for which a row of the table may be only another name. */
    return same_formula(a->formula_text, b->formula_text) ||
           (!a->groups && metric_table_find(a->name, &row, line) &&
            same_formula(row.formula, b->formula_text));
}

static struct metric *named_or_new(struct metrics *metrics, const char *name, const char *unit,
                                   const char *help)
{
    struct metric *metric = named(metrics->first, name);
    if (!metric && (metric = append(metrics, extra_named(metrics, name)))) {
        metric->unit = keep_text(metrics, unit);
        metric->help = keep_text(metrics, help);
    }
    return prepare(metrics, metric);
}

static int add_definition(const struct row *row, void *arg, struct error *error)
{
    struct metrics *metrics = arg;
    struct metric *metric = prepare(metrics, named(metrics->first, row->name));
    struct metric own = {.unit = keep_text(metrics, row->unit),
                         .help = keep_text(metrics, row->help),
                         .form = *row->formula ? FORM_ANY : FORM_SI,
                         .kind = *row->formula ? METRIC_FORMULA : METRIC_EXTRA,
                         .formula_text = keep_text(metrics, row->formula),
                         .groups = keep_text(metrics, row->group)};
    bool is_taken = metric ? !metric_is_of_a_group(metric) : job_field_find(row->name) != NULL;
    char name[2 * NAME_SIZE];

    if (metric && metric->kind == METRIC_QUANTITY && own.kind == METRIC_EXTRA)
        return 0;
    if (metric && metrics_agree(metric, &own)) {
        own.form = metric->form;
    } else if (is_taken) {
        snprintf(name, sizeof(name), "%s.%s", row->group, row->name);
        for (char *comma; (comma = strchr(name, ','));)
            *comma = '_';
        metric = named_or_new(metrics, name, own.unit, own.help);
    } else {
        metric = named_or_new(metrics, row->name, own.unit, own.help);
    }
    /* An extra is found in a row by the name that its group gave it. */
    own.name = keep_text(metrics, row->name);
    if (metric && prepare(metrics, keep(metrics, &metric->definitions, own)) &&
        metric_is_of_a_group(metric))
        needs_add(&metric->needs, &metric->definitions->needs);
    return metrics->arena.failed ? fail(error, "out of memory") : 0;
}

/* What the shipped groups count has its unit and help in archs/base.ini. */
static void add_shipped_extras(struct metrics *metrics)
{
    const char *const(*file)[2] = shipped_archs;
    while (strcmp((*file)[0], "base.ini") != 0)
        file++;
    struct layers base = {
        1, {datafile_parse(&metrics->arena, (*file)[0], (*file)[1], strlen((*file)[1]), NULL)}};

    for (const struct entry *entry = base.files[0] ? base.files[0]->entries : NULL; entry;
         entry = entry->next) {
        const char *name = entry_section_name(entry, "quantity"), *unit;
        if (name && strcmp(entry->key, "description") == 0)
            named_or_new(metrics, name,
                         (unit = layers_text(&base, "quantity", name, "unit")) ? unit : "",
                         entry->value);
    }
}

static int ask_source(struct metrics *metrics, const struct query *query, row_visitor *visit,
                      struct error *error)
{
    if (query && metrics->source && !metrics->source_failed)
        metrics->source_failed =
            source_query(metrics->source, query, visit, metrics, &metrics->failure) < 0;
    return metrics->source_failed ? fail(error, "%s", metrics->failure.text) : 0;
}

int metrics_load_groups(struct metrics *metrics, struct error *error)
{
    const struct query query = {.kind = QUERY_DEFINITIONS,
                                .fields = BIT(F_NAME) | BIT(F_GROUP) | BIT(F_UNIT) | BIT(F_HELP) |
                                          BIT(F_FORMULA)};
    bool is_first = !metrics->has_groups;

    metrics->has_groups = true;
    if (is_first)
        add_shipped_extras(metrics);
    return ask_source(metrics, is_first ? &query : NULL, add_definition, error);
}

bool metrics_have_groups(const struct metrics *metrics)
{
    return metrics->has_groups;
}

bool metrics_source_failed(const struct metrics *metrics)
{
    return metrics->source_failed;
}

void row_extras(const struct row *row, struct amounts *amounts)
{
    json_t *json = *row->extras ? json_loads(row->extras, 0, NULL) : NULL;
    amounts->nextras = 0;
    if (json)
        amounts_from_json(amounts, json, NULL);
    json_decref(json);
}

void metrics_add_extras(struct metrics *metrics, const struct row *row)
{
    struct amounts amounts;
    row_extras(row, &amounts);
    for (size_t i = 0; i < amounts.nextras; i++)
        named_or_new(metrics, amounts.extras[i].name, "", "");
}

static int add_extras(const struct row *row, void *metrics, struct error *error)
{
    (void)error;
    metrics_add_extras(metrics, row);
    return 0;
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
        metric = *named(metrics->first, quantities[field->source].name);
        metric.name = field->name;
    } else if (field->style >= AS_INTEGER) {
        metric.unit = field->style >= AS_SECONDS ? "s" : field->style == AS_MEMORY ? "B" : "";
        metric.form = field->style == AS_MEMORY ? FORM_MEMORY : *metric.unit ? FORM_SI : FORM_COUNT;
    }
    metric.is_unlisted = true;
    return keep(metrics, &metrics->unlisted, metric);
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
            return keep(
                metrics, &metrics->unlisted,
                (struct metric){arena_printf(&metrics->arena, "%s%s", (*base)->name, suffixes[i]),
                                "", "", kind == METRIC_COVERAGE ? FORM_SHARE : FORM_NAME, kind,
                                (*base)->needs, .inputs = base, .ninputs = 1, .is_unlisted = true});
    }
    return NULL;
}

const struct metric *metrics_get(struct metrics *metrics, const char *name)
{
    struct metric *metric = prepare(metrics, named(metrics->first, name));
    const struct job_field *field;

    if (metric && metric_is_of_a_group(metric))
        return metrics_load_groups(metrics, NULL) < 0 ? NULL : metric;
    if (metric || (metric = named(metrics->unlisted, name)))
        return metric;
    return (field = job_field_find(name)) ? add_job_field(metrics, field)
                                          : add_aspect(metrics, name);
}

static const char *first_that_starts(const struct metrics *metrics, const char *start)
{
    /* The quantities gpu_* stand before it in the table. */
    if (strncasecmp("gpus", start, strlen(start)) == 0)
        return "gpus";
    for (const struct metric *metric = metrics->first; metric; metric = metric->next)
        if (strncasecmp(metric->name, start, strlen(start)) == 0)
            return metric->name;
    for (const struct job_field *field = job_fields; field->name; field++)
        if (field->style != AS_SACCT_ONLY && strncasecmp(field->name, start, strlen(start)) == 0)
            return field->name;
    return NULL;
}

struct nearest metrics_nearest(const struct metrics *metrics, const char *name)
{
    static const char *const synonyms[][2] = {
        {"efficiency", "cpu_eff"}, {"gflops", "flop_rate"}, {"joules", "energy"},
        {"kwh", "energy_kwh"},     {"runtime", "Elapsed"},  {"walltime", "Elapsed"},
        {"watts", "power"},
    };
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (*name && strncasecmp(synonyms[i][0], name, strlen(name)) == 0)
            return (struct nearest){name, synonyms[i][1], .is_near = true};
    for (const struct metric *metric = metrics->first; metric; metric = metric->next)
        nearest_offer(&nearest, metric->name);
    for (const struct job_field *field = job_fields; field->name; field++)
        if (field->style != AS_SACCT_ONLY)
            nearest_offer(&nearest, field->name);
    return nearest;
}

const struct metric *metrics_find(struct metrics *metrics, const char *name,
                                  const struct query *jobs, struct error *error)
{
    const struct metric *metric = metrics_get(metrics, name);
    const char *whole;

    if (metric || metrics_load_groups(metrics, error) < 0 || (metric = metrics_get(metrics, name)))
        return metric;
    if (*name && (whole = first_that_starts(metrics, name))) {
        name = whole;
    } else if (jobs) {
        struct query extras = *jobs;
        extras.kind = QUERY_JOBS;
        extras.fields = BIT(F_EXTRAS);
        extras.quantities = 0;
        extras.steps = false;
        extras.any_order = true;
        if (ask_source(metrics, &extras, add_extras, error) < 0)
            return NULL;
    }
    if ((metric = metrics_get(metrics, name)))
        return metric;
    struct nearest nearest = metrics_nearest(metrics, name);
    fail(error, "no field is called '%.60s':%s 'jobmeter acct -e' lists them", name,
         HINT(&nearest, " did you mean ", "?"));
    return NULL;
}

int metrics_find_list(struct metrics *metrics, struct metric_list *list, const char *names,
                      const struct query *jobs, struct error *error)
{
    size_t count = 0;
    for (char name[WORD_SIZE]; next_word(&names, NAME_SEPARATORS, name); count++) {
        *strchrnul(name, '%') = '\0'; /* a width, as acct takes it */
        const struct metric *metric = metrics_find(metrics, name, jobs, error);
        if (!metric)
            return -1;
        if (!metric_list_add(list, metric) && !metric_list_has(list, metric))
            return fail(error, "at most %d fields can be shown", MAX_LISTED);
    }
    return count ? 0 : fail(error, "no field is named: 'jobmeter acct -e' lists them");
}

const struct metric *metrics_next(struct metrics *metrics, const struct metric *previous)
{
    return prepare(metrics, previous ? previous->next : metrics->first);
}

/* Whether every group that the definition came with is in the list. */
static bool applies(const struct metric *definition, const char *groups)
{
    const char *own = definition->groups;
    for (char group[WORD_SIZE]; next_word(&own, ",", group);)
        if (!list_has(groups, group))
            return false;
    return true;
}

const struct metric *metric_resolve(const struct metric *metric, const char *groups)
{
    const struct metric *found = NULL;
    if (!metric_is_of_a_group(metric))
        return metric;
    for (const struct metric *own = metric->definitions; own; own = own->next) {
        if (!applies(own, groups))
            continue;
        if (found && !metrics_agree(found, own))
            return NULL;
        found = own;
    }
    return found ? found : metric;
}

bool metric_is_verdict(const struct metric *metric)
{
    return metric->kind == METRIC_FACT && strcmp(metric->name, "verdict") == 0;
}

bool metric_is_named_by(const struct metric *metric, const char *groups)
{
    const struct metric *own = metric->definitions;
    while (own && !applies(own, groups))
        own = own->next;
    return own;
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
