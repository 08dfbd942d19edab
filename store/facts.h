/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Slurm says about jobs and steps, and how it enters the database. */
#ifndef JOBMETER_FACTS_H
#define JOBMETER_FACTS_H

#include "store/store.h"

/* A number that Slurm did not give. A text that it did not give is NULL or empty. */
#define FACT_UNKNOWN INT64_MIN /* as SQL_NULL, so it is stored as NULL */
#define TIMELIMIT_UNLIMITED (-1)
#define TIMELIMIT_PARTITION (-2)

/* X(column, type): the facts that jobs and steps have in common, and those of each alone. */
#define SHARED_FACTS(X)                                                                            \
    X(time_start, NUMBER)                                                                          \
    X(time_end, NUMBER)                                                                            \
    X(state, TEXT)                                                                                 \
    X(cancelled_by, NUMBER)                                                                        \
    X(exit_code, NUMBER)                                                                           \
    X(exit_signal, NUMBER)                                                                         \
    X(name, TEXT)                                                                                  \
    X(slurm_elapsed, NUMBER)                                                                       \
    X(suspended, NUMBER)                                                                           \
    X(ncpus, NUMBER)                                                                               \
    X(nnodes, NUMBER)                                                                              \
    X(nodelist, TEXT)
#define STEP_FACTS(X) X(ntasks, NUMBER)
#define JOB_FACTS(X)                                                                               \
    X(uid, NUMBER)                                                                                 \
    X(gid, NUMBER)                                                                                 \
    X(time_submit, NUMBER)                                                                         \
    X(time_eligible, NUMBER)                                                                       \
    X(account, TEXT)                                                                               \
    X(partition, TEXT)                                                                             \
    X(array_job_id, NUMBER)                                                                        \
    X(array_task_id, NUMBER)                                                                       \
    X(array_tasks, TEXT)                                                                           \
    X(het_job_id, NUMBER)                                                                          \
    X(het_offset, NUMBER)                                                                          \
    X(qos, TEXT)                                                                                   \
    X(wckey, TEXT)                                                                                 \
    X(constraints, TEXT)                                                                           \
    X(reservation, TEXT)                                                                           \
    X(timelimit, NUMBER)                                                                           \
    X(req_cpus, NUMBER)                                                                            \
    X(restarts, NUMBER)                                                                            \
    X(req_mem, TEXT)                                                                               \
    X(alloc_mem, NUMBER)

typedef int64_t FACT_NUMBER;
typedef const char *FACT_TEXT;

/* What sacct tells only for an import. */
struct slurm_usage {
    int64_t gpus; /* of a job */
    int64_t cpu_ms, system_ms;
    int64_t max_rss, total_rss; /* bytes, of the largest task and of all */
};

/* One line of sacct or squeue. A job needs uid, time_submit and state; a step needs state. */
struct facts {
    enum fact_source source;
    uint32_t job_id;
    bool is_stub; /* what slurmdbd makes up for a job of whose steps or end it hears first */
    bool is_completing;
    bool is_step;
    uint32_t step_id;
    int64_t step_part; /* of a heterogeneous step, from 0 */
    int64_t run_time;  /* so far, even while slurm_elapsed is not known */
    const char *user;
    const char *group;
    struct slurm_usage usage;
#define X(column, type) FACT_##type column;
    SHARED_FACTS(X) STEP_FACTS(X) JOB_FACTS(X)
#undef X
};

/* Nothing is known but these. */
void facts_init(struct facts *facts, enum fact_source source, uint32_t job_id);

/* Store facts, inside a transaction (store/write.h). A job's attempt is told by its time_submit.
 * A step belongs to the attempt that came last through this call, if that has its job id, else to
 * the one that ran at its time_start. */
int store_put_facts(struct store *store, const struct facts *facts, struct error *error);

/* A sweep is a pass in which Slurm lists every job that is open. One that it leaves out is from
 * then on awaited. Each call needs a transaction; the sweep may span several. */
int store_sweep_begin(struct store *store, struct error *error);
int store_sweep_end(struct store *store, struct error *error);

/* Whether any job is pending, running or awaited. */
bool store_any_open(struct store *store);

/* The highest id among the jobs that were stored last, or 0. */
int64_t store_newest_job_id(struct store *store);

/* Whether a job with that id is open, or has ended since then. */
bool store_has_job(struct store *store, uint32_t job_id, int64_t since);

/* Which of the jobs of which news is awaited. Each is a time, or 0 for no such condition. */
struct awaiting {
    int64_t reported_since; /* awaited since then or later, and known to its nodes */
    int64_t before;         /* awaited since before then */
    int64_t quiet_since;    /* no step runs, or no node has told of it since then */
};

/* Their ids, longest awaited first. Returns how many. */
size_t store_awaited(struct store *store, const struct awaiting *which, uint32_t *job_ids,
                     size_t room);

/* Stop awaiting those with that id. Slurm does not know them, so they end in the state UNKNOWN. */
int store_give_up(struct store *store, const struct awaiting *which, uint32_t job_id,
                  struct error *error);

/* Up to when sacct's jobs are all stored, or FACT_UNKNOWN. */
int64_t store_swept_until(struct store *store);
int store_put_swept_until(struct store *store, int64_t time, struct error *error);

/* Note that sacct lists every step of the jobs that start from then on, unless an earlier time is
 * noted. FACT_UNKNOWN says that it lists none. */
int store_note_steps_listed(struct store *store, int64_t since, struct error *error);

#endif
