/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request from its head to its answer. The event loop only moves bytes, and hands the call to
 * worker threads for all that can wait, so that nothing holds up another request.
 *
 * Whoever has a call must pass it on, or end it with call_refuse, call_reply or call_end. It is
 * gone after that. While a call waits for its turn or its body nobody has it, and if its client
 * goes or takes too long, the loop ends it. */
#ifndef JOBMETER_CALL_H
#define JOBMETER_CALL_H

#include "common/net/auth.h"
#include "server/listener.h"
#include "server/quota.h"

#define BUSY_TEXT "it is busy; try again"

struct route;
struct call_state;

struct call {
    const struct route *route;
    const char *path;
    char *authorization; /* the header's value; empty if there is none */
    char peer[INET6_ADDRSTRLEN];
    bool is_local;        /* the peer is on this host */
    struct signer signer; /* once the gate has opened the credential */
    struct seal_key key;
    bool is_extra; /* its user had another query open when it came */
    char *body;    /* once it is read; a worker may free it early, and set it to NULL */
    size_t size;
    struct call *next; /* for the queue that it waits in */
    struct call_state *state;
};

/* Runs on the loop, and has the call. The argument is that of calls_create. */
typedef void call_step(struct call *call, void *arg);

/* For the event loop. */

struct calls *calls_create(struct event_base *base, struct server *server, void *arg,
                           struct error *error);

/* Close every connection, so that no worker waits for one. Destroy the calls after the workers. */
void calls_hang_up(struct calls *calls);
void calls_destroy(struct calls *calls);

/* It takes the connection over, even if it gives NULL for lack of memory. */
struct call *call_create(struct calls *calls, struct connection *connection,
                         const struct head *head);

/* Give up the call's place in any other quota, and go on when the sender's share of this one has
 * room. The call keeps its place until it is answered, and a long answer is out. */
void call_wait(struct call *call, struct quota *quota, const char *sender, call_step *next);

void call_read_body(struct call *call, call_step *next);

/* Move its bytes before those of other calls. */
void call_prefer(struct call *call);

/* Whether its client has closed while the call waited. */
bool call_is_abandoned(const struct call *call);

/* call_wait, for the sender that connection_name_sender gives. */
void call_wait_as_stranger(struct call *call, struct quota *quota, call_step *next);

/* For any thread. */

/* Go on in the loop. */
void call_resume(struct call *call, call_step *next);

/* Open the body with the call's key. If that succeeds, whatever is answered is sealed. */
int call_unseal(struct call *call);

void call_refuse(struct call *call, int status, const char *why);
void call_reply(struct call *call, const char *json);

/* Begin an answer of any length, for a reader that may pause for patience_s. */
void call_begin(struct call *call, const char *type, int patience_s);

/* Whether the client has gone. This is quick. */
bool call_is_gone(const struct call *call);

/* Wait at most a tenth of a second while the reader is behind. Returns whether it still is. */
bool call_is_behind(struct call *call);

/* Waits while the reader is behind. Fails once the reader has gone. */
int call_write(struct call *call, const void *data, size_t size);

/* The last bytes need no wait, and may be none. */
void call_end(struct call *call, const void *data, size_t size);

#endif
