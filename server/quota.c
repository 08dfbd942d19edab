/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/quota.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* It exists while it has a ticket. */
struct share {
    char sender[QUOTA_SENDER_SIZE]; /* first, so that a name can stand for a share in a search */
    struct quota *quota;
    size_t count;
    size_t open;
    size_t bytes;
    bool is_granting;
    TAILQ_HEAD(, ticket) waiting;
};

static int compare(const void *a, const void *b)
{
    return strncmp(a, b, QUOTA_SENDER_SIZE - 1);
}

static struct share *find(struct quota *quota, const char *sender)
{
    struct share **found = tfind(sender, &quota->shares, compare);

    return found ? *found : NULL;
}

size_t quota_count(struct quota *quota, const char *sender)
{
    const struct share *share = find(quota, sender);

    return share ? share->count : 0;
}

static bool has_room(const struct share *share, const struct ticket *ticket)
{
    return share->open == 0 || (share->open < share->quota->max_open &&
                                share->bytes + ticket->bytes <= share->quota->max_bytes);
}

/* A ticket that is granted may leave at once, and so come back here. */
static void grant(struct share *share)
{
    struct ticket *ticket;

    if (share->is_granting)
        return;
    share->is_granting = true;
    while ((ticket = TAILQ_FIRST(&share->waiting)) && has_room(share, ticket)) {
        TAILQ_REMOVE(&share->waiting, ticket, link);
        ticket->is_open = true;
        share->open++;
        share->bytes += ticket->bytes;
        ticket->granted(ticket->arg);
    }
    share->is_granting = false;
    if (share->count == 0) {
        tdelete(share, &share->quota->shares, compare);
        free(share);
    }
}

static struct share *add_share(struct quota *quota, const char *sender)
{
    struct share *share = calloc(1, sizeof *share);

    if (!share)
        return NULL;
    snprintf(share->sender, sizeof share->sender, "%s", sender);
    share->quota = quota;
    TAILQ_INIT(&share->waiting);
    if (tsearch(share, &quota->shares, compare))
        return share;
    free(share);
    return NULL;
}

int quota_enter(struct quota *quota, const char *sender, struct ticket *ticket)
{
    struct share *share = find(quota, sender);

    if (!share && !(share = add_share(quota, sender)))
        return -1;
    ticket->share = share;
    ticket->is_open = false;
    share->count++;
    TAILQ_INSERT_TAIL(&share->waiting, ticket, link);
    grant(share);
    return 0;
}

bool quota_is_crowded(const struct ticket *ticket)
{
    return ticket->share && !TAILQ_EMPTY(&ticket->share->waiting);
}

void quota_leave(struct ticket *ticket)
{
    struct share *share = ticket->share;

    if (!share)
        return;
    ticket->share = NULL;
    share->count--;
    if (ticket->is_open) {
        share->open--;
        share->bytes -= ticket->bytes;
    } else {
        TAILQ_REMOVE(&share->waiting, ticket, link);
    }
    grant(share);
}
