/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary's lines in the order that the user asks for. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/model/summary.h"

struct ranked_line {
    struct summary_line *line;
    double value;
    size_t place; /* before sorting, which decides ties */
};

int summary_read_sort(struct summary *summary, struct summary_sort *sort, const char *name,
                      struct error *error)
{
    name += strspn(name, " ");
    *sort = (struct summary_sort){.key = -1, .descends = *name == '-'};
    name += *name == '-' || *name == '+';
    for (size_t i = 0; i < summary->nkeys; i++)
        if (strcasecmp(name, summary_key_names[summary->keys[i]]) == 0)
            sort->key = (int)i;
    if (sort->key >= 0 || strcasecmp(name, "jobs") == 0)
        return 0;

    struct metric_list list = {0};
    if (metrics_find_list(summary->metrics, &list, name, NULL, error) < 0)
        return -1;
    sort->metric = list.items[0];
    if (list.count > 1 || sort->metric->form == FORM_NAME || sort->metric->kind == METRIC_JOB_FIELD)
        return fail(error, "--sort takes one key of --by, jobs, or one number such as -energy");
    needs_add(&summary->needs, &sort->metric->needs);
    return 0;
}

static int compare(const void *left, const void *right, void *arg)
{
    const struct summary_sort *sort = arg;
    const struct ranked_line *a = left, *b = right;
    int order = (a->value > b->value) - (a->value < b->value);

    if (isnan(a->value) != isnan(b->value))
        return isnan(a->value) ? 1 : -1;
    if (sort->key >= 0 && !isnan(a->value))
        order = strverscmp(a->line->labels[sort->key], b->line->labels[sort->key]);
    if (order == 0)
        return (a->place > b->place) - (a->place < b->place);
    return sort->descends ? -order : order;
}

static double value_of(const struct summary *summary, const struct summary_sort *sort,
                       const struct summary_line *line)
{
    struct figures figures;

    if (line->is_idle)
        return NAN;
    if (!sort->metric)
        return (double)line->usage.jobs;
    figures_of_usage(&figures, summary->metrics, &line->usage);
    struct amount amount = figures_read(&figures, sort->metric, NULL);
    return amount_has_value(&amount) ? amount.value : NAN;
}

int summary_sort(struct summary *summary, const struct summary_sort *sort, struct error *error)
{
    struct ranked_line *ranked = calloc(summary->count + 1, sizeof(*ranked));
    struct summary_sort order = *sort;

    if (!ranked)
        return fail(error, "out of memory");
    for (size_t i = 0; i < summary->count; i++)
        ranked[i] =
            (struct ranked_line){summary->lines[i], value_of(summary, sort, summary->lines[i]), i};
    qsort_r(ranked, summary->count, sizeof(*ranked), compare, &order);
    for (size_t i = 0; i < summary->count; i++)
        summary->lines[i] = ranked[i].line;
    free(ranked);
    summary_nest(summary);
    return 0;
}

void summary_nest(struct summary *summary)
{
    struct summary_line *first = NULL, **next = summary->lines;

    if (!summary->is_tree)
        return;
    for (size_t i = 0; i < summary->count; i++)
        summary->lines[i]->first_child = NULL;
    for (size_t i = summary->count; i-- > 0;) {
        struct summary_line *line = summary->lines[i];
        struct summary_line **eldest = line->parent ? &line->parent->first_child : &first;

        line->next_sibling = *eldest;
        *eldest = line;
    }
    for (struct summary_line *line = first; line;) {
        line->depth = line->parent ? line->parent->depth + 1 : 0;
        *next++ = line;
        if (line->first_child) {
            line = line->first_child;
            continue;
        }
        while (line && !line->next_sibling)
            line = line->parent;
        line = line ? line->next_sibling : NULL;
    }
}
