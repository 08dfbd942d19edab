/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/readers.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/gate.h"
#include "server/log_guard.h"
#include "server/metrics.h"
#include "server/status.h"
#include "server/upkeep.h"
#include "store/query/answer.h"
#include "store/query/cursor.h"
#include "store/recent/recent.h"

/* Threads for each user's first query, and for further ones. Those give way to the nodes and to
 * other users, so that nobody takes much more than one core that others want. */
#define FIRST_THREADS 48
#define EXTRA_THREADS 32
#define EXTRA_NICENESS 10
#define MAX_READERS (FIRST_THREADS + EXTRA_THREADS)

/* Connections beyond these have a small cache, and are closed after use. */
#define WARM_SLOTS 4

/* SQLite's instructions between two looks at whether a query is to go on. */
#define STEPS_PER_LOOK 2000

/* After a query of this size, the memory that it took goes back to the system. */
#define LARGE_QUERY_BYTES (32 * 1024)

#define ENDED_TEXT                                                                                 \
    "the query was open for so long that the database's log grew too large; ask for less, or "     \
    "write the answer to a file"

struct db_slot {
    bool taken;
    struct store *store;
    struct call *call;
    struct reading reading;
};

struct readers {
    struct server *server;
    struct pool *firsts;
    struct pool *extras;
    struct log_guard *guard;
    int stop_fd;
    pthread_mutex_t lock;
    struct db_slot slots[MAX_READERS];
};

static int is_to_end(void *arg)
{
    const struct db_slot *slot = arg;

    return call_is_gone(slot->call) || slot->reading.must_end;
}

static void leave_slot(struct readers *readers, struct db_slot *slot)
{
    if (slot - readers->slots >= WARM_SLOTS) {
        store_close(slot->store);
        slot->store = NULL;
    }
    if (slot->store) {
        store_watch(slot->store, 0, NULL, NULL);
        store_rollback(slot->store);
    }
    pthread_mutex_lock(&readers->lock);
    slot->taken = false;
    pthread_mutex_unlock(&readers->lock);
}

/* There is one for each thread. If the database cannot be opened, the call is refused. */
static struct db_slot *take_slot(struct readers *readers, struct call *call)
{
    struct db_slot *slot = readers->slots;
    struct error error;

    pthread_mutex_lock(&readers->lock);
    while (slot->taken)
        slot++;
    slot->taken = true;
    pthread_mutex_unlock(&readers->lock);
    slot->call = call;
    if (!slot->store)
        slot->store = store_open(readers->server->database, STORE_READ, &error);
    if (slot->store && slot - readers->slots >= WARM_SLOTS)
        cursor_expect_few(slot->store);
    if (slot->store) {
        recent_share(readers->server->recent, slot->store);
        return slot;
    }
    leave_slot(readers, slot);
    call_refuse(call, HTTP_SERVUNAVAIL, error.text);
    return NULL;
}

/* Returns the last piece, which is not yet written. */
static struct bytes write_pieces(struct db_slot *slot, struct answer *answer)
{
    struct bytes piece = {0};

    while (!is_to_end(slot)) {
        if (call_is_behind(slot->call))
            continue;
        piece = answer_next(answer);
        if (answer_has_ended(answer))
            break;
        if (call_write(slot->call, piece.data, piece.size) < 0)
            return (struct bytes){0};
    }
    if (!slot->reading.must_end)
        return answer_has_ended(answer) ? piece : (struct bytes){0};
    log_line("ended a query of uid %u that let the database's log grow",
             (unsigned)slot->call->signer.uid);
    return answer_fail(answer, &(struct error){ENDED_TEXT});
}

