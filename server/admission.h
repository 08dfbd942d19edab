/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a request must pass before a worker gets it:
 *
 *   head -> its address's turn -> the gate opens the credential -> its user's turn -> body
 *
 * No body is read before the server knows whose it is, and each address and each user waits only
 * behind its own requests. So a stranger costs the server a head, a user a few queries, and neither
 * can hold up the nodes. */
#ifndef JOBMETER_ADMISSION_H
#define JOBMETER_ADMISSION_H

#include "server/readers.h"

#define MAX_QUERIES_PER_USER 8

struct admission *admission_create(struct event_base *base, struct server *server,
                                   struct error *error);

/* Close the connections of all calls, and wait for the workers. */
void admission_destroy(struct admission *admission);

/* The listener's handler; its argument is the admission. */
head_handler admission_take;

#endif
