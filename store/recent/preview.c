/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The totals of running jobs. They come from the code that works out every other total: the held
 * records are stored, the totals read, and the transaction rolled back. SQLite writes nothing for
 * that. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/grow.h"
#include "store/recent/internal.h"

/* A job whose totals take longer than QUICK_SECONDS is then left alone for REST times as long, up
 * to a limit that keeps them under a minute old. */
#define QUICK_SECONDS 0.005
#define QUICK_ITEMS 16
#define REST 30
#define MAX_REST_SECONDS 20

/* Nodes wait for the writer meanwhile. */
#define MAX_SECONDS_AT_ONCE 0.2

#define PREVIEW_COLUMNS                                                                            \
    "start_ms, end_ms, elapsed, extras, cpu_seconds, core_seconds, smt_seconds, " AMOUNT_COLUMNS

static void free_previews(struct preview *previews, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(previews[i].extras);
    free(previews);
}

void previews_drop(struct recent *recent, struct owner *job)
{
    recent->bytes -= job->npreviews * sizeof *job->previews;
    free_previews(job->previews, job->npreviews);
    job->previews = NULL;
    job->npreviews = 0;
}

/* Returns whether there were any. */
static bool store_held_records(struct store *store, const struct owner *job)
{
    const struct item *item;
    bool any = false;

    LIST_FOREACH (item, &job->items, of_owner) {
        if (item->kind == ITEM_RECORD && item->is_unwritten) {
            item_write(store, item);
            any = true;
        }
    }
    return any;
}

static size_t read_previews(struct store *store, int64_t job, struct preview **previews)
{
    sqlite3_stmt *row =
        sql_query(&store->sql,
                  "SELECT step_id, " PREVIEW_COLUMNS " FROM steps WHERE job = ?1 AND running > 0"
                  " UNION ALL SELECT ?2, " PREVIEW_COLUMNS
                  " FROM jobs WHERE id = ?1 AND running > 0 ORDER BY 1",
                  VALUES(INT(job), INT(WHOLE_JOB)));
    size_t count = 0;

    while (sql_next(&store->sql, row)) {
        struct preview *more = grow(*previews, count, sizeof *more), *preview;
        const char *extras = sql_text(row, 4);

        if (!more) {
            sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
            break;
        }
        *previews = more;
        preview = &more[count++];
        preview->step_id = sqlite3_column_int64(row, 0);
        preview->start_ms = sqlite3_column_int64(row, 1);
        preview->end_ms = sqlite3_column_int64(row, 2);
        preview->elapsed = sqlite3_column_double(row, 3);
        preview->extras = *extras ? strdup(extras) : NULL;
        preview->cpu_seconds = sqlite3_column_double(row, 5);
        preview->core_seconds = sqlite3_column_double(row, 6);
        preview->smt_seconds = sqlite3_column_double(row, 7);
        store_read_quantities(store, row, 8, ALL_QUANTITIES, extras, preview->amounts);
    }
    return count;
}

static void renew(struct recent *recent, struct owner *job)
{
    struct store *store = recent->writer;
    struct preview *previews = NULL, *fitted;
    double start = steady_seconds(), took;
    size_t count = 0;

    if (store_held_records(store, job) ||
        sql_number(&store->sql, "SELECT 1 FROM stale WHERE job = ?", VALUES(INT(job->key))) == 1) {
        totals_update_job(store, job->key, false);
        count = read_previews(store, job->key, &previews);
    }
    if (store->sql.failure) {
        free_previews(previews, count);
        previews = NULL;
        count = 0;
    }
    if (count > 0 && (fitted = realloc(previews, count * sizeof *previews)))
        previews = fitted;
    pthread_mutex_lock(&recent->lock);
    previews_drop(recent, job);
    job->previews = previews;
    job->npreviews = count;
    recent->bytes += count * sizeof *previews;
    pthread_mutex_unlock(&recent->lock);
    took = steady_seconds() - start;
    /* A small job is slow only now and then, as when the thread had to wait for a CPU. */
    if (took > QUICK_SECONDS && (job->nitems > QUICK_ITEMS || job->was_slow))
        job->next_preview = start + fmin(MAX_REST_SECONDS, REST * took);
    job->was_slow = took > QUICK_SECONDS;
}

static int64_t last_marks(struct store *store)
{
    return sql_number(&store->sql, "SELECT max(id) FROM marks", NULL);
}

void previews_renew(struct recent *recent)
{
    struct store *store = recent->writer;
    double start = steady_seconds();
    int64_t marks = 0;

    for (struct owner *job = TAILQ_FIRST(&recent->outdated), *next;
         job && steady_seconds() - start < MAX_SECONDS_AT_ONCE; job = next) {
        next = TAILQ_NEXT(job, outdated);
        if (job->next_preview > start)
            continue;
        if (!recent->is_previewing) {
            sql_do(&store->sql, "BEGIN IMMEDIATE", NULL);
            marks = last_marks(store);
            recent->is_previewing = true;
        }
        TAILQ_REMOVE(&recent->outdated, job, outdated);
        job->is_outdated = false;
        renew(recent, job);
    }
    if (!recent->is_previewing)
        return;
    if (last_marks(store) != marks || store->sql.failure)
        amounts_forget_marks(store);
    sql_rollback(&store->sql);
    recent->is_previewing = false;
}
