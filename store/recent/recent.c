/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is held for whom, and when it is written and forgotten. All of that happens around the
 * writer's commits. */
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "store/names.h"
#include "store/recent/internal.h"

#define MAX_BYTES (200 * 1024 * 1024)

/* Everything is written in rounds, which come less often on a large cluster. Between them, a kill
 * of the server loses nothing unless the node dies too. */
#define ROUND_SECONDS_PER_NODE 0.72
#define MIN_ROUND_SECONDS 600
#define MAX_ROUND_SECONDS 7200

#define ITEMS_PER_COMMIT 500
#define NEW_ITEMS_PER_SWEEP 2000

/* A change to a job of at most so many items writes its records too, since they share its pages. */
#define FEW_ITEMS 16

/* An item that is written, and a job of which Slurm has told nothing, are then forgotten. */
#define FORGET_SECONDS 7200

/* Nodes and then jobs, each in the order of their rows. */
static int compare_keys(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return a < 0 && b < 0 ? (a < b) - (a > b) : (a > b) - (a < b);
}

struct recent_node *recent_find_node(const struct recent *recent, const char *name)
{
    struct recent_node **found = tfind(name, &recent->node_tree, compare_names);

    return found ? *found : NULL;
}

struct recent_node *recent_add_node(struct recent *recent, const char *name)
{
    struct recent_node *node = recent_find_node(recent, name);

    if (node || !(node = calloc(1, sizeof *node)))
        return node;
    snprintf(node->name, sizeof node->name, "%s", name);
    node->counters = counters_none();
    node->next = recent->nodes;
    pthread_mutex_lock(&recent->lock);
    if (tsearch(node, &recent->node_tree, compare_names)) {
        recent->nodes = node;
        recent->nnodes++;
    } else {
        free(node);
        node = NULL;
    }
    pthread_mutex_unlock(&recent->lock);
    return node;
}

struct owner *recent_find_owner(const struct recent *recent, int64_t key)
{
    struct owner **found = tfind(&key, &recent->owners, compare_keys);

    return found ? *found : NULL;
}

struct owner *recent_add_owner(struct recent *recent, int64_t key)
{
    struct owner *owner = recent_find_owner(recent, key);

    if (owner || !(owner = calloc(1, sizeof *owner)))
        return owner;
    owner->key = key;
    owner->counters = counters_none();
    if (tsearch(owner, &recent->owners, compare_keys))
        return owner;
    free(owner);
    return NULL;
}

void recent_attach_item(struct recent *recent, struct item *item, struct owner *owner)
{
    item->owner = owner;
    item->heard = steady_seconds();
    LIST_INSERT_HEAD(&item->node->items, item, on_node);
    LIST_INSERT_HEAD(&owner->items, item, of_owner);
    owner->nitems++;
    recent->bytes += sizeof *item + item->size;
}

void recent_drop_item(struct recent *recent, struct item *item)
{
    LIST_REMOVE(item, on_node);
    LIST_REMOVE(item, of_owner);
    item->owner->nitems--;
    recent->bytes -= sizeof *item + item->size;
    free(item);
}

