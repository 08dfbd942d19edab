/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a query returns: rows of jobs, steps and nodes, all of one shape. */
#ifndef JOBMETER_ROW_H
#define JOBMETER_ROW_H

#include <stddef.h>
#include <stdint.h>

#include "common/bytes.h"
#include "common/record.h"

/* X(identifier, member, type). A field that was not asked for, that a kind of row lacks or that
 * nobody knows is ROW_NONE, NAN or empty, never NULL. A query names its fields, so they may
 * stand in any order. */
#define ROW_FIELDS(X)                                                                              \
    /* Of the job, on its steps' and nodes' rows too. */                                           \
    X(KEY, key, INTEGER) /* names one attempt in this database */                                  \
    X(CLUSTER, cluster, TEXT)                                                                      \
    X(JOB_ID, job_id, INTEGER)                                                                     \
    X(ATTEMPT, attempt, INTEGER) /* from 1 */                                                      \
    X(ARRAY_JOB_ID, array_job_id, INTEGER)                                                         \
    X(ARRAY_TASK_ID, array_task_id, INTEGER)                                                       \
    X(ARRAY_TASKS, array_tasks, TEXT) /* those not yet split off: "1-5%2" */                       \
    X(HET_JOB_ID, het_job_id, INTEGER)                                                             \
    X(HET_OFFSET, het_offset, INTEGER)                                                             \
    X(UID, uid, INTEGER)                                                                           \
    X(USER, user, TEXT)                                                                            \
    X(GID, gid, INTEGER)                                                                           \
    X(USER_GROUP, user_group, TEXT)                                                                \
    X(ACCOUNT, account, TEXT)                                                                      \
    X(PARTITION, partition, TEXT)                                                                  \
    X(QOS, qos, TEXT)                                                                              \
    X(WCKEY, wckey, TEXT)                                                                          \
    X(CONSTRAINTS, constraints, TEXT)                                                              \
    X(RESERVATION, reservation, TEXT)                                                              \
    X(REQ_CPUS, req_cpus, INTEGER)                                                                 \
    X(REQ_MEM, req_mem, TEXT)                                                                      \
    X(SUBMIT, submit, INTEGER)                                                                     \
    X(ELIGIBLE, eligible, INTEGER)                                                                 \
    X(TIMELIMIT, timelimit, INTEGER) /* minutes, or one of the two below */                        \
    X(ALLOC_MEM, alloc_mem, INTEGER) /* MiB on all its nodes; 0 if Slurm sets no limit */          \
    /* Of the job or step, as Slurm tells it. Times are in seconds since the epoch. */             \
    X(STEP_ID, step_id, INTEGER)                                                                   \
    X(NAME, name, TEXT)                                                                            \
    X(STATE, state, TEXT)                                                                          \
    X(CANCELLED_BY, cancelled_by, INTEGER)                                                         \
    X(EXIT_CODE, exit_code, INTEGER)                                                               \
    X(EXIT_SIGNAL, exit_signal, INTEGER)                                                           \
    X(START, start, INTEGER)                                                                       \
    X(END, end, INTEGER) /* none while it runs */                                                  \
    X(SLURM_ELAPSED, slurm_elapsed, INTEGER)                                                       \
    X(SUSPENDED, suspended, INTEGER)                                                               \
    X(NNODES, nnodes, INTEGER)                                                                     \
    X(NTASKS, ntasks, INTEGER)                                                                     \
    X(NODELIST, nodelist, TEXT)                                                                    \
    /* Of the row itself, as the nodes measured it. */                                             \
    X(CPUS, cpus, INTEGER)                                                                         \
    X(GPUS, gpus, INTEGER)                                                                         \
    X(START_MS, start_ms, INTEGER)                                                                 \
    X(END_MS, end_ms, INTEGER) /* the last reading, which tells the age of running numbers */      \
    X(ELAPSED, elapsed, REAL)  /* the base of every rate */                                        \
    X(NODES_REPORTED, nodes_reported, INTEGER)                                                     \
    X(RUNNING, running, INTEGER) /* records that are not final */                                  \
    X(GROUP, group, TEXT)                                                                          \
    X(EXTRAS, extras, TEXT) /* JSON: {name: amount} for a group's further quantities */            \
    /* What it was given over its elapsed time. Rows that release 0.1.0 stored lack these. */      \
    X(CPU_SECONDS, cpu_seconds, REAL) /* of CPUs as Slurm counts them */                           \
    X(CORE_SECONDS, core_seconds, REAL)                                                            \
    X(CORES_ARE_ESTIMATED, cores_are_estimated, INTEGER)                                           \
    X(SMT_SECONDS, smt_seconds, REAL) /* CPU time on the further threads of busy cores */          \
    /* Only for working those out. */                                                              \
    X(IDLE_UNTIL, idle_until, INTEGER) /* the elapsed time of a job that runs no step now */       \
    X(STEADY_MS, steady_ms, INTEGER)                                                               \
    X(SHARED_TIME, shared_time, REAL)                                                              \
    X(JOB_CPUS, job_cpus, INTEGER)                                                                 \
    /* Of a node. */                                                                               \
    X(NODE, node, TEXT)                                                                            \
    X(ARCH, arch, TEXT)                                                                            \
    X(CPU_MODEL, cpu_model, TEXT)                                                                  \
    X(NODE_SOCKETS, node_sockets, INTEGER)                                                         \
    X(NODE_CORES, node_cores, INTEGER)                                                             \
    X(NODE_CPUS, node_cpus, INTEGER)                                                               \
    X(NODE_GPUS, node_gpus, INTEGER)                                                               \
    X(PEAK_FLOPS_DP, peak_flops_dp, REAL) /* a second, of the whole node */                        \
    X(PEAK_FLOPS_SP, peak_flops_sp, REAL)                                                          \
    X(PEAK_BANDWIDTH, peak_bandwidth, REAL)                                                        \
    X(PEAKS_MEASURED, peaks_measured, INTEGER) /* 0 if they are nominal */                         \
    X(REPORT_INTERVAL, report_interval, REAL)                                                      \
    X(NJOBS, njobs, INTEGER)                                                                       \
    X(SERIES, series, BYTES) /* for series_unpack() */                                             \
    /* Of a member of the fleet, which also has a state. store/fleet.h explains them. */           \
    X(SLURM_STATE, slurm_state, TEXT)                                                              \
    X(AGENT_VERSION, version, TEXT)                                                                \
    X(SELF_CHECK, self_check, TEXT)                                                                \
    X(WAITING, waiting, INTEGER)                                                                   \
    X(PROBLEMS, problems, TEXT)                                                                    \
    /* Of an account. */                                                                           \
    X(PARENT, parent, TEXT)                                                                        \
    /* Of a sum, which also has its labels, a start and an end. */                                 \
    X(SUM, sum, BYTES) /* for rollup_read() */                                                     \
    /* Of a device. */                                                                             \
    X(DEVICE_KIND, device_kind, TEXT)                                                              \
    X(DEVICE, device, TEXT)                                                                        \
    X(DEVICE_MODEL, device_model, TEXT)                                                            \
    X(DEVICE_MEMORY, device_memory, REAL) /* a GPU has this, and the peaks above too */            \
    X(PEAK_FLOPS_TENSOR, peak_flops_tensor, REAL)                                                  \
    /* Of a definition, which also has a name and a group. */                                      \
    X(UNIT, unit, TEXT)                                                                            \
    X(HELP, help, TEXT)                                                                            \
    X(FORMULA, formula, TEXT) /* empty for a quantity */

