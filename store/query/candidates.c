/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which index finds a query's jobs. Candidates are the keys of a few more jobs than are wanted.
 * They only make the query quick: conditions.c decides which of them are in the answer. */
#include "store/query/clauses.h"
#include "store/query/lists.h"

#define MAX_SPAN 11            /* 8^11 seconds are 272 years */
#define MEASURED_SLACK 3600    /* seconds by which readings may lie outside Slurm's times */
#define NEAREST_DISTANCE 10000 /* how far from a mistyped id to look */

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
    if (selection->sole_uid == ANY_USER && selection->query->filters[FILTER_UID].count == 0)
        return false;
    sqlite3_str_appendall(sql, "INDEXED BY jobs_by_user ON uid IN ");
    if (selection->sole_uid != ANY_USER)
        sqlite3_str_appendf(sql, "(%lld)", (long long)selection->sole_uid);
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

void append_rollup_ids(sqlite3_str *sql, const struct rollup_choice *rollups)
{
    for (size_t i = 0; i < rollups->count; i++)
        sqlite3_str_appendf(sql, "%c%lld", i ? ',' : '(', (long long)rollups->items[i].id);
    sqlite3_str_appendall(sql, ")");
}

void append_gaps(sqlite3_str *sql, const struct rollup_choice *rollups, struct window window)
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

void append_candidates(sqlite3_str *sql, const struct selection *selection)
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
