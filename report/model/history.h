/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A user's runs of one job: the jobs of that name, an array's tasks among them. */
#ifndef JOBMETER_HISTORY_H
#define JOBMETER_HISTORY_H

#include "report/model/job_id.h"
#include "report/model/request.h"

/* Of the latest submissions, this many count. An array is one. */
#define HISTORY_SUBMISSIONS 20

/* One attempt of a job that has ended. Numbers that are not known are NAN. */
struct run {
    int64_t key, job_id, attempt;
    int64_t array_job_id, array_task_id;
    int64_t submit, end;
    enum ending ending;
    double nodes, cpus, gpus, busy_cpus, busy_share;
    double seconds, time_limit;
    double memory, memory_asked; /* bytes on a node */
    enum quality memory_quality;
    double energy; /* NAN unless it is whole */
    scope_set energy_scope;
};

/* All zero is empty. The caller frees the runs and the name. */
struct history {
    char *name;
    int64_t uid;
    struct run *runs; /* the latest submission first, after those that an id named */
    size_t count;
};

/* Whether Slurm gives that name to any job that was given none, so that it tells nothing. */
bool name_is_generic(const char *name);

/* The user's runs of exactly that name, within the window of seconds; 0 is no limit. */
int history_load_named(struct history *history, struct metrics *metrics, int64_t uid,
                       const char *name, int64_t start, int64_t end, struct error *error);

/* The runs of the job or array that the id names, first, and those of its owner under its name. */
int history_load_job(struct history *history, struct metrics *metrics, const char *id,
                     struct error *error);

void history_clear(struct history *history);

static inline bool runs_are_one_submission(const struct run *a, const struct run *b)
{
    return a->array_job_id > 0 ? a->array_job_id == b->array_job_id : a->key == b->key;
}

#endif
