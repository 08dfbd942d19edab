/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The jobs that left the most cores, GPUs or memory unused. */
#ifndef JOBMETER_WASTE_H
#define JOBMETER_WASTE_H

#include "report/model/summary.h"

struct ranked_jobs {
    struct ranked_job {
        struct waste waste;
        double size; /* what it is ranked by */
        struct row *row;
    } * items;
    size_t count;
};

/* Set the members down to the first blank line, and leave the rest zero. */
struct waste_ranking {
    size_t most;      /* how many jobs of each kind to keep */
    double threshold; /* a job that used this share of its cores or GPUs, or more, is not listed */
    bool by_energy;
    int64_t now_ms;
    bool by_memory; /* all jobs are then without_gpus, and their waste is in byte-seconds */

    struct period window;
    struct ranked_jobs with_gpus, without_gpus; /* their hours cannot be compared */
    size_t judged, not_judged;
    scope_set scopes;
    struct { /* of the job whose nodes are arriving */
        struct row *first;
        struct waste_sum sum;
        bool have_gap;
    } nodes;
};

/* Rank the jobs that the query selects, by their waste in its window. */
int waste_ranking_load(struct waste_ranking *ranking, struct source *source,
                       const struct query *jobs, struct error *error);
void waste_ranking_clear(struct waste_ranking *ranking);

#endif
