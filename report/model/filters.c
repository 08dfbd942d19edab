/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/filters.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/hostlist.h"
#include "report/format.h"
#include "report/model/source.h"
#include "report/nearest.h"

#define MAX_ID_RANGE 10000
#define STATE_NAMES(brief, name) {brief, name},

typedef int item_adder(struct query *query, enum filter filter, const char *item,
                       struct error *error);

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* -1 if this machine does not know the name. */
static int64_t find_owner(const char *name, bool is_group)
{
    char *buffer = malloc(MAX_NAME_ENTRY);
    struct passwd *user = NULL, user_entry;
    struct group *group = NULL, group_entry;

    if (buffer && is_group)
        getgrnam_r(name, &group_entry, buffer, MAX_NAME_ENTRY, &group);
    else if (buffer)
        getpwnam_r(name, &user_entry, buffer, MAX_NAME_ENTRY, &user);
    free(buffer);
    return user ? (int64_t)user->pw_uid : group ? (int64_t)group->gr_gid : -1;
}

static int add_owner(struct query *query, enum filter filter, const char *name, struct error *error)
{
    if (is_number(name))
        return query_add(query, filter, name, error);
    int64_t id = find_owner(name, filter == FILTER_GID);
    if (id >= 0)
        return query_add(query, filter, format_integer(SCRATCH, id), error);
    return fail(error, "this machine knows no %s '%.60s': check the name, or give the number",
                filter == FILTER_UID ? "user" : "group", name);
}

static int add_state(struct query *query, enum filter filter, const char *name, struct error *error)
{
    static const char *const states[][2] = {JOB_STATES(STATE_NAMES)};
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < sizeof(states) / sizeof(*states); i++) {
        if (strcasecmp(name, states[i][0]) == 0 || strcasecmp(name, states[i][1]) == 0)
            return query_add(query, filter, states[i][1], error);
        nearest_offer(&nearest, states[i][1]);
    }
    return fail(error, "'%.60s' is not a job state%s", name,
                HINT_OR_CHOICES(&nearest, ": did you mean ", "?"));
}

struct host_adder {
    struct query *query;
    enum filter filter;
    struct error *error;
};

static int add_host(const char *host, void *arg)
{
    const struct host_adder *adder = arg;
    return query_add(adder->query, adder->filter, host, adder->error) < 0;
}

static int add_hosts(struct query *query, enum filter filter, const char *list, struct error *error)
{
    int result = hostlist_each(list, add_host, &(struct host_adder){query, filter, error});
    if (result < 0)
        return fail(error, "'%.60s' is not a list of nodes, such as n[01-04,7]", list);
    return -result;
}

/* The length of the first item. Separators between brackets belong to it. */
static size_t item_length(const char *list, const char *separators)
{
    size_t length = 0;
    for (bool is_inside = false; list[length] && (is_inside || !strchr(separators, list[length]));
         length++)
        is_inside = list[length] == '[' || (is_inside && list[length] != ']');
    return length;
}

/* A list often comes from another command, with one item on each line. */
static const char *separators_of(enum filter filter)
{
    switch (filter) {
    case FILTER_NAME:
        return ",";
    case FILTER_ID:
    case FILTER_NODE:
    case FILTER_PARTITION:
    case FILTER_STATE:
    case FILTER_CLUSTER:
        return ", \t\n";
    default:
        return ",\t\n";
    }
}

/* Slurm allows blanks in these names, so "a b" may be one or two. */
static int add_words(struct query *query, enum filter filter, const char *item, struct error *error)
{
    int result = query_add(query, filter, item, error);
    for (const char *rest = item; result == 0 && strchr(item, ' ') && *(rest += strspn(rest, " "));
         rest += strcspn(rest, " ")) {
        char *word = strndup(rest, strcspn(rest, " "));
        result = word ? query_add(query, filter, word, error) : fail(error, "out of memory");
        free(word);
    }
    return result;
}

static int add_list(struct query *query, enum filter filter, const char *list, item_adder *add,
                    struct error *error)
{
    size_t before = query->filters[filter].count;
    const char *separators = separators_of(filter);
    for (const char *rest = list; *(rest += strspn(rest, separators));) {
        const char *start = rest, *end = rest += item_length(rest, separators);
        while (filter != FILTER_NAME && start < end && isspace((unsigned char)*start))
            start++;
        while (filter != FILTER_NAME && start < end && isspace((unsigned char)end[-1]))
            end--;
        if (start == end)
            continue;
        char *item = strndup(start, (size_t)(end - start));
        int result = item ? add(query, filter, item, error) : fail(error, "out of memory");
        free(item);
        if (result < 0)
            return -1;
    }
    /* An unset shell variable must not select everything. */
    if (query->filters[filter].count == before)
        return fail(error, "the list is empty");
    return 0;
}

/* "10-14" is each of those ids. */
static int add_id(struct query *query, enum filter filter, const char *item, struct error *error)
{
    const char *dash = item + strspn(item, "0123456789");
    if (dash == item || *dash != '-' || !is_number(dash + 1))
        return query_add(query, filter, item, error);

    long long first = strtoll(item, NULL, 10), last = strtoll(dash + 1, NULL, 10);
    if (first < 1 || first > last || last > UINT32_MAX || last - first >= MAX_ID_RANGE)
        return fail(error, "'%.60s' is not a range of 1 to %d job ids, such as 10-14", item,
                    MAX_ID_RANGE);
    int result = 0;
    for (long long id = first; result == 0 && id <= last; id++)
        result = query_add(query, filter, format_integer(SCRATCH, id), error);
    query->has_id_range = true;
    return result;
}

int filter_add_list(struct query *query, enum filter filter, const char *list, struct error *error)
{
    item_adder *const adders[NFILTERS] = {
        [FILTER_ID] = add_id,         [FILTER_UID] = add_owner,  [FILTER_GID] = add_owner,
        [FILTER_ACCOUNT] = add_words, [FILTER_QOS] = add_words,  [FILTER_WCKEY] = add_words,
        [FILTER_STATE] = add_state,   [FILTER_NODE] = add_hosts,
    };
    return add_list(query, filter, list, adders[filter] ? adders[filter] : query_add, error);
}

int filter_add_recorded_users(struct query *query, const char *list, struct error *error)
{
    struct query trial = {0};
    bool are_known = filter_add_list(&trial, FILTER_UID, list, NULL) == 0;

    query_clear(&trial);
    return filter_add_list(query, are_known ? FILTER_UID : FILTER_USER, list, error);
}

static bool take_count(const char **text, int64_t *count)
{
    char *end;
    if (!isdigit((unsigned char)**text) || (*count = strtoll(*text, &end, 10)) > INT32_MAX)
        return false;
    int shift = tolower((unsigned char)*end) == 'k'   ? 10
                : tolower((unsigned char)*end) == 'm' ? 20
                                                      : 0;
    *count <<= shift;
    *text = end + (shift > 0);
    return *count <= INT32_MAX;
}

int filter_read_range(struct range *range, const char *text, struct error *error)
{
    const char *rest = text;
    bool valid = take_count(&rest, &range->min);
    range->max = range->min;
    if (valid && *rest == '-') {
        range->max = INT32_MAX;
        valid = !*++rest || take_count(&rest, &range->max);
    }
    if (!valid || *rest || range->min > range->max || range->max == 0)
        return fail(error, "'%.60s' is not a count or a range, such as 4 or 2-8", text);
    return 0;
}
