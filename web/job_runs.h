/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of a job's page that are about more than one run. */
#ifndef JOBMETER_JOB_RUNS_H
#define JOBMETER_JOB_RUNS_H

#include "report/model/profile.h"
#include "web/page.h"

/* A section with what "jobmeter advise" says of that job or array. */
int runs_put_advice(struct page *page, const char *id, struct error *error);

/* A section with the owner's latest jobs of the same name, and a form, to compare this one with. */
int runs_put_others(struct page *page, const struct profile *profile, struct error *error);

/* Whole pages. The query is of the id. */
int array_page(struct page *page, const char *id, const struct query *tasks, struct error *error);
int comparison_page(struct page *page, const struct profile *a, const struct profile *b,
                    struct error *error);

#endif
