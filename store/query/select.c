/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/select.h"

#include <string.h>

#include "store/query/lists.h"

#define END_OF_TIME 1000000000000LL
#define MAX_SPAN 11            /* 8^11 seconds are 272 years */
#define MEASURED_SLACK 3600    /* seconds by which readings may lie outside Slurm's times */
#define IDLE_SECONDS 3600      /* no idle record crosses a multiple of this */
#define NEAREST_DISTANCE 10000 /* how far from a mistyped id to look */

/* One key where sacct has three, since SQLite sorts fastest by an integer. */
#define SACCT_ORDER                                                                                \
    "(coalesce(time_submit, time_start) << 28) + coalesce(array_job_id % (1 << 28), 0),"           \
    " coalesce(array_task_id, 1 << 32), job_id, j.id"
#define ENDED_ELAPSED                                                                              \
    "coalesce(slurm_elapsed, max(0, time_end - time_start - coalesce(suspended, 0)), 0)"

struct window {
    long long start, end;
};

static struct window window_of(const struct query *query)
{
    return (struct window){query->start, query->end ? query->end : END_OF_TIME};
}

/* Candidates are the keys of a few more jobs than are wanted, found through an index. */

static void candidates_by_id(sqlite3_str *sql, const struct selection *selection)
{
    const struct query *query = selection->query;
    bool has_tasks = false;
    sqlite3_str_appendall(sql, "WITH refs (number, low, high, part) AS (");
    append_jobrefs(sql, &selection->jobs);
    for (size_t i = 0; i < selection->jobs.count; i++)
        has_tasks |= selection->jobs.items[i].first_task >= 0;
#define MATCHING "SELECT c.id FROM refs CROSS JOIN jobs c ON "
    sqlite3_str_appendf(sql,
                        ") " MATCHING "c.job_id = number WHERE low < 0 AND part < 0"
                        " UNION ALL " MATCHING "c.array_job_id = number WHERE low < 0 AND part < 0"
                        " UNION ALL " MATCHING "c.het_job_id = number"
                        " WHERE low < 0 AND iif(part < 0, %d, %d OR c.het_offset = part)",
                        !query->no_hetjob, query->whole_hetjob);
    if (has_tasks)
        sqlite3_str_appendall(sql,
                              " UNION ALL " MATCHING
                              "c.array_job_id = number AND c.array_task_id BETWEEN low AND high");
#undef MATCHING
    if (query->whole_hetjob)
        sqlite3_str_appendall(sql, " UNION ALL SELECT c.id FROM refs"
                                   " CROSS JOIN jobs named ON named.job_id = number"
                                   " CROSS JOIN jobs c ON c.het_job_id = named.het_job_id"
                                   " WHERE low < 0 AND part < 0");
}

static void candidates_near_id(sqlite3_str *sql, const struct jobref *ref)
{
    long long id = ref->job_id;
    sqlite3_str_appendf(sql,
                        "SELECT id FROM jobs WHERE job_id BETWEEN %lld AND %lld"
                        " UNION ALL SELECT id FROM jobs WHERE array_job_id = %lld",
                        id - NEAREST_DISTANCE, id + NEAREST_DISTANCE, id);
}

/* The start of a search in the index by user, or false if the query is not for some users. */
static bool append_owners(sqlite3_str *sql, const struct selection *selection)
{
    bool only_own = !selection->viewer.admin && !selection->coordinates;
    if (!only_own && selection->query->filters[FILTER_UID].count == 0)
        return false;
    sqlite3_str_appendall(sql, "INDEXED BY jobs_by_user ON uid IN ");
    if (only_own)
        sqlite3_str_appendf(sql, "(%u)", selection->viewer.uid);
    else
        append_values(sql, selection->query, FILTER_UID);
    return true;
}

/* "(1,8),(2,64),...": each span, and the time within which its jobs end if they began by then. */
static void append_spans(sqlite3_str *sql, long long time)
{
    for (int span = 1; span <= MAX_SPAN; span++)
        sqlite3_str_appendf(sql, "%s(%d,%lld)", span > 1 ? "," : "", span,
                            time + (1LL << 3 * span));
}

static void append_rollup_ids(sqlite3_str *sql, const struct rollup_choice *rollups)
{
    for (size_t i = 0; i < rollups->count; i++)
        sqlite3_str_appendf(sql, "%c%lld", i ? ',' : '(', (long long)rollups->items[i].id);
    sqlite3_str_appendall(sql, ")");
}

/* The table "gaps": the stretches of the window before, between and after the chosen roll-ups. Most
 * have no length. */
static void append_gaps(sqlite3_str *sql, const struct rollup_choice *rollups, struct window window)
{
    sqlite3_str_appendf(sql,
                        "(SELECT column1 AS gap_start, column2 AS gap_end, column3 AS is_last"
                        " FROM (VALUES (%lld",
                        window.start);
    for (size_t i = 0; i < rollups->count; i++)
        sqlite3_str_appendf(sql, ",%lld,0),(%lld", (long long)rollups->items[i].period.min,
                            (long long)rollups->items[i].period.max);
    sqlite3_str_appendf(sql, ",%lld,1))) AS gaps", window.end);
}

/* A job that has ended is in no sum if it ended in a gap, or began before a gap's end and ended
 * after it, or is an exception. */
