/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One job of the made-up cluster: what its program does, and what Slurm and its nodes would say. */
#ifndef JOBMETER_T_MADE_UP_JOB_H
#define JOBMETER_T_MADE_UP_JOB_H

#include "store/write.h"

#define NODE_CORES 64
#define NODE_GPUS 4
#define PACKAGE_IDLE_WATTS 1.4 /* for each core */
#define DRAM_IDLE_WATTS 0.3
#define GPU_IDLE_WATTS 75.0

struct node {
    char name[NAME_SIZE];
    uint32_t gpus;
    double clock;        /* as a share of its siblings' */
    double held_seconds; /* core-seconds of this hour */
};

struct program {
    const char *name;
    double busy, ipc, flops, scalar_share, bytes, watts; /* of one core, in a second */
    double memory_share;                                 /* of what it asked for */
    double limit_factor;                                 /* its time limit over its time */
    uint32_t gpus_used;                                  /* on each node */
    double gpu_busy, gpu_flop_share, gpu_bandwidth_share;
};

struct job {
    uint32_t id, array_id; /* the second is 0 for a job of its own */
    uint32_t uid;
    const char *user, *account, *partition;
    const struct program *program;
    struct node *nodes;
    uint32_t nnodes, cores; /* on each node */
    int64_t start, end;
    const char *last_state;
    double luck; /* scales its work, so that no two runs are alike */
};

/* What the job does on one of its nodes in a second at that time. NAN for what it has not. */
void job_rates(const struct job *job, uint32_t node, int64_t time, double rates[NQUANTITIES]);

/* Store it as it is at that time, inside a transaction. */
int job_put(struct store *store, const struct job *job, int64_t now, struct error *error);

#endif
