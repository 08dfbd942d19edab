/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/summary/groups.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "cli/output/format.h"
#include "cli/output/nearest.h"
#include "cli/output/terminal.h"
#include "cli/rows/names.h"
#include "common/grow.h"

#define DATE_SIZE 16

const char *const group_key_names[NGROUP_KEYS] = {"user", "account", "partition", "array",
                                                  "node", "day",     "month"};

/* A day or a month of local time, which need not have a usual length. */
struct calendar_period {
    struct period period;
    char day[DATE_SIZE], month[DATE_SIZE];
};

bool groups_have_key(const struct groups *groups, enum group_key key)
{
    for (size_t i = 0; i < groups->nkeys; i++)
        if (groups->keys[i] == key)
            return true;
    return false;
}

static int add_key(struct groups *groups, const char *name, struct error *error)
{
    struct nearest nearest = {.typed = name};
    enum group_key key = 0;
    for (; key < NGROUP_KEYS && strcasecmp(name, group_key_names[key]) != 0; key++)
        nearest_offer(&nearest, group_key_names[key]);
    if (key == NGROUP_KEYS)
        return fail(error, "--by: jobs cannot be summed by '%s': did you mean %s?", name,
                    nearest.best);
    if (groups_have_key(groups, key))
        return 0;
    if (groups->nkeys == MAX_GROUP_KEYS)
        return fail(error, "--by takes at most %d keys", MAX_GROUP_KEYS);
    groups->keys[groups->nkeys++] = key;
    return 0;
}

int groups_set_keys(struct groups *groups, const char *list, struct error *error)
{
    for (const char *rest = list; *(rest += strspn(rest, ", ")); rest += strcspn(rest, ", ")) {
        char name[NAME_SIZE];
        snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, ", "), rest);
        if (add_key(groups, name, error) < 0)
            return -1;
    }
    return groups->nkeys ? 0 : fail(error, "--by needs a key, such as account or month");
}

bool groups_hold_idle(const struct groups *groups)
{
    for (size_t i = 0; i < groups->nkeys; i++)
        if (groups->keys[i] < BY_NODE)
            return false;
    return true;
}

enum findings_kind groups_findings_kind(const struct groups *groups)
{
    if (groups->nkeys == 1 && groups->keys[0] == BY_NODE)
        return FINDINGS_NODE;
    return groups->nkeys == 1 && groups->keys[0] == BY_ARRAY ? FINDINGS_ARRAY : FINDINGS_NONE;
}

void groups_require(const struct groups *groups, struct query *query)
{
    static const bit_set fields[NGROUP_KEYS] = {
        [BY_USER] = BIT(F_UID) | BIT(F_USER),
        [BY_ACCOUNT] = BIT(F_ACCOUNT),
        [BY_PARTITION] = BIT(F_PARTITION),
        [BY_ARRAY] = BIT(F_ARRAY_JOB_ID),
        [BY_NODE] = BIT(F_NODE),
    };
    query->fields |= USAGE_FIELDS;
    query->quantities |= USAGE_QUANTITIES;
    for (size_t i = 0; i < groups->nkeys; i++)
        query->fields |= fields[groups->keys[i]];
    findings_require(groups_findings_kind(groups), query);
}

static int compare_periods(const void *left, const void *right)
{
    const struct period *a = left, *b = right;
    return a->end_ms <= b->start_ms ? -1 : b->end_ms <= a->start_ms;
}

/* The nearest second, towards time + reach, of another local day or month. Searching for
 * it holds even where a change of the clocks skips or repeats midnight. */
static int64_t find_edge(int64_t time, int64_t reach, bool by_day)
{
    struct tm here, there;
    int64_t inside = time, outside = time + reach;
    localtime_r(&(time_t){time}, &here);
    while (llabs(outside - inside) > 1) {
        int64_t middle = inside + (outside - inside) / 2;
        localtime_r(&(time_t){middle}, &there);
        bool same = there.tm_mon == here.tm_mon && (!by_day || there.tm_mday == here.tm_mday);
        *(same ? &inside : &outside) = middle;
    }
    return outside;
}

