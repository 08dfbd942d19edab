/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/live.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "common/net/report.h"
#include "report/model/job_id.h"

static const enum quantity live_quantities[NLIVE_RATES] = {
    Q_CPU_TIME, Q_FLOPS,         Q_MEM_BYTES, Q_ENERGY,
    Q_GPU_TIME, Q_GPU_BUSY_TIME, Q_GPU_FLOPS, Q_GPU_MEM_BYTES};

static int copy_labels(struct live_item *item, const struct row *row)
{
    char id[ROW_ID_SIZE];
    if (row->kind == ROW_NODE)
        return (item->labels[0] = strdup(row->node)) ? 0 : -1;
    row_id(row, id);
    return (item->labels[0] = strdup(id)) && (item->labels[1] = strdup(row->user)) &&
                   (item->labels[2] = strdup(row->name))
               ? 0
               : -1;
}

static int take_cluster(struct live *live, const struct row *row)
{
    live->has_cluster = true;
    live->cluster.count = (size_t)row->nnodes;
    live->cluster.nsilent = (size_t)(row->nnodes - row->nodes_reported);
    for (size_t i = 0; i < NLIVE_RATES; i++)
        live->cluster.rates[i] = row->amounts[live_quantities[i]];
    return 0;
}

static int add_item(const struct row *row, void *arg, struct error *error)
{
    struct live *live = arg;
    live->has_gpus |= amount_has_value(&row->amounts[Q_GPU_TIME]);
    if (row->kind == ROW_CLUSTER)
        return take_cluster(live, row);
    struct live_item *items = grow(live->items, live->count, sizeof(*items));
    if (!items)
        return fail(error, "out of memory");
    live->items = items;

    double interval = row->report_interval > 0 ? row->report_interval : live->usual_interval;
    double age = row->end_ms > 0 ? (double)(live->now_ms - row->end_ms) / 1000 : NAN;
    struct live_item *item = &items[live->count++];
    *item = (struct live_item){
        .count = row->kind == ROW_NODE ? row->njobs : row->nnodes,
        .cpus = row->cpus,
        .age = age < 0 ? 0 : age,
        .silent = node_is_silent(age, interval),
    };
    live->nsilent += item->silent;
    for (size_t i = 0; i < NLIVE_RATES; i++) {
        item->rates[i] = row->amounts[live_quantities[i]];
        if (item->silent && !item->rates[i].does_not_apply)
            item->rates[i] = amount_unavailable("a node is silent");
        tally_add(&live->totals[i], &item->rates[i], 1, false);
    }
    return copy_labels(item, row) < 0 ? fail(error, "out of memory") : 0;
}

static int load_items(struct live *live, struct source *source, const struct query *filters,
                      struct error *error)
{
    struct query query = *filters;

    query.kind = live->of_jobs ? QUERY_LIVE : QUERY_NODES;
    query.running = query.any_order = true;
    query.fields = BIT(F_CPUS) | BIT(F_END_MS) | BIT(F_REPORT_INTERVAL);
    if (query.kind == QUERY_NODES)
        query.fields |=
            BIT(F_NODE) | BIT(F_NODE_GPUS) | BIT(F_NJOBS) | BIT(F_NNODES) | BIT(F_NODES_REPORTED);
    else
        query.fields |=
            ID_FIELDS | BIT(F_UID) | BIT(F_USER) | BIT(F_NAME) | BIT(F_NNODES) | BIT(F_GPUS);
    for (size_t i = 0; i < NLIVE_RATES; i++)
        query.quantities |= BIT(live_quantities[i]);
    return source_query(source, &query, add_item, live, error);
}

int live_load(struct live *live, struct source *source, const struct query *filters,
              struct error *error)
{
    if (load_items(live, source, filters, error) < 0)
        return -1;
    live->of_jobs |= live->has_cluster;
    if (live->has_cluster && load_items(live, source, filters, error) < 0)
        return -1;
    return live->has_gpus ? idle_gpus_load(&live->idle_gpus, source, filters, live->now_ms, error)
                          : 0;
}

struct live_sum live_sum_of_items(const struct live *live)
{
    struct live_sum sum = {.count = live->count, .nsilent = live->nsilent};

    for (size_t i = 0; i < NLIVE_RATES; i++)
        sum.rates[i] = tally_result(&live->totals[i]);
    return sum;
}

void live_clear(struct live *live)
{
    for (size_t i = 0; i < live->count; i++) {
        for (size_t k = 0; k < LIVE_MAX_LABELS; k++)
            free(live->items[i].labels[k]);
    }
    free(live->items);
    idle_gpus_clear(&live->idle_gpus);
}

static double sort_value(const struct live_item *item, int key)
{
    if (key == LIVE_BY_AGE)
        return isnan(item->age) ? INFINITY : item->age;
    if (key == LIVE_FLOPS && item->rates[LIVE_GPU_FLOPS].value > 0)
        return item->rates[LIVE_GPU_FLOPS].value + item->rates[key].value;
    return item->rates[key].quality == QUALITY_UNAVAILABLE ? -1 : item->rates[key].value;
}

/* Ties, as on nodes that cannot count FLOP, go by busy CPUs and then by name. */
static int compare_items(const void *left, const void *right, void *arg)
{
    const struct live_item *a = left, *b = right;
    int keys[] = {*(const int *)arg, LIVE_BUSY};
    for (size_t i = 0; i < 2 && keys[0] != LIVE_BY_NAME; i++) {
        if (sort_value(a, keys[i]) != sort_value(b, keys[i]))
            return sort_value(a, keys[i]) > sort_value(b, keys[i]) ? -1 : 1;
    }
    return strverscmp(a->labels[0], b->labels[0]);
}

void live_sort(struct live *live, int key)
{
    if (live->count > 1)
        qsort_r(live->items, live->count, sizeof(*live->items), compare_items, &key);
}
