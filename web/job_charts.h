/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of a job's page that zooms: its timeline and its nodes. */
#ifndef JOBMETER_JOB_CHARTS_H
#define JOBMETER_JOB_CHARTS_H

#include "report/render/wording.h"
#include "web/page.h"

#define JOB_CHARTS_ARGUMENTS "from to node gpu rate"

/* The layout links steps, nodes, GPUs and rates. */
int job_charts_write(struct page *page, const struct layout *layout, struct wording *wording,
                     struct error *error);

#endif
