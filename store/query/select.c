/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/select.h"

#include <string.h>

#include "store/query/clauses.h"
#include "store/query/lists.h"

#define IDLE_SECONDS 3600 /* no idle record crosses a multiple of this */

/* One key where sacct has three, since SQLite sorts fastest by an integer. */
#define SACCT_ORDER                                                                                \
    "(coalesce(time_submit, time_start) << 28) + coalesce(array_job_id % (1 << 28), 0),"           \
    " coalesce(array_task_id, 1 << 32), job_id, j.id"
#define ENDED_ELAPSED                                                                              \
    "coalesce(slurm_elapsed, max(0, time_end - time_start - coalesce(suspended, 0)), 0)"

/* The column by which the query's jobs are cut, or NULL if all are given. */
static const char *cutting_column(const struct query *query)
{
    static const char *const columns[NFIELDS] = {[F_JOB_ID] = "job_id",
                                                 [F_SUBMIT] = "time_submit",
                                                 [F_START] = "time_start",
                                                 [F_END] = "time_end",
                                                 [F_SLURM_ELAPSED] = ENDED_ELAPSED,
                                                 [F_CPUS] = "coalesce(ncpus, cpus)",
                                                 [F_NNODES] = "coalesce(nnodes, nodes_reported)",
                                                 [F_GPUS] = "gpus"};

    /* The cursor filters by node, and by step. */
    if (query->most <= 0 || query->filters[FILTER_NODE].count > 0 || query->steps)
        return NULL;
    for (enum field field = 0; field < NFIELDS; field++)
        if (strcmp(query->order, row_fields[field].name) == 0)
            return columns[field];
    for (enum quantity quantity = 0; quantity < NQUANTITIES; quantity++)
        if (strcmp(query->order, quantities[quantity].name) == 0 && quantity_has_column(quantity))
            return quantities[quantity].name;
    return NULL;
}

struct selection select_uncut(const struct selection *selection, struct query *query)
{
    struct selection all = *selection;

    *query = *selection->query;
    query->most = 0;
    query->any_order = true;
    all.query = query;
    return all;
}

void select_first_ended(sqlite3_str *sql, const struct selection *all, const struct query *cut)
{
    sqlite3_str_appendall(sql, "(SELECT j.id");
    select_jobs(sql, all);
    sqlite3_str_appendf(sql, " AND time_end IS NOT NULL ORDER BY %s %s NULLS LAST, %s LIMIT %lld)",
                        cutting_column(cut), cut->descends ? "DESC" : "ASC", SACCT_ORDER,
                        (long long)cut->most);
}

bool select_is_cut(const struct selection *selection)
{
    const struct query *query = selection->query;

    return !query->key && query->filters[FILTER_KEY].count == 0 && selection->refs.count == 0 &&
           cutting_column(query);
}

static void append_order(sqlite3_str *sql, const struct selection *selection)
{
    if (selection->query->kind == QUERY_NEAREST) {
        const struct jobref *ref = selection->refs.items;
        long long id = ref ? ref->job_id : 0, task = ref ? ref->first_task : 0;
        sqlite3_str_appendf(sql,
                            " ORDER BY iif(array_job_id = %lld, abs(array_task_id - %lld) - 1e10,"
                            " abs(job_id - %lld)) NULLS LAST LIMIT 1",
                            id, task, id);
    } else if (!selection->query->any_order) {
        sqlite3_str_appendall(sql, " ORDER BY " SACCT_ORDER);
    }
}

