/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a run took much more time, memory or energy than the earlier runs of its job, and what
 * differed. */
#ifndef JOBMETER_EARLIER_RUNS_H
#define JOBMETER_EARLIER_RUNS_H

#include "report/model/comparison.h"

#define MAX_DEPARTURES 3
#define MAX_DIFFERENCES 16

struct earlier_runs {
    size_t count; /* that completed, under the job's name, before it started */

    struct departure {
        const char *word; /* follows "much": "slower", "more memory" or "more energy" */
        const struct metric *metric;
        double value, median;
    } departures[MAX_DEPARTURES];
    size_t ndepartures;

    /* If there are departures: a usual run, and sentences on how this one differed from it. */
    char usual_id[ROW_ID_SIZE];
    char differences[MAX_DIFFERENCES][COMPARISON_NOTE_SIZE];
    size_t ndifferences;
};

/* Fill what is all zero. A step has no earlier runs, and a task's are those of earlier arrays. */
int earlier_runs_load(struct earlier_runs *earlier, const struct profile *profile,
                      struct error *error);

#endif
