/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/selection.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/hostlist.h"
#include "report/format.h"
#include "report/nearest.h"
#include "report/timespec.h"

enum {
    OPTION_NAME = OPTION_NO_LETTER + 100,
    OPTION_WHOLE_HETJOB,
};

/* X(short name, name) */
#define MAX_ID_RANGE 10000
#define STATES(X)                                                                                  \
    X("BF", "BOOT_FAIL")                                                                           \
    X("CA", "CANCELLED")                                                                           \
    X("CD", "COMPLETED")                                                                           \
    X("DL", "DEADLINE")                                                                            \
    X("F", "FAILED")                                                                               \
    X("NF", "NODE_FAIL")                                                                           \
    X("OOM", "OUT_OF_MEMORY")                                                                      \
    X("PD", "PENDING")                                                                             \
    X("PR", "PREEMPTED")                                                                           \
    X("R", "RUNNING")                                                                              \
    X("RQ", "REQUEUED")                                                                            \
    X("RS", "RESIZING")                                                                            \
    X("RV", "REVOKED")                                                                             \
    X("S", "SUSPENDED")                                                                            \
    X("TO", "TIMEOUT")                                                                             \
    X("UN", "UNKNOWN")
#define STATE_CHOICE(brief, name) name " "
#define STATE_NAMES(brief, name) {brief, name},

const struct command_option selection_options[] = {
    {"jobs", 'j', "IDS", "these jobs or steps: 12, 12.batch, 12_3, 12_[1-5], 12+1", NULL},
    {"user", 'u', "USERS", "these users' jobs", NULL},
    {"uid", 'u', "USERS", NULL, NULL},
    {"allusers", 'a', NULL, "the jobs of all users that you may see", NULL},
    {"accounts", 'A', "LIST", "jobs of these accounts", NULL},
    {"group", 'g', "LIST", "jobs of these groups", NULL},
    {"gid", 'g', "LIST", NULL, NULL},
    {"partition", 'r', "LIST", "jobs in these partitions", NULL},
    {"qos", 'q', "LIST", "jobs with these qualities of service", NULL},
    {"state", 's', "LIST", "jobs that were in these states in the window", STATES(STATE_CHOICE)},
    {"starttime", 'S', "TIME", "the window's start: 2026-03-02T14:30, 03/02, 14:30, now-2days",
     "today yesterday midnight noon now"},
    {"endtime", 'E', "TIME", "the window's end", "today yesterday midnight noon now"},
    {"nodelist", 'N', "NODES", "jobs that ran on any of these nodes", NULL},
    {"name", OPTION_NAME, "LIST", "jobs with these names", NULL},
    {"nnodes", 'i', "MIN[-MAX]", "jobs of that many nodes", NULL},
    {"ncpus", 'I', "MIN[-MAX]", "jobs of that many CPUs", NULL},
    {"timelimit-min", 'k', "LIMIT", "jobs with that time limit, or with -K at least that", NULL},
    {"timelimit-max", 'K', "LIMIT", "jobs with at most that time limit", NULL},
    {"constraints", 'C', "LIST", "jobs that asked for all these features", NULL},
    {"wckeys", 'W', "LIST", "jobs with these workload keys", NULL},
    {"clusters", 'M', "LIST", "jobs of these clusters; a server holds one", NULL},
    {"cluster", 'M', "LIST", NULL, NULL},
    {"allclusters", 'L', NULL, "undo -M", NULL},
    {"whole-hetjob", OPTION_WHOLE_HETJOB, "[yes|no]",
     "whether an id selects all of a heterogeneous job", "yes no"},
    {0},
};

typedef int item_adder(struct query *query, enum filter filter, const char *item,
                       struct error *error);

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static int add_owner(struct query *query, enum filter filter, const char *name, struct error *error)
{
    const struct passwd *user;
    const struct group *group;
    if (is_number(name))
        return query_add(query, filter, name, error);
    if (filter == FILTER_UID && (user = getpwnam(name)))
        return query_add(query, filter, format_integer(SCRATCH, user->pw_uid), error);
    if (filter == FILTER_GID && (group = getgrnam(name)))
        return query_add(query, filter, format_integer(SCRATCH, group->gr_gid), error);
    return fail(error, "this machine knows no %s '%.60s': check the name, or give the number",
                filter == FILTER_UID ? "user" : "group", name);
}

static int add_state(struct query *query, enum filter filter, const char *name, struct error *error)
{
    static const char *const states[][2] = {STATES(STATE_NAMES)};
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < sizeof(states) / sizeof(*states); i++) {
        if (strcasecmp(name, states[i][0]) == 0 || strcasecmp(name, states[i][1]) == 0)
            return query_add(query, filter, states[i][1], error);
        nearest_offer(&nearest, states[i][1]);
    }
    return fail(error, "'%.60s' is not a job state%s", name,
                HINT(&nearest, ": did you mean ", "?"));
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

int selection_add_ids(struct query *query, const char *list, struct error *error)
{
    return add_list(query, FILTER_ID, list, add_id, error);
}

