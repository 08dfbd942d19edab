/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/admission.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/gate.h"
#include "server/ingest.h"

#define KIB 1024

struct admission {
    struct server *server;
    struct calls *calls;
    struct pool *gate;
    struct pool *ingest;
    struct readers *readers;

    struct quota addresses;
    struct quota users;
    struct quota nodes;    /* one share for all */
    struct quota scrapers; /* likewise */
};

static const struct route {
    const char *path;
    enum {
        FOR_ANYONE,
        FOR_USERS,
        FOR_NODES,
    } audience;
    bool is_for_portal; /* the signer may name a viewer */
} routes[] = {
    {PATH_BATCH, FOR_NODES, false},    {PATH_QUERY, FOR_USERS, true},
    {PATH_STATUS, FOR_USERS, true},    {PATH_VIEWER, FOR_USERS, true},
    {PATH_PRUNE, FOR_USERS, false},    {PATH_FORGET, FOR_USERS, false},
    {PATH_REWRITE, FOR_USERS, false},  {PATH_IMPORT, FOR_USERS, false},
    {PATH_METRICS, FOR_ANYONE, false},
};

static void submit(struct call *call, void *arg)
{
    struct admission *admission = arg;

    if (call->route->audience == FOR_NODES)
        pool_submit(admission->ingest, call);
    else
        readers_submit(admission->readers, call);
}

static void read_body(struct call *call, void *arg)
{
    (void)arg;
    call_read_body(call, submit);
}

/* From here on the call is the viewer's, with that user's view and limits. */
static int become_viewer(struct call *call, const struct settings *settings, struct error *why)
{
    if (!settings->has_portal_user || call->signer.uid != settings->portal_uid)
        return fail(why, "uid %u is not portal_user, and may not ask for another user",
                    (unsigned)call->signer.uid);
    if (!call->route->is_for_portal)
        return fail(why, "portal_user may only read for another user");
    call->signer.uid = call->signer.viewer;
    return 0;
}

static void wait_as_signer(struct call *call, void *arg)
{
    struct admission *admission = arg;
    const struct settings *settings = admission->server->settings;
    char user[QUOTA_SENDER_SIZE];
    struct error why;

    if (call->signer.names_viewer && become_viewer(call, settings, &why) < 0) {
        call_refuse(call, HTTP_FORBIDDEN, why.text);
        return;
    }
    snprintf(user, sizeof user, "%u", (unsigned)call->signer.uid);
    if (call->route->audience == FOR_NODES && call->signer.uid == settings->agent_uid) {
        call_prefer(call);
        call_wait(call, &admission->nodes, "", read_body);
    } else if (call->route->audience == FOR_NODES) {
        fail(&why, "uid %s is not agent_user, and may not send records", user);
        call_refuse(call, HTTP_FORBIDDEN, why.text);
    } else if (quota_count(&admission->users, user) < MAX_QUERIES_PER_USER) {
        call->is_extra = quota_count(&admission->users, user) > 0;
        call_wait(call, &admission->users, user, read_body);
    } else {
        fail(&why, "you have %d queries running, which is the limit; let one finish",
             MAX_QUERIES_PER_USER);
        call_refuse(call, HTTP_BUSY, why.text);
    }
}

/* On a thread of the gate. Once munged has failed, each further try could take seconds. */
static void open_credentials(struct call *calls, void *server)
{
    struct error error;
    int rc = 0;

    for (struct call *call = calls, *next; call; call = next) {
        next = call->next;
        if (rc != AUTH_UNAVAILABLE)
            rc = gate_open_credential(server, call, &error);
        if (rc == 0)
            call_resume(call, wait_as_signer);
        else
            call_refuse(call, rc == AUTH_UNAVAILABLE ? HTTP_SERVUNAVAIL : HTTP_UNAUTHORIZED,
                        error.text);
    }
}

static const struct pool_plan gate_plan = {
    .max_threads = 3,
    .max_waiting_calls = MAX_CONNECTIONS,
    .calls_at_once = 8,
    .work = open_credentials,
};

static void go_to_gate(struct call *call, void *arg)
{
    struct admission *admission = arg;

    if (call_is_abandoned(call))
        call_refuse(call, HTTP_BUSY, BUSY_TEXT);
    else
        pool_submit(admission->gate, call);
}

/* Returns HTTP_OK if the call has a route, and what that asks of a head. */
static int find_route(struct call *call, const struct head *head, struct error *why)
{
    const char *method;

    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++)
        if (strcmp(head->path, routes[i].path) == 0)
            call->route = &routes[i];
    if (!call->route && strncmp(head->path, "/v1/", 4) == 0) {
        call->path = "a request of release 0.1.0";
        fail(why, "this jobmeter is older than the server, which is " PACKAGE_VERSION
                  "; upgrade jobmeter on this host");
        return HTTP_UPGRADE_REQUIRED;
    }
    if (!call->route) {
        fail(why, "there is no such path; if jobmeter asks for it, upgrade the server");
        return HTTP_NOTFOUND;
    }
    call->path = call->route->path;
    method = call->route->audience == FOR_ANYONE ? "GET" : "POST";
    if (strcmp(head->method, method) != 0) {
        fail(why, "use %s", method);
        return HTTP_BADMETHOD;
    }
    if (call->route->audience != FOR_ANYONE &&
        strncasecmp(head->authorization, AUTH_SCHEME, strlen(AUTH_SCHEME)) != 0) {
        fail(why, "there is no MUNGE credential");
        return HTTP_UNAUTHORIZED;
    }
    return HTTP_OK;
}

void admission_take(struct connection *connection, const struct head *head, void *arg)
{
    struct admission *admission = arg;
    struct call *call = call_create(admission->calls, connection, head);
    struct error why;
    int status;

    if (!call)
        return;
    if ((status = find_route(call, head, &why)) != HTTP_OK)
        call_refuse(call, status, why.text);
    else if (call->route->audience == FOR_ANYONE)
        call_wait(call, &admission->scrapers, "", submit);
    else
        call_wait_as_stranger(call, &admission->addresses, go_to_gate);
}

struct admission *admission_create(struct event_base *base, struct server *server,
                                   struct error *error)
{
    struct admission *admission = calloc(1, sizeof *admission);

    if (admission) {
        admission->server = server;
        admission->addresses = (struct quota){.max_open = 64, .max_bytes = SIZE_MAX};
        /* Parsing a list takes many times its size, so a user's largest queries run one by one. */
        admission->users = (struct quota){.max_open = MAX_QUERIES_PER_USER,
                                          .max_bytes = REQUEST_MAX_BODY + 128 * KIB};
        /* When all nodes of a large job report at once, the rest wait with their bytes unread. */
        admission->nodes = (struct quota){.max_open = 512, .max_bytes = 16 * REQUEST_MAX_BODY};
        admission->scrapers = (struct quota){.max_open = 8, .max_bytes = SIZE_MAX};
    }
    fail(error, "out of memory");
    if (admission && (admission->gate = pool_create(&gate_plan, server)) &&
        (admission->ingest = pool_create(&ingest_plan, server)) &&
        (admission->readers = readers_create(server)) &&
        (admission->calls = calls_create(base, server, admission, error)))
        return admission;
    admission_destroy(admission);
    return NULL;
}

void admission_destroy(struct admission *admission)
{
    if (!admission)
        return;
    calls_hang_up(admission->calls);
    pool_destroy(admission->gate);
    pool_destroy(admission->ingest);
    readers_destroy(admission->readers);
    calls_destroy(admission->calls);
    free(admission);
}
