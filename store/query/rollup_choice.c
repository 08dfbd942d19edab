/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/rollup_choice.h"

#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "store/internal.h"

#define UNSERVED (~(bit_set)0)

/* The labels that sums need for the query's fields and filters, and to keep others' jobs from the
 * viewer. */
static bit_set labels_needed(const struct query *query, const struct viewer *viewer)
{
    static const bit_set of_filter[NFILTERS] = {[FILTER_UID] = BIT(F_UID),
                                                [FILTER_ACCOUNT] = BIT(F_ACCOUNT),
                                                [FILTER_PARTITION] = BIT(F_PARTITION),
                                                [FILTER_QOS] = BIT(F_QOS)};
    bit_set labels = query->fields & (query->kind == QUERY_IDLE ? BIT(F_NODE) : ROLLUP_LABELS);

    if (!query->measured || !query->duplicates || query->steps || query->running || query->key)
        return UNSERVED;
    for (enum filter filter = 0; filter < NFILTERS; filter++)
        if (filter == FILTER_NODE && query->filters[filter].count == 1)
            labels |= BIT(F_NODE); /* on several, a job would count once for each */
        else if (filter != FILTER_EDGE && query->filters[filter].count > 0)
            labels |= of_filter[filter] ? of_filter[filter] : UNSERVED;
    for (enum limit limit = 0; limit < NLIMITS; limit++)
        if (query->limits[limit].max)
            return UNSERVED;
    return viewer->admin ? labels : labels | BIT(F_UID) | BIT(F_ACCOUNT);
}

static bool has_edge_inside(const struct values *edges, struct range period)
{
    size_t low = 0, high = edges->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strtoll(edges->items[middle], NULL, 10) <= period.min)
            low = middle + 1;
        else
            high = middle;
    }
    return low < edges->count && strtoll(edges->items[low], NULL, 10) < period.max;
}

static void add_if_free(struct rollup_choice *choice, const struct rollup *rollup)
{
    size_t at = choice->count;
    struct rollup *items;

    while (at > 0 && choice->items[at - 1].period.min >= rollup->period.max)
        at--;
    if ((at > 0 && choice->items[at - 1].period.max > rollup->period.min) ||
        !(items = grow(choice->items, choice->count, sizeof *items)))
        return;
    choice->items = items;
    memmove(items + at + 1, items + at, (choice->count++ - at) * sizeof *items);
    items[at] = *rollup;
}

static void choose_of_plan(struct rollup_choice *choice, const struct rollup_plan *plan,
                           const struct query *query)
{
    struct sql *sql = &choice->store->sql;
    sqlite3_stmt *row = sql_query(
        sql,
        "SELECT id, time_from, time_until FROM rollups WHERE plan = ?1 AND version = ?2"
        " AND time_from >= ?3 AND (time_until <= ?4 OR NOT ?4) ORDER BY time_from",
        VALUES(TEXT(plan->name), INT(query->rollup_version), INT(query->start), INT(query->end)));

    while (sql_next(sql, row)) {
        struct rollup rollup = {plan,
                                {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)},
                                sqlite3_column_int64(row, 0)};

        if (!has_edge_inside(&query->filters[FILTER_EDGE], rollup.period))
            add_if_free(choice, &rollup);
    }
}

int rollup_choose(struct rollup_choice *choice, struct store *store, const struct viewer *viewer,
                  const struct query *query, struct error *error)
{
    bit_set labels = labels_needed(query, viewer);

    if (query->rollup_version <= 0 || labels == UNSERVED)
        return 0;
    choice->store = store;
    sql_do(&store->sql, "BEGIN", NULL);
    for (const struct rollup_plan *plan = rollup_plans; plan < rollup_plans + NROLLUP_PLANS; plan++)
        if (plan->kind == query->kind && !(labels & ~plan->labels))
            choose_of_plan(choice, plan, query);
    return sql_status(&store->sql, error);
}

void rollup_choice_release(struct rollup_choice *choice)
{
    if (choice->store)
        sql_rollback(&choice->store->sql);
    free(choice->items);
}
