/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/cursor.h"

#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "store/query/cluster_sum.h"
#include "store/query/fleet_rows.h"
#include "store/query/nodesum.h"

#define NO_PARTS NROW_KINDS

/* They go into a statement's text, and take some 100 bytes each while it is parsed. */
#define MAX_FIRST_KEYS 4096

/* Each kind of query reads rows of one kind, and for each of those perhaps its parts. */
static const struct plan {
    enum row_kind whole, parts;
} plans[NQUERY_KINDS] = {
    [QUERY_JOBS] = {ROW_JOB, ROW_STEP},
    [QUERY_JOB_NODES] = {ROW_JOB, ROW_JOB_NODE},
    [QUERY_SERIES] = {ROW_JOB, ROW_SERIES},
    [QUERY_LIVE] = {ROW_JOB, ROW_LIVE},
    [QUERY_NEAREST] = {ROW_JOB, NO_PARTS},
    [QUERY_IDLE] = {ROW_IDLE, NO_PARTS},
    [QUERY_NODES] = {ROW_NODE, NO_PARTS},
    [QUERY_DEVICES] = {ROW_JOB, ROW_DEVICE},
    [QUERY_DEFINITIONS] = {ROW_DEFINITION, NO_PARTS},
    [QUERY_CLUSTER] = {ROW_CLUSTER, NO_PARTS},
    [QUERY_ACCOUNTS] = {ROW_ACCOUNT, NO_PARTS},
};

struct cursor {
    struct selection selection;
    struct plan plan;
    bool shows_wholes;
    bool sums_nodes;
    bool names_steps; /* an id does */
    char **hosts;     /* the filter by node, sorted */
    size_t nhosts;

    struct store *viewing;       /* whose view of the reports is to be ended; or NULL */
    struct job_keys *uncut_keys; /* kept, since they hold the database's state */

    struct reader sums, wholes, parts;
    struct row sum, whole, part;
    bool in_sums;              /* they come first */
    bool in_parts;             /* the current whole has parts left */
    struct nodesum *node_sums; /* in place of the parts, if those are a job's nodes */
    struct fleet_rows *fleet;  /* in place of all that */
};

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int host_is_wanted(const char *host, void *arg)
{
    const struct cursor *cursor = arg;
    return bsearch(&host, cursor->hosts, cursor->nhosts, sizeof(host), compare_hosts) != NULL;
}

static bool on_wanted_node(struct cursor *cursor, const struct row *row)
{
    if (cursor->nhosts == 0)
        return true;
    if (*row->node)
        return host_is_wanted(row->node, cursor);
    return hostlist_each(row->nodelist, host_is_wanted, cursor) > 0;
}

static bool is_named(const struct cursor *cursor, int64_t step_id)
{
    return !cursor->names_steps || jobrefs_select(&cursor->selection.refs, &cursor->whole, step_id);
}

static int read_filters(struct cursor *cursor, const struct query *query, struct error *error)
{
    struct jobrefs *refs = &cursor->selection.refs;
    const struct values *ids = &query->filters[FILTER_ID], *hosts = &query->filters[FILTER_NODE];

    for (size_t i = 0; i < ids->count; i++) {
        if (jobrefs_add(refs, ids->items[i], error) < 0)
            return -1;
        if (refs->count > QUERY_MAX_VALUES)
            return fail(error, "a query may name at most %d ids and ranges", QUERY_MAX_VALUES);
    }
    jobrefs_sort(refs);
    if (jobrefs_merge(&cursor->selection.jobs, refs, error) < 0)
        return -1;
    for (size_t i = 0; i < refs->count; i++)
        cursor->names_steps |= refs->items[i].step_id != ROW_NONE;
    cursor->names_steps &= query->kind == QUERY_JOBS && query->steps;

    if (hosts->count == 0)
        return 0;
    if (!(cursor->hosts = calloc(hosts->count, sizeof(char *))))
        return fail(error, "out of memory");
    cursor->nhosts = hosts->count;
    memcpy(cursor->hosts, hosts->items, hosts->count * sizeof(char *));
    qsort(cursor->hosts, cursor->nhosts, sizeof(char *), compare_hosts);
    return 0;
}

bool cursor_is_coordinator(struct store *store, uint32_t uid)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(store_db(store), "SELECT 1 FROM coordinators WHERE uid = ?", -1, &statement,
                       NULL);
    bool found = !statement || sqlite3_bind_int64(statement, 1, uid) != SQLITE_OK ||
                 sqlite3_step(statement) != SQLITE_DONE;
    sqlite3_finalize(statement);
    return found;
}

