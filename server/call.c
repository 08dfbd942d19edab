/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A worker leaves what it has for the loop in the call's state, and puts the call on the list of
 * those that are ready. Only the loop touches a connection or a quota, and frees a call. */
#include "server/call.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_UNSENT_BYTES (128 * 1024)
#define BEHIND_WAIT_NS 100000000

/* The calls of one priority that have something for the loop. */
struct ready_list {
    struct calls *calls;
    struct event *wake;
    int wake_fd;
    size_t count; /* these two are under the lock */
    TAILQ_HEAD(, call_state) states;
};

struct calls {
    struct event_base *base;
    struct server *server;
    void *arg;
    LIST_HEAD(, call_state) all;

    pthread_mutex_t lock;
    pthread_cond_t taken;
    struct ready_list ready[NPRIORITIES];
};

struct call_state {
    struct call call;
    struct calls *calls;
    int priority;

    /* The loop's. */
    LIST_ENTRY(call_state) entry;
    struct connection *connection; /* NULL once it has gone */
    bool takes_chunks;
    size_t unread; /* of the body */
    struct event *timer;
    struct ticket ticket;
    call_step *awaited; /* set while the call waits for its turn or its body */
    bool has_head;      /* of the answer, in the output */
    bool is_answered;   /* all of it is in the output */

    /* The worker's. It sets the first four before it first posts an answer. */
    int status;
    const char *type;
    bool streams;
    int patience_s;
    bool is_sealed;
    struct seal seal;
    struct buffer sealed;

    /* Under the lock. */
    TAILQ_ENTRY(call_state) link;
    bool is_ready;
    call_step *resumed;
    struct evbuffer *unsent;
    bool ended;
    atomic_bool gone;
};

/* Under the lock: have the loop look at the call. */
static void post(struct call_state *state)
{
    struct ready_list *list = &state->calls->ready[state->priority];

    if (state->is_ready)
        return;
    if (list->count++ == 0)
        eventfd_write(list->wake_fd, 1);
    TAILQ_INSERT_TAIL(&list->states, state, link);
    state->is_ready = true;
}

static void state_free(struct call_state *state)
{
    if (state->connection)
        connection_close(state->connection, state->is_answered ? state->unread : 0);
    LIST_REMOVE(state, entry);
    quota_leave(&state->ticket);
    if (state->timer)
        event_free(state->timer);
    if (state->unsent)
        evbuffer_free(state->unsent);
    free(state->sealed.data);
    free(state->call.authorization);
    free(state->call.body);
    free(state);
}

/* The call may be gone after this. */
static void hang_up(struct call_state *state)
{
    connection_close(state->connection, 0);
    state->connection = NULL;
    if (state->awaited || state->is_answered) {
        state_free(state);
        return;
    }
    pthread_mutex_lock(&state->calls->lock);
    state->gone = true;
    if (state->ended)
        post(state);
    pthread_cond_broadcast(&state->calls->taken);
    pthread_mutex_unlock(&state->calls->lock);
}

static void on_end(struct bufferevent *events, short what, void *state)
{
    (void)events, (void)what;
    hang_up(state);
}

static void await(struct call_state *state, call_step *next)
{
    state->awaited = next;
    evtimer_add(state->timer, &(struct timeval){.tv_sec = REQUEST_SECONDS});
}

static void go_on(void *arg)
{
    struct call_state *state = arg;
    call_step *next = state->awaited;

    state->awaited = NULL;
    evtimer_del(state->timer);
    next(&state->call, state->calls->arg);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
    struct call_state *state = arg;

    (void)fd, (void)what;
    if (state->ticket.is_open) {
        server_note_refusal(state->calls->server, state->call.path, state->call.peer,
                            "its body did not arrive in time");
        hang_up(state);
        return;
    }
    state->awaited = NULL;
    quota_leave(&state->ticket);
    call_refuse(&state->call, HTTP_BUSY, BUSY_TEXT);
}

