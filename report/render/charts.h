/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pictures of a job's page, as HTML with inline SVG. page.css styles them. */
#ifndef JOBMETER_CHARTS_H
#define JOBMETER_CHARTS_H

#include <stdio.h>

#include "report/model/job_sample.h"
#include "report/model/profile.h"
#include "report/render/layout.h"

/* The timelines and the heat map share one axis of time, in these units of the picture. */
#define CHART_WIDTH 1000
#define CHART_LEFT 96
#define CHART_RIGHT 904
#define TIME_AXIS_HEIGHT 24

#define HEAT_MAX_ROWS 16
#define HEAT_COLUMNS 60

/* What the timeline and the heat map show. All zero is the whole job, on a page by itself. */
struct chart_view {
    const struct period *zoom;
    const struct job_node *node; /* the timeline is of this node, */
    const struct job_gpu *gpu;   /* or of this one of its GPUs */
    const char *rate;            /* the name of the heat map's quantity */

    /* With a find_link, steps, nodes and rates are links, as under the headings "Step", "Node" and
     * "Rate". The heat map then has one rate at a time, and stays small for any number of nodes. */
    struct layout layout;
};

void chart_roofline(FILE *out, const struct profile *profile);
void chart_gpu_roofline(FILE *out, const struct profile *profile);
/* A point for each job, for one of its cores. The layout may link them, under the heading "Job". */
void chart_sample_roofline(FILE *out, const struct layout *layout, const struct job_sample *sample);
void chart_timeline(FILE *out, const struct profile *profile, const struct chart_view *view,
                    const struct timeline *timeline);

/* Choose the nodes whose own timelines the heat map shows, and return how many. */
size_t heat_map_choose(const struct profile *profile, const struct chart_view *view,
                       struct node_timeline rows[HEAT_MAX_ROWS]);
void chart_heat_map(FILE *out, const struct profile *profile, const struct chart_view *view,
                    const struct node_timeline *rows, size_t nrows);

/* What the charts share. */
double svg_x(const struct timeline *timeline, int64_t time_ms);
void svg_begin(FILE *out, int width, int height, const char *description);
void svg_text(FILE *out, const char *class, double x, double y, const char *text);
void svg_time_axis(FILE *out, const struct timeline *timeline, double top, double bottom);

/* Begin a link if the layout has one for that text under that heading. Returns what ends it. */
const char *chart_link(FILE *out, const struct layout *layout, const char *heading,
                       const char *text);

/* A paragraph in place of a picture, or under one. The text is escaped. */
void put_note(FILE *out, const char *class, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