static const struct calendar_period *period_at(struct groups *groups, int64_t time_ms)
{
    struct calendar_period *found,
        **node = tfind(&(struct period){time_ms, time_ms + 1}, &groups->periods, compare_periods);
    if (node)
        return *node;
    if (!(found = calloc(1, sizeof(*found))))
        return NULL;

    bool by_day = groups_have_key(groups, BY_DAY);
    int64_t time = time_ms / 1000, reach = (by_day ? 2 : 33) * 86400;
    struct tm local;
    localtime_r(&(time_t){time}, &local);
    strftime(found->day, DATE_SIZE, "%F", &local);
    strftime(found->month, DATE_SIZE, "%Y-%m", &local);
    found->period.start_ms = (find_edge(time, -reach, by_day) + 1) * 1000;
    found->period.end_ms = find_edge(time, reach, by_day) * 1000;
    node = tsearch(found, &groups->periods, compare_periods);
    if (!node || *node != found)
        free(found);
    return node && (*node)->period.end_ms > time_ms ? *node : NULL;
}

static int compare_labels(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    for (size_t i = 0; i < MAX_GROUP_KEYS && a->labels[i]; i++) {
        int order = strcmp(a->labels[i], b->labels[i]);
        if (order != 0)
            return order;
    }
    return a->is_idle - b->is_idle;
}

/* The labels are copied to the end of the same block. */
static struct group *group_create(const struct group *wanted, size_t nkeys)
{
    size_t size = sizeof(*wanted);
    for (size_t i = 0; i < nkeys; i++)
        size += strlen(wanted->labels[i]) + 1;
    struct group *group = calloc(1, size);
    if (!group)
        return NULL;
    group->is_idle = wanted->is_idle;
    char *next = (char *)(group + 1);
    for (size_t i = 0; i < nkeys; i++) {
        group->labels[i] = next;
        next = stpcpy(next, wanted->labels[i]) + 1;
    }
    return group;
}

static struct group *find_group(struct groups *groups, const struct group *wanted,
                                struct error *error)
{
    struct group *group = NULL, **node = tfind(wanted, &groups->index, compare_labels);
    if (node)
        return *node;
    if (groups->count == MAX_GROUPS) {
        fail(error,
             "the summary would have more than %d lines: give fewer keys or a shorter window",
             MAX_GROUPS);
        return NULL;
    }
    struct group **items = grow(groups->items, groups->count, sizeof(struct group *));
    if (items) {
        groups->items = items;
        group = group_create(wanted, groups->nkeys);
    }
    if (!group || !tsearch(group, &groups->index, compare_labels)) {
        free(group);
        fail(error, "out of memory");
        return NULL;
    }
    return groups->items[groups->count++] = group;
}

static const char *label_of(enum group_key key, const struct row *row,
                            const struct calendar_period *when, char number[FORMAT_SIZE])
{
    if (row->kind == ROW_IDLE && key < BY_NODE)
        return IDLE_LABEL;
    switch (key) {
    case BY_USER:
        return row_user_name(row);
    case BY_ACCOUNT:
        return row->account;
    case BY_PARTITION:
        return row->partition;
    case BY_ARRAY:
        return row->array_job_id > 0 ? format_integer(number, row->array_job_id) : "";
    case BY_NODE:
        return row->node;
    case BY_DAY:
        return when->day;
    default:
        return when->month;
    }
}

static int add_share(struct groups *groups, const struct row *row, struct period ran,
                     const struct calendar_period *when, double share, struct error *error)
{
    bool is_idle = row->kind == ROW_IDLE;
    char number[FORMAT_SIZE];
    struct group wanted; /* only its labels are read, and it is large */

    wanted.is_idle = is_idle && !groups_hold_idle(groups);
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
        wanted.labels[i] = i < groups->nkeys ? label_of(groups->keys[i], row, when, number) : NULL;
    struct group *group = find_group(groups, &wanted, error);
    if (!group)
        return -1;
    struct usage *usage = &group->usage;
    if (is_idle && !group->is_idle) {
        if (!group->idle && !(group->idle = calloc(1, sizeof(*group->idle))))
            return fail(error, "out of memory");
        usage = group->idle;
    }
    usage_add(usage, row, ran, share);
    return findings_add(&group->findings, groups_findings_kind(groups), row, share, error);
}

