/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/summary_lines.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/grow.h"
#include "report/model/node_index.h"
#include "report/model/rollup.h"

#define DATE_SIZE 24

struct calendar_period {
    struct period period;
    char hour[DATE_SIZE], day[DATE_SIZE], month[DATE_SIZE], year[DATE_SIZE];
};

static const struct calendar_period any_time;

static int compare_periods(const void *left, const void *right)
{
    const struct period *a = left, *b = right;
    return a->end_ms <= b->start_ms ? -1 : b->end_ms <= a->start_ms;
}

static const struct calendar_period *period_at(struct summary *summary, int64_t time_ms)
{
    struct calendar_period *found,
        **node = tfind(&(struct period){time_ms, time_ms + 1}, &summary->periods, compare_periods);
    if (node)
        return *node;
    if (!(found = calloc(1, sizeof(*found))))
        return NULL;

    int64_t time = calendar_start(time_ms / 1000, summary_unit(summary));
    struct tm local;
    localtime_r(&(time_t){time}, &local);
    /* With its zone, since an hour comes twice when summer time ends. */
    strftime(found->hour, DATE_SIZE, "%FT%R%z", &local);
    strftime(found->day, DATE_SIZE, "%F", &local);
    strftime(found->month, DATE_SIZE, "%Y-%m", &local);
    strftime(found->year, DATE_SIZE, "%Y", &local);
    found->period.start_ms = time * 1000;
    found->period.end_ms = calendar_end(time, summary_unit(summary)) * 1000;
    node = tsearch(found, &summary->periods, compare_periods);
    if (!node || *node != found)
        free(found);
    return node && (*node)->period.end_ms > time_ms ? *node : NULL;
}

static int compare_labels(const void *left, const void *right)
{
    const struct summary_line *a = left, *b = right;
    for (size_t i = 0; i < MAX_SUMMARY_KEYS && a->labels[i]; i++) {
        int order = strcmp(a->labels[i], b->labels[i]);
        if (order != 0)
            return order;
    }
    return a->is_idle - b->is_idle;
}

/* The labels are copied to the end of the same block. */
static struct summary_line *line_create(const struct summary_line *wanted, size_t nkeys)
{
    size_t size = sizeof(*wanted);
    for (size_t i = 0; i < nkeys; i++)
        size += strlen(wanted->labels[i]) + 1;
    struct summary_line *line = calloc(1, size);
    if (!line)
        return NULL;
    line->is_idle = wanted->is_idle;
    char *next = (char *)(line + 1);
    for (size_t i = 0; i < nkeys; i++) {
        line->labels[i] = next;
        next = stpcpy(next, wanted->labels[i]) + 1;
    }
    return line;
}

static struct summary_line *find_line(struct summary *summary, const struct summary_line *wanted,
                                      struct error *error)
{
    struct summary_line *line = NULL, **node = tfind(wanted, &summary->index, compare_labels);
    if (node)
        return *node;
    if (summary->count == MAX_SUMMARY_LINES) {
        fail(error,
             "the summary would have more than %d lines: give fewer keys or a shorter window",
             MAX_SUMMARY_LINES);
        return NULL;
    }
    struct summary_line **items =
        grow(summary->lines, summary->count, sizeof(struct summary_line *));
    if (items) {
        summary->lines = items;
        line = line_create(wanted, summary->nkeys);
    }
    if (!line || !tsearch(line, &summary->index, compare_labels)) {
        free(line);
        fail(error, "out of memory");
        return NULL;
    }
    return summary->lines[summary->count++] = line;
}

/* Give a line of a tree its ancestors. A parent that is also below the line would close a loop. */
static int find_ancestors(struct summary *summary, struct summary_line *line, struct error *error)
{
    for (const char *name; !line->parent && !line->is_idle &&
                           (name = account_tree_parent(&summary->accounts, line->labels[0]));
         line = line->parent) {
        struct summary_line *parent =
            find_line(summary, &(struct summary_line){.labels = {name}}, error);

        if (!parent)
            return -1;
        for (const struct summary_line *above = parent; above; above = above->parent)
            if (above == line)
                return 0;
        line->parent = parent;
    }
    return 0;
}

