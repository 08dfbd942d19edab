/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/query.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "store/query/jobref.h"

#define MAX_MEMBERS 256
#define MAX_TIME INT64_C(1000000000000) /* stays far from overflow in milliseconds */

static const char *const kind_names[NQUERY_KINDS] = {
    "jobs",  "job_nodes", "series",      "live",    "nearest", "idle",
    "nodes", "devices",   "definitions", "cluster", "fleet",   "accounts"};

static const char *const filter_names[NFILTERS] = {
    [FILTER_ID] = "ids",
    [FILTER_UID] = "uids",
    [FILTER_GID] = "gids",
    [FILTER_ACCOUNT] = "accounts",
    [FILTER_PARTITION] = "partitions",
    [FILTER_QOS] = "qos",
    [FILTER_WCKEY] = "wckeys",
    [FILTER_CONSTRAINT] = "constraints",
    [FILTER_NAME] = "names",
    [FILTER_STATE] = "states",
    [FILTER_CLUSTER] = "clusters",
    [FILTER_NODE] = "nodes",
    [FILTER_NAME_PART] = "name_parts",
    [FILTER_USER] = "users",
    [FILTER_KEY] = "keys",
    [FILTER_EDGE] = "edges",
};

/* The members that are one number or one flag. */
static const struct scalar {
    const char *name;
    size_t offset;
    bool is_flag;
} scalars[] = {
    {"start", offsetof(struct query, start), false},
    {"end", offsetof(struct query, end), false},
    {"key", offsetof(struct query, key), false},
    {"rollup_version", offsetof(struct query, rollup_version), false},
    {"min_nnodes", offsetof(struct query, limits[LIMIT_NNODES].min), false},
    {"max_nnodes", offsetof(struct query, limits[LIMIT_NNODES].max), false},
    {"min_cpus", offsetof(struct query, limits[LIMIT_CPUS].min), false},
    {"max_cpus", offsetof(struct query, limits[LIMIT_CPUS].max), false},
    {"min_timelimit", offsetof(struct query, limits[LIMIT_TIMELIMIT].min), false},
    {"max_timelimit", offsetof(struct query, limits[LIMIT_TIMELIMIT].max), false},
    {"most", offsetof(struct query, most), false},
    {"descends", offsetof(struct query, descends), true},
    {"steps", offsetof(struct query, steps), true},
    {"jobs_of_steps", offsetof(struct query, jobs_of_steps), true},
    {"duplicates", offsetof(struct query, duplicates), true},
    {"running", offsetof(struct query, running), true},
    {"measured", offsetof(struct query, measured), true},
    {"unmeasured", offsetof(struct query, unmeasured), true},
    {"any_order", offsetof(struct query, any_order), true},
    {"whole_hetjob", offsetof(struct query, whole_hetjob), true},
    {"no_hetjob", offsetof(struct query, no_hetjob), true},
    {0},
};

static int check_value(enum filter filter, const char *value, struct error *error)
{
    if (filter == FILTER_ID)
        return jobrefs_add(NULL, value, error);
    if (filter != FILTER_UID && filter != FILTER_GID)
        return 0;
    size_t digits = strspn(value, "0123456789");
    if (digits == 0 || digits > 10 || value[digits])
        return fail(error, "'%.60s' is not a numeric user or group id", value);
    return 0;
}

int query_add(struct query *query, enum filter filter, const char *value, struct error *error)
{
    struct values *values = &query->filters[filter];
    if (check_value(filter, value, error) < 0)
        return -1;
    size_t most =
        filter == FILTER_STATE || filter == FILTER_CONSTRAINT || filter == FILTER_NAME_PART
            ? QUERY_MAX_CONDITIONS
            : QUERY_MAX_VALUES;
    if (values->count == most)
        return fail(error, "a query may name at most %zu %s: ask for fewer at a time", most,
                    filter_names[filter]);
    char **items = grow(values->items, values->count, sizeof(*items));
    if (!items)
        return fail(error, "out of memory");
    values->items = items;
    if (!(values->items[values->count] = strdup(value)))
        return fail(error, "out of memory");
    values->count++;
    return 0;
}

