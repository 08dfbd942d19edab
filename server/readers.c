/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/readers.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/net/client.h"
#include "server/gate.h"
#include "server/status.h"
#include "store/query/answer.h"
#include "store/query/cursor.h"

/* Stands for everyone who asks for /metrics. */
#define ANONYMOUS ((uid_t)-1)

/* Connections beyond these have a small cache, and are closed after use. */
#define WARM_SLOTS 4

/* The write-ahead log grows for as long as any query is open. Past this size, one whose reader has
 * kept it waiting, as a pager does, is ended. */
#define MAX_LOG_BYTES (256 * 1024 * 1024)
#define MAX_WAITED_S 5

struct db_slot {
    bool taken;
    uid_t uid;
    struct store *store;
};

struct readers {
    struct server *server;
    struct pool *pool;
    pthread_mutex_t lock;
    struct db_slot slots[MAX_READERS];
};

static void set_store(struct readers *readers, struct db_slot *slot, struct store *store)
{
    struct store *old = slot->store;

    pthread_mutex_lock(&readers->lock);
    slot->store = store;
    pthread_mutex_unlock(&readers->lock);
    store_close(old);
}

static void leave_slot(struct readers *readers, struct db_slot *slot)
{
    if (slot - readers->slots >= WARM_SLOTS)
        set_store(readers, slot, NULL);
    if (slot->store)
        store_rollback(slot->store);
    pthread_mutex_lock(&readers->lock);
    slot->taken = false;
    pthread_mutex_unlock(&readers->lock);
}

/* If there is none for this user, the call is refused. */
static struct db_slot *take_slot(struct readers *readers, struct call *call, uid_t uid)
{
    struct db_slot *slot = NULL;
    struct error error;
    int theirs = 0;

    pthread_mutex_lock(&readers->lock);
    for (int i = MAX_READERS - 1; i >= 0; i--) {
        if (!readers->slots[i].taken)
            slot = &readers->slots[i];
        else if (readers->slots[i].uid == uid)
            theirs++;
    }
    if (theirs >= MAX_READERS_PER_USER)
        slot = NULL;
    if (slot) {
        slot->taken = true;
        slot->uid = uid;
    }
    pthread_mutex_unlock(&readers->lock);
    if (!slot) {
        fail(&error, "you have %d queries running, which is the limit; let one finish", theirs);
        call_refuse(call, HTTP_BUSY, error.text);
        return NULL;
    }
    if (!slot->store)
        set_store(readers, slot, store_open(readers->server->database, STORE_READ, &error));
    if (slot->store && slot - readers->slots >= WARM_SLOTS)
        cursor_expect_few(slot->store);
    if (slot->store)
        return slot;
    leave_slot(readers, slot);
    call_refuse(call, HTTP_SERVUNAVAIL, error.text);
    return NULL;
}

/* Returns whether to go on. */
static bool wait_for_reader(struct store *store, const struct caller *caller, double *waited)
{
    bool behind;

    do {
        *waited -= steady_seconds();
        behind = call_is_behind(caller->call);
        *waited += steady_seconds();
        if (*waited > MAX_WAITED_S && store_log_bytes(store) > MAX_LOG_BYTES) {
            log_line(
                "ended a query of uid %u that was read too slowly, and let the database's log grow",
                (unsigned)caller->signer.uid);
            return false;
        }
    } while (behind);
    return true;
}

static void answer_query(struct server *server, struct store *store, struct caller *caller)
{
    struct viewer viewer = {caller->signer.uid, gate_is_admin(caller)};
    struct call *call = caller->call;
    struct error error;
    struct answer *answer = answer_open(store, &viewer, call->body, call->size, &error);
    struct bytes piece;
    double waited = 0;

    if (!answer) {
        call_refuse(call, HTTP_BADREQUEST, error.text);
        return;
    }
    if (!gate_begin(caller, READER_PATIENCE_S)) {
        answer_close(answer);
        return;
    }
    while ((piece = answer_next(answer)).size > 0 && wait_for_reader(store, caller, &waited) &&
           call_write(call, piece.data, piece.size) == 0)
        continue;
    answer_close(answer);
    server->queries++;
    call_end(call);
}

static ssize_t write_to_call(void *call, const char *data, size_t size)
{
    return call_write(call, data, size) == 0 ? (ssize_t)size : 0;
}

static void answer_metrics(struct server *server, struct store *store, struct call *call)
{
    struct error error = {"it is out of memory"};
    struct node_snapshot *snapshot = node_snapshot_take(store, &error);
    FILE *out =
        snapshot ? fopencookie(call, "w", (cookie_io_functions_t){.write = write_to_call}) : NULL;

    if (out) {
        call_begin(call, NULL, "text/plain; version=0.0.4; charset=utf-8", REQUEST_SECONDS);
        metrics_print(out, server, snapshot);
        fclose(out);
        call_end(call);
    } else {
        call_refuse(call, HTTP_SERVUNAVAIL, error.text);
    }
    node_snapshot_destroy(snapshot);
}

static void answer_status(struct server *server, struct store *store, struct caller *caller)
{
    struct error error;
    struct node_snapshot *snapshot = node_snapshot_take(store, &error);

    if (snapshot)
        gate_reply(caller,
                   status_json(server, snapshot, caller->signer.uid, gate_is_admin(caller)));
    else
        call_refuse(caller->call, HTTP_SERVUNAVAIL, error.text);
    node_snapshot_destroy(snapshot);
}

static void serve(struct call *call, void *arg)
{
    struct readers *readers = arg;
    bool anonymous = strcmp(call->path, PATH_METRICS) == 0;
    struct caller caller;
    struct db_slot *slot;

    if (!anonymous && gate_admit(readers->server, call, &caller) < 0)
        return;
    if (!(slot = take_slot(readers, call, anonymous ? ANONYMOUS : caller.signer.uid)))
        return;
    if (anonymous)
        answer_metrics(readers->server, slot->store, call);
    else if (strcmp(call->path, PATH_STATUS) == 0)
        answer_status(readers->server, slot->store, &caller);
    else
        answer_query(readers->server, slot->store, &caller);
    leave_slot(readers, slot);
}

static const struct pool_plan plan = {
    .max_threads = MAX_READERS,
    .max_waiting_calls = 256,
    .max_waiting_bytes = 4 * REQUEST_MAX_BODY,
    .calls_at_once = 1,
    .work = serve,
};

struct readers *readers_create(struct server *server)
{
    struct readers *readers = calloc(1, sizeof *readers);

    if (!readers || !(readers->pool = pool_create(&plan, readers))) {
        free(readers);
        return NULL;
    }
    readers->server = server;
    pthread_mutex_init(&readers->lock, NULL);
    return readers;
}

void readers_destroy(struct readers *readers)
{
    if (!readers)
        return;
    pthread_mutex_lock(&readers->lock);
    for (size_t i = 0; i < MAX_READERS; i++)
        if (readers->slots[i].store)
            store_interrupt(readers->slots[i].store);
    pthread_mutex_unlock(&readers->lock);
    pool_destroy(readers->pool);
    for (size_t i = 0; i < MAX_READERS; i++)
        store_close(readers->slots[i].store);
    free(readers);
}

void readers_submit(struct readers *readers, struct call *call)
{
    pool_submit(readers->pool, call);
}
