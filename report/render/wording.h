/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile put into words and tables, the same for the screen and for the page. */
#ifndef JOBMETER_WORDING_H
#define JOBMETER_WORDING_H

#include "report/model/judgement.h"
#include "report/render/table.h"

#define WORDING_SIZE 400
#define MAX_DETAILS 3
#define MAX_CAVEATS 16
#define HEADLINES 4 /* the lines that matter most come first, and are always there */

/* One figure, with what puts it in its place. */
struct figure_line {
    char label[NAME_SIZE];
    char value[NAME_SIZE];
    char details[MAX_DETAILS][WORDING_SIZE / 2];
    size_t ndetails;
    double share; /* of what was possible, or NAN */
    bool is_part; /* of the energy above it */
};

/* Its texts hold users' text, and need escaping. */
struct wording {
    const struct profile *profile;
    const struct judgement *judgement;
    const char *verdict_suffix;    /* to follow each verdict's name and scope: ", so far" */
    char status[WORDING_SIZE];     /* whose, in what state, when */
    char allocation[WORDING_SIZE]; /* on what */
    char departure[WORDING_SIZE];  /* from its earlier runs; empty if there is none */
    char differences[8 * WORDING_SIZE];
    char caveats[MAX_CAVEATS][WORDING_SIZE]; /* why numbers are partial or missing */
    size_t ncaveats;
    unsigned marks;           /* the qualities printed so far, for the legend */
    struct metric_list shown; /* in the lines */
    size_t first_field;       /* the line of the first field that the user named; else 0 */
    size_t nheadlines;        /* with GPUs, theirs come before the CPUs' */
    size_t nlines;
    struct figure_line lines[2 * MAX_LISTED];
};

/* The profile and the judgement must outlast the wording, which is all zero before. */
void wording_init(struct wording *wording, const struct profile *profile,
                  const struct judgement *judgement, const struct metric_list *fields);

/* The details with commas between. Returns out. */
char *line_join_details(char out[WORDING_SIZE], const struct figure_line *line);

/* In show_tables.c. The caller destroys these. The first has that many of the largest steps, and
 * the second all nodes if "only" is NULL. */
struct table *wording_steps(struct wording *wording, size_t most);
struct table *wording_nodes(struct wording *wording, const struct node_timeline *only,
                            size_t count);
struct table *wording_request(struct wording *wording);

#endif
