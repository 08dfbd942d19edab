/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job must meet to be in the answer: the viewer's rights, sacct's window and the filters.
 * The conditions name no table, so that they apply to the innermost one of jobs. */
#include <string.h>

#include "store/query/clauses.h"
#include "store/query/lists.h"

void where_visible(sqlite3_str *sql, const struct viewer *viewer)
{
    if (viewer->admin)
        sqlite3_str_appendall(sql, "1");
    else
        sqlite3_str_appendf(sql,
                            "(uid = %u OR account IN"
                            " (SELECT k.account FROM coordinators k WHERE k.uid = %u))",
                            viewer->uid, viewer->uid);
}

static void where_in_state(sqlite3_str *sql, const char *state, struct window window)
{
    if (strcmp(state, "PENDING") == 0)
        sqlite3_str_appendf(sql,
                            "time_eligible < %lld AND"
                            " coalesce(time_start > %lld, time_end > %lld, state = 'PENDING')",
                            window.end, window.start, window.start);
    else if (strcmp(state, "RUNNING") == 0)
        sqlite3_str_appendf(sql, "time_start < %lld AND coalesce(time_end > %lld, state = %Q)",
                            window.end, window.start, state);
    else if (strcmp(state, "SUSPENDED") == 0)
        sqlite3_str_appendf(sql, "time_start < %lld AND state = %Q", window.end, state);
    else
        sqlite3_str_appendf(sql, "state = %Q AND time_end BETWEEN %lld AND %lld", state,
                            window.start, window.end);
}

static void where_in_window(sqlite3_str *sql, const struct selection *selection)
{
    const struct query *query = selection->query;
    const struct values *states = &query->filters[FILTER_STATE];
    struct window window = window_of(query);

    if (query->measured) {
        sqlite3_str_appendf(sql,
                            " AND (start_ms IS NOT NULL OR " HAD_NODES ")"
                            " AND (start_ms < %lld000 OR time_start < %lld)"
                            " AND (end_ms >= %lld000 OR coalesce(time_end >= %lld, 1))",
                            window.end, window.end, window.start, window.start);
        if (!selection->is_format_1)
            sqlite3_str_appendall(sql, " AND resized_to IS NULL");
        if (states->count > 0) {
            sqlite3_str_appendall(sql, " AND state IN ");
            append_values(sql, query, FILTER_STATE);
        }
        return;
    }
    if (states->count == 0) {
        /* A job that is asked for by id shows even if it never became eligible. */
        bool is_named =
            selection->refs.count > 0 || query->key || query->filters[FILTER_KEY].count > 0;
        sqlite3_str_appendf(
            sql, " AND coalesce(%s, time_start) < %lld AND coalesce(time_end >= %lld, 1)",
            is_named ? "time_submit" : "time_eligible", window.end, window.start);
    }
    for (size_t i = 0; i < states->count; i++) {
        sqlite3_str_appendall(sql, i ? " OR " : " AND (");
        where_in_state(sql, states->items[i], window);
    }
    if (states->count > 0)
        sqlite3_str_appendall(sql, ")");
}

void where_filtered(sqlite3_str *sql, const struct query *query)
{
    /* Slurm's database compares text without regard to letter case. */
    static const char *const columns[NFILTERS] = {
        [FILTER_UID] = "uid",
        [FILTER_GID] = "gid",
        [FILTER_KEY] = "id",
        [FILTER_ACCOUNT] = "account COLLATE NOCASE",
        [FILTER_PARTITION] = "partition COLLATE NOCASE",
        [FILTER_QOS] = "qos COLLATE NOCASE",
        [FILTER_WCKEY] = "wckey COLLATE NOCASE",
        [FILTER_NAME] = "name COLLATE NOCASE",
        [FILTER_CLUSTER] = (CLUSTER_SQL " COLLATE NOCASE"),
    };
    static const char *const limited[NLIMITS] = {
        [LIMIT_NNODES] = "iif(" HAD_NODES ", coalesce(nnodes, nodes_reported), 0)",
        [LIMIT_CPUS] = "iif(" HAD_NODES ", coalesce(ncpus, cpus), 0)",
        [LIMIT_TIMELIMIT] = "iif(timelimit < 0, 4294967296 + timelimit, timelimit)",
    };
    for (enum filter filter = 0; filter < NFILTERS; filter++) {
        if (columns[filter] && query->filters[filter].count > 0) {
            sqlite3_str_appendf(sql, " AND %s IN ", columns[filter]);
            append_values(sql, query, filter);
        }
    }
    for (enum limit limit = 0; limit < NLIMITS; limit++)
        if (query->limits[limit].max)
            sqlite3_str_appendf(sql, " AND %s BETWEEN %lld AND %lld", limited[limit],
                                (long long)query->limits[limit].min,
                                (long long)query->limits[limit].max);
    const struct values *constraints = &query->filters[FILTER_CONSTRAINT];
    for (size_t i = 0; i < constraints->count; i++)
        sqlite3_str_appendf(sql, " AND instr(lower(constraints), lower(%Q))",
                            constraints->items[i]);
    if (query->filters[FILTER_USER].count > 0) {
        sqlite3_str_appendall(
            sql, " AND uid IN (SELECT u.uid FROM users u WHERE u.name COLLATE NOCASE IN ");
        append_values(sql, query, FILTER_USER);
        sqlite3_str_appendall(sql, ")");
    }
    const struct values *parts = &query->filters[FILTER_NAME_PART];
    for (size_t i = 0; i < parts->count; i++)
        sqlite3_str_appendf(sql, "%sinstr(lower(name), lower(%Q))%s", i ? " OR " : " AND (",
                            parts->items[i], i + 1 == parts->count ? ")" : "");
    if (query->filters[FILTER_NODE].count > 0) {
        sqlite3_str_appendall(sql,
                              " AND (nodelist IS NULL OR nodelist GLOB '*[[,]*' OR nodelist IN ");
        append_values(sql, query, FILTER_NODE);
        sqlite3_str_appendall(sql, ")");
    }
    if (query->running)
        sqlite3_str_appendall(sql, " AND time_end IS NULL AND time_start IS NOT NULL");
}

void append_conditions(sqlite3_str *sql, const struct selection *selection)
{
    where_visible(sql, &selection->viewer);
    where_in_window(sql, selection);
    where_filtered(sql, selection->query);
    if (!selection->query->duplicates)
        sqlite3_str_appendall(sql, " AND state != 'REVOKED'");
}
