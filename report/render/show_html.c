/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job as one HTML page that needs no script and no network. */
#include "report/render/show_html.h"

#include <math.h>
#include <stdlib.h>

#include "report/render/escape.h"
#include "report/render/legend.h"
#include "report/render/show.h"
#include "report/render/show_gpus.h"

#define STEPS_SHOWN 20
#define NAME_WIDTH 120

extern const char *const page_style[][2];

static const char *kind_of(const struct profile *profile)
{
    return profile_is_of_job(profile) ? "Job" : "Step";
}

void html_put_heading(FILE *out, const struct wording *wording)
{
    const struct profile *profile = wording->profile;
    char name[4 * NAME_WIDTH];

    text_shorten(name, sizeof(name), profile->figures.row->name, NAME_WIDTH);
    fprintf(out, "<h1>%s ", kind_of(profile));
    put_element(out, "", profile->id, " ");
    put_element(out, "<span>", name, "</span></h1>\n");
    put_element(out, "<p>", wording->status, "<br>");
    put_element(out, "", wording->allocation, "</p>\n");
}

static void put_head(FILE *out, const struct wording *wording)
{
    const struct profile *profile = wording->profile;
    char name[4 * NAME_WIDTH];

    text_shorten(name, sizeof(name), profile->figures.row->name, NAME_WIDTH);
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>%s ",
            kind_of(profile));
    put_element(out, "", profile->id, " ");
    put_element(out, "", name, "</title>\n");
    fprintf(out, "<style>\n%s", page_style[0][1]);
    for (size_t i = 0, count = timeline_quantities((enum quantity[NQUANTITIES]){0}); i < count; i++)
        fprintf(out, "#rate%zu:checked ~ .rate%zu { display: block; }\n", i, i);
    fputs("</style>\n</head>\n<body>\n<header>\n", out);
    html_put_heading(out, wording);
    fputs("</header>\n", out);
}

int html_put_request(FILE *out, struct wording *wording, struct error *error)
{
    fputs("<section class=\"request\"><h2>Asked and used</h2>\n", out);
    int rc = table_finish(wording_request(wording), out, &(struct layout){.html = true}, error);
    fputs("</section>\n", out);
    return rc;
}

static void put_verdict(FILE *out, const struct wording *wording)
{
    const struct judgement *judgement = wording->judgement;
    char text[VERDICT_TEXT_SIZE];

    if (judgement->count == 0)
        put_element(out, "<section class=\"verdict\"><h2>No verdict</h2><p>",
                    verdict_why_none(text, &judgement->whole), "</p></section>\n");
    for (size_t i = 0; i < judgement->count; i++) {
        const struct finding *finding = &judgement->findings[i];
        fprintf(out, "<section class=\"verdict %s\">", *finding->advice ? "warning" : "good");
        put_element(out, "<h2>", finding->rule->name, finding->scope);
        fputs(wording->verdict_suffix, out);
        put_element(out, "</h2><p>", finding->evidence, "</p>");
        if (*finding->advice)
            put_element(out, "<p><b>Try:</b> ", finding->advice, "</p>");
        fputs("</section>\n", out);
    }
    if (!*wording->departure)
        return;
    put_element(out, "<section class=\"verdict warning\"><h2>Unusual</h2><p>", wording->departure,
                "</p>");
    if (*wording->differences)
        put_element(out, "<p><b>What differed:</b> ", wording->differences, "</p>");
    fputs("</section>\n", out);
}

void html_put_tile(FILE *out, const struct figure_line *line, size_t hue)
{
    bool absent = *line->value == '-';

    fprintf(out, "<section class=\"rate%zu\">", hue);
    put_element(out, "<h2>", line->label, "</h2>");
    put_element(out, absent ? "<p class=\"value absent\">" : "<p class=\"value\">",
                absent ? "unavailable" : line->value, "</p>");
    if (!isnan(line->share))
        fprintf(out, "<meter value=\"%s\" aria-hidden=\"true\"></meter>",
                format_fixed(SCRATCH, fmin(1, line->share), 3));
    for (size_t k = 0; k < line->ndetails; k++)
        put_element(out, "<p class=\"note\">", line->details[k], "</p>");
    fputs("</section>\n", out);
}

static void put_lines(FILE *out, const struct wording *wording)
{
    fputs("<section><h2>In detail</h2><table class=\"readings\">\n", out);
    for (size_t i = wording->first_field ? wording->first_field : wording->nheadlines;
         i < wording->nlines; i++) {
        const struct figure_line *line = &wording->lines[i];
        char details[WORDING_SIZE];
        put_element(out, line->is_part ? "<tr><th>Energy, " : "<tr><th>", line->label, "</th>");
        put_element(out, "<td><b>", line->value, "</b> ");
        put_element(out, "<span class=\"note\">", line_join_details(details, line),
                    "</span></td></tr>\n");
    }
    fputs("</table></section>\n", out);
}

