/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of a job's page that zooms: its timeline and its nodes. */
#ifndef JOBMETER_JOB_CHARTS_H
#define JOBMETER_JOB_CHARTS_H

#include "report/render/show_html.h"
#include "web/page.h"

#define JOB_CHARTS_ARGUMENTS "from to node gpu rate"

/* In seconds from the job's start, as on the charts' axis. */
struct span {
    double from, to;
};

/* All zero at first. The caller loads the timelines, and frees them. */
struct job_charts {
    struct span span;
    struct period zoom;
    struct chart_view view;
    struct timelines *timelines;
};

int job_charts_read_arguments(struct job_charts *charts, struct page *page,
                              const struct profile *profile, struct error *error);

/* The layout links steps, nodes, GPUs and rates. */
int job_charts_write(struct job_charts *charts, struct page *page, const struct layout *layout,
                     struct wording *wording, struct error *error);

#endif
