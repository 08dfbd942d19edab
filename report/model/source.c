/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/source.h"

#include <grp.h>
#include <jansson.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/net/client.h"
#include "report/format.h"
#include "report/model/job_id.h"
#include "report/nearest.h"
#include "store/query/wire.h"

#define NEAR_IDS 10
#define NAMES_CACHED 1024

struct source {
    const struct config *config;
    const struct store_module *module;
    struct store *store; /* NULL if the server is asked */
    struct viewer viewer;
    bool names_viewer; /* to the server */
    void (*progress)(size_t nrows);

    /* A directory service takes far longer to ask than a row to print. */
    struct local_name {
        int64_t id;
        char name[NAME_SIZE];
    } names[NAMES_CACHED][2];
};

struct visit {
    struct source *source;
    const struct query *query;
    row_visitor *visitor;
    void *arg;
    size_t nrows;
};

struct source *source_open_server(const struct config *config, struct error *error)
{
    struct source *source = calloc(1, sizeof(*source));
    if (source)
        source->config = config;
    else
        fail(error, "out of memory");
    return source;
}

struct source *source_open_database(const struct store_module *module, const char *path,
                                    struct viewer viewer, struct error *error)
{
    struct source *source = source_open_server(NULL, error);
    if (!source || !(source->store = module->store_open(path, STORE_READ, error))) {
        source_close(source);
        return NULL;
    }
    source->module = module;
    source->viewer = viewer;
    source->module->cursor_expect_few(source->store);
    return source;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    if (source->store)
        source->module->store_close(source->store);
    free(source);
}

void source_name_viewer(struct source *source, uint32_t uid)
{
    source->viewer = (struct viewer){.uid = uid};
    source->names_viewer = true;
}

static const uid_t *named_viewer(const struct source *source)
{
    return source->names_viewer ? &source->viewer.uid : NULL;
}

int source_get_viewer(struct source *source, struct source_viewer *viewer, struct error *error)
{
    json_int_t uid = source->viewer.uid;
    int is_admin = source->viewer.admin, is_coordinator = 0, result = 0;

    if (!source->store) {
        json_t *json = request_json_as(source->config, named_viewer(source), PATH_VIEWER, error);
        if (!json)
            return -1;
        if (json_unpack(json, "{s:I, s:b, s:b}", "uid", &uid, "admin", &is_admin, "coordinator",
                        &is_coordinator) < 0)
            result = fail(error, "the server does not say who you are; upgrade it");
        json_decref(json);
    }
    *viewer = (struct source_viewer){(uint32_t)uid, is_admin, is_coordinator};
    return result;
}

void source_set_progress(struct source *source, void (*progress)(size_t nrows))
{
    source->progress = progress;
}

static void look_up_name(struct local_name *entry, int64_t id, bool is_group)
{
    char *buffer = malloc(MAX_NAME_ENTRY);
    struct passwd *user = NULL, user_entry;
    struct group *group = NULL, group_entry;

    if (buffer && is_group)
        getgrgid_r((gid_t)id, &group_entry, buffer, MAX_NAME_ENTRY, &group);
    else if (buffer)
        getpwuid_r((uid_t)id, &user_entry, buffer, MAX_NAME_ENTRY, &user);
    entry->id = id;
    if (user || group)
        snprintf(entry->name, sizeof(entry->name), "%s", user ? user->pw_name : group->gr_name);
    else
        format_integer(entry->name, id);
    free(buffer);
}

const char *source_local_name(struct source *source, int64_t id, bool is_group)
{
    if (id < 0)
        return "";
    struct local_name *entry = &source->names[id % NAMES_CACHED][is_group];
    if (entry->id != id || !*entry->name)
        look_up_name(entry, id, is_group);
    return entry->name;
}

