/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process that makes one page and sends it. Whatever a page takes goes back to the system with
 * it, a page that nobody waits for can be stopped at once, and a fault in one harms no other. */
#ifndef JOBMETER_WORKER_H
#define JOBMETER_WORKER_H

#include <sys/types.h>

#include "web/reply.h"

/* The caller has one thread. The form is that of reply_send(). */
pid_t worker_start(const struct portal *portal, const struct page_request *request, int fd,
                   const char *form, struct error *error);

/* With the status from waitpid(): if the worker died before it could reply, say why. */
void worker_finish(const struct portal *portal, const struct page_request *request, int fd,
                   const char *form, int status);

#endif
