/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The listening socket, and each connection until its request's head is whole and after its answer
 * is out. Nobody is known at those times, so a connection costs at most its head, and one that
 * dawdles makes room when others wait. All of it is for the event loop. */
#ifndef JOBMETER_LISTENER_H
#define JOBMETER_LISTENER_H

#include <event2/bufferevent.h>
#include <netinet/in.h>

#include "server/head.h"
#include "server/quota.h"
#include "server/server.h"

#define MAX_CONNECTIONS 16384
#define REQUEST_SECONDS 10

/* The loop's priorities. A new event has the second. */
enum {
    PRIORITY_NODES,
    PRIORITY_OTHERS,
    NPRIORITIES,
};

struct listener;

struct connection {
    struct listener *listener;
    int fd;
    struct bufferevent *events;
    char address[INET6_ADDRSTRLEN]; /* the peer's */
};

/* The connection is now the handler's, until it calls connection_close. It is not being read, and
 * its input holds what has come of the body. */
typedef void head_handler(struct connection *connection, const struct head *head, void *arg);

struct listener *listener_create(struct event_base *base, struct server *server,
                                 head_handler *handler, void *arg, struct error *error);

/* After the handler has closed its connections. */
void listener_destroy(struct listener *listener);

/* Read the certificate and key again, for connections from now on. */
int listener_reload(struct listener *listener, const struct config *config, struct error *error);

/* Whether the peer is on this host. */
bool connection_is_local(const struct connection *connection);

/* Whose share of a quota the connection counts against while nobody is known: its address. Users of
 * this host share that with its agent, so once that share is full, each has one by their uid. */
void connection_name_sender(const struct connection *connection, struct quota *quota,
                            char sender[QUOTA_SENDER_SIZE]);

/* Whether the peer has closed, although the connection is not being read. */
bool connection_is_abandoned(const struct connection *connection);

/* A peer that still has that much of its body to send gets a moment to do so. It would otherwise
 * fail in its write, and never read why it was refused. */
void connection_close(struct connection *connection, size_t unread);

#endif
