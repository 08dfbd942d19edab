/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's records added up, and held against its allocation. No I/O. */
#ifndef JOBMETER_JOB_SUM_H
#define JOBMETER_JOB_SUM_H

#include "common/total.h"
#include "store/allocation.h"

#define NO_STEP_REASON "the job ran no step on some of its cores, or for part of its time"

/* The length of a loss that only the allocation bounds. */
#define UNKNOWN_SECONDS 1e12

/* A part of a job that ran, or may have, and has no record. */
struct loss {
    const char *reason;
    double node_seconds;
    double cpus;     /* Slurm's, on each node; 0 for as many as the job has */
    bool is_at_most; /* other steps' records may cover some of it */
    bool is_extern;  /* it owned only what no other step did */
};

/* Losses added up. Slurm's CPUs can be put in cores only when the allocation is known. */
struct losses {
    double cpu_seconds;
    double node_seconds; /* of those whose CPUs are not known */
};

struct job_sum {
    struct total counted;  /* what the agent counts only while it watches */
    struct total of_steps; /* what the kernel keeps for each step, such as CPU time */
    struct losses sure, at_most;
    struct tally reasons;
    bool lost_work;   /* and not only extern steps */
    double unwatched; /* core-seconds of scripts, at most */
    const char *why_unwatched;
};

void job_sum_init(struct job_sum *sum);

/* May change the record's amounts. */
void job_sum_add(struct job_sum *sum, const struct record_span *span, struct amounts *amounts);
void job_sum_lose(struct job_sum *sum, const struct loss *loss);

void job_sum_result(struct job_sum *sum, const struct grant *job, const struct extent *extent,
                    const struct allocation *allocation, struct amounts *result);

/* Give the span its final suspension. Any of that which fell in time that the agent missed takes
 * nothing from the coverage of the record's amounts. */
void record_settle_suspension(struct record_span *span, struct amounts *amounts,
                              const struct grant *step, const struct grant *job);

/* The core-seconds that a record stands for, counted or not. */
double record_weight(const struct record_span *span, const struct amount *core_time);

/* Take the share in which no step ran off the coverage of what is counted even then. */
void amounts_lack_idle_share(struct amount of[NQUANTITIES], double share);

/* Those of a job, or of one of its nodes, that is known to have run no step. */
void amounts_without_steps(struct amount of[NQUANTITIES]);

#endif
