/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who is calling, and with what rights. All of it is for workers, since it may wait for munged or
 * a directory service. */
#ifndef JOBMETER_GATE_H
#define JOBMETER_GATE_H

#include "server/call.h"

struct caller {
    struct call *call;
    const struct settings *settings;
    struct signer signer;
};

/* Fill in the call's signer and key. Returns as auth_open does. */
int gate_open_credential(struct server *server, struct call *call, struct error *error);

/* Unseal the body, and refuse the call if that fails. */
int gate_admit(struct server *server, struct call *call, struct caller *caller);

/* Root, or the server's own user on the server's host, who can write the database anyway. */
bool gate_is_owner(const struct caller *caller);

/* Those, and the admin group. */
bool gate_is_admin(const struct caller *caller);

/* Answer with JSON, and release it. If it is NULL, the call is refused for lack of memory. */
void gate_reply(struct caller *caller, json_t *json);

#endif