int html_put_steps(FILE *out, const struct layout *layout, struct wording *wording,
                   struct error *error)
{
    if (wording->profile->steps.count == 0)
        return 0;
    struct table *table = wording_steps(wording, STEPS_SHOWN);
    fputs("<section><h2>Steps</h2>\n", out);
    int rc = table_finish(table, out, layout, error);
    if (wording->profile->steps.count > STEPS_SHOWN)
        put_note(out, "note", "These are the largest of %zu steps.", wording->profile->steps.count);
    fputs("</section>\n", out);
    return rc;
}

void html_put_caveats(FILE *out, const struct wording *wording)
{
    if (wording->ncaveats == 0)
        return;
    fputs("<section><h2>What is missing</h2><ul>\n", out);
    for (size_t i = 0; i < wording->ncaveats; i++)
        put_element(out, "<li>", wording->caveats[i], "</li>\n");
    fputs("</ul></section>\n", out);
}

static void put_rooflines(FILE *out, const struct profile *profile)
{
    if (profile_has_gpus(profile)) {
        fputs("<h2>GPU roofline</h2>\n", out);
        chart_gpu_roofline(out, profile);
        fputs("<h3>Roofline of the CPUs alone</h3>\n", out);
    } else {
        fputs("<h2>Roofline</h2>\n", out);
    }
    chart_roofline(out, profile);
}

void html_put_findings(FILE *out, const struct wording *wording)
{
    put_verdict(out, wording);
    fputs("<div class=\"tiles\">\n", out);
    for (size_t i = 0; i < wording->nheadlines; i++)
        html_put_tile(out, &wording->lines[i], i % HEADLINES);
    fputs("</div>\n", out);
    if (wording->profile->figures.row->nodes_reported <= 0)
        return;
    fputs("<div class=\"pair\">\n<section>", out);
    put_rooflines(out, wording->profile);
    fputs("</section>\n", out);
    put_lines(out, wording);
    fputs("</div>\n", out);
}

struct timelines *timelines_create(const struct profile *profile, const struct chart_view *view,
                                   struct error *error)
{
    struct timelines *timelines = calloc(1, sizeof(*timelines));

    if (!timelines) {
        fail(error, "out of memory");
        return NULL;
    }
    profile_start_timeline(profile, view->zoom, &timelines->whole, TIMELINE_MAX_BINS);
    timelines->whole.node = view->node ? view->node->name : NULL;
    timelines->whole.device = view->gpu ? view->gpu->name : NULL;
    timelines->nrows = heat_map_choose(profile, view, timelines->rows);
    return timelines;
}

static int put_page(FILE *out, struct wording *wording, const struct chart_view *view,
                    const struct timelines *timelines, struct error *error)
{
    const struct profile *profile = wording->profile;
    bool is_job = profile_is_of_job(profile);

    put_head(out, wording);
    if (is_job && html_put_request(out, wording, error) < 0)
        return -1;
    html_put_findings(out, wording);
    if (show_gpus_html(out, &view->layout, wording, error) < 0)
        return -1;
    if (is_job && profile->job->nodes_reported > 0) {
        fputs("<section class=\"wide\"><h2>Over time</h2>\n", out);
        chart_timeline(out, profile, view, &timelines->whole);
        fputs("</section>\n<section class=\"wide heat\"><h2>Nodes</h2>\n", out);
        chart_heat_map(out, profile, view, timelines->rows, timelines->nrows);
        fputs("</section>\n", out);
    }
    if (is_job && html_put_steps(out, &view->layout, wording, error) < 0)
        return -1;
    html_put_caveats(out, wording);
    fputs("<footer><span>", out);
    put_marks(out, wording->marks);
    fputs("</span><span>" PACKAGE_STRING "</span></footer>\n</body>\n</html>\n", out);
    return 0;
}

int show_html(FILE *out, struct wording *wording, struct error *error)
{
    const struct chart_view view = {.layout.html = true};
    struct timelines *timelines = timelines_create(wording->profile, &view, error);
    bool failed = !timelines ||
                  profile_load_timeline(wording->profile, &timelines->whole, timelines->rows,
                                        timelines->nrows, error) < 0 ||
                  put_page(out, wording, &view, timelines, error) < 0;

    free(timelines);
    return failed ? -1 : 0;
}