static void answer_query(struct readers *readers, struct db_slot *slot, struct caller *caller)
{
    struct viewer viewer = {caller->signer.uid, gate_is_admin(caller)};
    struct call *call = caller->call;
    struct error error;
    struct answer *answer = answer_open(slot->store, &viewer, call->body, call->size, &error);
    bool is_large = call->size > LARGE_QUERY_BYTES;
    struct buffer last = {0};

    if (answer) {
        struct bytes piece;

        call_begin(call, SEAL_CONTENT_TYPE, READER_PATIENCE_S);
        log_guard_enter(readers->guard, &slot->reading);
        store_watch(slot->store, STEPS_PER_LOOK, is_to_end, slot);
        piece = write_pieces(slot, answer);
        put_bytes(&last, piece.data, piece.size);
        answer_close(answer);
        log_guard_leave(readers->guard, &slot->reading);
        readers->server->queries++;
    }
    /* The end of the call lets the user's next query in, so the memory goes first. */
    if (is_large)
        malloc_trim(0);
    if (answer)
        call_end(call, last.data, last.size);
    else
        call_refuse(call, HTTP_BADREQUEST, error.text);
    free(last.data);
}

static void answer_status(struct server *server, struct store *store, struct caller *caller)
{
    struct error error;
    json_t *status = status_json(server, store, caller->signer.uid, gate_is_admin(caller), &error);

    if (status)
        gate_reply(caller, status);
    else
        call_refuse(caller->call, HTTP_SERVUNAVAIL, error.text);
}

static void answer_viewer(struct store *store, struct caller *caller)
{
    uid_t uid = caller->signer.uid;

    gate_reply(caller, json_pack("{s:I, s:b, s:b}", "uid", (json_int_t)uid, "admin",
                                 (int)gate_is_admin(caller), "coordinator",
                                 (int)cursor_is_coordinator(store, uid)));
}

static void serve(struct call *call, void *arg)
{
    struct readers *readers = arg;
    bool anonymous = strcmp(call->path, PATH_METRICS) == 0;
    struct caller caller;
    struct db_slot *slot;

    if (!anonymous && gate_admit(readers->server, call, &caller) < 0)
        return;
    if (!anonymous && upkeep_answer(readers->server, &caller, readers->stop_fd))
        return;
    if (!(slot = take_slot(readers, call)))
        return;
    if (anonymous)
        metrics_answer(readers->server, slot->store, call);
    else if (strcmp(call->path, PATH_STATUS) == 0)
        answer_status(readers->server, slot->store, &caller);
    else if (strcmp(call->path, PATH_VIEWER) == 0)
        answer_viewer(slot->store, &caller);
    else
        answer_query(readers, slot, &caller);
    leave_slot(readers, slot);
}

#define READERS_PLAN                                                                               \
    .max_waiting_calls = 256, .max_waiting_bytes = 8 * REQUEST_MAX_BODY, .calls_at_once = 1,       \
    .work = serve

static const struct pool_plan first_plan = {FIRST_THREADS, READERS_PLAN};
static const struct pool_plan extra_plan = {EXTRA_THREADS, EXTRA_NICENESS, READERS_PLAN};

struct readers *readers_create(struct server *server)
{
    struct readers *readers = calloc(1, sizeof *readers);

    if (!readers)
        return NULL;
    readers->server = server;
    pthread_mutex_init(&readers->lock, NULL);
    if ((readers->stop_fd = eventfd(0, EFD_CLOEXEC)) >= 0 &&
        (readers->guard = log_guard_create(server)) &&
        (readers->firsts = pool_create(&first_plan, readers)) &&
        (readers->extras = pool_create(&extra_plan, readers)))
        return readers;
    readers_destroy(readers);
    return NULL;
}

void readers_destroy(struct readers *readers)
{
    if (!readers)
        return;
    eventfd_write(readers->stop_fd, 1);
    pool_destroy(readers->firsts);
    pool_destroy(readers->extras);
    log_guard_destroy(readers->guard);
    for (size_t i = 0; i < MAX_READERS; i++)
        store_close(readers->slots[i].store);
    if (readers->stop_fd >= 0)
        close(readers->stop_fd);
    free(readers);
}

void readers_submit(struct readers *readers, struct call *call)
{
    pool_submit(call->is_extra ? readers->extras : readers->firsts, call);
}