static int64_t sole_uid(struct store *store, const struct viewer *viewer, const struct query *query)
{
    const struct values *uids = &query->filters[FILTER_UID];

    if (!viewer->admin && !cursor_is_coordinator(store, viewer->uid))
        return viewer->uid;
    return uids->count == 1 ? strtoll(uids->items[0], NULL, 10) : ANY_USER;
}

/* In the server, the nodes' latest reports are in memory and not in the database. */
static int view_reports(struct cursor *cursor, struct store *store, struct error *error)
{
    bool with_jobs = cursor->selection.query->kind == QUERY_LIVE;

    if (!with_jobs && cursor->selection.query->kind != QUERY_NODES)
        return 0;
    cursor->viewing = store;
    return recent_view_reports(store, with_jobs, with_jobs ? cursor->selection.sole_uid : ANY_USER,
                               error);
}

static void collect_job_keys(struct selection *selection, struct store *store)
{
    char *statement = select_job_keys(selection);

    selection->keys = statement ? job_keys_collect(store, statement) : NULL;
    sqlite3_free(statement);
}

/* Going through a window's keys takes two thirds of the time that SQLite needs by itself. Where
 * there are none, the query's own statement finds the first jobs. */
static void find_first_jobs(struct cursor *cursor, struct store *store)
{
    struct query query;
    struct selection all = select_uncut(&cursor->selection, &query);
    sqlite3_stmt *statement = NULL;

    if (cursor->selection.query->most <= MAX_FIRST_KEYS)
        collect_job_keys(&all, store);
    if (!(cursor->uncut_keys = all.keys))
        return;
    sqlite3_str *sql = sqlite3_str_new(NULL);

    sqlite3_str_appendall(sql, "SELECT group_concat(id) FROM ");
    select_first_ended(sql, &all, cursor->selection.query);
    sqlite3_prepare_v2(store_db(store), sqlite3_str_value(sql), -1, &statement, NULL);
    if (statement)
        job_keys_bind(all.keys, statement);
    if (statement && sqlite3_step(statement) == SQLITE_ROW)
        cursor->selection.first_keys = sqlite3_mprintf("%s", sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    sqlite3_free(sqlite3_str_finish(sql));
}

static int open_readers(struct cursor *cursor, struct store *store, struct error *error)
{
    const struct query *query = cursor->selection.query;
    bit_set fields = query->fields;
    bool by_node = cursor->plan.parts == ROW_JOB_NODE;
    if (cursor->plan.parts != NO_PARTS)
        fields |= BIT(F_KEY);
    if (cursor->plan.parts == ROW_LIVE)
        fields |= BIT(F_NNODES);
    if (by_node)
        fields |= NODESUM_JOB_FIELDS;
    if (cursor->sums_nodes)
        fields |= CLUSTER_SUM_FIELDS;
    if (cursor->names_steps)
        fields |= ID_FIELDS;
    if (cursor->nhosts > 0)
        fields |= BIT(F_NODELIST) | BIT(F_NODE);

    if (cursor->plan.whole == ROW_JOB && select_is_cut(&cursor->selection))
        find_first_jobs(cursor, store);
    else if (cursor->plan.whole == ROW_JOB)
        collect_job_keys(&cursor->selection, store);
    if (reader_open(&cursor->wholes, store, cursor->plan.whole, fields,
                    by_node                ? query->quantities | BIT(Q_CPU_TIME)
                    : cursor->shows_wholes ? query->quantities
                                           : 0,
                    &cursor->selection, error) < 0)
        return -1;
    row_init(&cursor->whole, cursor->plan.whole);
    if (cursor->plan.parts == NO_PARTS)
        return 0;
    if (by_node)
        return (cursor->node_sums = nodesum_open(store, &cursor->selection, error)) ? 0 : -1;
    row_init(&cursor->part, cursor->plan.parts);
    return reader_open(&cursor->parts, store, cursor->plan.parts, fields, query->quantities,
                       &cursor->selection, error);
}

static int open_fleet(struct cursor *cursor, struct store *store, struct error *error)
{
    return (cursor->fleet = fleet_rows_open(store, &cursor->selection, error)) ? 0 : -1;
}

static int open_sums(struct cursor *cursor, struct store *store, struct error *error)
{
    struct selection *selection = &cursor->selection;

    if (rollup_choose(&selection->rollups, store, &selection->viewer, selection->query, error) < 0)
        return -1;
    if (!(cursor->in_sums = selection->rollups.count > 0))
        return 0;
    row_init(&cursor->sum, ROW_SUM);
    return reader_open(&cursor->sums, store, ROW_SUM, selection->query->fields, 0, selection,
                       error);
}

void cursor_expect_few(struct store *store)
{
    sqlite3_exec(store_db(store), "PRAGMA cache_size = 24", NULL, NULL, NULL);
}

struct cursor *cursor_open(struct store *store, const struct viewer *viewer,
                           const struct query *query, struct error *error)
{
    struct cursor *cursor = calloc(1, sizeof(*cursor));
    if (!cursor) {
        fail(error, "out of memory");
        return NULL;
    }
    cursor->selection.query = query;
    cursor->selection.viewer = *viewer;
    cursor->selection.sole_uid = sole_uid(store, viewer, query);
    cursor->selection.is_format_1 =
        sqlite3_table_column_metadata(store_db(store), NULL, "jobs", "resized_to", NULL, NULL, NULL,
                                      NULL, NULL) != SQLITE_OK;
    cursor->plan = plans[query->kind];
    cursor->sums_nodes = query->kind == QUERY_NODES && !viewer->admin;
    if (query->kind == QUERY_JOBS && !query->steps)
        cursor->plan.parts = NO_PARTS;
    cursor->shows_wholes = cursor->plan.parts == NO_PARTS || cursor->plan.parts == ROW_STEP;
    if (read_filters(cursor, query, error) < 0 || view_reports(cursor, store, error) < 0 ||
        open_sums(cursor, store, error) < 0 ||
        (query->kind == QUERY_FLEET ? open_fleet : open_readers)(cursor, store, error) < 0) {
        cursor_close(cursor);
        return NULL;
    }
    return cursor;
}

void cursor_close(struct cursor *cursor)
{
    if (!cursor)
        return;
    reader_close(&cursor->sums);
    reader_close(&cursor->parts);
    reader_close(&cursor->wholes);
    jobrefs_clear(&cursor->selection.refs);
    jobrefs_clear(&cursor->selection.jobs);
    nodesum_close(cursor->node_sums);
    job_keys_destroy(cursor->selection.keys);
    job_keys_destroy(cursor->uncut_keys);
    sqlite3_free(cursor->selection.first_keys);
    fleet_rows_close(cursor->fleet);
    rollup_choice_release(&cursor->selection.rollups);
    if (cursor->viewing)
        recent_end_view(cursor->viewing);
    free(cursor->hosts);
    free(cursor);
}

static int begin_parts(struct cursor *cursor, struct error *error)
{
    cursor->in_parts = true;
    if (cursor->node_sums)
        return nodesum_seek(cursor->node_sums, &cursor->whole, error);
    row_inherit(&cursor->part, &cursor->whole);
    reader_seek(&cursor->parts, cursor->whole.key);
    return 0;
}

static int next_part(struct cursor *cursor, const struct row **row, struct error *error)
{
    int found = 0;
    *row = &cursor->part;
    while (cursor->in_parts) {
        found = cursor->node_sums ? nodesum_next(cursor->node_sums, row, error)
                                  : reader_next(&cursor->parts, &cursor->part, error);
        cursor->in_parts = found > 0;
        if (found > 0 && is_named(cursor, (*row)->step_id) && on_wanted_node(cursor, *row))
            break;
    }
    return found;
}

int cursor_next(struct cursor *cursor, const struct row **row, struct error *error)
{
    if (cursor->fleet) {
        while ((*row = fleet_rows_next(cursor->fleet)) && (*row)->kind == ROW_NODE &&
               !on_wanted_node(cursor, *row))
            continue;
        return *row != NULL;
    }
    if (cursor->sums_nodes) {
        *row = &cursor->whole;
        return cursor->whole.kind == ROW_CLUSTER
                   ? 0
                   : cluster_sum(&cursor->wholes, &cursor->whole, error);
    }
    if (cursor->in_sums) {
        int found = reader_next(&cursor->sums, &cursor->sum, error);

        *row = &cursor->sum;
        if (found != 0)
            return found;
        cursor->in_sums = false;
    }
    for (;;) {
        int found = next_part(cursor, row, error);
        if (found != 0 || (found = reader_next(&cursor->wholes, &cursor->whole, error)) <= 0)
            return found;
        if (!on_wanted_node(cursor, &cursor->whole))
            continue;
        if (cursor->plan.parts != NO_PARTS && begin_parts(cursor, error) < 0)
            return -1;
        if (cursor->shows_wholes &&
            (cursor->selection.query->jobs_of_steps || is_named(cursor, ROW_NONE))) {
            *row = &cursor->whole;
            return 1;
        }
    }
}
