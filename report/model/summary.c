/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/summary.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "common/grow.h"
#include "libcounters/base.h"
#include "report/format.h"
#include "report/model/calendar.h"
#include "report/model/rollup.h"
#include "report/nearest.h"

#define DATE_SIZE 24
#define MAX_EDGES 40000

const char *const summary_key_names[NSUMMARY_KEYS] = {
    "user", "account", "partition", "qos", "name", "array", "node", "hour", "day", "month", "year"};

struct calendar_period {
    struct period period;
    char hour[DATE_SIZE], day[DATE_SIZE], month[DATE_SIZE], year[DATE_SIZE];
};

static const struct calendar_period any_time;

static bool has_key(const struct summary *summary, enum summary_key key)
{
    for (size_t i = 0; i < summary->nkeys; i++)
        if (summary->keys[i] == key)
            return true;
    return false;
}

static int add_key(struct summary *summary, const char *name, struct error *error)
{
    struct nearest nearest = {.typed = name};
    enum summary_key key = 0;
    for (; key < NSUMMARY_KEYS && strcasecmp(name, summary_key_names[key]) != 0; key++)
        nearest_offer(&nearest, summary_key_names[key]);
    if (key == NSUMMARY_KEYS)
        return fail(error, "--by: jobs cannot be summed by '%s'%s", name,
                    HINT_OR_CHOICES(&nearest, ": did you mean ", "?"));
    if (has_key(summary, key))
        return 0;
    if (summary->nkeys == MAX_SUMMARY_KEYS)
        return fail(error, "--by takes at most %d keys", MAX_SUMMARY_KEYS);
    summary->keys[summary->nkeys++] = key;
    return 0;
}

int summary_set_keys(struct summary *summary, const char *list, struct error *error)
{
    for (char name[WORD_SIZE]; next_word(&list, NAME_SEPARATORS, name);)
        if (add_key(summary, name, error) < 0)
            return -1;
    return summary->nkeys ? 0 : fail(error, "--by needs a key, such as account or month");
}

bool summary_has_idle_column(const struct summary *summary)
{
    for (size_t i = 0; i < summary->nkeys; i++)
        if (summary->keys[i] < BY_NODE)
            return false;
    return true;
}

enum findings_kind summary_findings_kind(const struct summary *summary)
{
    if (summary->nkeys == 1 && summary->keys[0] == BY_NODE)
        return FINDINGS_NODE;
    return summary->nkeys == 1 && summary->keys[0] == BY_ARRAY ? FINDINGS_ARRAY : FINDINGS_NONE;
}

static int compare_periods(const void *left, const void *right)
{
    const struct period *a = left, *b = right;
    return a->end_ms <= b->start_ms ? -1 : b->end_ms <= a->start_ms;
}

static bool is_by_period(const struct summary *summary)
{
    return has_key(summary, BY_HOUR) || has_key(summary, BY_DAY) || has_key(summary, BY_MONTH) ||
           has_key(summary, BY_YEAR);
}

