/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/prune.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "store/upkeep.h"

static bool is_our_file(const struct server *server, const char *theirs)
{
    struct stat file;
    char ours[48];

    if (stat(server->database, &file) < 0)
        return false;
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return strcmp(ours, theirs) == 0;
}

/* Returns HTTP's status. */
static int read_request(const struct server *server, const struct caller *caller,
                        struct pruning *pruning, struct error *error)
{
    json_int_t before, after;
    const char *file;
    int status = HTTP_OK;
    json_t *json;

    if (!gate_is_owner(caller)) {
        fail(error, "only root, and server_user on the server's host, may prune");
        return HTTP_FORBIDDEN;
    }
    json = json_loadb(caller->call->body, caller->call->size, 0, NULL);
    if (json_unpack(json, "{s:s, s:I, s:I}", "file", &file, "before", &before, "after", &after) <
        0) {
        fail(error, "a pruning needs \"file\", \"before\" and \"after\"");
        status = HTTP_BADREQUEST;
    } else if (!is_our_file(server, file)) {
        fail(error, "it has another database; set JOBMETER_CONF for the server that has this one");
        status = HTTP_CONFLICT;
    } else {
        *pruning = (struct pruning){.before = before, .after = after};
    }
    json_decref(json);
    return status;
}

static int write_step(struct store *store, void *pruning, struct error *error)
{
    return store_prune_step(store, pruning, error);
}

void prune_answer(struct server *server, struct caller *caller)
{
    struct pruning pruning;
    struct error error;
    int status = read_request(server, caller, &pruning, &error);

    if (status != HTTP_OK)
        call_refuse(caller->call, status, error.text);
    else if (server_write(server, write_step, &pruning, &error) < 0)
        call_refuse(caller->call, HTTP_SERVUNAVAIL, error.text);
    else
        gate_reply(caller,
                   json_pack("{s:I, s:I, s:b, s:I, s:I, s:I}", "after", (json_int_t)pruning.after,
                             "last", (json_int_t)pruning.last, "done", (int)pruning.is_done,
                             "series", (json_int_t)pruning.series, "bytes",
                             (json_int_t)pruning.bytes, "nodes", (json_int_t)pruning.nodes));
}