int selection_add_nodes(struct query *query, const char *list, struct error *error)
{
    return add_list(query, FILTER_NODE, list, add_hosts, error);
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

static int read_range(struct range *range, const char *text, struct error *error)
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

static int read_whole_hetjob(struct query *query, const char *value, struct error *error)
{
    query->whole_hetjob = !value || !strcasecmp(value, "yes") || !strcasecmp(value, "y");
    query->no_hetjob = value && (!strcasecmp(value, "no") || !strcasecmp(value, "n"));
    if (!query->whole_hetjob && !query->no_hetjob)
        return fail(error, "'%.60s' is neither yes nor no", value);
    return 0;
}

static bool means_all(const struct given_option *option)
{
    if (option->key == 'u' || option->key == 'M')
        return strcmp(option->value, "-1") == 0 ||
               (option->key == 'M' && strcasecmp(option->value, "all") == 0);
    return option->key == 'a' || option->key == 'L';
}

/* Of -a and -u, or of -L and -M, the last decides. */
static bool wants_all(const struct invocation *invocation, int all_key, int list_key)
{
    bool all = false;
    for (size_t i = 0; i < invocation->noptions; i++)
        if (invocation->options[i].key == all_key || invocation->options[i].key == list_key)
            all = means_all(&invocation->options[i]);
    return all;
}

static int read_option(struct query *query, const struct given_option *option, time_t now,
                       struct error *error)
{
    static const struct {
        int key;
        enum filter filter;
        item_adder *add;
    } lists[] = {
        {'j', FILTER_ID, add_id},           {'u', FILTER_UID, add_owner},
        {'g', FILTER_GID, add_owner},       {'A', FILTER_ACCOUNT, add_words},
        {'r', FILTER_PARTITION, query_add}, {'q', FILTER_QOS, add_words},
        {'W', FILTER_WCKEY, add_words},     {'C', FILTER_CONSTRAINT, query_add},
        {'s', FILTER_STATE, add_state},     {'M', FILTER_CLUSTER, query_add},
        {'N', FILTER_NODE, add_hosts},      {OPTION_NAME, FILTER_NAME, query_add},
    };
    for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); i++)
        if (lists[i].key == option->key)
            return add_list(query, lists[i].filter, option->value, lists[i].add, error);

    switch (option->key) {
    case 'S':
        return time_parse(option->value, now, &query->start, error);
    case 'E':
        return time_parse(option->value, now, &query->end, error);
    case 'i':
        return read_range(&query->limits[LIMIT_NNODES], option->value, error);
    case 'I':
        return read_range(&query->limits[LIMIT_CPUS], option->value, error);
    case 'k':
        return timelimit_parse(option->value, &query->limits[LIMIT_TIMELIMIT].min, error);
    case 'K':
        return timelimit_parse(option->value, &query->limits[LIMIT_TIMELIMIT].max, error);
    case OPTION_WHOLE_HETJOB:
        return read_whole_hetjob(query, option->value, error);
    default:
        return 0;
    }
}

int selection_read(struct query *query, const struct invocation *invocation, time_t now,
                   struct error *error)
{
    bool all_users = wants_all(invocation, 'a', 'u');
    bool all_clusters = wants_all(invocation, 'L', 'M');

    for (size_t i = 0; i < invocation->noptions; i++) {
        const struct given_option *option = &invocation->options[i];
        struct error cause;
        if (means_all(option) || (option->key == 'u' && all_users) ||
            (option->key == 'M' && all_clusters))
            continue;
        if (read_option(query, option, now, &cause) < 0)
            return fail(error, "--%s: %s", option->name, cause.text);
    }
    struct range *timelimit = &query->limits[LIMIT_TIMELIMIT];
    if (timelimit->max == 0)
        timelimit->max = timelimit->min;
    return 0;
}

int selection_check_window(const struct query *query, struct error *error)
{
    char start[TIME_SIZE], end[TIME_SIZE];
    if (query->end == 0 || query->start <= query->end)
        return 0;
    return fail(error, "the window starts at %s, after its end at %s: give an earlier -S",
                time_format(start, query->start, NULL), time_format(end, query->end, NULL));
}

static void default_window(struct query *query, time_t now)
{
    bool has_ids = query->filters[FILTER_ID].count > 0;
    if (query->filters[FILTER_STATE].count > 0) {
        if (!query->start && !has_ids)
            query->start = now;
        if (!query->end)
            query->end = query->start;
    } else if (!query->start && !has_ids) {
        time_parse("midnight", now, &query->start, NULL);
    } else if (!query->end && has_ids) {
        return; /* no end, so that a job shows even if its clock is ahead of ours */
    }
    if (!query->end)
        query->end = now;
    /* The end is outside the window, yet an instant must be inside it, and so must now. */
    if (query->end == query->start || query->end == now)
        query->end++;
}

int selection_defaults(struct query *query, const struct invocation *invocation, time_t now,
                       struct error *error)
{
    default_window(query, now);
    if (selection_check_window(query, error) < 0)
        return -1;
    if (getuid() == 0 || wants_all(invocation, 'a', 'u') || query->filters[FILTER_UID].count ||
        query->filters[FILTER_ID].count || query->filters[FILTER_NODE].count)
        return 0;
    return query_add(query, FILTER_UID, format_integer(SCRATCH, getuid()), error);
}
