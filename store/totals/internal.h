/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's and its steps' totals: their records, set against what Slurm says there should be.
 * store/allocation.c works out their time and size, and store/job_sum.c how much of a job its
 * records cover. Failures stay in store->sql. */
#ifndef JOBMETER_TOTALS_INTERNAL_H
#define JOBMETER_TOTALS_INTERNAL_H

#include "store/internal.h"
#include "store/job_sum.h"

#define NO_RECORD "some nodes sent no record"
#define NO_STEP_RECORD "a step has no record"

/* Of a row of hardware, as h. */
#define THREADS_PER_CORE "1.0 * h.cpus / h.cores"

#define BEFORE_ALL_STEPS ((int64_t)INT32_MIN - 1) /* as a step's id */

struct job {
    struct store *store;
    int64_t id;
    enum fact_source source;
    struct grant grant;
    bool is_earlier_size;
    bool had_nodes;
    bool is_heterogeneous;
    bool has_all_steps; /* sacct has listed every step that the job ran */
    bool has_steps;
    bool skips_numbers; /* of steps */
    /* Those that counted all through an extern step, and so have counted the job's steps. */
    int64_t nodes_watched;
    double longest_step;
    int64_t widest_step;
    double smt_seconds;
    struct job_sum sum;
    struct record_span *spans;
    size_t nspans;
};

struct step {
    int64_t id;
    bool stale;
    bool end_told; /* by sacct */
    enum fact_source source;
    struct grant grant;
    struct total sum;
    struct extent extent;
    char group[NAME_SIZE];
    int wait_status; /* the highest; -1 if any record lacks one */
};

static inline void limit_by_lag(struct amounts *total, double missing)
{
    if (missing > 0)
        amounts_limit(total, false, 1 - missing,
                      "some nodes' last reports are older than the others'");
}

/* rows.c */

/* False if there is no such row. Otherwise the caller frees the spans. */
bool totals_read_job(struct job *job, struct store *store, int64_t id);

/* Go on to the step after step->id. False if there is none. */
bool totals_next_step(struct job *job, struct step *step);

/* For a job that has no record: those of its first node, or 1. */
double totals_threads_per_core(struct job *job);

/* The allocation and the total may be NULL. */
void totals_write_step(struct job *job, const struct step *step, const struct allocation *given,
                       const struct amounts *total);
void totals_write_job(struct job *job, const struct extent *extent, const struct allocation *given,
                      const struct amounts *total);

/* step.c */

/* Add the step's records and losses to the job, and write its own totals if they are stale. */
void totals_add_step(struct job *job, struct step *step);

/* imported.c */

/* Returns whether the job's totals are Slurm's, and if so writes them and its steps'. */
bool totals_update_if_imported(struct job *job);

#endif