void query_want_first(struct query *query, const char *name, bool descends, size_t most)
{
    snprintf(query->order, sizeof(query->order), "%s", name);
    query->descends = descends;
    query->most = (int64_t)most;
}

void query_clear(struct query *query)
{
    for (enum filter filter = 0; filter < NFILTERS; filter++) {
        struct values *values = &query->filters[filter];
        for (size_t i = 0; i < values->count; i++)
            free(values->items[i]);
        free(values->items);
        *values = (struct values){0};
    }
}

static const char *field_name(int index)
{
    return index < NFIELDS ? row_fields[index].name : NULL;
}

static const char *quantity_name(int index)
{
    return index < NQUANTITIES ? quantities[index].name : NULL;
}

static json_t *set_to_json(bit_set set, const char *(*name_of)(int))
{
    json_t *names = json_array();
    for (int i = 0; name_of(i); i++) {
        if (set & BIT(i) && json_array_append_new(names, json_string(name_of(i))) < 0) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

/* A name need not be UTF-8, so '%' and the bytes above ASCII travel as %HH. */
static json_t *value_to_json(const char *value)
{
    char *text = malloc(3 * strlen(value) + 1), *end = text;
    if (!text)
        return NULL;
    for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++) {
        if (*byte == '%' || *byte > 0x7f)
            end += sprintf(end, "%%%02X", *byte);
        else
            *end++ = (char)*byte;
    }
    json_t *json = json_stringn(text, (size_t)(end - text));
    free(text);
    return json;
}

static int put_members(json_t *json, const struct query *query)
{
    int failed = json_object_set_new(json, "kind", json_string(kind_names[query->kind]));
    failed |= json_object_set_new(json, "fields", set_to_json(query->fields, field_name));
    failed |=
        json_object_set_new(json, "quantities", set_to_json(query->quantities, quantity_name));
    if (*query->order)
        failed |= json_object_set_new(json, "order", json_string(query->order));
    for (const struct scalar *scalar = scalars; scalar->name; scalar++) {
        const void *member = (const char *)query + scalar->offset;
        if (scalar->is_flag && *(const bool *)member)
            failed |= json_object_set_new(json, scalar->name, json_true());
        else if (!scalar->is_flag && *(const int64_t *)member)
            failed |=
                json_object_set_new(json, scalar->name, json_integer(*(const int64_t *)member));
    }
    for (enum filter filter = 0; filter < NFILTERS; filter++) {
        const struct values *values = &query->filters[filter];
        if (values->count == 0)
            continue;
        json_t *list = json_array();
        for (size_t i = 0; i < values->count; i++)
            failed |= json_array_append_new(list, value_to_json(values->items[i]));
        failed |= json_object_set_new(json, filter_names[filter], list);
    }
    return failed;
}

char *query_to_json(const struct query *query, struct error *error)
{
    json_t *json = json_object();
    char *text = put_members(json, query) == 0 ? json_dumps(json, JSON_COMPACT) : NULL;
    json_decref(json);
    if (!text) {
        fail(error, "out of memory");
    } else if (strlen(text) > QUERY_MAX_SIZE) {
        fail(error, "the query is larger than %d bytes: ask for less at a time", QUERY_MAX_SIZE);
        free(text);
        return NULL;
    }
    return text;
}

static int unknown(const char *what, const char *name, struct error *error)
{
    return fail(error, "the server knows no %s '%.60s': it may be older than the client", what,
                name ? name : "");
}

static int names_from_json(bit_set *set, struct name_list *list, const json_t *names,
                           const char *(*name_of)(int), struct error *error)
{
    if (!json_is_array(names) || json_array_size(names) > QUERY_MAX_NAMES)
        return fail(error, "a query's fields and quantities are lists of at most %d names",
                    QUERY_MAX_NAMES);
    for (; list->count < json_array_size(names); list->count++) {
        const char *name = json_string_value(json_array_get(names, list->count));
        int index = 0;
        if (!name)
            return fail(error, "a query's fields and quantities are lists of names");
        while (name_of(index) && strcmp(name_of(index), name) != 0)
            index++;
        if (name_of(index) && *set & BIT(index))
            return fail(error, "a query names '%s' twice", name);
        list->indexes[list->count] = name_of(index) ? index : -1;
        *set |= name_of(index) ? BIT(index) : 0;
    }
    return 0;
}

static int add_from_json(struct query *query, enum filter filter, const char *text,
                         struct error *error)
{
    char *value = malloc(strlen(text) + 1), *end = value;
    if (!value)
        return fail(error, "out of memory");
    for (; *text; text++) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *end++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        } else {
            *end++ = *text;
        }
    }
    *end = '\0';
    int result = query_add(query, filter, value, error);
    free(value);
    return result;
}

