/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs and idle time within a window, summed into a line for each user, account, node, day and so
 * on. A job that crosses the edge of the window or of a line's period is split in proportion to
 * time, so the lines, idle time included, add up to what the meters read. Where the source has
 * roll-ups of some of the window, their sums stand in for the rows. */
#ifndef JOBMETER_SUMMARY_H
#define JOBMETER_SUMMARY_H

#include "report/model/account_tree.h"
#include "report/model/calendar.h"
#include "report/model/findings.h"
#include "report/model/usage.h"

#define MAX_SUMMARY_KEYS 3
#define MAX_SUMMARY_LINES 200000
#define IDLE_LABEL "(idle)"
#define UNMEASURED_LABEL "(not measured)" /* summed like idle time, but apart from it */

enum summary_key {
    BY_USER,
    BY_ACCOUNT,
    BY_PARTITION,
    BY_QOS,
    BY_NAME,
    BY_ARRAY,
    /* Idle time has these too. */
    BY_NODE,
    BY_HOUR,
    BY_DAY,
    BY_MONTH,
    BY_YEAR,
    NSUMMARY_KEYS,
};

extern const char *const summary_key_names[NSUMMARY_KEYS];

enum summary_order {
    ORDER_NATURAL, /* by name; users, accounts, partitions, QOS or job names alone by their use */
    ORDER_WASTED_SECONDS,
    ORDER_WASTED_JOULES,
};

struct summary_line {
    const char *labels[MAX_SUMMARY_KEYS]; /* empty where the jobs have no such thing */
    bool is_idle;                         /* then keys that idle time lacks are IDLE_LABEL */
    struct usage usage;
    struct usage *idle;        /* of the same node or period, if those are the only keys; or NULL */
    struct usage *unmeasured;  /* likewise */
    struct findings *findings; /* by node or by array alone; or NULL */
    struct period period;      /* its hour, day, month or year, if that is a key */

    /* In a tree of accounts. */
    struct summary_line *parent, *first_child, *next_sibling;
    unsigned depth;
};

/* Set the members down to the first blank line, and leave the rest zero. */
struct summary {
    size_t nkeys;
    enum summary_key keys[MAX_SUMMARY_KEYS];
    enum summary_order order;
    struct metrics *metrics;
    struct needs needs; /* beyond the standard quantities */
    int64_t now_ms;
    bool is_tree;      /* by account alone: a line also has the jobs of the accounts below it */
    bool without_idle; /* even for an admin */
    /* Another summary to fill from the same rows, or NULL. Such a one is without_idle, has the
     * first's needs, and has neither nodes nor periods for keys. */
    struct summary *also;

    struct period window;
    size_t count;
    struct summary_line **lines;
    struct usage jobs, idle, unmeasured;
    struct usage total; /* of all three; only for quantities, and only if has_idle */
    bool has_idle, has_unmeasured;

    bool reads_idle, reads_unmeasured;
    bool is_of_chosen_nodes;
    struct account_tree accounts;
    struct node_index *node_index;
    void *index, *periods; /* trees of tsearch() */
};

/* Set the keys from a list such as "month,account". */
int summary_set_keys(struct summary *summary, const char *list, struct error *error);

/* Sum the jobs that the query selects, in its window, and put the lines in order. */
int summary_load(struct summary *summary, struct source *source, const struct query *jobs,
                 struct error *error);
void summary_clear(struct summary *summary);

/* What lines can be sorted by: one of the summary's keys, the number of jobs, or a metric. */
struct summary_sort {
    const struct metric *metric; /* or NULL */
    int key;                     /* without a metric: its place among the keys, or -1 for jobs */
    bool descends;
};

/* Read a name such as "-energy" before summary_load(), and add what it needs. */
int summary_read_sort(struct summary *summary, struct summary_sort *sort, const char *name,
                      struct error *error);

/* Reorder the lines. Those without a value, and idle time, come last. */
int summary_sort(struct summary *summary, const struct summary_sort *sort, struct error *error);

/* Put each line of a tree after its parent's, and keep the order of siblings. */
void summary_nest(struct summary *summary);

/* Put the lines of a summary that has been loaded in another order. */
void summary_reorder(struct summary *summary, enum summary_order order);

bool summary_has_key(const struct summary *summary, enum summary_key key);

/* Whether the hour, the day, the month or the year is a key. */
bool summary_is_by_period(const struct summary *summary);

/* The shortest period among its keys, if it has any. */
enum calendar_unit summary_unit(const struct summary *summary);

static inline bool summary_has_gpus(const struct summary *summary)
{
    return summary->jobs.held_gpu_seconds.value > 0;
}

/* Whether idle time has every key, and so is a column rather than lines of its own. */
bool summary_has_idle_column(const struct summary *summary);

/* What the lines are examined for: FINDINGS_NONE unless by node or by array alone. */
enum findings_kind summary_findings_kind(const struct summary *summary);

/* The query for a report that counts every attempt of the selected jobs that ran in the window. */
struct query summary_query(const struct query *jobs);

#endif
