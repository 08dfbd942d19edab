/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/job_charts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/config_value.h"
#include "report/render/escape.h"
#include "web/controls.h"

#define LEAST_SECONDS 1.0

static struct span span_of(const struct profile *profile, const struct row *row)
{
    return (struct span){(double)(row->start_ms - profile->job->start_ms) / 1000,
                         (double)(row->end_ms - profile->job->start_ms) / 1000};
}

static int read_time(struct page *page, const char *name, double *seconds, struct error *error)
{
    const char *text = page_argument(page, name);
    struct error cause;

    if (!text)
        return 0;
    if (*text == '0' && strtod(text, NULL) == 0 && !strchr(text, ':')) {
        *seconds = 0;
        return 0;
    }
    if (config_value_set(seconds, VALUE_SECONDS, text, NULL, &cause) == 0)
        return 0;
    fail(error, "%s: '%.60s' is not a time since the job's start, such as 90, 5min or 1.5h", name,
         text);
    return page_refuse(page, HTTP_BADREQUEST);
}

/* A step's page starts with the step's time, and a job's with all. */
static int read_span(struct page *page, const struct profile *profile, struct span *span,
                     struct error *error)
{
    const struct row *subject = profile->figures.row;
    double length = span_of(profile, profile->job).to;

    *span = span_of(profile, subject->start_ms > 0 ? subject : profile->job);
    if (!page_argument(page, "from") && !page_argument(page, "to"))
        return 0;
    if (read_time(page, "from", &span->from, error) < 0 ||
        read_time(page, "to", &span->to, error) < 0)
        return -1;
    if (span->from < (span->to = fmin(span->to, length)))
        return 0;
    fail(error, "from must come before to, and within the %s that the job ran",
         format_seconds(SCRATCH, length));
    return page_refuse(page, HTTP_BADREQUEST);
}

static int read_node_and_gpu(struct page *page, const struct profile *profile,
                             struct chart_view *view, struct error *error)
{
    const char *node = page_argument(page, "node"), *gpu = page_argument(page, "gpu");

    if (gpu && !node && profile->nodes.facts.count == 1)
        node = profile->nodes.items[0].name;
    for (size_t i = 0; node && i < profile->nodes.facts.count; i++)
        if (strcasecmp(profile->nodes.items[i].name, node) == 0)
            view->node = &profile->nodes.items[i];
    for (size_t i = 0; view->node && gpu && i < profile->gpus.facts.count; i++)
        if (strcmp(profile->gpus.items[i].node, view->node->name) == 0 &&
            strcasecmp(profile->gpus.items[i].name, gpu) == 0)
            view->gpu = &profile->gpus.items[i];
    if (node && !view->node)
        fail(error, "job %s has no record of a node '%.60s'", profile->id, node);
    else if (gpu && !view->gpu)
        fail(error, "job %s has no GPU '%.60s'%s", profile->id, gpu,
             node ? " on that node" : " without a node: name that too");
    else
        return 0;
    return page_refuse(page, HTTP_NOTFOUND);
}

static char *format_argument(char out[FORMAT_SIZE], double seconds)
{
    return format_number(out, round(seconds * 10) / 10);
}

/* A link to that many seconds around a middle, as far as the job has them. */
static void put_move(struct page *page, const char *text, bool is_possible, double middle,
                     double seconds, double length)
{
    double from = fmax(0, fmin(middle - seconds / 2, length - seconds));
    char href[LINK_SIZE];

    page_self(href, page, "from", format_argument(SCRATCH, from), "to",
              format_argument(SCRATCH, ceil(10 * (from + fmin(seconds, length))) / 10), NULL);
    put_link(page->out, is_possible ? format_append(href, sizeof(href), "#time") : NULL, text);
}