static void candidates_outside_rollups(sqlite3_str *sql, const struct selection *selection,
                                       struct window window)
{
    sqlite3_str_appendall(sql, " UNION ALL SELECT job FROM rollup_exceptions WHERE rollup IN ");
    append_rollup_ids(sql, &selection->rollups);
    sqlite3_str_appendall(sql, " UNION ALL SELECT id FROM ");
    append_gaps(sql, &selection->rollups, window);
    sqlite3_str_appendall(sql, " CROSS JOIN (VALUES ");
    append_spans(sql, 0);
    sqlite3_str_appendall(sql, ") CROSS JOIN jobs ");
    if (!append_owners(sql, selection))
        sqlite3_str_appendall(sql, "INDEXED BY jobs_by_time ON time_first <= gap_end");
    sqlite3_str_appendall(sql, " AND span = column1 AND time_end BETWEEN gap_start AND"
                               " gap_end + column2"
                               " AND (is_last OR time_end < gap_end OR time_start < gap_end)");
}

static void candidates_within(sqlite3_str *sql, struct range period)
{
    sqlite3_str_appendall(sql, "SELECT id FROM (VALUES ");
    append_spans(sql, 0);
    sqlite3_str_appendf(sql,
                        ") CROSS JOIN jobs INDEXED BY jobs_by_time ON span = column1"
                        " AND time_end >= %lld AND time_end < %lld"
                        " AND coalesce(time_start >= %lld, 1)",
                        (long long)period.min, (long long)period.max, (long long)period.min);
}

/* A job of span n lasted less than 8^n seconds, so if it began before the window's end, it ended
 * within that much after it. */
static void candidates_by_time(sqlite3_str *sql, const struct selection *selection,
                               const char *columns)
{
    struct window window = window_of(selection->query);
    if (selection->query->measured) {
        window.start -= MEASURED_SLACK;
        window.end += MEASURED_SLACK;
    }
    sqlite3_str_appendf(sql, "SELECT %s FROM (SELECT 0) CROSS JOIN jobs ", columns);
    if (!append_owners(sql, selection))
        sqlite3_str_appendall(sql, "INDEXED BY jobs_by_time ON 1");
    sqlite3_str_appendall(sql, " AND span = 0");
    if (selection->query->running)
        return;
    if (selection->rollups.count > 0) {
        candidates_outside_rollups(sql, selection, window);
        return;
    }

    sqlite3_str_appendf(sql, " UNION ALL SELECT %s FROM (VALUES ", columns);
    append_spans(sql, window.end);
    sqlite3_str_appendall(sql, ") CROSS JOIN jobs ");
    if (!append_owners(sql, selection))
        sqlite3_str_appendf(sql, "INDEXED BY jobs_by_time ON time_first <= %lld", window.end);
    sqlite3_str_appendf(sql, " AND span = column1 AND time_end BETWEEN %lld AND column2",
                        window.start);
}

static void append_keys(sqlite3_str *sql, const struct query *query)
{
    sqlite3_str_appendall(sql, "SELECT id FROM jobs WHERE id IN ");
    append_values(sql, query, FILTER_KEY);
}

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

static void append_candidates(sqlite3_str *sql, const struct selection *selection);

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

/* Jobs that have not ended all pass, since their latest values are not in the database. */
static void candidates_first(sqlite3_str *sql, const struct selection *selection)
{
    struct query query;
    struct selection all = select_uncut(selection, &query);

    sqlite3_str_appendall(sql, "SELECT id FROM ");
    if (selection->first_keys)
        sqlite3_str_appendf(sql, "jobs WHERE id IN (%s)", selection->first_keys);
    else
        select_first_ended(sql, &all, selection->query);
    sqlite3_str_appendall(sql, " UNION ALL ");
    query.running = true;
    append_candidates(sql, &all);
}

static void append_candidates(sqlite3_str *sql, const struct selection *selection)
{
    if (selection->query->key)
        sqlite3_str_appendf(sql, "%lld", (long long)selection->query->key);
    else if (selection->query->filters[FILTER_KEY].count > 0)
        append_keys(sql, selection->query);
    else if (select_is_cut(selection))
        candidates_first(sql, selection);
    else if (selection->query->within.max)
        candidates_within(sql, selection->query->within);
    else if (selection->refs.count == 0)
        candidates_by_time(sql, selection, "id");
    else if (selection->query->kind == QUERY_NEAREST)
        candidates_near_id(sql, &selection->refs.items[0]);
    else
        candidates_by_id(sql, selection);
}

/* Conditions name no table, so that they apply to the innermost one of jobs. */

static void where_visible(sqlite3_str *sql, const struct viewer *viewer)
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

static void where_filtered(sqlite3_str *sql, const struct query *query)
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

static void append_conditions(sqlite3_str *sql, const struct selection *selection)
{
    where_visible(sql, &selection->viewer);
    where_in_window(sql, selection);
    where_filtered(sql, selection->query);
    if (!selection->query->duplicates)
        sqlite3_str_appendall(sql, " AND state != 'REVOKED'");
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

char *select_job_keys(const struct selection *selection)
{
    const struct query *query = selection->query;
    bool needs_only_keys = query->any_order && query->duplicates;
    bool is_whole_window = !query->within.max && selection->rollups.count == 0;
    sqlite3_str *sql;

    if (query->key || selection->refs.count > 0 || query->kind == QUERY_NEAREST ||
        query->filters[FILTER_KEY].count > 0 || !(needs_only_keys || is_whole_window))
        return NULL;
    sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "SELECT %s FROM (",
                        needs_only_keys ? JOB_KEYS_NOTE : JOB_KEYS_NOTE_IN_ORDER);
    if (needs_only_keys)
        append_candidates(sql, selection);
    else
        candidates_by_time(sql, selection, JOB_KEYS_IN_ORDER);
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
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