enum calendar_unit summary_unit(const struct summary *summary)
{
    if (has_key(summary, BY_HOUR))
        return CALENDAR_HOUR;
    if (has_key(summary, BY_DAY))
        return CALENDAR_DAY;
    return has_key(summary, BY_MONTH) ? CALENDAR_MONTH : CALENDAR_YEAR;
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
        has_key(summary, BY_NODE) && !summary->reads_idle && !summary->is_of_chosen_nodes;
    bit_set set = summary->needs.quantities;
    const struct calendar_period *when =
        is_by_period(summary) ? period_at(summary, 1000 * row->start) : &any_time;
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
    if (is_by_period(summary))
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

static int add_row(const struct row *row, void *arg, struct error *error)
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
            order = summary->keys[i] == BY_HOUR ? compare_periods(&a->period, &b->period)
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

static int finish(struct summary *summary, struct error *error)
{
    if (summary->count == 0)
        return 0;
    summary_reorder(summary, summary->order);

    struct findings **all = calloc(summary->count, sizeof(struct findings *));
    size_t count = 0;
    if (!all)
        return fail(error, "out of memory");
    for (size_t i = 0; i < summary->count; i++)
        if (summary->lines[i]->findings)
            all[count++] = summary->lines[i]->findings;
    int result = findings_finish(summary_findings_kind(summary), all, count, error);
    free(all);
    return result;
}

struct query summary_query(const struct query *jobs)
{
    struct query query = *jobs;
    /* On chosen nodes, only those nodes' part of a job adds up with their idle time. */
    query.kind = jobs->filters[FILTER_NODE].count > 0 ? QUERY_JOB_NODES : QUERY_JOBS;
    query.duplicates = query.measured = query.any_order = true;
    query.steps = false;
    query.fields = USAGE_FIELDS;
    return query;
}

/* Idle time completes the picture only of all jobs. */
static bool selects_all_jobs(const struct query *query)
{
    for (enum filter filter = 0; filter < NFILTERS; filter++)
        if (filter != FILTER_NODE && filter != FILTER_CLUSTER && filter != FILTER_EDGE &&
            query->filters[filter].count > 0)
            return false;
    for (enum limit limit = 0; limit < NLIMITS; limit++)
        if (query->limits[limit].max)
            return false;
    return true;
}

/* Let the query take sums, if those have all that the summary needs. It owns only its edges. */
static int allow_sums(const struct summary *summary, struct query *query, struct error *error)
{
    int64_t edge = query->start;
    char text[FORMAT_SIZE];

    if (summary->needs.nodes || summary->needs.fields & BIT(F_EXTRAS) ||
        has_key(summary, BY_ARRAY) || has_key(summary, BY_NAME) ||
        query->filters[FILTER_ID].count > 0)
        return 0;
    while (is_by_period(summary) &&
           (edge = calendar_end(edge, summary_unit(summary))) < query->end) {
        if (query->filters[FILTER_EDGE].count == MAX_EDGES)
            return 0;
        if (query_add(query, FILTER_EDGE, format_integer(text, edge), error) < 0)
            return -1;
    }
    query->rollup_version = rollup_version();
    query->fields |= BIT(F_SUM);
    return 0;
}

/* What the jobs that are not measured lack is on their own line, so the total lacks nothing. */
static void close_energy_gap(struct summary *summary)
{
    struct tally *total = &summary->total.of[Q_ENERGY];

    *total = summary->jobs.energy_if_measured;
    tally_merge(total, &summary->idle.of[Q_ENERGY], false);
    tally_merge(total, &summary->unmeasured.of[Q_ENERGY], false);
}

static int read_rows(struct summary *summary, struct source *source, struct query query,
                     struct error *error)
{
    if (source_query(source, &query, add_row, summary, error) < 0)
        return -1;
    if (summary->order != ORDER_NATURAL || summary->without_idle || summary->also ||
        !selects_all_jobs(&query))
        return 0;
    query.kind = QUERY_IDLE;
    summary->reads_idle = true;
    if (source_query(source, &query, add_row, summary, error) < 0)
        return -1;
    /* A node that has the one line has the other too. */
    if (!summary->has_idle)
        return 0;
    query.unmeasured = summary->reads_unmeasured = true;
    query.rollup_version = 0;
    if (source_query(source, &query, add_row, summary, error) < 0)
        return -1;
    if (summary->has_unmeasured)
        close_energy_gap(summary);
    return 0;
}

/* Have the query give what the summary needs, and those that it also fills. */
static int prepare(struct summary *summary, struct source *source, struct query *query,
                   struct error *error)
{
    static const bit_set fields[NSUMMARY_KEYS] = {
        [BY_USER] = BIT(F_UID) | BIT(F_USER),
        [BY_ACCOUNT] = BIT(F_ACCOUNT),
        [BY_PARTITION] = BIT(F_PARTITION),
        [BY_QOS] = BIT(F_QOS),
        [BY_NAME] = BIT(F_NAME),
        [BY_ARRAY] = BIT(F_ARRAY_JOB_ID),
        [BY_NODE] = BIT(F_NODE),
    };

    summary->window = (struct period){query->start * 1000, query->end * 1000};
    summary->is_of_chosen_nodes = query->filters[FILTER_NODE].count > 0;
    summary->needs.quantities |= standard_quantities() | USAGE_GPU_QUANTITIES;
    query->kind = has_key(summary, BY_NODE) ? QUERY_JOB_NODES : query->kind;
    query->fields |= summary->needs.fields | (summary->needs.nodes ? PEAK_FIELDS : 0);
    query->quantities = summary->needs.quantities;
    for (size_t i = 0; i < summary->nkeys; i++)
        query->fields |= fields[summary->keys[i]];
    findings_require(summary_findings_kind(summary), query);
    if (summary->is_tree && account_tree_load(&summary->accounts, source, error) < 0)
        return -1;
    account_tree_narrow(&summary->accounts, query);
    return summary->also ? prepare(summary->also, source, query, error) : 0;
}

int summary_load(struct summary *summary, struct source *source, const struct query *jobs,
                 struct error *error)
{
    struct query query = summary_query(jobs);

    if (prepare(summary, source, &query, error) < 0)
        return -1;
    if (summary->needs.nodes && query.kind == QUERY_JOBS &&
        !(summary->node_index =
              node_index_load(source, &query, summary->metrics, &summary->needs, error)))
        return -1;
    bool failed =
        allow_sums(summary, &query, error) < 0 || read_rows(summary, source, query, error) < 0;
    query_clear(&(struct query){.filters[FILTER_EDGE] = query.filters[FILTER_EDGE]});
    for (struct summary *each = summary; each && !failed; each = each->also)
        failed = finish(each, error) < 0;
    return -failed;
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

void summary_clear(struct summary *summary)
{
    tdestroy(summary->index, line_destroy);
    tdestroy(summary->periods, free);
    free(summary->lines);
    usage_clear(&summary->jobs);
    node_index_destroy(summary->node_index);
    account_tree_clear(&summary->accounts);
}
