/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The portal is a module, so that no other command of jobmeter loads it. */
#ifndef JOBMETER_WEB_MODULE_H
#define JOBMETER_WEB_MODULE_H

#include <stdint.h>

#include "common/config.h"
#include "store/module.h"

struct portal {
    const struct config *config;
    const char *database;             /* NULL: the server is asked */
    const struct store_module *store; /* with a database */
    const char *label;                /* for the top of every page, or NULL */

    enum {
        PORTAL_LOOPBACK, /* for whoever has the secret, as this process's user */
        PORTAL_CGI,      /* one request, as this process's user */
        PORTAL_SITE,     /* on a Unix socket, as the user whom the proxy names */
    } way;
    uint16_t port;      /* on loopback; 0 takes a free one */
    const char *socket; /* the site's */
};

/* The module's one symbol, jobmeter_web. */
struct web_module {
    /* Until SIGINT or SIGTERM, or for CGI until the answer is out. */
    int (*run)(const struct portal *portal, struct error *error);
};

static inline const struct web_module *web_load(struct error *error)
{
    return module_load("web", error);
}

#endif
