/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/upkeep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/net/client.h"
#include "server/readers.h"
#include "server/status.h"
#include "server/upkeep_json.h"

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

static int write_pruning(struct store *store, void *pruning, struct error *error)
{
    return store_prune_step(store, pruning, error);
}

static json_t *prune(struct chore *chore, struct error *error)
{
    struct pruning pruning;

    if (pruning_from_json(&pruning, chore->request, error) < 0 ||
        server_write(chore->server, write_pruning, &pruning, error) < 0)
        return NULL;
    return pruning_to_json(&pruning);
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

    if (forgetting_from_json(&step.forgetting, chore->request, error) < 0 ||
        server_write(chore->server, write_forgetting, &step, error) < 0 || step.is_refused)
        return NULL;
    return forgetting_to_json(&step.forgetting);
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
    struct import_slice slice;

    if (import_slice_from_json(&slice, chore->request, error) < 0)
        return NULL;
    slice.is_to_end = is_to_end;
    slice.arg = chore;
    if (import_slice(chore->server, chore->stop_fd, &slice, error) < 0)
        return NULL;
    return import_slice_to_json(&slice);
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
