/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys of a window's jobs, found in an index and put in order before any row is read. The rows
 * then go out as they are read, in under half the time that SQLite takes to read and sort them.
 *
 * A statement reads them from the table JOB_KEYS_TABLE, which has two columns:
 *   job_key      a row of jobs; each comes once
 *   may_repeat   0 if no other row among them has the same job id */
#ifndef JOBMETER_JOB_KEYS_H
#define JOBMETER_JOB_KEYS_H

#include "store/store.h"

#define JOB_KEYS_TABLE "job_keys(?1)"

/* What is noted of each job, in a statement over the table jobs: to put them in sacct's order, or
 * in that of their rows. The first is all in the index jobs_by_time. */
#define JOB_KEYS_IN_ORDER                                                                          \
    "id, time_first - (time_first - coalesce(time_submit, time_start)) AS submitted,"              \
    " array_job_id, array_task_id, job_id"
#define JOB_KEYS_NOTE_IN_ORDER "note_job(?1, id, submitted, array_job_id, array_task_id, job_id)"
#define JOB_KEYS_NOTE "note_job(?1, id)"

/* They take 32 bytes each while they are sorted, and then 8. */
#define MAX_JOB_KEYS (1 << 18)

struct job_keys;

/* Run a statement that selects one of the notes above, and hold the database's state until the keys
 * are destroyed. NULL for over MAX_JOB_KEYS, and for any failure, which the caller's own statement
 * will meet too. */
struct job_keys *job_keys_collect(struct store *store, const char *statement);

/* The statement must be finalized before the keys are destroyed. */
void job_keys_bind(struct job_keys *keys, sqlite3_stmt *statement);
void job_keys_destroy(struct job_keys *keys);

#endif
