/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's GPUs: what each did, what they could do, and since when all have been idle. */
#ifndef JOBMETER_JOB_GPUS_H
#define JOBMETER_JOB_GPUS_H

#include "common/total.h"
#include "report/model/gpu_facts.h"

struct job_gpu {
    char node[NAME_SIZE], name[NAME_SIZE];
    const char *model; /* interned */
    struct device_peaks peaks;
    struct tally of[NQUANTITIES];
};

/* All zero is empty. The caller frees the items. */
struct job_gpus {
    struct job_gpu *items;  /* in the order of their nodes' and their own numbers */
    struct gpu_facts facts; /* with their count */
};

/* The GPUs of a job, or of one of its steps. */
int job_gpus_load(struct job_gpus *gpus, struct source *source, const struct row *job_or_step,
                  struct error *error);

/* 1 if any node of the cluster has reported GPUs, 0 if none has, or -1. */
int cluster_has_gpus(struct source *source, struct error *error);

/* The figures of one GPU, and what they point to. */
struct gpu_figures {
    struct figures figures;
    struct node_facts node_facts;
    struct gpu_facts gpu_facts;
};

/* "all" are the figures of the job or step for which the GPU was loaded. */
void figures_of_gpu(struct gpu_figures *own, const struct figures *all, const struct job_gpu *gpu);

/* Whether a GPU that was held so long, and did this much, was as good as idle. What is not a
 * number of bytes is left out. */
bool gpu_is_idle(double held_seconds, double busy_seconds, double pcie_bytes);

/* The facts of each job with GPUs that a query selects, for a report that then reads those jobs.
 * Without with_series they lack the idle time. */
struct gpu_index *gpu_index_load(struct source *source, const struct query *jobs, bool with_series,
                                 struct error *error);
void gpu_index_destroy(struct gpu_index *index);

/* By the key of the job's row. NULL if there is no such job. */
const struct gpu_facts *gpu_index_find(const struct gpu_index *index, int64_t key);

#endif