void select_jobs(sqlite3_str *sql, const struct selection *selection)
{
    if (selection->keys) {
        sqlite3_str_appendall(sql, " FROM " JOB_KEYS_TABLE
                                   " CROSS JOIN jobs j NOT INDEXED ON j.id = job_key WHERE ");
    } else {
        /* IN visits the table in its own order, which is nearly that of the sort: twice as fast as
         * a join. */
        sqlite3_str_appendall(sql, " FROM jobs j NOT INDEXED WHERE j.id IN (");
        append_candidates(sql, selection);
        sqlite3_str_appendall(sql, ") AND ");
    }
    append_conditions(sql, selection);
    if (!selection->query->measured)
        sqlite3_str_appendall(sql, " AND job_id != 0"); /* a forgotten job is only in sums */
    if (!selection->query->duplicates && !selection->query->key) {
        sqlite3_str_appendall(sql, selection->keys ? " AND (NOT may_repeat OR" : " AND (");
        sqlite3_str_appendall(sql,
                              " state = 'RESIZING' OR NOT EXISTS (SELECT 1 FROM jobs"
                              " INDEXED BY jobs_repeated WHERE job_id = j.job_id AND attempt != 0"
                              " AND attempt > j.attempt AND " CLUSTER_SQL
                              " IS " CLUSTER_AT("coalesce(j.time_submit, j.time_start)") " AND ");
        append_conditions(sql, selection);
        sqlite3_str_appendall(sql, "))");
    }
    if (!selection->keys)
        append_order(sql, selection);
}

/* If every id names a step, only the range of those need be read. */
static void where_step_is_named(sqlite3_str *sql, const struct selection *selection)
{
    int32_t first = INT32_MAX, last = INT32_MIN;
    for (size_t i = 0; i < selection->refs.count; i++) {
        if (selection->refs.items[i].step_id == ROW_NONE)
            return;
        int32_t stored = (int32_t)selection->refs.items[i].step_id;
        first = stored < first ? stored : first;
        last = stored > last ? stored : last;
    }
    if (first <= last && !selection->query->whole_hetjob)
        sqlite3_str_appendf(sql, " AND step_id BETWEEN %d AND %d", first, last);
}

void select_steps(sqlite3_str *sql, const struct selection *selection)
{
    struct window window = window_of(selection->query);

    /* A resized job's last row has all its steps, but sacct lists each under the size that it began
     * with. */
    if (selection->is_format_1 || selection->query->key || selection->query->kind != QUERY_JOBS)
        sqlite3_str_appendall(sql, " FROM steps j WHERE job = ?1");
    else
        sqlite3_str_appendall(sql,
                              " FROM steps j WHERE job = (SELECT coalesce(resized_to, id) FROM jobs"
                              " WHERE id = ?1) AND coalesce(listed_under, job) = ?1");
    sqlite3_str_appendf(sql,
                        " AND coalesce(time_start <= %lld, 1)"
                        " AND coalesce(time_end >= %lld, 1)",
                        window.end, window.start);
    where_step_is_named(sql, selection);
    sqlite3_str_appendall(sql, " ORDER BY step_id");
}

static void where_on_nodes(sqlite3_str *sql, const struct query *query)
{
    if (query->filters[FILTER_NODE].count > 0) {
        sqlite3_str_appendall(sql, " AND +n.name IN ");
        append_values(sql, query, FILTER_NODE);
    }
}

#define ON_HARDWARE                                                                                \
    " CROSS JOIN nodes n ON n.id = r.node LEFT JOIN hardware h ON h.id = coalesce(r.hardware, "    \
    "n.hardware)"

void select_records(sqlite3_str *sql, const struct selection *selection)
{
    (void)selection;
    sqlite3_str_appendall(sql, " FROM records r" ON_HARDWARE " WHERE r.job = ? ORDER BY r.node");
}

void select_place(sqlite3_str *sql, const struct selection *selection)
{
    (void)selection;
    sqlite3_str_appendall(sql, " FROM stored_records r" ON_HARDWARE " WHERE r.job = ?");
}

void select_series(sqlite3_str *sql, const struct selection *selection)
{
    (void)selection;
    sqlite3_str_appendall(sql, " FROM series s CROSS JOIN nodes n ON n.id = s.node"
                               " WHERE s.job = ? ORDER BY s.node, s.start_ms");
}

void select_devices(sqlite3_str *sql, const struct selection *selection)
{
    (void)selection;
    sqlite3_str_appendall(sql, " FROM devices d JOIN records r USING (job, step_id, node, start_ms)"
                               " CROSS JOIN nodes n ON n.id = d.node WHERE d.job = ?"
                               " ORDER BY d.node, d.kind, d.name, d.start_ms");
}

