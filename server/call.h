/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request on its way from the event loop to a worker thread, and its answer on the way back.
 * The loop only moves bytes, so nothing that a worker waits for holds up another request. */
#ifndef JOBMETER_CALL_H
#define JOBMETER_CALL_H

#include "server/listener.h"

#define HTTP_UNAUTHORIZED 401
#define HTTP_FORBIDDEN 403
#define HTTP_CONFLICT 409

struct call_state;

struct call {
    const char *path;
    char *credential; /* or NULL */
    char *body;       /* a worker may free it early, and set it to NULL */
    size_t size;
    char peer[48];
    struct call *next; /* for the queue that it waits in */
    struct call_state *state;
};

/* For the event loop. */

struct reply_queue *reply_queue_create(struct event_base *base, struct server *server,
                                       struct error *error);

/* After the listener and the workers. */
void reply_queue_destroy(struct reply_queue *replies);

/* The path must outlive the call. NULL when out of memory. */
struct call *call_create(struct reply_queue *replies, struct connection *connection,
                         struct evhttp_request *request, const char *path);

/* For any thread. Each call gets one of refuse, reply and end, and is gone after it. A credential
 * is taken over, and may be NULL. */

void call_refuse(struct call *call, int status, const char *why);
void call_reply(struct call *call, char *credential, const char *json);

/* Begin an answer of any length, for a reader that may pause for patience_s. */
void call_begin(struct call *call, char *credential, const char *type, int patience_s);

/* Wait at most a second while the reader is behind. Returns whether a write would still wait. */
bool call_is_behind(struct call *call);

/* Waits while the reader is behind. Fails once the reader has gone. */
int call_write(struct call *call, const void *data, size_t size);
void call_end(struct call *call);

#endif