static void put_moves(struct page *page, const struct profile *profile, struct span span)
{
    double length = span_of(profile, profile->job).to;
    double seconds = span.to - span.from, middle = span.from + seconds / 2;
    bool is_narrowed = page_argument(page, "from") || page_argument(page, "to") ||
                       page_argument(page, "node") || page_argument(page, "gpu");
    char href[LINK_SIZE];

    fputs("<nav class=\"choices\" aria-label=\"Zoom\">\n", page->out);
    put_move(page, "Zoom in", seconds >= 2 * LEAST_SECONDS, middle, seconds / 2, length);
    put_move(page, "Zoom out", seconds < length, middle, seconds * 2, length);
    put_move(page, "Earlier", span.from > 0, span.from, seconds, length);
    put_move(page, "Later", span.to < length, span.to, seconds, length);
    page_self(href, page, "from", NULL, "to", NULL, "node", NULL, "gpu", NULL, NULL);
    put_link(page->out, is_narrowed ? format_append(href, sizeof(href), "#time") : NULL, "Reset");
    fputs("</nav>\n", page->out);
}

static void put_timeline(struct page *page, const struct profile *profile,
                         const struct chart_view *view, struct span span,
                         const struct timeline *timeline)
{
    FILE *out = page->out;

    fputs("<section id=\"time\"><div class=\"bar\"><h2>Over time", out);
    if (view->node)
        put_element(out, ": ", view->node->name, "");
    if (view->gpu)
        put_element(out, ", GPU ", view->gpu->name, "");
    fputs("</h2>\n", out);
    put_moves(page, profile, span);
    fprintf(out,
            "</div>\n<div class=\"wide\" tabindex=\"0\" data-from=\"%s\" data-to=\"%s\" "
            "data-left=\"%d\" data-right=\"%d\">\n",
            format_number(SCRATCH, span.from), format_number(SCRATCH, span.to), CHART_LEFT,
            CHART_RIGHT);
    chart_timeline(out, profile, view, timeline);
    fputs("</div>\n", out);
    if (!profile_is_of_job(profile))
        put_note(out, "note", "These rates are the whole job's, with all steps that ran then.");
    form_begin(page, "time", "attempt rate");
    form_put_field(page, "from", "From", "0");
    form_put_field(page, "to", "To", "5min");
    if (profile->nodes.facts.count > 1)
        form_put_field(page, "node", "Node", profile->nodes.items[0].name);
    if (profile->gpus.facts.count > 0)
        form_put_field(page, "gpu", "GPU", profile->gpus.items[0].name);
    fputs("<button>Zoom</button></form></section>\n", out);
}

static int put_nodes(struct page *page, struct wording *wording, const struct chart_view *view,
                     const struct timelines *timelines, struct error *error)
{
    fputs("<section id=\"nodes\" class=\"heat\"><h2>Nodes</h2>\n<div class=\"wide\">\n", page->out);
    chart_heat_map(page->out, wording->profile, view, timelines->rows, timelines->nrows);
    fputs("</div>\n", page->out);
    int result = table_finish(wording_nodes(wording, timelines->rows, timelines->nrows), page->out,
                              &view->layout, error);
    fputs("</section>\n", page->out);
    return result;
}

int job_charts_read_arguments(struct job_charts *charts, struct page *page,
                              const struct profile *profile, struct error *error)
{
    const struct row *job = profile->job;

    if (read_span(page, profile, &charts->span, error) < 0 ||
        read_node_and_gpu(page, profile, &charts->view, error) < 0)
        return -1;
    charts->zoom = (struct period){job->start_ms + llround(1000 * charts->span.from),
                                   job->start_ms + llround(1000 * charts->span.to)};
    if (charts->zoom.start_ms > job->start_ms || charts->zoom.end_ms < job->end_ms)
        charts->view.zoom = &charts->zoom;
    charts->view.rate = page_argument(page, "rate");
    return (charts->timelines = timelines_create(profile, &charts->view, error)) ? 0 : -1;
}

int job_charts_write(struct job_charts *charts, struct page *page, const struct layout *layout,
                     struct wording *wording, struct error *error)
{
    const struct profile *profile = wording->profile;

    if (profile->job->nodes_reported <= 0)
        return 0;
    charts->view.layout = *layout;
    put_timeline(page, profile, &charts->view, charts->span, &charts->timelines->whole);
    return profile_is_of_job(profile) && profile->nodes.facts.count > 1
               ? put_nodes(page, wording, &charts->view, charts->timelines, error)
               : 0;
}
