/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the nodes, or the running jobs, are doing now. */
#ifndef JOBMETER_LIVE_H
#define JOBMETER_LIVE_H

#include "common/total.h"
#include "report/model/idle_gpus.h"

enum live_rate {
    LIVE_BUSY,
    LIVE_FLOPS,
    LIVE_BANDWIDTH,
    LIVE_POWER,
    LIVE_GPUS, /* held by jobs; the rates from here on are the GPUs' */
    LIVE_GPU_BUSY,
    LIVE_GPU_FLOPS,
    LIVE_GPU_BANDWIDTH,
    NLIVE_RATES
};

#define LIVE_MAX_LABELS 3

struct live_item {
    char *labels[LIVE_MAX_LABELS]; /* a node's name, or a job's id, user and name */
    int64_t count;                 /* a node's jobs, or a job's nodes */
    int64_t cpus;                  /* held by jobs */
    double age;                    /* seconds since the reading */
    bool silent;                   /* too old to be shown as the present: it has no rates */
    struct amount rates[NLIVE_RATES];
};

struct live_sum {
    size_t count;
    size_t nsilent;
    struct amount rates[NLIVE_RATES];
};

/* Set the first three, and leave the rest zero. */
struct live {
    bool of_jobs; /* else of nodes, if the viewer may see them */
    int64_t now_ms;
    double usual_interval; /* seconds between reports, for a node that does not say */

    struct live_item *items;
    size_t count;
    size_t nsilent;
    struct tally totals[NLIVE_RATES];

    /* Who may not see single nodes gets their sum, and the items are jobs. */
    bool has_cluster;
    struct live_sum cluster;

    bool has_gpus; /* some item, or the cluster, has their rates */
    struct idle_gpus idle_gpus;
};

/* Only the query's filters count. */
int live_load(struct live *live, struct source *source, const struct query *filters,
              struct error *error);
void live_clear(struct live *live);

struct live_sum live_sum_of_items(const struct live *live);

/* Besides a live_rate, highest first. LIVE_FLOPS sorts by those of CPUs and GPUs together. */
enum {
    LIVE_BY_AGE = NLIVE_RATES,
    LIVE_BY_NAME
};
void live_sort(struct live *live, int key);

#endif