static int visit_row(struct visit *visit, const struct row *row, struct error *error)
{
    if (visit->source->progress)
        visit->source->progress(++visit->nrows);
    if (!(visit->query->fields & BIT(F_USER)) || *row->user || row->uid < 0)
        return visit->visitor(row, visit->arg, error);
    struct row named = *row;
    named.user = source_local_name(visit->source, row->uid, false);
    return visit->visitor(&named, visit->arg, error);
}

static int query_database(struct visit *visit, struct error *error)
{
    const struct source *source = visit->source;
    struct cursor *cursor =
        source->module->cursor_open(source->store, &source->viewer, visit->query, error);
    if (!cursor)
        return -1;
    const struct row *row;
    int result;
    while ((result = source->module->cursor_next(cursor, &row, error)) > 0)
        if ((result = visit_row(visit, row, error)) < 0)
            break;
    source->module->cursor_close(cursor);
    return result;
}

/* Move what is unread to the front of the buffer, and add to it. */
static int read_more(struct request *request, struct buffer *buffer, struct bytes *unread,
                     struct error *error)
{
    if (buffer->data && unread->size > 0)
        memmove(buffer->data, unread->data, unread->size);
    buffer->size = unread->size;
    int result = request_read(request, buffer, error);
    if (result < 0)
        return -1;
    if (result == 0)
        return fail(error, "the server's reply was cut short: see its log, and try again");
    *unread = (struct bytes){buffer->data, buffer->size};
    return 0;
}

static int read_reply(struct request *request, struct visit *visit, struct error *error)
{
    struct wire_reader reader = {.query = visit->query};
    struct buffer buffer = {0};
    struct bytes unread = {0};
    struct row row;
    enum wire_result got;
    int result = 0;

    row_init(&row, ROW_JOB);
    while (result == 0 && (got = wire_get(&reader, &unread, &row, error)) != WIRE_GOT_END) {
        if (got == WIRE_GOT_ROW)
            result = visit_row(visit, &row, error);
        else
            result = got == WIRE_NEEDS_MORE ? read_more(request, &buffer, &unread, error) : -1;
    }
    free(buffer.data);
    return result;
}

static int query_server(struct visit *visit, struct error *error)
{
    char *json = query_to_json(visit->query, error);
    struct request *request = json
                                  ? request_open(visit->source->config, named_viewer(visit->source),
                                                 PATH_QUERY, json, strlen(json), error)
                                  : NULL;
    free(json);
    if (!request)
        return -1;
    int result = read_reply(request, visit, error);
    request_close(request);
    return result;
}

int source_query(struct source *source, const struct query *query, row_visitor *visitor, void *arg,
                 struct error *error)
{
    struct visit visit = {source, query, visitor, arg, 0};
    int result = source->store ? query_database(&visit, error) : query_server(&visit, error);
    if (source->progress)
        source->progress(0);
    return result;
}

static int keep_id(const struct row *row, void *id, struct error *error)
{
    (void)error;
    row_id(row, id);
    return 0;
}

/* Another task or step of the job, a neighbour, or the same digits but for a slip of the hand. */
static bool is_near_id(const char *typed, const char *found)
{
    struct nearest nearest = {.typed = typed};

    nearest_offer(&nearest, found);
    return nearest.is_near ||
           llabs(strtoll(typed, NULL, 10) - strtoll(found, NULL, 10)) <= NEAR_IDS;
}

int source_no_such_job(struct source *source, const char *id, struct error *error)
{
    struct query query = {.kind = QUERY_NEAREST, .fields = ID_FIELDS};
    char nearest[ROW_ID_SIZE] = "";

    if (query_add(&query, FILTER_ID, id, NULL) == 0)
        source_query(source, &query, keep_id, nearest, NULL);
    query_clear(&query);
    if (!is_near_id(id, nearest))
        *nearest = '\0';
    const char *limit = source->viewer.admin ? "" : " that you may see";
    if (*nearest)
        return fail(error, "no job %.60s is on record%s; the nearest is %s", id, limit, nearest);
    return fail(error, "no job %.60s is on record%s: check the id with sacct or squeue", id, limit);
}
