/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/upkeep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/net/client.h"
#include "server/import.h"
#include "server/readers.h"
#include "server/status.h"
#include "store/forget.h"
#include "store/upkeep.h"

#define SIGN_OF_LIFE_S 10
#define STEPS_PER_LOOK 10000

/* How long queries that were open during a rewrite may keep the old log. */
#define READERS_PATIENCE_S 120
#define READERS_PAUSE_US 100000

struct chore {
    struct server *server;
    struct call *call;
    int stop_fd;
    json_t *request;
    double last_sign; /* steady seconds */
};

/* The answer is JSON, so spaces before it can tell the client that the work goes on. */
static int is_to_end(void *arg)
{
    struct chore *chore = arg;

    if (steady_seconds() - chore->last_sign >= SIGN_OF_LIFE_S) {
        chore->last_sign = steady_seconds();
        call_write(chore->call, " ", 1);
    }
    return call_is_gone(chore->call);
}

/* Each of the chores below returns its answer, or NULL with the error. */

static json_t *lacks(const char *members, struct error *error)
{
    fail(error, "the request needs %s; run the server's version of jobmeter", members);
    return NULL;
}

static int write_pruning(struct store *store, void *pruning, struct error *error)
{
    return store_prune_step(store, pruning, error);
}

static json_t *prune(struct chore *chore, struct error *error)
{
    json_int_t before, after;

    if (json_unpack(chore->request, "{s:I, s:I}", "before", &before, "after", &after) < 0)
        return lacks("\"before\" and \"after\"", error);
    struct pruning pruning = {.before = before, .after = after};

    if (server_write(chore->server, write_pruning, &pruning, error) < 0)
        return NULL;
    return json_pack("{s:I, s:I, s:b, s:I, s:I, s:I}", "after", (json_int_t)pruning.after, "last",
                     (json_int_t)pruning.last, "done", (int)pruning.is_done, "series",
                     (json_int_t)pruning.series, "bytes", (json_int_t)pruning.bytes, "nodes",
                     (json_int_t)pruning.nodes);
}

struct forget_step {
    struct forgetting forgetting;
    bool is_refused; /* which is no problem of the database's */
};

static int write_forgetting(struct store *store, void *arg, struct error *error)
{
    struct forget_step *step = arg;
    int rc = store_forget_step(store, &step->forgetting, error);

    step->is_refused = rc == 0;
    return rc;
}

static json_t *forget(struct chore *chore, struct error *error)
{
    struct forget_step step = {0};
    struct forgetting *forgetting = &step.forgetting;
    int is_of_nodes, only_count;
    json_int_t after;

    if (json_unpack(chore->request, "{s:s, s:b, s:b, s:I}", "names", &forgetting->names, "nodes",
                    &is_of_nodes, "dry_run", &only_count, "after", &after) < 0 ||
        after < 0 || after > INT64_MAX / 2)
        return lacks("\"names\", \"nodes\", \"dry_run\" and \"after\"", error);
    forgetting->is_of_nodes = is_of_nodes;
    forgetting->only_count = only_count;
    forgetting->after = after;
    if (server_write(chore->server, write_forgetting, &step, error) < 0 || step.is_refused)
        return NULL;
    return json_pack("{s:I, s:I, s:b, s:I}", "after", (json_int_t)forgetting->after, "last",
                     (json_int_t)forgetting->last, "done", (int)forgetting->is_done, "jobs",
                     (json_int_t)forgetting->jobs);
}

/* The one chore that is long. Batches wait on their nodes meanwhile. */
static json_t *rewrite(struct chore *chore, struct error *error)
{
    struct server *server = chore->server;
    double deadline;
    int rc;

    pthread_mutex_lock(&server->writing);
    store_watch(server->store, STEPS_PER_LOOK, is_to_end, chore);
    rc = store_rewrite(server->store, error);
    store_watch(server->store, 0, NULL, NULL);
    deadline = steady_seconds() + READERS_PATIENCE_S;
    while (rc == 0 && (rc = store_finish_rewrite(server->store, error)) == 0) {
        pthread_mutex_unlock(&server->writing);
        usleep(READERS_PAUSE_US);
        if (is_to_end(chore) || steady_seconds() > deadline)
            rc = fail(error, "a long query or a backup is reading the database; let it end");
        pthread_mutex_lock(&server->writing);
    }
    pthread_mutex_unlock(&server->writing);
    return rc < 0 ? NULL : json_object();
}

static json_t *import(struct chore *chore, struct error *error)
{
    json_int_t from, until, sample_seconds = -1;

    if (json_unpack(chore->request, "{s:I, s:I, s?I}", "from", &from, "until", &until,
                    "sample_seconds", &sample_seconds) < 0 ||
        from <= 0 || until <= from || until > UINT32_MAX)
        return lacks("\"from\" and a later \"until\"", error);
    struct import_slice slice = {from, until, is_to_end, chore, {.sample_seconds = sample_seconds}};

    if (import_slice(chore->server, chore->stop_fd, &slice, error) < 0)
        return NULL;
    return json_pack("{s:I, s:I, s:I, s:I}", "from", (json_int_t)slice.from, "sample_seconds",
                     (json_int_t)slice.importing.sample_seconds, "imported",
                     (json_int_t)slice.importing.imported, "known",
                     (json_int_t)slice.importing.known);
}

static const struct kind {
    const char *path;
    json_t *(*run)(struct chore *chore, struct error *error);
} kinds[] = {
    {PATH_PRUNE, prune}, {PATH_FORGET, forget}, {PATH_REWRITE, rewrite}, {PATH_IMPORT, import}, {0},
};

static bool is_our_file(const struct server *server, const char *theirs)
{
    struct stat file;
    char ours[48];

    if (!theirs || stat(server->database, &file) < 0)
        return false;
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return strcmp(ours, theirs) == 0;
}

/* The answer begins at once, since a client waits only seconds for that. So a failure is told in
 * its body. */
static void answer(const struct kind *kind, struct chore *chore)
{
    struct error error = {"out of memory"};
    json_t *json;
    char *text;

    call_begin(chore->call, SEAL_CONTENT_TYPE, READER_PATIENCE_S);
    if (!(json = kind->run(chore, &error)) && !(json = json_pack("{s:s}", "error", error.text)))
        json = json_pack("{s:o}", "error", problem_json(error)); /* the text is not UTF-8 */
    text = json_dumps(json, JSON_COMPACT);
    call_end(chore->call, text, text ? strlen(text) : 0);
    free(text);
    json_decref(json);
}

bool upkeep_answer(struct server *server, struct caller *caller, int stop_fd)
{
    struct call *call = caller->call;
    const struct kind *kind = kinds;
    json_t *request;

    while (kind->path && strcmp(kind->path, call->path) != 0)
        kind++;
    if (!kind->path)
        return false;
    if (!gate_is_owner(caller)) {
        call_refuse(call, HTTP_FORBIDDEN,
                    "only root, and server_user on the server's host, may change the database");
        return true;
    }
    request = json_loadb(call->body, call->size, 0, NULL);
    if (is_our_file(server, json_string_value(json_object_get(request, "file"))))
        answer(kind, &(struct chore){server, call, stop_fd, request, steady_seconds()});
    else
        call_refuse(call, HTTP_CONFLICT,
                    "it has another database; set JOBMETER_CONF for the server that has this one");
    json_decref(request);
    return true;
}
