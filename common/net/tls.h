/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TLS is a module, so that a program loads OpenSSL only where TLS is configured. */
#ifndef JOBMETER_TLS_H
#define JOBMETER_TLS_H

#include <event2/bufferevent.h>

#include "common/module.h"

struct tls_context;

/* The module's one symbol, jobmeter_tls. */
struct tls_module {
    /* An empty path trusts the system's authorities. */
    struct tls_context *(*client)(const char *authorities, struct error *error);
    struct tls_context *(*server)(const char *certificate, const char *key, struct error *error);
    void (*destroy)(struct tls_context *context);

    /* A client's connection, which checks the host's name, or with a NULL host a server's. A
     * client's socket is -1 at first. The connection may outlive the context. */
    struct bufferevent *(*connection)(struct tls_context *context, struct event_base *base, int fd,
                                      const char *host);

    /* Why the connection failed, or NULL if TLS was not the cause. */
    const char *(*problem)(struct bufferevent *connection);
};

static inline const struct tls_module *tls_load(struct error *error)
{
    return module_load("tls", error);
}

#endif