#define ROW_NONE (-1)
#define ROW_UNLIMITED (-2)
#define ROW_PARTITION_LIMIT (-3)
#define ROW_NO_NODES "None assigned" /* the nodelist of a job that never ran */

/* The jobs that "db forget" has left have this user and name, and the id 0. Only sums see them. */
#define ROW_FORGOTTEN "(forgotten)"
#define ROW_FORGOTTEN_UID INT64_C(4294967295)

enum field {
#define X(id, member, type) F_##id,
    ROW_FIELDS(X)
#undef X
    NFIELDS
};

#define ALL_FIELDS (BIT(NFIELDS) - 1)
#define ALLOCATION_FIELDS                                                                          \
    (BIT(F_ELAPSED) | BIT(F_CPUS) | BIT(F_CPU_SECONDS) | BIT(F_CORE_SECONDS) |                     \
     BIT(F_CORES_ARE_ESTIMATED) | BIT(F_SMT_SECONDS))
/* What row_id() reads. */
#define ID_FIELDS                                                                                  \
    (BIT(F_JOB_ID) | BIT(F_ARRAY_TASKS) | BIT(F_ARRAY_JOB_ID) | BIT(F_ARRAY_TASK_ID) |             \
     BIT(F_HET_JOB_ID) | BIT(F_HET_OFFSET) | BIT(F_STEP_ID))

typedef int64_t ROW_INTEGER;
typedef double ROW_REAL;
typedef const char *ROW_TEXT; /* any bytes but NUL: a user's text */
typedef struct bytes ROW_BYTES;

enum row_kind {
    ROW_JOB,
    ROW_STEP,
    ROW_JOB_NODE,   /* a job's steps on one node, summed */
    ROW_SERIES,     /* a job's time series on one node, from start_ms */
    ROW_LIVE,       /* a job's amounts a second, now; end_ms is its stalest node's reading */
    ROW_IDLE,       /* what no job held on one node, from start_ms to end_ms */
    ROW_NODE,       /* a node's amounts a second, and the cpus that jobs held, at end_ms */
    ROW_DEVICE,     /* one device's part of one step's record */
    ROW_DEFINITION, /* a quantity or a metric of a group */
    ROW_CLUSTER, /* the sum of the ROW_NODEs: of nnodes, of which nodes_reported are not silent */
    ROW_SUM,     /* of some rows of a roll-up, in place of those */
    ROW_ACCOUNT, /* an account and its parent */
    NROW_KINDS,
};

struct row {
    enum row_kind kind;
#define X(id, member, type) ROW_##type member;
    ROW_FIELDS(X)
#undef X
    struct amount amounts[NQUANTITIES]; /* unavailable where not asked for */
};

enum field_type {
    FIELD_INTEGER,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_BYTES,
};

struct field_info {
    const char *name;
    enum field_type type;
    size_t offset; /* in struct row */
};

extern const struct field_info row_fields[NFIELDS];

/* The member of a row, whose C type is ROW_<type>. */
#define ROW_MEMBER(row, field, type) (*(ROW_##type *)((char *)(row) + row_fields[field].offset))

/* A row in which nothing is known. */
void row_init(struct row *row, enum row_kind kind);
void row_clear_field(struct row *row, enum field field);

/* Give a step or another part of a job the job's fields, before its own are read. */
void row_inherit(struct row *part, const struct row *job);

/* A copy that owns its text, in one block to free(). NULL when out of memory. */
struct row *row_copy(const struct row *row);

#endif
