/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hashes of the keys of requests whose credentials may still be valid. munged refuses a replay
 * too, but forgets what it has seen when it restarts. Thread-safe. */
#ifndef JOBMETER_NONCES_H
#define JOBMETER_NONCES_H

#include "common/net/auth.h"

struct nonces *nonces_create(void);
void nonces_destroy(struct nonces *nonces);

/* False if it was seen before. */
bool nonces_add(struct nonces *nonces, const struct seal_key *key);

#endif