void call_wait(struct call *call, struct quota *quota, const char *sender, call_step *next)
{
    struct call_state *state = call->state;

    quota_leave(&state->ticket);
    state->ticket = (struct ticket){.bytes = state->unread, .granted = go_on, .arg = state};
    await(state, next);
    if (quota_enter(quota, sender, &state->ticket) < 0)
        hang_up(state);
}

/* After the body, the connection is read only to notice when the client goes. */
static void on_readable(struct bufferevent *events, void *arg)
{
    struct evbuffer *in = bufferevent_get_input(events);
    struct call_state *state = arg;
    struct call *call = &state->call;
    size_t size = MIN(state->unread, evbuffer_get_length(in));

    if (!state->awaited && evbuffer_get_length(in) > 0) {
        hang_up(state);
        return;
    }
    if (!state->awaited || !call->body)
        return;
    evbuffer_remove(in, call->body + call->size, size);
    call->size += size;
    if ((state->unread -= size) == 0)
        go_on(state);
}

void call_read_body(struct call *call, call_step *next)
{
    struct call_state *state = call->state;
    struct bufferevent *events = state->connection->events;

    await(state, next);
    if (!(call->body = malloc(state->unread + 1))) {
        hang_up(state);
        return;
    }
    on_readable(events, state);
    /* With TLS this may read at once, and so end the call. */
    bufferevent_enable(events, EV_READ);
}

void call_prefer(struct call *call)
{
    call->state->priority = PRIORITY_NODES;
    bufferevent_priority_set(call->state->connection->events, PRIORITY_NODES);
}

bool call_is_abandoned(const struct call *call)
{
    return connection_is_abandoned(call->state->connection);
}

void call_wait_as_stranger(struct call *call, struct quota *quota, call_step *next)
{
    char sender[QUOTA_SENDER_SIZE];

    connection_name_sender(call->state->connection, quota, sender);
    call_wait(call, quota, sender, next);
}

static void on_sent(struct bufferevent *events, void *arg)
{
    struct call_state *state = arg;

    if (!state->has_head || evbuffer_get_length(bufferevent_get_output(events)) > 0)
        return;
    if (state->is_answered) {
        state_free(state);
        return;
    }
    pthread_mutex_lock(&state->calls->lock);
    post(state);
    pthread_mutex_unlock(&state->calls->lock);
}

/* Under the lock: move what the worker has left to the output, once that is empty. */
static void take_unsent(struct call_state *state)
{
    struct bufferevent *events = state->connection->events;
    struct evbuffer *out = bufferevent_get_output(events);
    size_t size = evbuffer_get_length(state->unsent);
    bool in_chunks = state->streams && state->takes_chunks;
    ssize_t length = in_chunks ? ANSWER_IN_CHUNKS : ANSWER_UNTIL_CLOSE;

    if (evbuffer_get_length(out) > 0)
        return;
    if (!state->has_head) {
        head_put_answer(out, state->status, state->is_sealed ? SEAL_CONTENT_TYPE : state->type,
                        state->streams ? length : (ssize_t)size);
        bufferevent_set_timeouts(events, NULL, &(struct timeval){.tv_sec = state->patience_s});
    }
    if (in_chunks && size > 0)
        evbuffer_add_printf(out, "%zx\r\n", size);
    evbuffer_add_buffer(out, state->unsent);
    if (in_chunks)
        evbuffer_add_printf(out, "%s%s", size > 0 ? "\r\n" : "", state->ended ? "0\r\n\r\n" : "");
    state->has_head = true;
    state->is_answered = state->ended;
    if (state->streams)
        pthread_cond_broadcast(&state->calls->taken);
}

