/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/rows/source.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/rows/names.h"
#include "common/net/client.h"
#include "store/module.h"
#include "store/query/wire.h"

#define OPTION_DB (OPTION_NO_LETTER + 1000)
#define READ_SIZE (64 * 1024)

const struct command_option source_options[] = {
    {"db", OPTION_DB, "FILE", "read the server's database itself, with no daemon and no Slurm",
     NULL},
    {0},
};

struct source {
    struct config *config;
    const struct store_module *module;
    struct store *store; /* NULL if the server is asked */
};

struct source *source_open(const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, OPTION_DB);
    struct source *source = calloc(1, sizeof(*source));
    if (!source) {
        fail(error, "out of memory");
        return NULL;
    }
    if (!(source->config = config_load(NULL, NULL, error)) ||
        (path && (!(source->module = store_load(error)) ||
                  !(source->store = source->module->store_open(path, STORE_READ, error))))) {
        source_close(source);
        return NULL;
    }
    if (source->store)
        source->module->cursor_expect_few(source->store);
    return source;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    if (source->store)
        source->module->store_close(source->store);
    config_destroy(source->config);
    free(source);
}

const struct config *source_config(const struct source *source)
{
    return source->config;
}

static int query_file(struct source *source, const struct query *query, row_visitor *visit,
                      void *arg, struct error *error)
{
    const struct viewer viewer = {.uid = getuid(), .admin = true};
    struct cursor *cursor = source->module->cursor_open(source->store, &viewer, query, error);
    if (!cursor)
        return -1;
    const struct row *row;
    int result;
    while ((result = source->module->cursor_next(cursor, &row, error)) > 0)
        if ((result = visit(row, arg, error)) < 0)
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
    if (!buffer_reserve(buffer, READ_SIZE))
        return fail(error, "out of memory");
    ssize_t size = request_read(request, buffer->data + buffer->size, READ_SIZE, error);
    if (size < 0)
        return -1;
    if (size == 0)
        return fail(error, "the server's reply was cut short: see its log, and try again");
    *unread = (struct bytes){buffer->data, buffer->size + (size_t)size};
    return 0;
}

static int read_reply(struct request *request, const struct query *query, row_visitor *visit,
                      void *arg, struct error *error)
{
    struct wire_reader reader = {.query = query};
    struct buffer buffer = {0};
    struct bytes unread = {0};
    struct row row;
    enum wire_result got;
    int result = 0;

    row_init(&row, ROW_JOB);
    while (result == 0 && (got = wire_get(&reader, &unread, &row, error)) != WIRE_GOT_END) {
        if (got == WIRE_GOT_ROW)
            result = visit(&row, arg, error);
        else
            result = got == WIRE_NEEDS_MORE ? read_more(request, &buffer, &unread, error) : -1;
    }
    free(buffer.data);
    return result;
}

int source_query(struct source *source, const struct query *query, row_visitor *visit, void *arg,
                 struct error *error)
{
    if (source->store)
        return query_file(source, query, visit, arg, error);

    char *json = query_to_json(query, error);
    if (!json)
        return -1;
    struct request *request = request_open(source->config, PATH_QUERY, json, strlen(json), error);
    free(json);
    if (!request)
        return -1;
    int result = read_reply(request, query, visit, arg, error);
    request_close(request);
    return result;
}

static int keep_id(const struct row *row, void *id, struct error *error)
{
    (void)error;
    row_id(row, id);
    return 0;
}

int source_no_such_job(struct source *source, const char *id, struct error *error)
{
    struct query query = {.kind = QUERY_NEAREST, .fields = ID_FIELDS};
    char nearest[ROW_ID_SIZE] = "";

    if (query_add(&query, FILTER_ID, id, NULL) == 0)
        source_query(source, &query, keep_id, nearest, NULL);
    query_clear(&query);
    if (*nearest)
        return fail(error, "no job %.60s is on record%s; the nearest is %s", id,
                    source->store ? "" : " that you may see", nearest);
    return fail(error, "no job %.60s is on record%s: check the id with sacct or squeue", id,
                source->store ? "" : " that you may see");
}
