/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The SQL that picks a query's rows. What a viewer may see is decided in these statements, and for
 * nodes' reports in cursor.c and fleet_rows.c. Each function appends a statement's text from FROM
 * on. */
#ifndef JOBMETER_SELECT_H
#define JOBMETER_SELECT_H

#include "store/query/cursor.h"
#include "store/query/job_keys.h"
#include "store/query/jobref.h"
#include "store/query/rollup_choice.h"
#include "store/recent/view.h"

/* The cluster's name at a time, and that of a row of jobs. */
#define CLUSTER_AT(time)                                                                           \
    "coalesce((SELECT name FROM former_clusters WHERE until > " time                               \
    " ORDER BY until), (SELECT value FROM meta WHERE key = 'cluster'))"
#define CLUSTER_SQL CLUSTER_AT("coalesce(time_submit, time_start)")

struct selection {
    const struct query *query;
    struct jobrefs refs;          /* the query's ids */
    struct jobrefs jobs;          /* those, merged */
    struct rollup_choice rollups; /* whose members are not selected */
    struct job_keys *keys;        /* from select_job_keys(); NULL if there are none */
    char *first_keys;             /* those of select_first_ended(), with commas; or NULL */
    struct viewer viewer;
    int64_t sole_uid; /* the one user whose jobs can be in the answer, or ANY_USER */
    bool is_format_1; /* the database is release 0.1.0's, and has not been migrated */
};

/* The whole statement for job_keys_collect(), which the caller frees with sqlite3_free(). NULL if
 * the query is not for a window. */
char *select_job_keys(const struct selection *selection);

/* Jobs, as j, by sacct's rules and in its order. The filter by node passes every job of several
 * nodes, whose list the caller must expand. The selection's keys, if any, must be bound. */
void select_jobs(sqlite3_str *sql, const struct selection *selection);

/* Whether the query wants only the first jobs by some column. If so, select_uncut() gives the
 * selection of all of them, which points to *query, and select_first_ended() the table of the ids
 * of the first among those that have ended. */
bool select_is_cut(const struct selection *selection);
struct selection select_uncut(const struct selection *selection, struct query *query);
void select_first_ended(sqlite3_str *sql, const struct selection *all, const struct query *cut);

/* The rows that belong to the job whose key is the statement's parameter. Only a key that came
 * from select_jobs() may be bound. */
void select_steps(sqlite3_str *sql, const struct selection *selection);
void select_records(sqlite3_str *sql, const struct selection *selection);
void select_place(sqlite3_str *sql, const struct selection *selection);
void select_series(sqlite3_str *sql, const struct selection *selection);
void select_devices(sqlite3_str *sql, const struct selection *selection);
void select_live(sqlite3_str *sql, const struct selection *selection);

/* Idle time would tell when others' jobs ran and what they used, so it is for admins. It
 * passes all rows of the window's first hour, since the server may hold a later end for them. */
void select_idle(sqlite3_str *sql, const struct selection *selection);

/* A node's rates would show the job that has it alone. So for anyone but an admin the filter by
 * node does not count, and the caller must sum the rows. */
void select_nodes(sqlite3_str *sql, const struct selection *selection);

/* The sums of the chosen roll-ups, of the jobs that select_jobs() would pass. */
void select_sums(sqlite3_str *sql, const struct selection *selection);

/* A parent's sum would mislead whoever sees only some of its jobs, and Slurm may keep accounts
 * private. So these are for admins, and for the parent's coordinators. */
void select_accounts(sqlite3_str *sql, const struct selection *selection);

/* These are for everyone. Definitions come from the site's files of groups. */
void select_cluster(sqlite3_str *sql, const struct selection *selection);
void select_definitions(sqlite3_str *sql, const struct selection *selection);

#endif