static int filter_from_json(struct query *query, enum filter filter, const json_t *list,
                            struct error *error)
{
    if (!json_is_array(list))
        return fail(error, "a query's %s are a list of strings", filter_names[filter]);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            return fail(error, "a query's %s are a list of strings", filter_names[filter]);
        if (add_from_json(query, filter, text, error) < 0)
            return -1;
    }
    return 0;
}

static int scalar_from_json(struct query *query, const struct scalar *scalar, const json_t *json,
                            struct error *error)
{
    void *member = (char *)query + scalar->offset;
    json_int_t number = json_integer_value(json);
    if (scalar->is_flag && json_is_boolean(json))
        *(bool *)member = json_is_true(json);
    else if (!scalar->is_flag && json_is_integer(json) && number > -MAX_TIME && number < MAX_TIME)
        *(int64_t *)member = number;
    else
        return fail(error, "a query's '%s' is %s", scalar->name,
                    scalar->is_flag ? "true or false" : "a whole number of at most 12 digits");
    return 0;
}

static int member_from_json(struct query *query, struct query_columns *columns, const char *name,
                            const json_t *json, struct error *error)
{
    if (strcmp(name, "kind") == 0) {
        const char *kind = json_string_value(json);
        for (query->kind = 0; kind && query->kind < NQUERY_KINDS; query->kind++)
            if (strcmp(kind, kind_names[query->kind]) == 0)
                return 0;
        return unknown("kind of query", kind, error);
    }
    if (strcmp(name, "order") == 0 && json_is_string(json)) {
        snprintf(query->order, sizeof(query->order), "%s", json_string_value(json));
        return 0;
    }
    if (strcmp(name, "fields") == 0)
        return names_from_json(&query->fields, &columns->fields, json, field_name, error);
    if (strcmp(name, "quantities") == 0)
        return names_from_json(&query->quantities, &columns->quantities, json, quantity_name,
                               error);
    for (enum filter filter = 0; filter < NFILTERS; filter++)
        if (strcmp(name, filter_names[filter]) == 0)
            return filter_from_json(query, filter, json, error);
    for (const struct scalar *scalar = scalars; scalar->name; scalar++)
        if (strcmp(name, scalar->name) == 0)
            return scalar_from_json(query, scalar, json, error);
    return unknown("selection by", name, error);
}

/* An empty object of two bytes takes 250 once it is parsed. A query has only a few lists. */
static bool has_few_members(const char *text, size_t size)
{
    size_t count = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < size; i++) {
        if (is_quoted && text[i] == '\\')
            i++;
        else if (text[i] == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted)
            count += text[i] == '{' || text[i] == '[' || text[i] == ':';
    }
    return count <= MAX_MEMBERS;
}

int query_from_json(struct query *query, struct query_columns *columns, const char *text,
                    size_t size, struct error *error)
{
    *query = (struct query){0};
    columns->fields.count = columns->quantities.count = 0;
    if (size > QUERY_MAX_SIZE)
        return fail(error, "the query is larger than %d bytes", QUERY_MAX_SIZE);
    if (!has_few_members(text, size))
        return fail(error, "the query has more than %d members and lists", MAX_MEMBERS);
    json_error_t problem;
    json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    if (!json)
        return fail(error, "the query is not JSON: %s", problem.text);

    int result = json_is_object(json) ? 0 : fail(error, "the query is not a JSON object");
    for (void *at = json_object_iter(json); at && result == 0; at = json_object_iter_next(json, at))
        result = member_from_json(query, columns, json_object_iter_key(at),
                                  json_object_iter_value(at), error);
    json_decref(json);
    if (result < 0)
        query_clear(query);
    return result;
}
