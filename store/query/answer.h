/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The server's side of a query: its JSON goes in, and the bytes of the reply come out. */
#ifndef JOBMETER_ANSWER_H
#define JOBMETER_ANSWER_H

#include "store/query/cursor.h"

/* NULL for a query that is malformed. The store is the answer's alone until it is closed. */
struct answer *answer_open(struct store *store, const struct viewer *viewer, const char *json,
                           size_t size, struct error *error);

/* The next piece of the reply, of about 64 KiB, which lasts until the next call. It is empty
 * after the last. A failure on the way is part of the reply, so there is none to handle. */
struct bytes answer_next(struct answer *answer);

/* Whether that piece was the last. */
bool answer_has_ended(const struct answer *answer);

/* A last piece that reports a failure. It may also stand in for a last piece that was not sent. */
struct bytes answer_fail(struct answer *answer, const struct error *why);

void answer_close(struct answer *answer);

#endif