/* The list has a call. */
static void serve_next(struct ready_list *list)
{
    struct calls *calls = list->calls;
    struct call_state *state;
    call_step *resumed;
    bool is_done;

    pthread_mutex_lock(&calls->lock);
    state = TAILQ_FIRST(&list->states);
    TAILQ_REMOVE(&list->states, state, link);
    list->count--;
    state->is_ready = false;
    resumed = state->resumed;
    state->resumed = NULL;
    if (state->connection && !resumed)
        take_unsent(state);
    if (state->connection)
        is_done = state->is_answered &&
                  evbuffer_get_length(bufferevent_get_output(state->connection->events)) == 0;
    else
        is_done = resumed || state->ended;
    pthread_mutex_unlock(&calls->lock);
    if (is_done)
        state_free(state);
    else if (resumed)
        resumed(&state->call, calls->arg);
    else if (state->is_answered && !state->streams)
        quota_leave(&state->ticket);
}

static size_t count_ready(struct ready_list *list)
{
    size_t count;

    pthread_mutex_lock(&list->calls->lock);
    count = list->count;
    pthread_mutex_unlock(&list->calls->lock);
    return count;
}

/* Calls that become ready meanwhile wait for the next turn, or workers could keep the loop here. */
static void on_wake(evutil_socket_t fd, short what, void *list)
{
    eventfd_t wakes;

    (void)what;
    eventfd_read(fd, &wakes);
    for (size_t count = count_ready(list); count > 0; count--)
        serve_next(list);
    if (count_ready(list) > 0)
        eventfd_write(fd, 1);
}

