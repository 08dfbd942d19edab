/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One page of a long listing: which jobs are on it. The picker reads only the fields that order and
 * filter the jobs, and holds only as many jobs as lead up to the page's end. */
#ifndef JOBMETER_JOB_PICKER_H
#define JOBMETER_JOB_PICKER_H

#include "report/model/rules.h"
#include "report/render/column.h"

/* Set the members down to the first blank line, and leave the rest zero. */
struct job_picker {
    const struct columns *line; /* of the listing */
    const char *order;          /* as sorter_create() takes it */
    struct rule_case when;      /* what a job's figures must meet; may be empty */
    const char *verdict;        /* its first verdict, in any letter case; may be NULL */
    size_t skip, most;
    int64_t now;

    struct query page; /* selects the page's jobs; needs query_clear() */
    size_t count;
    bool has_more;
};

int job_picker_run(struct job_picker *picker, const struct query *jobs, struct error *error);

#endif
