/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much of the server one sender may use at a time. Each sender, such as an address or a user,
 * has a share of its own, and what exceeds it waits behind that sender's other requests only.
 * For one thread. */
#ifndef JOBMETER_QUOTA_H
#define JOBMETER_QUOTA_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#define QUOTA_SENDER_SIZE 64

struct quota {
    size_t max_open;
    size_t max_bytes; /* of the open ones together */
    void *shares;     /* NULL at first */
};

/* One request's part of a share. Set the first three, and leave the rest zero. */
struct ticket {
    size_t bytes;
    void (*granted)(void *arg);
    void *arg;

    struct share *share;
    bool is_open;
    TAILQ_ENTRY(ticket) link;
};

/* The sender's tickets, open or waiting. */
size_t quota_count(struct quota *quota, const char *sender);

/* The ticket is granted now, or when enough earlier ones have left. Fails when out of memory. */
int quota_enter(struct quota *quota, const char *sender, struct ticket *ticket);

/* Whether others wait in the ticket's share. */
bool quota_is_crowded(const struct ticket *ticket);

/* Whether it is open, waits, or is in no quota. */
void quota_leave(struct ticket *ticket);

#endif