void select_live(sqlite3_str *sql, const struct selection *selection)
{
    (void)selection;
    sqlite3_str_appendall(sql, " FROM live l CROSS JOIN nodes n ON n.id = l.node"
                               " WHERE l.job = ? GROUP BY l.job");
}

void select_idle(sqlite3_str *sql, const struct selection *selection)
{
    struct window window = window_of(selection->query);
    struct range within = selection->query->within;

    if (within.max)
        window = (struct window){within.min, within.max};
    sqlite3_str_appendall(sql, " FROM ");
    append_gaps(sql, &selection->rollups, window);
    sqlite3_str_appendf(sql,
                        " CROSS JOIN %s AS idle CROSS JOIN nodes n ON n.id = idle.node"
                        " LEFT JOIN hardware h ON h.id = n.hardware WHERE %d"
                        " AND start_ms >= 1000 * (gap_start - gap_start %% %d)"
                        " AND start_ms < 1000 * gap_end"
                        " AND (start_ms >= 1000 * gap_start OR end_ms > 1000 * gap_start"
                        " OR gap_start = %lld)",
                        selection->query->unmeasured ? "unmeasured" : "idle",
                        selection->viewer.admin, IDLE_SECONDS, window.start);
    if (within.max)
        sqlite3_str_appendall(sql,
                              " AND start_ms >= 1000 * gap_start AND end_ms <= 1000 * gap_end");
    /* This spares looking up the node of each row. */
    if (selection->query->filters[FILTER_NODE].count > 0) {
        sqlite3_str_appendall(sql, " AND +idle.node IN (SELECT id FROM nodes WHERE name IN ");
        append_values(sql, selection->query, FILTER_NODE);
        sqlite3_str_appendall(sql, ")");
    }
    if (selection->query->filters[FILTER_CLUSTER].count > 0) {
        sqlite3_str_appendall(sql, " AND " CLUSTER_AT("start_ms / 1000") " COLLATE NOCASE IN ");
        append_values(sql, selection->query, FILTER_CLUSTER);
    }
}

void select_nodes(sqlite3_str *sql, const struct selection *selection)
{
    sqlite3_str_appendall(sql, " FROM nodes n JOIN hardware h ON h.id = n.hardware"
                               " WHERE n.id NOT IN nodes_off");
    if (selection->viewer.admin)
        where_on_nodes(sql, selection->query);
}

void select_sums(sqlite3_str *sql, const struct selection *selection)
{
    sqlite3_str_appendall(sql, " FROM rollups r CROSS JOIN rollup_sums j ON j.rollup = r.id");
    sqlite3_str_appendall(sql, " LEFT JOIN hardware h ON h.id = (SELECT hardware FROM nodes"
                               " WHERE r.is_of_idle AND nodes.name = j.node) WHERE r.id IN ");
    append_rollup_ids(sql, &selection->rollups);
    sqlite3_str_appendall(sql, " AND ");
    where_visible(sql, &selection->viewer);
    struct query query = *selection->query;

    query.filters[FILTER_NODE].count = 0;
    where_filtered(sql, &query);
    if (selection->query->filters[FILTER_NODE].count > 0)
        sqlite3_str_appendf(sql, " AND j.node = %Q",
                            selection->query->filters[FILTER_NODE].items[0]);
}

void select_accounts(sqlite3_str *sql, const struct selection *selection)
{
    sqlite3_str_appendf(sql,
                        " FROM accounts WHERE %d OR parent IN"
                        " (SELECT account FROM coordinators WHERE uid = %u)",
                        selection->viewer.admin, selection->viewer.uid);
}

void select_cluster(sqlite3_str *sql, const struct selection *selection)
{
    (void)selection;
    sqlite3_str_appendall(sql, " FROM (SELECT max(gpus) AS gpus FROM hardware)");
}

void select_definitions(sqlite3_str *sql, const struct selection *selection)
{
    (void)selection;
    sqlite3_str_appendall(sql, " FROM definitions");
}
