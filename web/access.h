/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the portal listens, and whom it lets in.
 *
 * On loopback every user of the host can connect, so a request must start with the secret. It is in
 * the path, since a cookie would go to every other port of the host. On the site's socket the peer
 * must be the proxy, which names the user in a header. Nothing here waits or logs a path. */
#ifndef JOBMETER_ACCESS_H
#define JOBMETER_ACCESS_H

#include <sys/types.h>

#include "web/reply.h"

#define USER_HEADER "X-Remote-User"
#define SECRET_BYTES 16

struct endpoint {
    const struct portal *portal;
    int fd;
    uint16_t port;                     /* on loopback */
    char secret[2 * SECRET_BYTES + 1]; /* likewise */
    uid_t proxy_uid;                   /* on the site's socket */
};

int endpoint_open(struct endpoint *endpoint, const struct portal *portal, struct error *error);
void endpoint_close(struct endpoint *endpoint);

/* Each of these returns false, having filled the reply, if the request goes no further. */
bool access_check_peer(const struct endpoint *endpoint, int fd, struct reply *reply);
bool access_check_method(const char *method, struct reply *reply);

/* The request points into the head's text, which is cut into pieces. */
bool access_check_head(const struct endpoint *endpoint, char *head, struct page_request *request,
                       struct reply *reply);

/* Send the browser from the root's name to the root, since links are relative. */
void access_add_slash(const char *folder, struct reply *reply);

#endif
