/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a summary by node says of each node against its siblings, and what one by array says of
 * the spread of its tasks. */
#ifndef JOBMETER_FINDINGS_H
#define JOBMETER_FINDINGS_H

#include "store/node_problems.h"
#include "store/query/query.h"

#define FIRST_RECORD_SECONDS 10 /* for which a first record may be on its way */
#define MAX_FIGURES 6
#define NOTE_SIZE 320

enum findings_kind {
    FINDINGS_NONE,
    FINDINGS_NODE,
    FINDINGS_ARRAY,
};

/* A list of these ends with {0}. */
struct finding_column {
    const char *name;
    const char *heading; /* NULL if it is only for programs */
    const char *unit;
};

struct task {
    int64_t id;
    double seconds, joules; /* NAN unless they are of the whole task */
    double excess;          /* not 0 for an outlier: see spread_excess() */
    bool by_energy;
};

struct findings {
    double figures[MAX_FIGURES]; /* NAN if not known */
    char note[NOTE_SIZE];        /* empty if nothing stands out */

    /* An array's tasks; after findings_finish(), only its outliers, the farthest first. */
    int64_t array_id;
    struct task *tasks;
    size_t ntasks;
    size_t nfailed;
    int64_t first_failed;
    char first_failure[NAME_SIZE]; /* its state */

    /* A node's: nodes with equal hardware are siblings. Its figures are quotients. */
    char hardware[3 * NAME_SIZE];
    int64_t hardware_ms; /* the end of the job that tells of it; 0 if only idle time does */
    double divisors[MAX_FIGURES];
    double excesses[MAX_FIGURES]; /* as spread_excess() gives them, where they are a fault */
    bool did_other_work;
    double job_seconds, unmeasured_seconds; /* those of jobs that it sent no record of */
};

const struct finding_column *findings_columns(enum findings_kind kind);
void findings_require(enum findings_kind kind, struct query *query);

/* Take in a share of a row. Creates the findings when there is first something to keep. */
int findings_add(struct findings **findings, enum findings_kind kind, const struct row *row,
                 double share, struct error *error);

/* Work out the figures and notes. Reorders the list. */
int findings_finish(enum findings_kind kind, struct findings **all, size_t count,
                    struct error *error);

void findings_destroy(struct findings *findings);

/* The two kinds, in siblings.c and outliers.c. The scratch has room for each node or task. */
void siblings_add(struct findings *node, const struct row *row, double share);
void siblings_merge(struct findings *node, const struct findings *more, const struct row *sum);
void siblings_compare(struct findings **nodes, size_t count, double *scratch);
bool siblings_lacks_record(const struct row *job_node);
void siblings_describe(char out[NOTE_SIZE], const struct findings *node, enum node_problem problem);
int outliers_add(struct findings *array, const struct row *row, struct error *error);
void outliers_find(struct findings *array, double *scratch);

#endif
