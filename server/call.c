/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/call.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/net/auth.h"
#include "common/net/client.h"

#define MAX_UNSENT_BYTES (128 * 1024)
#define REFUSAL_LOG_PAUSE_S 1.0

struct reply_queue {
    struct server *server;
    struct event *wake;
    int wake_fd;
    struct evbuffer *piece;
    pthread_mutex_t lock;
    pthread_cond_t taken;
    TAILQ_HEAD(, call_state) ready;
    double last_logged;
};

struct call_state {
    struct call call;
    struct reply_queue *replies;

    /* The loop's. The connection is NULL once it has gone. */
    struct connection *connection;
    struct evhttp_request *request;
    bool begun;
    bool sending;

    /* Set by the worker before it first posts. */
    int status;
    const char *type;
    char *credential;
    bool streams;
    int patience_s;

    /* Under the lock. */
    TAILQ_ENTRY(call_state) link;
    bool is_ready;
    struct evbuffer *unsent;
    bool ended;
    bool gone;
};

static void state_free(struct call_state *state)
{
    if (state->unsent)
        evbuffer_free(state->unsent);
    free(state->credential);
    free(state->call.credential);
    free(state->call.body);
    free(state);
}

/* Under the lock: have the loop look at the call. */
static void post(struct call_state *state)
{
    struct reply_queue *replies = state->replies;

    if (state->is_ready)
        return;
    if (TAILQ_EMPTY(&replies->ready))
        eventfd_write(replies->wake_fd, 1);
    TAILQ_INSERT_TAIL(&replies->ready, state, link);
    state->is_ready = true;
}

static void on_gone(void *arg)
{
    struct call_state *state = arg;

    /* After a failed read or write, libevent leaves an unanswered request to its handler. */
    if (!evhttp_request_get_connection(state->request))
        evhttp_request_free(state->request);
    state->connection = NULL;
    pthread_mutex_lock(&state->replies->lock);
    state->gone = true;
    post(state);
    pthread_cond_broadcast(&state->replies->taken);
    pthread_mutex_unlock(&state->replies->lock);
}

static void on_sent(struct evhttp_connection *http, void *arg)
{
    struct call_state *state = arg;

    (void)http;
    state->sending = false;
    pthread_mutex_lock(&state->replies->lock);
    post(state);
    pthread_mutex_unlock(&state->replies->lock);
}

static void add_headers(struct call_state *state)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(state->request);

    evhttp_add_header(headers, "Content-Type", state->type);
    if (state->credential)
        evhttp_add_header(headers, AUTH_REPLY_HEADER, state->credential);
    if (state->status == HTTP_UNAUTHORIZED)
        evhttp_add_header(headers, "WWW-Authenticate", "MUNGE");
    state->begun = true;
}

/* Send what the worker has left. */
static void send_piece(struct call_state *state, struct evbuffer *piece, bool ended)
{
    if (!state->begun) {
        add_headers(state);
        if (state->streams)
            evhttp_send_reply_start(state->request, state->status, NULL);
        else
            evhttp_send_reply(state->request, state->status,
                              state->status == HTTP_BUSY ? "Too Many Requests" : NULL, piece);
    }
    if (state->streams && evbuffer_get_length(piece) > 0) {
        evhttp_send_reply_chunk_with_cb(state->request, piece, on_sent, state);
        state->sending = true;
    }
    /* Without chunks, for HTTP/1.0, the end may close the connection at once. */
    if (state->streams && ended)
        evhttp_send_reply_end(state->request);
    if (state->connection)
        connection_writing(state->connection, state->patience_s);
}

static void forget_connection(void *arg)
{
    ((struct call_state *)arg)->connection = NULL;
}

/* Returns false when no call is ready. */
static bool serve_next(struct reply_queue *replies)
{
    struct evbuffer *piece = replies->piece;
    struct call_state *state;
    bool act = false, ended = false;

    pthread_mutex_lock(&replies->lock);
    if ((state = TAILQ_FIRST(&replies->ready))) {
        TAILQ_REMOVE(&replies->ready, state, link);
        state->is_ready = false;
        if ((act = !state->sending || state->gone)) {
            ended = state->ended;
            evbuffer_add_buffer(piece, state->unsent);
            pthread_cond_broadcast(&replies->taken);
        }
    }
    pthread_mutex_unlock(&replies->lock);
    if (act && state->connection) {
        if (ended)
            connection_watch(state->connection, forget_connection, state);
        send_piece(state, piece, ended);
    }
    if (ended) {
        if (state->connection)
            connection_watch(state->connection, NULL, NULL);
        state_free(state);
    }
    evbuffer_drain(piece, evbuffer_get_length(piece));
    return state != NULL;
}

static void on_wake(evutil_socket_t fd, short what, void *arg)
{
    struct reply_queue *replies = arg;
    eventfd_t wakes;

    (void)what;
    eventfd_read(fd, &wakes);
    while (serve_next(replies))
        continue;
}

struct reply_queue *reply_queue_create(struct event_base *base, struct server *server,
                                       struct error *error)
{
    struct reply_queue *replies = calloc(1, sizeof *replies);