static const char *label_of(enum summary_key key, const struct row *row,
                            const struct calendar_period *when, char number[FORMAT_SIZE])
{
    switch (key) {
    case BY_USER:
        return row->user;
    case BY_ACCOUNT:
        return row->account;
    case BY_PARTITION:
        return row->partition;
    case BY_QOS:
        return row->qos;
    case BY_NAME:
        return row->name;
    case BY_ARRAY:
        return row->array_job_id > 0 ? format_integer(number, row->array_job_id) : "";
    case BY_NODE:
        return row->node;
    case BY_HOUR:
        return when->hour;
    case BY_DAY:
        return when->day;
    case BY_MONTH:
        return when->month;
    default:
        return when->year;
    }
}

/* The line of a row, and the usage in it that the row adds to. */
static struct summary_line *line_of(struct summary *summary, const struct row *row,
                                    const struct calendar_period *when, struct usage **usage,
                                    struct error *error)
{
    char number[FORMAT_SIZE];
    struct summary_line wanted; /* only its labels are read, and it is large */
    const char *idle_label = summary->reads_unmeasured ? UNMEASURED_LABEL : IDLE_LABEL;

    wanted.is_idle = summary->reads_idle && !summary_has_idle_column(summary);
    for (size_t i = 0; i < MAX_SUMMARY_KEYS; i++)
        wanted.labels[i] = i >= summary->nkeys ? NULL
                           : summary->reads_idle && summary->keys[i] < BY_NODE
                               ? idle_label
                               : label_of(summary->keys[i], row, when, number);
    struct summary_line *line = find_line(summary, &wanted, error);
    if (!line || (summary->is_tree && find_ancestors(summary, line, error) < 0))
        return NULL;
    line->period = when->period;
    *usage = &line->usage;
    if (!summary->reads_idle || line->is_idle)
        return line;
    struct usage **column = summary->reads_unmeasured ? &line->unmeasured : &line->idle;
    if (!*column && !(*column = calloc(1, sizeof(**column)))) {
        fail(error, "out of memory");
        return NULL;
    }
    *usage = *column;
    return line;
}

static int add_share(struct summary *summary, const struct figures *figures, struct period ran,
                     const struct calendar_period *when, double share, struct error *error)
{
    struct usage *usage;
    struct summary_line *line = line_of(summary, figures->row, when, &usage, error);

    if (!line)
        return -1;
    if (usage_add(usage, &summary->needs, figures, ran, share) < 0)
        return fail(error, "out of memory");
    for (struct summary_line *above = line->parent; above; above = above->parent)
        if (usage_add(&above->usage, &summary->needs, figures, ran, share) < 0)
            return fail(error, "out of memory");
    if (summary->reads_unmeasured)
        return 0;
    return findings_add(&line->findings, summary_findings_kind(summary), figures->row, share,
                        error);
}

static int add_by_period(struct summary *summary, const struct figures *figures, struct period ran,
                         struct error *error)
{
    int64_t from =
        ran.start_ms > summary->window.start_ms ? ran.start_ms : summary->window.start_ms;
    do {
        const struct calendar_period *when = period_at(summary, from);
        if (!when)
            return fail(error, "out of memory");
        int64_t to = when->period.end_ms < summary->window.end_ms ? when->period.end_ms
                                                                  : summary->window.end_ms;
        if (add_share(summary, figures, ran, when, share_within(ran, (struct period){from, to}),
                      error) < 0)
            return -1;
        from = to;
    } while (from < ran.end_ms && from < summary->window.end_ms);
    return 0;
}

/* Idle time comes after the last job. */
static void note_idle(struct summary *summary)
{
    if (!summary->has_idle)
        summary->total = summary->jobs;
    summary->has_idle = true;
}

