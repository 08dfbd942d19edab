/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/selection.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "report/format.h"
#include "report/model/filters.h"
#include "report/timespec.h"

enum {
    OPTION_NAME = OPTION_NO_LETTER + 100,
    OPTION_WHOLE_HETJOB,
};

#define STATE_CHOICE(brief, name) name " "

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
    {"state", 's', "LIST", "jobs that were in these states in the window",
     JOB_STATES(STATE_CHOICE)},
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
    } lists[] = {
        {'j', FILTER_ID},      {'u', FILTER_UID},        {'g', FILTER_GID},
        {'A', FILTER_ACCOUNT}, {'r', FILTER_PARTITION},  {'q', FILTER_QOS},
        {'W', FILTER_WCKEY},   {'C', FILTER_CONSTRAINT}, {'s', FILTER_STATE},
        {'M', FILTER_CLUSTER}, {'N', FILTER_NODE},       {OPTION_NAME, FILTER_NAME},
    };
    for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); i++)
        if (lists[i].key == option->key)
            return filter_add_list(query, lists[i].filter, option->value, error);

    switch (option->key) {
    case 'S':
        return time_parse(option->value, now, &query->start, error);
    case 'E':
        return time_parse(option->value, now, &query->end, error);
    case 'i':
        return filter_read_range(&query->limits[LIMIT_NNODES], option->value, error);
    case 'I':
        return filter_read_range(&query->limits[LIMIT_CPUS], option->value, error);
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
