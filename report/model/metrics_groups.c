/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names that groups define. A name must never give a number by another formula than the one
 * that its reader expects:
 *
 * - A name that every job has, such as ipc, means the same for all of them. If a group defines it
 *   otherwise, that definition is called GROUP.ipc.
 * - Any other name means what the job's own groups say, and failing that what the table says.
 *   Where those groups disagree, it has no value.
 * - A group's formula sees quantities and "time" only, as it does on the node. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "libcounters/files/datafile.h"
#include "libcounters/files/metric_table.h"
#include "report/model/metrics_internal.h"

extern const char *const shipped_archs[][2];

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

static int add_definition(const struct row *row, void *arg, struct error *error)
{
    struct metrics *metrics = arg;
    struct metric *metric = metrics_prepare(metrics, metrics_named(metrics->first, row->name));
    struct metric own = {.unit = metrics_keep_text(metrics, row->unit),
                         .help = metrics_keep_text(metrics, row->help),
                         .form = *row->formula ? FORM_ANY : FORM_SI,
                         .kind = *row->formula ? METRIC_FORMULA : METRIC_EXTRA,
                         .formula_text = metrics_keep_text(metrics, row->formula),
                         .groups = metrics_keep_text(metrics, row->group)};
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
        metric = metrics_named_or_new(metrics, name, own.unit, own.help);
    } else {
        metric = metrics_named_or_new(metrics, row->name, own.unit, own.help);
    }
    /* An extra is found in a row by the name that its group gave it. */
    own.name = metrics_keep_text(metrics, row->name);
    if (metric && metrics_prepare(metrics, metrics_keep(metrics, &metric->definitions, own)) &&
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
            metrics_named_or_new(metrics, name,
                                 (unit = layers_text(&base, "quantity", name, "unit")) ? unit : "",
                                 entry->value);
    }
}

int metrics_ask_source(struct metrics *metrics, const struct query *query, row_visitor *visit,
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
    return metrics_ask_source(metrics, is_first ? &query : NULL, add_definition, error);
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
        metrics_named_or_new(metrics, amounts.extras[i].name, "", "");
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

bool metric_is_named_by(const struct metric *metric, const char *groups)
{
    const struct metric *own = metric->definitions;
    while (own && !applies(own, groups))
        own = own->next;
    return own;
}
