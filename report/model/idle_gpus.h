/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The GPUs that running jobs hold now, and on which they run no kernel. */
#ifndef JOBMETER_REPORT_IDLE_GPUS_H
#define JOBMETER_REPORT_IDLE_GPUS_H

#include "report/model/job_id.h"
#include "report/model/source.h"

/* All zero is empty. */
struct idle_gpus {
    struct gpu_holder {
        int64_t key, job_id;
        char id[ROW_ID_SIZE], user[NAME_SIZE];
        double held, busy; /* GPUs, in the last sample */
        struct idle_gpu {
            char node[NAME_SIZE], name[NAME_SIZE];
            double seconds; /* for which it has been idle */
        } * gpus;
        size_t count;
    } * jobs; /* each has an idle GPU; the one with most idle GPU time comes first */
    size_t count;
};

/* Of the jobs that the query's filters select, leaving out those whose nodes are silent. */
int idle_gpus_load(struct idle_gpus *idle, struct source *source, const struct query *filters,
                   int64_t now_ms, struct error *error);
void idle_gpus_clear(struct idle_gpus *idle);

#endif