static bool start_list(struct calls *calls, int priority)
{
    struct ready_list *list = &calls->ready[priority];

    list->calls = calls;
    TAILQ_INIT(&list->states);
    return (list->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
           (list->wake =
                event_new(calls->base, list->wake_fd, EV_READ | EV_PERSIST, on_wake, list)) &&
           event_priority_set(list->wake, priority) == 0 && event_add(list->wake, NULL) == 0;
}

struct calls *calls_create(struct event_base *base, struct server *server, void *arg,
                           struct error *error)
{
    struct calls *calls = calloc(1, sizeof *calls);

    if (calls) {
        *calls = (struct calls){.base = base, .server = server, .arg = arg};
        pthread_mutex_init(&calls->lock, NULL);
        pthread_cond_init(&calls->taken, NULL);
        if (start_list(calls, PRIORITY_NODES) && start_list(calls, PRIORITY_OTHERS))
            return calls;
    }
    fail(error, "cannot start: %s", strerror(errno));
    calls_destroy(calls);
    return NULL;
}

/* No call is freed here: that would let in another, which might be the next of the list. */
void calls_hang_up(struct calls *calls)
{
    struct call_state *state;

    if (!calls)
        return;
    pthread_mutex_lock(&calls->lock);
    LIST_FOREACH (state, &calls->all, entry) {
        if (state->connection)
            connection_close(state->connection, 0);
        state->connection = NULL;
        state->gone = true;
    }
    pthread_cond_broadcast(&calls->taken);
    pthread_mutex_unlock(&calls->lock);
}

static void stay(void *state)
{
    (void)state;
}

void calls_destroy(struct calls *calls)
{
    struct call_state *state, *next;

    if (!calls)
        return;
    LIST_FOREACH (state, &calls->all, entry)
        state->ticket.granted = stay;
    for (state = LIST_FIRST(&calls->all); state; state = next) {
        next = LIST_NEXT(state, entry);
        state_free(state);
    }
    for (struct ready_list *list = calls->ready; list < calls->ready + NPRIORITIES; list++) {
        if (list->wake)
            event_free(list->wake);
        if (list->calls && list->wake_fd >= 0)
            close(list->wake_fd);
    }
    free(calls);
}

struct call *call_create(struct calls *calls, struct connection *connection,
                         const struct head *head)
{
    struct call_state *state = calloc(1, sizeof *state);
    struct call *call;

    if (!state) {
        connection_close(connection, 0);
        return NULL;
    }
    call = &state->call;
    *call = (struct call){.path = "", .is_local = connection_is_local(connection), .state = state};
    memcpy(call->peer, connection->address, sizeof call->peer);
    state->calls = calls;
    state->priority = PRIORITY_OTHERS;
    state->connection = connection;
    state->takes_chunks = head->takes_chunks;
    state->unread = head->body_size;
    state->patience_s = REQUEST_SECONDS;
    LIST_INSERT_HEAD(&calls->all, state, entry);
    if (!(call->authorization = strdup(head->authorization)) || !(state->unsent = evbuffer_new()) ||
        !(state->timer = evtimer_new(calls->base, on_timer, state))) {
        state_free(state);
        return NULL;
    }
    bufferevent_setcb(connection->events, on_readable, on_sent, on_end, state);
    return call;
}

void call_resume(struct call *call, call_step *next)
{
    struct calls *calls = call->state->calls;

    pthread_mutex_lock(&calls->lock);
    call->state->resumed = next;
    post(call->state);
    pthread_mutex_unlock(&calls->lock);
}

int call_unseal(struct call *call)
{
    struct bytes sealed = {(const unsigned char *)call->body, call->size};
    struct buffer plain = {0};
    int rc = seal_open_request(&call->key, call->path, sealed, &plain);

    free(call->body);
    call->body = (char *)plain.data;
    call->size = plain.size;
    call->state->is_sealed = rc == 0;
    seal_init(&call->state->seal, &call->key, SEAL_ANSWER, call->path);
    return rc;
}

/* Leave bytes for the loop. After the last, the call may be freed at any moment. */
static int put(struct call_state *state, const void *data, size_t size, bool is_last)
{
    struct calls *calls = state->calls;
    int rc = -1;

    if (state->is_sealed) {
        state->sealed.size = 0;
        seal_put(&state->seal, (struct bytes){data, size}, is_last, &state->sealed);
        data = state->sealed.data;
        size = state->sealed.size;
    }
    pthread_mutex_lock(&calls->lock);
    if (!state->gone && !state->sealed.failed)
        rc = size > 0 ? evbuffer_add(state->unsent, data, size) : 0;
    state->ended = is_last;
    post(state);
    pthread_mutex_unlock(&calls->lock);
    return rc;
}

void call_refuse(struct call *call, int status, const char *why)
{
    struct call_state *state = call->state;
    char line[sizeof(struct error) + 1];

    if (status == HTTP_BUSY || status == HTTP_NOTFOUND)
        state->calls->server->refusals++;
    else
        server_note_refusal(state->calls->server, call->path, call->peer, why);
    state->status = status;
    state->type = "text/plain";
    snprintf(line, sizeof line, "%s\n", why);
    put(state, line, strlen(line), true);
}

void call_reply(struct call *call, const char *json)
{
    call->state->status = HTTP_OK;
    call->state->type = "application/json";
    put(call->state, json, strlen(json), true);
}

void call_begin(struct call *call, const char *type, int patience_s)
{
    struct call_state *state = call->state;

    state->status = HTTP_OK;
    state->type = type;
    state->streams = true;
    state->patience_s = patience_s;
    put(state, "", 0, false);
}

bool call_is_gone(const struct call *call)
{
    return call->state->gone;
}

static bool is_behind(const struct call_state *state)
{
    return !state->gone && evbuffer_get_length(state->unsent) >= MAX_UNSENT_BYTES;
}

bool call_is_behind(struct call *call)
{
    struct calls *calls = call->state->calls;
    struct timespec until;
    bool behind;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += BEHIND_WAIT_NS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&calls->lock);
    while ((behind = is_behind(call->state)) &&
           pthread_cond_clockwait(&calls->taken, &calls->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_mutex_unlock(&calls->lock);
    return behind;
}

int call_write(struct call *call, const void *data, size_t size)
{
    while (call_is_behind(call))
        continue;
    return put(call->state, data, size, false);
}

void call_end(struct call *call, const void *data, size_t size)
{
    put(call->state, data, size, true);
}
