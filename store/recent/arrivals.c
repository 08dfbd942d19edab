/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a record or a series that arrives is held or written. Either way memory changes only once
 * the transaction has committed: a node sends again what a failed one brought. */
#include <stdlib.h>

#include "common/clock.h"
#include "store/recent/internal.h"

/* With so many nodes, first revisions come often enough to share a commit if they wait for it. */
#define MANY_NODES 500

static struct arrival *add_arrival(struct store *store, struct recent_node *node, int64_t owner_key,
                                   struct item *item)
{
    struct arrival *arrival = calloc(1, sizeof *arrival);

    if (!arrival) {
        sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
        free(item);
        return NULL;
    }
    *arrival = (struct arrival){.owner_key = owner_key, .node = node, .item = item};
    arrival->stored = counters_none();
    STAILQ_INSERT_TAIL(&store->recent->arrivals, arrival, next);
    return arrival;
}

static struct recent_node *node_named(struct store *store, const char *name)
{
    struct recent_node *node = recent_add_node(store->recent, name);

    if (node)
        node->heard = steady_seconds();
    else
        sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
    return node;
}

bool job_is_open(struct store *store, int64_t job)
{
    return sql_number(&store->sql, "SELECT time_end IS NULL FROM jobs WHERE id = ?",
                      VALUES(INT(job))) == 1;
}

/* Have an item that the database lacks wait for the next sweep, if it may. */
static bool defer(struct store *store, struct arrival *arrival)
{
    if (store->recent->nnodes < MANY_NODES)
        return false;
    arrival->owner_key = -node_id(store, arrival->node->name);
    arrival->stays = arrival->item->is_unwritten = arrival->item->is_new = true;
    /* A step's use is counted with its next revision, when its job is known. */
    if (arrival->item->kind == ITEM_RECORD)
        arrival->item->counted = counters_none();
    return true;
}

/* What the database has of a record. */
struct stored {
    bool is_there;
    bool is_final;
    int64_t owner_key;
    int64_t revision;
};

static struct stored find_stored(struct store *store, const struct record *record)
{
    if (!record_is_of_node(record)) {
        struct stored_record found = record_find(store, record);

        return (struct stored){found.job != SQL_NULL, found.state != RECORD_RUNNING, found.job,
                               found.revision};
    }
    struct stored stored = {.owner_key = -node_id(store, record->origin.node)};
    sqlite3_stmt *row = sql_query(
        &store->sql,
        "SELECT revision, end_ms FROM idle WHERE start_ms = ?1 AND node = ?2"
        " AND revision > 0 AND NOT ?3 UNION ALL"
        " SELECT revision, end_ms FROM unmeasured WHERE start_ms = ?1 AND node = ?2 AND ?3",
        VALUES(INT(record->origin.start_ms), INT(-stored.owner_key),
               INT(record_is_of_unmeasured(record))));

    if ((stored.is_there = sql_next(&store->sql, row))) {
        stored.revision = sqlite3_column_int64(row, 0);
        stored.is_final = sqlite3_column_int64(row, 1) % HOUR_MS == 0;
        sqlite3_reset(row);
    }
    return stored;
}

/* The counters go on from the stored revision, unless a later one was counted before a kill. */
static void read_counted(struct store *store, const struct record *record,
                         const struct stored *stored, struct arrival *arrival)
{
    const struct recent *recent = store->recent;
    sqlite3_stmt *row =
        sql_query(&store->sql,
                  "SELECT end_ms, " AMOUNT_COLUMNS " FROM records"
                  " WHERE job = ?1 AND step_id = ?2 AND node = ?3 AND start_ms = ?4 UNION ALL"
                  " SELECT end_ms, " AMOUNT_COLUMNS " FROM idle WHERE node = -?1 AND start_ms = ?4"
                  " AND NOT ?5 UNION ALL"
                  " SELECT end_ms, " AMOUNT_COLUMNS
                  " FROM unmeasured WHERE node = -?1 AND start_ms = ?4 AND ?5",
                  VALUES(INT(stored->owner_key), INT((int32_t)record->step_id),
                         INT(node_id(store, record->origin.node)), INT(record->origin.start_ms),
                         INT(record_is_of_unmeasured(record))));
    struct amount of[NQUANTITIES];

    if (!sql_next(&store->sql, row))
        return;
    store_read_quantities(store, row, 1, ALL_QUANTITIES, "", of);
    arrival->stored = counters_of(of);
    arrival->stored_may_lag = recent->follows_kill && !stored->is_final &&
                              (steady_seconds() - recent->began < CATCH_UP_SECONDS ||
                               sqlite3_column_int64(row, 0) < recent->began_ms);
    sqlite3_reset(row);
}

/* Every revision of an idle record has the state "ended". */
static bool is_final(const struct record *record)
{
    return record_is_of_node(record) ? record->end_ms % HOUR_MS == 0
                                     : record->state != RECORD_RUNNING;
}

/* A new idle record is held against the end of the one before it. */
static void write_held_idle(struct store *store, const struct recent_node *node)
{
    const struct item *item;

    LIST_FOREACH (item, &node->items, on_node)
        if (item->kind == ITEM_IDLE && item->is_unwritten)
            item_write(store, item);
}