#define ENQUEUE(recent, owner, queue)                                                              \
    do {                                                                                           \
        if (!(owner)->is_##queue)                                                                  \
            TAILQ_INSERT_TAIL(&(recent)->queue, owner, queue);                                     \
        (owner)->is_##queue = true;                                                                \
    } while (0)
#define DEQUEUE(recent, owner, queue)                                                              \
    do {                                                                                           \
        if ((owner)->is_##queue)                                                                   \
            TAILQ_REMOVE(&(recent)->queue, owner, queue);                                          \
        (owner)->is_##queue = false;                                                               \
    } while (0)

static void free_owner(void *arg)
{
    struct owner *owner = arg;

    for (struct item *item = LIST_FIRST(&owner->items), *next; item; item = next) {
        next = LIST_NEXT(item, of_owner);
        free(item);
    }
    free(owner);
}

/* Needs the lock. */
static void drop_job(struct recent *recent, struct owner *job)
{
    for (struct item *item = LIST_FIRST(&job->items), *next; item; item = next) {
        next = LIST_NEXT(item, of_owner);
        recent_drop_item(recent, item);
    }
    previews_drop(recent, job);
    DEQUEUE(recent, job, due);
    DEQUEUE(recent, job, outdated);
    tdelete(job, &recent->owners, compare_keys);
    free(job);
}

static bool is_writer(const struct store *store)
{
    return store->recent && store->recent->writer == store;
}

bool recent_is_full(const struct store *store)
{
    return store->recent->bytes > MAX_BYTES;
}

void recent_note_change(struct store *store, int64_t owner_key)
{
    struct recent *recent = store->recent;
    struct owner *owner;

    if (is_writer(store) && !recent->is_previewing &&
        (owner = recent_find_owner(recent, owner_key)))
        ENQUEUE(recent, owner, changed);
}

static void write_item(struct recent *recent, struct item *item)
{
    item_write(recent->writer, item);
    item->is_unwritten = false;
    item->written_in = recent->transaction;
}

/* Returns how much was written. */
static size_t write_owner(struct recent *recent, struct owner *owner, bool only_records)
{
    struct item *item;
    size_t count = 0;

    LIST_FOREACH (item, &owner->items, of_owner) {
        if (!item->is_unwritten || (only_records && item->kind == ITEM_SERIES))
            continue;
        write_item(recent, item);
        count++;
    }
    if (only_records || !owner->node || !owner->node->is_unwritten)
        return count;
    report_write(recent->writer, owner->node);
    return count + 1;
}

static bool is_silent(const struct recent_node *node, double now)
{
    return node_is_silent(now - node->heard, node->has_report ? node->report.interval : 30);
}

struct sweep {
    struct recent *recent;
    double now;
    bool writes_all;
    size_t written;
};

static void sweep_owner(const void *tree_node, VISIT when, void *arg)
{
    struct owner *owner = *(struct owner *const *)tree_node;
    struct sweep *sweep = arg;
    struct recent *recent = sweep->recent;
    bool is_due = false;

    if (when != leaf && when != postorder)
        return;
    if (owner->node && owner->node->is_unwritten)
        is_due = sweep->writes_all || is_silent(owner->node, sweep->now);
    for (struct item *item = LIST_FIRST(&owner->items), *next; item; item = next) {
        next = LIST_NEXT(item, of_owner);
        if (item->is_unwritten && item->is_new && sweep->written < NEW_ITEMS_PER_SWEEP) {
            write_item(recent, item);
            sweep->written++;
        } else if (item->is_unwritten) {
            is_due |= sweep->writes_all || is_silent(item->node, sweep->now);
        } else if (sweep->now - item->heard > FORGET_SECONDS &&
                   item->written_in != recent->transaction) {
            pthread_mutex_lock(&recent->lock);
            recent_drop_item(recent, item);
            pthread_mutex_unlock(&recent->lock);
        }
    }
    if (is_due)
        ENQUEUE(recent, owner, due);
    if (owner->has_ended && owner->nitems == 0 && sweep->now - owner->heard > FORGET_SECONDS)
        ENQUEUE(recent, owner, changed);
}

/* Owners are written in the order of their rows, so that neighbours share pages. */
static void sweep(struct recent *recent, bool writes_all)
{
    double now = steady_seconds();
    struct sweep sweep = {.recent = recent, .now = now, .writes_all = writes_all};

    if (writes_all) {
        recent->last_round = now;
        recent->round_ms = epoch_ms();
    }
    twalk_r(recent->owners, sweep_owner, &sweep);
    recent->next_sweep = now + (sweep.written < NEW_ITEMS_PER_SWEEP ? SWEEP_SECONDS : 0);
}

static void write_due(struct recent *recent, size_t room)
{
    struct owner *owner;

    for (size_t count = 0; count < room && (owner = TAILQ_FIRST(&recent->due));) {
        DEQUEUE(recent, owner, due);
        count += write_owner(recent, owner, false);
    }
    if (recent->round_ms && TAILQ_EMPTY(&recent->due)) {
        sql_do(&recent->writer->sql, "REPLACE INTO meta VALUES ('reports_written_ms', ?)",
               VALUES(INT(recent->round_ms)));
        recent->round_ms = 0;
    }
}

void recent_before_commit(struct store *store)
{
    struct recent *recent = store->recent;
    struct owner *owner;

    if (!is_writer(store))
        return;
    double now = steady_seconds();
    double round = fmin(MAX_ROUND_SECONDS,
                        fmax(MIN_ROUND_SECONDS, ROUND_SECONDS_PER_NODE * (double)recent->nnodes));

    if (!recent->has_marked && !STAILQ_EMPTY(&recent->arrivals)) {
        sql_do(&store->sql, "REPLACE INTO meta VALUES ('holds_totals', 1)", NULL);
        recent->marked_in = recent->transaction;
    }
    TAILQ_FOREACH (owner, &recent->changed, changed) {
        bool is_over = !owner->node && !job_is_open(store, owner->key);

        if (is_over || owner->nitems <= FEW_ITEMS)
            write_owner(recent, owner, !is_over);
    }
    if (now >= recent->next_sweep)
        sweep(recent, now - recent->last_round >= round);
    write_due(recent, ITEMS_PER_COMMIT);
}

/* A job that waits may name several partitions. */
static void review_job(struct recent *recent, struct owner *job)
{
    struct sql *sql = &recent->writer->sql;
    sqlite3_stmt *row = sql_query(
        sql,
        "SELECT job_id, time_end IS NOT NULL, time_start AND partition NOT LIKE '%,%', account,"
        " partition, coalesce((SELECT name FROM users u WHERE u.uid = j.uid), uid)"
        " FROM jobs j WHERE id = ? AND job_id != 0",
        VALUES(INT(job->key)));
    bool is_gone = !sql_next(sql, row);

    if (sql->failure)
        return;
    pthread_mutex_lock(&recent->lock);
    if (!is_gone) {
        job->job_id = (uint32_t)sqlite3_column_int64(row, 0);
        job->has_ended = sqlite3_column_int(row, 1);
        if (!job->share && sqlite3_column_int(row, 2)) {
            snprintf(job->user, sizeof job->user, "%s", sql_text(row, 5));
            counters_book(recent, job, sql_text(row, 3), sql_text(row, 4));
        }
    }
    if (is_gone || (job->has_ended && job->nitems == 0 &&
                    (job->share || steady_seconds() - job->heard > FORGET_SECONDS)))
        drop_job(recent, job);
    else if (job->has_ended || job->nitems == 0)
        previews_drop(recent, job);
    else
        ENQUEUE(recent, job, outdated);
    pthread_mutex_unlock(&recent->lock);
    sqlite3_reset(row);
}

bool recent_committed(struct store *store)
{
    struct recent *recent = store->recent;

    if (!is_writer(store))
        return false;
    recent->has_marked |= recent->marked_in == recent->transaction++;
    arrivals_apply(recent);
    for (struct owner *owner = TAILQ_FIRST(&recent->changed), *next; owner; owner = next) {
        next = TAILQ_NEXT(owner, changed);
        DEQUEUE(recent, owner, changed);
        if (!owner->node)
            review_job(recent, owner);
    }
    /* The commit stands, whatever became of these readings. */
    if (store->sql.failure)
        sql_rollback(&store->sql);
    previews_renew(recent);
    return !TAILQ_EMPTY(&recent->due) || !TAILQ_EMPTY(&recent->outdated);
}

void recent_rolled_back(struct store *store)
{
    struct recent *recent = store->recent;
    struct item *item;

    if (!is_writer(store))
        return;
    arrivals_discard(recent);
    for (struct recent_node *node = recent->nodes; node; node = node->next) {
        node->is_unwritten |= node->written_in == recent->transaction;
        LIST_FOREACH (item, &node->items, on_node)
            item->is_unwritten |= item->written_in == recent->transaction;
    }
    recent->transaction++;
}

/* Readers walk the list of nodes without the lock, so the node stays, under its new name. */
void recent_forget_node(struct store *store, const char *name, const char *alias)
{
    struct recent *recent = store->recent;
    struct recent_node *node = is_writer(store) ? recent_find_node(recent, name) : NULL;

    if (!node)
        return;
    for (struct item *item = LIST_FIRST(&node->items); item; item = LIST_NEXT(item, on_node))
        if (item->is_unwritten)
            write_item(recent, item);
    pthread_mutex_lock(&recent->lock);
    for (struct item *item = LIST_FIRST(&node->items), *next; item; item = next) {
        next = LIST_NEXT(item, on_node);
        recent_drop_item(recent, item);
    }
    node->has_report = node->is_unwritten = false;
    node->written_in = 0;
    tdelete(node, &recent->node_tree, compare_names);
    strncpy(node->name, alias, sizeof node->name - 1);
    tsearch(node, &recent->node_tree, compare_names);
    pthread_mutex_unlock(&recent->lock);
}

int recent_finish(struct store *store, struct error *error)
{
    struct recent *recent = store->recent;

    sweep(recent, true);
    write_due(recent, SIZE_MAX);
    if (!recent->follows_kill || steady_seconds() - recent->began > CATCH_UP_SECONDS)
        sql_do(&store->sql, "DELETE FROM meta WHERE key = 'holds_totals'", NULL);
    return sql_status(&store->sql, error);
}

struct recent *recent_create(struct store *writer, struct error *error)
{
    struct recent *recent = calloc(1, sizeof *recent);

    if (!recent) {
        fail(error, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&recent->lock, NULL);
    recent->writer = writer;
    recent->counters = counters_none();
    recent->transaction = 1;
    STAILQ_INIT(&recent->arrivals);
    TAILQ_INIT(&recent->changed);
    TAILQ_INIT(&recent->due);
    TAILQ_INIT(&recent->outdated);
    recent->began = recent->last_round = steady_seconds();
    recent->began_ms = epoch_ms();
    recent->earlier_round_ms = sql_number(
        &writer->sql,
        "SELECT coalesce((SELECT value FROM meta WHERE key = 'reports_written_ms'), 0)", NULL);
    recent->follows_kill =
        sql_number(&writer->sql, "SELECT 1 FROM meta WHERE key = 'holds_totals'", NULL) == 1;
    if (sql_status(&writer->sql, error) < 0) {
        recent_destroy(recent);
        return NULL;
    }
    return writer->recent = recent;
}

static void free_node(void *arg)
{
    struct recent_node *node = arg;

    free(node->jobs.data);
    free(node->calibration);
    free(node);
}

static void drop_previews(const void *tree_node, VISIT when, void *recent)
{
    if (when == leaf || when == postorder)
        previews_drop(recent, *(struct owner *const *)tree_node);
}

void recent_destroy(struct recent *recent)
{
    if (!recent)
        return;
    arrivals_discard(recent);
    twalk_r(recent->owners, drop_previews, recent);
    tdestroy(recent->owners, free_owner);
    tdestroy(recent->node_tree, free_node);
    counters_destroy(recent);
    pthread_mutex_destroy(&recent->lock);
    free(recent);
}

void recent_share(struct recent *recent, struct store *reader)
{
    reader->recent = recent;
}
