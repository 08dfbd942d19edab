/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/gate.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/nonces.h"

#define MAX_GROUPS 4096
#define FIRST_SHARED_UID 1000 /* each host gives out the lower ones by itself */

int gate_open_credential(struct server *server, struct call *call, struct error *error)
{
    const struct settings *settings = server->settings;
    int rc = auth_open(settings->config, call->authorization + strlen(AUTH_SCHEME), &call->key,
                       &call->signer, error);

    if (rc == 0 && !nonces_add(server->nonces, &call->key))
        return fail(error, "the request is a replay");
    return rc;
}

static bool is_in_admin_group(uid_t uid, const struct settings *settings)
{
    struct passwd entry, *found = NULL;
    gid_t groups[MAX_GROUPS];
    int count = MAX_GROUPS;
    char buffer[16384];

    if (getpwuid_r(uid, &entry, buffer, sizeof buffer, &found) != 0 || !found)
        return false;
    getgrouplist(entry.pw_name, entry.pw_gid, groups, &count);
    for (int i = 0; i < count && i < MAX_GROUPS; i++)
        for (size_t j = 0; j < settings->nadmin_groups; j++)
            if (groups[i] == settings->admin_gids[j])
                return true;
    return false;
}

/* A tunnel makes any connection look local, and many hosts' munged give the same origin, such as
 * 127.0.1.1. So both must point here. munged tells its own origin only in a credential. */
static bool is_on_this_host(const struct caller *caller)
{
    const struct config *config = caller->settings->config;
    struct seal_key key;
    struct signer own;
    char *credential =
        caller->call->is_local ? auth_new_key(config, geteuid(), NULL, &key, NULL) : NULL;
    bool is_here = credential && auth_open(config, credential, &key, &own, NULL) == 0 &&
                   own.origin == caller->signer.origin;

    free(credential);
    return is_here;
}

/* A system user's uid may be any daemon's on another host, and portal_user can see every job. */
static bool is_false_portal(const struct caller *caller)
{
    return caller->signer.names_viewer && caller->settings->portal_uid < FIRST_SHARED_UID &&
           !is_on_this_host(caller);
}

int gate_admit(struct server *server, struct call *call, struct caller *caller)
{
    *caller = (struct caller){call, server->settings, call->signer};
    if (call_unseal(call) < 0)
        call_refuse(call, HTTP_UNAUTHORIZED, "the credential was made for another message");
    else if (is_false_portal(caller))
        call_refuse(call, HTTP_FORBIDDEN,
                    "portal_user is a system user, and counts only on the server's host; run the "
                    "portal there, or as a user with a uid of 1000 or more");
    else
        return 0;
    return -1;
}

/* The server's uid is often a system user's, which on another host may be any daemon's. */
bool gate_is_owner(const struct caller *caller)
{
    return caller->signer.uid == 0 || (caller->signer.uid == geteuid() && is_on_this_host(caller));
}

/* The credential's gid does not count: group numbers often differ between hosts. */
bool gate_is_admin(const struct caller *caller)
{
    const struct settings *settings = caller->settings;

    return gate_is_owner(caller) ||
           (settings->nadmin_groups > 0 && is_in_admin_group(caller->signer.uid, settings));
}

void gate_reply(struct caller *caller, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);

    if (text)
        call_reply(caller->call, text);
    else
        call_refuse(caller->call, HTTP_SERVUNAVAIL, "it is out of memory");
    free(text);
    json_decref(json);
}
