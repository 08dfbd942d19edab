/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary's lines in their usual order, or in the one that the user asks for. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/model/summary.h"

static int larger_first(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_sizes(const struct usage *a, const struct usage *b,
                         const struct summary *summary)
{
    int order = 0;
    if (summary->order == ORDER_WASTED_JOULES)
        order = larger_first(a->waste.energy.value, b->waste.energy.value);
    if (summary->order != ORDER_NATURAL && !order)
        order = larger_first(a->waste.waste.unused_gpu_seconds, b->waste.waste.unused_gpu_seconds);
    if (summary->order != ORDER_NATURAL)
        return order ? order
                     : larger_first(a->waste.waste.unused_seconds, b->waste.waste.unused_seconds);
    if (summary->nkeys > 1 || summary->keys[0] >= BY_ARRAY)
        return 0;
    order = larger_first(a->of[Q_ENERGY].value, b->of[Q_ENERGY].value);
    return order ? order : larger_first(a->cpu_seconds, b->cpu_seconds);
}

/* What has no label follows what has one, and idle time follows that. */
static int rank_of_label(const struct summary_line *line, size_t i, const struct summary *summary)
{
    return line->is_idle && summary->keys[i] < BY_NODE ? 2 : !*line->labels[i];
}

static int compare_lines(const void *left, const void *right, void *arg)
{
    const struct summary *summary = arg;
    const struct summary_line *a = *(struct summary_line *const *)left,
                              *b = *(struct summary_line *const *)right;
    int order = a->is_idle || b->is_idle ? 0 : compare_sizes(&a->usage, &b->usage, summary);
    for (size_t i = 0; order == 0 && i < summary->nkeys; i++)
        if ((order = rank_of_label(a, i, summary) - rank_of_label(b, i, summary)) == 0)
            order = summary->keys[i] == BY_HOUR
                        ? larger_first((double)b->period.start_ms, (double)a->period.start_ms)
                        : strverscmp(a->labels[i], b->labels[i]);
    return order;
}

void summary_reorder(struct summary *summary, enum summary_order order)
{
    summary->order = order;
    if (summary->count > 0)
        qsort_r(summary->lines, summary->count, sizeof(struct summary_line *), compare_lines,
                summary);
    summary_nest(summary);
}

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
