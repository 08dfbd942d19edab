/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the portal listens, and whom it lets in.
 *
 * On loopback every user of the host can connect, so a request must start with the secret. It is in
 * the path, since a cookie would go to every other port of the host. On the site's socket the peer
 * must be the proxy, which names the user in a header. Nothing here waits or logs a path. */
#ifndef JOBMETER_DOOR_H
#define JOBMETER_DOOR_H

#include <sys/types.h>

#include "web/reply.h"

#define USER_HEADER "X-Remote-User"
#define SECRET_BYTES 16

struct door {
    const struct portal *portal;
    int fd;
    uint16_t port;                     /* on loopback */
    char secret[2 * SECRET_BYTES + 1]; /* likewise */
    uid_t proxy_uid;                   /* on the site's socket */
};

int door_open(struct door *door, const struct portal *portal, struct error *error);
void door_close(struct door *door);

/* Each of these returns false, having filled the reply, if the request goes no further. */
bool door_check_peer(const struct door *door, int fd, struct reply *reply);
bool door_check_method(const char *method, struct reply *reply);

/* The request points into the head's text, which is cut into pieces. */
bool door_check_head(const struct door *door, char *head, struct page_request *request,
                     struct reply *reply);

/* Send the browser from the root's name to the root, since links are relative. */
void door_add_slash(const char *folder, struct reply *reply);

#endif
