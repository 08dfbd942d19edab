/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All the verdicts on a job: on its totals, on its larger steps, and on the phases of its timeline.
 * Averages over a job that idles, then computes and then streams show none of the three. */
#ifndef JOBMETER_JUDGEMENT_H
#define JOBMETER_JUDGEMENT_H

#include "report/model/earlier_runs.h"

#define MAX_FINDINGS 16
#define FINDING_SCOPE_SIZE 80

struct finding {
    const struct rule *rule;
    char evidence[VERDICT_TEXT_SIZE], advice[VERDICT_TEXT_SIZE];
    char scope[FINDING_SCOPE_SIZE]; /* to follow the name: "", " in step 0", " from 0 s to 20 s" */

    /* Unless it is on the whole: */
    const struct row *step; /* NULL for a phase */
    double share;           /* of the job's core time */
    double from, to;        /* a phase's first and last second, from the job's start; else NAN */
};

struct judgement {
    struct verdict whole;                  /* on the totals */
    struct finding findings[MAX_FINDINGS]; /* each name once; the first leads */
    size_t count;
    unsigned marks; /* the qualities in their texts */
    struct earlier_runs earlier_runs;
};

/* Judge by the rules of the profile's table of metrics. This reads the job's timeline, and gives
 * the profile its memory_growth. The result is for free(). */
struct judgement *judgement_make(struct profile *profile, struct error *error);

/* The same, and fill those timelines too: reading the series is most of a wide job's report. */
struct judgement *judgement_make_with(struct profile *profile, const struct timeline_set *also,
                                      struct error *error);

/* Bytes a second at the end, if the levels rise steadily from first to last; else 0. They are of
 * equal bins over that many seconds, and NAN for a gap. */
double growth_without_end(const double *levels, size_t count, double seconds);

#endif
