/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whose page is made when.
 *
 * A viewer has a few pages made at once, and further ones wait behind that viewer's own. Few pages
 * are made at once in all, which bounds the memory. But a page that takes long gives up its place,
 * and goes on at low priority, so nobody waits for another's heavy page until many viewers have
 * one each. A page whose client has gone is dropped. */
#ifndef JOBMETER_PAGE_QUEUE_H
#define JOBMETER_PAGE_QUEUE_H

#include <event2/event.h>

#include "web/reply.h"

struct page_queue *page_queue_create(struct event_base *base, const struct portal *portal);

/* This kills the workers. */
void page_queue_destroy(struct page_queue *queue);

/* It takes the connection over, and copies the request. */
void page_queue_add(struct page_queue *queue, int fd, const struct page_request *request);

#endif
