/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of a job's page, for "show --html" and for the portal. They have no inline style, and
 * page.css styles them. Each layout is one of HTML. */
#ifndef JOBMETER_SHOW_HTML_H
#define JOBMETER_SHOW_HTML_H

#include "report/render/charts.h"
#include "report/render/wording.h"

struct timelines {
    struct timeline whole;
    struct node_timeline rows[HEAT_MAX_ROWS];
    size_t nrows;
};

/* What the charts of that view need, still to be loaded. The result is for free(). */
struct timelines *timelines_create(const struct profile *profile, const struct chart_view *view,
                                   struct error *error);

/* The job's id, name, state and allocation, for a <header>. */
void html_put_heading(FILE *out, const struct wording *wording);

/* What a job asked for and used. */
int html_put_request(FILE *out, struct wording *wording, struct error *error);

/* The verdicts, the main figures, the rooflines and the other figures. */
void html_put_findings(FILE *out, const struct wording *wording);

/* A tile of the main figures, within an element of the class "tiles". The hue is from 0 to 3. */
void html_put_tile(FILE *out, const struct figure_line *line, size_t hue);

int html_put_steps(FILE *out, const struct layout *layout, struct wording *wording,
                   struct error *error);
void html_put_caveats(FILE *out, const struct wording *wording);

#endif