    if (replies) {
        replies->server = server;
        pthread_mutex_init(&replies->lock, NULL);
        pthread_cond_init(&replies->taken, NULL);
        TAILQ_INIT(&replies->ready);
        if ((replies->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
            (replies->piece = evbuffer_new()) &&
            (replies->wake =
                 event_new(base, replies->wake_fd, EV_READ | EV_PERSIST, on_wake, replies)) &&
            event_add(replies->wake, NULL) == 0)
            return replies;
    }
    fail(error, "cannot start: %s", strerror(errno));
    reply_queue_destroy(replies);
    return NULL;
}

void reply_queue_destroy(struct reply_queue *replies)
{
    if (!replies)
        return;
    if (replies->wake) {
        on_wake(replies->wake_fd, 0, replies);
        event_free(replies->wake);
    }
    if (replies->piece)
        evbuffer_free(replies->piece);
    if (replies->wake_fd >= 0)
        close(replies->wake_fd);
    free(replies);
}

static char *take_credential(struct evhttp_request *request)
{
    const char *header =
        evhttp_find_header(evhttp_request_get_input_headers(request), AUTH_REQUEST_HEADER);
    size_t skip = strlen(AUTH_SCHEME);

    return header && strncasecmp(header, AUTH_SCHEME, skip) == 0 ? strdup(header + skip) : NULL;
}

struct call *call_create(struct reply_queue *replies, struct connection *connection,
                         struct evhttp_request *request, const char *path)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    struct call_state *state = calloc(1, sizeof *state);
    struct call *call;
    ev_uint16_t port;
    char *peer;

    if (!state)
        return NULL;
    call = &state->call;
    call->size = evbuffer_get_length(body);
    if (!(call->body = malloc(call->size + 1)) || !(state->unsent = evbuffer_new())) {
        state_free(state);
        return NULL;
    }
    evbuffer_remove(body, call->body, call->size);
    call->body[call->size] = '\0';
    call->path = path;
    call->credential = take_credential(request);
    call->state = state;
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &peer, &port);
    snprintf(call->peer, sizeof call->peer, "%s", peer);
    state->replies = replies;
    state->connection = connection;
    state->request = request;
    state->patience_s = REQUEST_SECONDS;
    connection_watch(connection, on_gone, state);
    return call;
}

static void finish(struct call_state *state, const char *line)
{
    struct reply_queue *replies = state->replies;

    pthread_mutex_lock(&replies->lock);
    if (line)
        evbuffer_add(state->unsent, line, strlen(line));
    state->ended = true;
    post(state);
    pthread_mutex_unlock(&replies->lock);
}

/* Anyone can cause a refusal, so at most one a second is logged. */
static void log_refusal(struct call *call, const char *why)
{
    struct reply_queue *replies = call->state->replies;
    double now = steady_seconds();
    bool due;

    pthread_mutex_lock(&replies->lock);
    if ((due = now - replies->last_logged >= REFUSAL_LOG_PAUSE_S))
        replies->last_logged = now;
    pthread_mutex_unlock(&replies->lock);
    if (due)
        log_line("refused %s from %s: %s", call->path, call->peer, why);
}

void call_refuse(struct call *call, int status, const char *why)
{
    char line[sizeof(struct error) + 1];

    call->state->replies->server->refusals++;
    if (status != HTTP_BUSY && status != HTTP_NOTFOUND)
        log_refusal(call, why);
    call->state->status = status;
    call->state->type = "text/plain";
    snprintf(line, sizeof line, "%s\n", why);
    finish(call->state, line);
}

void call_reply(struct call *call, char *credential, const char *json)
{
    call->state->status = HTTP_OK;
    call->state->type = "application/json";
    call->state->credential = credential;
    finish(call->state, json);
}

void call_begin(struct call *call, char *credential, const char *type, int patience_s)
{
    struct call_state *state = call->state;

    state->status = HTTP_OK;
    state->type = type;
    state->credential = credential;
    state->streams = true;
    state->patience_s = patience_s;
    call_write(call, "", 0);
}

static bool is_behind(const struct call_state *state)
{
    return !state->gone && evbuffer_get_length(state->unsent) >= MAX_UNSENT_BYTES;
}

bool call_is_behind(struct call *call)
{
    struct reply_queue *replies = call->state->replies;
    struct timespec until;
    bool behind;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec++;
    pthread_mutex_lock(&replies->lock);
    while ((behind = is_behind(call->state)) &&
           pthread_cond_clockwait(&replies->taken, &replies->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_mutex_unlock(&replies->lock);
    return behind;
}

int call_write(struct call *call, const void *data, size_t size)
{
    struct call_state *state = call->state;
    struct reply_queue *replies = state->replies;
    int rc = -1;

    pthread_mutex_lock(&replies->lock);
    while (is_behind(state))
        pthread_cond_wait(&replies->taken, &replies->lock);
    if (!state->gone) {
        rc = evbuffer_add(state->unsent, data, size);
        post(state);
    }
    pthread_mutex_unlock(&replies->lock);
    return rc;
}

void call_end(struct call *call)
{
    finish(call->state, NULL);
}
