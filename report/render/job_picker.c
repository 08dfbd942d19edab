/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/job_picker.h"

#include <strings.h>

#include "report/model/node_index.h"
#include "report/model/verdict.h"
#include "report/render/sorter.h"

struct scan {
    const struct job_picker *picker;
    const struct metric *verdict; /* NULL unless it filters */
    struct sorter *sorter;
    struct node_index *node_index;
    size_t wanted; /* one more than the page's end, which tells whether more follow */
};

static bool has_verdict(const struct scan *scan, const struct figures *figures)
{
    struct cell cell;

    figures_read(figures, scan->verdict, &cell);
    return strcasecmp(cell.text, scan->picker->verdict) == 0;
}

static int consider(const struct row *row, void *arg, struct error *error)
{
    const struct scan *scan = arg;
    const struct job_picker *picker = scan->picker;
    struct figures figures;

    figures_of_row(&figures, picker->line->metrics, row,
                   node_index_find(scan->node_index, row->key), picker->now);
    if (!verdict_case_holds(&picker->when, &figures) ||
        (scan->verdict && !has_verdict(scan, &figures)))
        return 0;
    return sorter_offer(scan->sorter, &figures, &(struct cell_style){.now = picker->now},
                        scan->wanted, error);
}

/* The store's name for a column, if the column shows a stored value as it is. Else NULL. */
static const char *stored_name(const struct column *column)
{
    if (!column->field)
        return column->metric->kind == METRIC_QUANTITY ? column->metric->name : NULL;
    switch (column->field->style) {
    case AS_TIME:
    case AS_INTEGER:
    case AS_DURATION:
    case AS_RAW_ID:
        return row_fields[column->field->source].name;
    default:
        return NULL;
    }
}

/* Where the store can tell that a job is not among the first, it need not send it. */
static void let_store_cut(struct query *query, const struct scan *scan)
{
    const struct columns *keys = sorter_keys(scan->sorter);
    const char *name = stored_name(keys->items);

    if (name && keys->count == 1 && scan->picker->when.nconditions == 0 && !scan->verdict)
        query_want_first(query, name, sorter_descends(scan->sorter), scan->wanted);
}

static int scan_jobs(struct scan *scan, const struct query *jobs, struct error *error)
{
    const struct job_picker *picker = scan->picker;
    const struct columns *keys = sorter_keys(scan->sorter);
    struct metrics *metrics = picker->line->metrics;
    struct needs needs = {.fields = BIT(F_KEY)};
    struct query query = *jobs;

    columns_add_needs(&needs, keys);
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i].is_of_line)
            columns_add_needs(&needs, picker->line);
    for (size_t i = 0; i < picker->when.nconditions; i++)
        needs_add(&needs, &picker->when.conditions[i].metric->needs);
    if (scan->verdict)
        needs_add(&needs, &scan->verdict->needs);
    query.fields = needs.fields;
    query.quantities = needs.quantities;
    let_store_cut(&query, scan);
    if (needs.nodes && !(scan->node_index = node_index_load(metrics_source(metrics), &query,
                                                            metrics, &needs, error)))
        return -1;
    return source_query(metrics_source(metrics), &query, consider, scan, error);
}

int job_picker_run(struct job_picker *picker, const struct query *jobs, struct error *error)
{
    struct scan scan = {picker, .wanted = picker->skip + picker->most + 1};

    if (picker->verdict &&
        !(scan.verdict = metrics_find(picker->line->metrics, "verdict", NULL, error)))
        return -1;
    if (!(scan.sorter = sorter_create(picker->order, picker->line, NULL, error)))
        return -1;
    int result = scan_jobs(&scan, jobs, error);
    size_t found = sorter_keep_first(scan.sorter, scan.wanted);

    picker->has_more = found == scan.wanted;
    picker->page.duplicates = true;
    for (size_t i = picker->skip; result == 0 && i < found - picker->has_more; i++, picker->count++)
        result = query_add(&picker->page, FILTER_KEY,
                           format_integer(SCRATCH, sorter_job(scan.sorter, i)), error);
    /* No row has this key. Without any, the query would select every job. */
    if (result == 0 && picker->count == 0)
        result = query_add(&picker->page, FILTER_KEY, "0", error);
    node_index_destroy(scan.node_index);
    sorter_destroy(scan.sorter);
    return result;
}