static void put_record(struct store *store, const struct record *record, bool must_write)
{
    struct recent_node *node = node_named(store, record->origin.node);
    struct stored stored = find_stored(store, record);
    bool stays = !is_final(record) && !(stored.is_there && stored.is_final);
    struct item *item = node ? item_of_record(node, record, stays) : NULL, *held;
    struct arrival *arrival = item ? add_arrival(store, node, stored.owner_key, item) : NULL;

    if (!arrival) {
        sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
        return;
    }
    held = item_find(item);
    arrival->stays = stays && (held || !recent_is_full(store)) &&
                     !(stored.is_there && record->revision < stored.revision);
    if (stored.is_there && !held)
        read_counted(store, record, &stored, arrival);
    if (item->kind == ITEM_IDLE && !stored.is_there)
        write_held_idle(store, node);
    item->is_unwritten = arrival->stays && stored.is_there && !must_write &&
                         (item->kind == ITEM_IDLE ? !idle_overlaps_gap(store, record)
                                                  : job_is_open(store, stored.owner_key));
    if (arrival->stays && !stored.is_there && !must_write && defer(store, arrival))
        definitions_write(store, record);
    if (item->is_unwritten)
        return;
    /* An agent that has lost its state says only that the step died, without its numbers. */
    if (held && held->is_unwritten && record->state == RECORD_DIED)
        item_write(store, held);
    if (held && !stays)
        held->is_ending = item->is_ending = true;
    store_put_record(store, record, NULL);
    if (item->kind == ITEM_IDLE)
        recent_note_change(store, stored.owner_key);
    else if (!stored.is_there)
        arrival->owner_key = record_find(store, record).job;
}

/* A job's last series on a node follows the final record of its last step there. */
static bool runs_on(const struct recent_node *node, const struct batch *batch, uint32_t job_id)
{
    const struct item *item;

    for (size_t i = 0; i < batch->nrecords; i++)
        if (batch->records[i].origin.job_id == job_id && !is_final(&batch->records[i]))
            return true;
    LIST_FOREACH (item, &node->items, on_node)
        if (item->kind == ITEM_RECORD && item->job_id == job_id && !item->is_ending)
            return true;
    return false;
}

static void put_series(struct store *store, const struct batch *batch,
                       const struct packed_series *series, bool must_write)
{
    struct recent_node *node = node_named(store, series->origin.node);
    bool may_wait = node && !must_write && !recent_is_full(store) &&
                    runs_on(node, batch, series->origin.job_id);
    struct stored_record stored =
        may_wait ? series_find_stored(store, series) : (struct stored_record){.job = SQL_NULL};
    struct item *item = node ? item_of_series(node, series, may_wait) : NULL;
    struct arrival *arrival = item ? add_arrival(store, node, stored.job, item) : NULL;

    if (!arrival)
        sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
    else if (stored.job != SQL_NULL && series->revision > stored.revision &&
             job_is_open(store, stored.job))
        arrival->stays = item->is_unwritten = true;
    else if (!may_wait || stored.job != SQL_NULL || !defer(store, arrival))
        store_put_series(store, series, NULL);
}

/* The report's rates need the records' jobs. */
int recent_put_batch(struct store *store, const struct batch *batch, int64_t seen_ms,
                     bool must_write, struct error *error)
{
    struct recent_node *node = node_named(store, batch->sender.node);

    for (size_t i = 0; i < batch->nrecords; i++)
        put_record(store, &batch->records[i], must_write);
    for (size_t i = 0; i < batch->nseries; i++)
        put_series(store, batch, &batch->series[i], must_write);
    if (node && !store->sql.failure)
        report_take(store, node, batch, seen_ms, must_write);
    if (node && batch->has_report)
        add_arrival(store, node, -node_id(store, node->name), NULL);
    return sql_status(&store->sql, error);
}

static struct owner *owner_of(struct recent *recent, const struct arrival *arrival)
{
    struct owner *owner =
        arrival->owner_key == SQL_NULL ? NULL : recent_add_owner(recent, arrival->owner_key);

    if (!owner)
        return NULL;
    owner->heard = steady_seconds();
    if (arrival->owner_key < 0)
        owner->node = arrival->node;
    return owner;
}

/* Takes the item over. */
static void apply(struct recent *recent, const struct arrival *arrival)
{
    struct item *item = arrival->item, *held = item ? item_find(item) : NULL;
    struct owner *owner = owner_of(recent, arrival);
    bool is_newer = item && (!held || item->is_ending || item->revision > held->revision);

    if (owner && is_newer && item->kind != ITEM_SERIES) {
        struct usage_counters before = held                      ? held->counted
                                       : arrival->stored_may_lag ? item->counted
                                                                 : arrival->stored;

        counters_grow(recent, arrival->node, owner, &before, &item->counted);
    }
    if (owner && !owner->node)
        recent_note_change(recent->writer, owner->key);
    if (held && is_newer)
        recent_drop_item(recent, held);
    if (owner && is_newer && arrival->stays)
        recent_attach_item(recent, item, owner);
    else
        free(item);
}

void arrivals_apply(struct recent *recent)
{
    for (struct arrival *arrival; (arrival = STAILQ_FIRST(&recent->arrivals)); free(arrival)) {
        STAILQ_REMOVE_HEAD(&recent->arrivals, next);
        pthread_mutex_lock(&recent->lock);
        apply(recent, arrival);
        pthread_mutex_unlock(&recent->lock);
    }
}

void arrivals_discard(struct recent *recent)
{
    for (struct arrival *arrival; (arrival = STAILQ_FIRST(&recent->arrivals)); free(arrival)) {
        STAILQ_REMOVE_HEAD(&recent->arrivals, next);
        free(arrival->item);
    }
}