static int add_by_period(struct groups *groups, const struct row *row, struct period ran,
                         struct error *error)
{
    int64_t from = ran.start_ms > groups->window.start_ms ? ran.start_ms : groups->window.start_ms;
    do {
        const struct calendar_period *when = period_at(groups, from);
        if (!when)
            return fail(error, "out of memory");
        int64_t to = when->period.end_ms < groups->window.end_ms ? when->period.end_ms
                                                                 : groups->window.end_ms;
        if (add_share(groups, row, ran, when, share_within(ran.start_ms, ran.end_ms, from, to),
                      error) < 0)
            return -1;
        from = to;
    } while (from < ran.end_ms && from < groups->window.end_ms);
    return 0;
}

int groups_add(const struct row *row, void *arg, struct error *error)
{
    static const struct calendar_period any_time;
    struct groups *groups = arg;
    struct period ran = row_period(row, groups->now_ms);
    double share =
        share_within(ran.start_ms, ran.end_ms, groups->window.start_ms, groups->window.end_ms);
    if (share == 0)
        return 0;

    progress_update("jobs summed", (size_t)groups->jobs.jobs, 0);
    groups->has_idle |= row->kind == ROW_IDLE;
    usage_add(row->kind == ROW_IDLE ? &groups->idle : &groups->jobs, row, ran, share);
    usage_add(&groups->total, row, ran, share);
    if (groups_have_key(groups, BY_DAY) || groups_have_key(groups, BY_MONTH))
        return add_by_period(groups, row, ran, error);
    return add_share(groups, row, ran, &any_time, share, error);
}

struct ranking {
    const struct groups *groups;
    enum group_order order;
};

static int larger_first(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_sizes(const struct usage *a, const struct usage *b,
                         const struct ranking *ranking)
{
    int order = 0;
    if (ranking->order == ORDER_WASTED_JOULES)
        order = larger_first(a->wasted_energy.value, b->wasted_energy.value);
    if (ranking->order != ORDER_NATURAL)
        return order ? order : larger_first(a->unused_seconds, b->unused_seconds);
    if (ranking->groups->nkeys > 1 || ranking->groups->keys[0] >= BY_ARRAY)
        return 0;
    order = larger_first(usage_amount(a, Q_ENERGY).value, usage_amount(b, Q_ENERGY).value);
    return order ? order : larger_first(a->cpu_seconds, b->cpu_seconds);
}

/* What has no label follows what has one, and idle time follows that. */
static int rank_of_label(const struct group *group, size_t i, const struct groups *groups)
{
    return group->is_idle && groups->keys[i] < BY_NODE ? 2 : !*group->labels[i];
}

static int compare_groups(const void *left, const void *right, void *arg)
{
    const struct ranking *ranking = arg;
    const struct groups *groups = ranking->groups;
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = a->is_idle || b->is_idle ? 0 : compare_sizes(&a->usage, &b->usage, ranking);
    for (size_t i = 0; order == 0 && i < groups->nkeys; i++)
        if ((order = rank_of_label(a, i, groups) - rank_of_label(b, i, groups)) == 0)
            order = strverscmp(a->labels[i], b->labels[i]);
    return order;
}

int groups_finish(struct groups *groups, enum group_order order, struct error *error)
{
    if (groups->count == 0)
        return 0;
    qsort_r(groups->items, groups->count, sizeof(struct group *), compare_groups,
            &(struct ranking){groups, order});

    struct findings **all = calloc(groups->count, sizeof(struct findings *));
    size_t count = 0;
    if (!all)
        return fail(error, "out of memory");
    for (size_t i = 0; i < groups->count; i++)
        if (groups->items[i]->findings)
            all[count++] = groups->items[i]->findings;
    int result = findings_finish(groups_findings_kind(groups), all, count, error);
    free(all);
    return result;
}

static void group_destroy(void *item)
{
    struct group *group = item;
    findings_destroy(group->findings);
    free(group->idle);
    free(group);
}

void groups_clear(struct groups *groups)
{
    tdestroy(groups->index, group_destroy);
    tdestroy(groups->periods, free);
    free(groups->items);
}