static bool sum_has_findings(const struct summary *summary, const struct row *row)
{
    return summary_findings_kind(summary) == FINDINGS_NODE && *row->node;
}

static int add_sum(struct summary *summary, const struct row *row, const struct usage *sum,
                   const struct findings *findings, struct error *error)
{
    /* Of all nodes, a sum without a node has the total. */
    bool is_of_nodes =
        summary_has_key(summary, BY_NODE) && !summary->reads_idle && !summary->is_of_chosen_nodes;
    bit_set set = summary->needs.quantities;
    const struct calendar_period *when =
        summary_is_by_period(summary) ? period_at(summary, 1000 * row->start) : &any_time;
    struct summary_line *line;
    struct usage *usage;

    if (!when)
        return fail(error, "out of memory");
    if (summary->reads_idle) {
        note_idle(summary);
        usage_merge(&summary->total, sum, set);
        usage_merge(&summary->idle, sum, set);
    } else if (!is_of_nodes || !*row->node) {
        usage_merge(&summary->jobs, sum, set);
    }
    if (is_of_nodes && !*row->node)
        return 0;
    if (!(line = line_of(summary, row, when, &usage, error)))
        return -1;
    usage_merge(usage, sum, set);
    for (struct summary_line *above = line->parent; above; above = above->parent)
        usage_merge(&above->usage, sum, set);
    if (!sum_has_findings(summary, row))
        return 0;
    if (!line->findings && !(line->findings = calloc(1, sizeof *findings)))
        return fail(error, "out of memory");
    siblings_merge(line->findings, findings, row);
    return 0;
}

static int add_figures(struct summary *summary, const struct figures *figures, struct period ran,
                       double share, struct error *error)
{
    bool is_idle = figures->row->kind == ROW_IDLE;

    if (is_idle) {
        note_idle(summary);
        usage_add(&summary->total, &summary->needs, figures, ran, share);
    }
    struct usage *sum = is_idle ? &summary->idle : &summary->jobs;
    summary->has_unmeasured |= summary->reads_unmeasured;
    if (usage_add(summary->reads_unmeasured ? &summary->unmeasured : sum, &summary->needs, figures,
                  ran, share) < 0)
        return fail(error, "out of memory");
    if (summary_is_by_period(summary))
        return add_by_period(summary, figures, ran, error);
    return add_share(summary, figures, ran, &any_time, share, error);
}

static int add_sum_to_all(struct summary *first, const struct row *row, struct error *error)
{
    struct findings findings;
    struct usage sum;
    int result = rollup_read(row, first->needs.quantities, &sum,
                             sum_has_findings(first, row) ? &findings : NULL, error);

    for (struct summary *summary = first; summary && result == 0; summary = summary->also)
        result = add_sum(summary, row, &sum, &findings, error);
    return result;
}

int summary_add_row(const struct row *row, void *arg, struct error *error)
{
    struct summary *first = arg;

    if (row->kind == ROW_SUM)
        return add_sum_to_all(first, row, error);
    struct period ran = row_period(row, first->now_ms);
    double share = share_within(ran, first->window);
    struct figures figures;

    if (share == 0)
        return 0;
    figures_of_row(&figures, first->metrics, row, node_index_find(first->node_index, row->key),
                   first->now_ms / 1000);
    for (struct summary *summary = first; summary; summary = summary->also)
        if (add_figures(summary, &figures, ran, share, error) < 0)
            return -1;
    return 0;
}

static void line_destroy(void *item)
{
    struct summary_line *line = item;
    findings_destroy(line->findings);
    usage_clear(&line->usage);
    free(line->idle);
    free(line->unmeasured);
    free(line);
}

void summary_free_lines(struct summary *summary)
{
    tdestroy(summary->index, line_destroy);
    tdestroy(summary->periods, free);
    free(summary->lines);
}
