/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page of one job or step: what "jobmeter show" says, with links. An id that names several jobs
 * gives their array's page, and the argument "with" a comparison. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "report/render/escape.h"
#include "report/render/legend.h"
#include "report/render/series_sheet.h"
#include "report/render/show.h"
#include "report/render/show_gpus.h"
#include "report/render/show_html.h"
#include "web/controls.h"
#include "web/job_charts.h"
#include "web/job_runs.h"
#include "web/routes.h"

#define ATTEMPTS_LINKED 10

static const struct metric_list no_fields;

struct job_view {
    struct page *page;
    const struct profile *profile;
};

/* The page of this attempt of the job, or of one of its steps. */
static char *link_to_step(char href[LINK_SIZE], const struct job_view *view, const char *step)
{
    const struct row *job = view->profile->job;

    job_href(href, view->page, row_id(job, (char[ROW_ID_SIZE]){""}));
    if (step)
        url_append(format_append(href, LINK_SIZE, "."), LINK_SIZE, step);
    if ((size_t)job->attempt != view->profile->attempts)
        format_append(href, LINK_SIZE, "?attempt=%s", format_integer(SCRATCH, job->attempt));
    return href;
}

static void find_link(char href[LINK_SIZE], const struct table_place *place, void *arg)
{
    const struct job_view *view = arg;
    const char *heading = place->heading, *text = place->row ? place->row[place->column] : NULL;

    if (!text)
        return;
    if (strcmp(heading, "Step") == 0)
        link_to_step(href, view, text);
    else if (strcmp(heading, "Node") == 0)
        format_append(page_self(href, view->page, "node", text, "gpu", NULL, NULL), LINK_SIZE,
                      "#time");
    else if (strcmp(heading, "GPU") == 0 && place->column == 1)
        format_append(page_self(href, view->page, "node", place->row[0], "gpu", text, NULL),
                      LINK_SIZE, "#time");
    else if (strcmp(heading, "Rate") == 0)
        format_append(page_self(href, view->page, "rate", text, NULL), LINK_SIZE, "#nodes");
}

static void put_attempts(const struct job_view *view)
{
    size_t last = view->profile->attempts, shown = (size_t)view->profile->job->attempt;
    char href[LINK_SIZE], id[ROW_ID_SIZE];

    if (last < 2)
        return;
    fputs("<span>Attempt\n", view->page->out);
    for (size_t i = shown > ATTEMPTS_LINKED / 2 ? shown - ATTEMPTS_LINKED / 2 : 1, count = 0;
         i <= last && count < ATTEMPTS_LINKED; i++, count++) {
        job_href(href, view->page, row_id(view->profile->job, id));
        format_append(href, sizeof(href), "?attempt=%zu", i);
        put_link(view->page->out, i == shown ? NULL : href, format_integer(SCRATCH, (int64_t)i));
    }
    fputs("</span>\n", view->page->out);
}

static void put_header(const struct job_view *view, const struct wording *wording)
{
    const struct profile *profile = view->profile;
    struct page *page = view->page;
    char href[LINK_SIZE];

    page->is_live = profile->figures.row->end == ROW_NONE;
    page_begin(page, "%s %s %.100s", profile_is_of_job(profile) ? "Job" : "Step", profile->id,
               profile->figures.row->name);
    fputs("<header>\n", page->out);
    html_put_heading(page->out, wording);
    fputs("<nav class=\"links\" aria-label=\"Of this job\">\n", page->out);
    if (!profile_is_of_job(profile))
        put_link(page->out, link_to_step(href, view, NULL), "The whole job");
    if (profile->job->array_job_id > 0)
        put_link(page->out,
                 job_href(href, page, format_integer(SCRATCH, profile->job->array_job_id)),
                 "Its array");
    put_attempts(view);
    put_link(page->out, page_self(href, page, "format", "json", NULL), "JSON");
    if (profile_is_of_job(profile))
        put_link(page->out, page_self(href, page, "format", "csv", NULL), "Time series as CSV");
    fputs("</nav></header>\n", page->out);
}

static int put_request(struct page *page, struct wording *wording, struct error *error)
{
    fputs("<div class=\"pair asked\">\n", page->out);
    bool failed = html_put_request(page->out, wording, error) < 0 ||
                  runs_put_advice(page, wording->profile->id, error) < 0;
    fputs("</div>\n", page->out);
    return failed ? -1 : 0;
}

static int put_sections(struct page *page, struct wording *wording, struct job_charts *charts,
                        struct error *error)
{
    const struct profile *profile = wording->profile;
    struct job_view view = {page, profile};
    const struct layout layout = {.html = true, .find_link = find_link, .link_arg = &view};
    bool is_job = profile_is_of_job(profile);

    put_header(&view, wording);
    if (is_job && put_request(page, wording, error) < 0)
        return -1;
    html_put_findings(page->out, wording);
    if (job_charts_write(charts, page, &layout, wording, error) < 0 ||
        show_gpus_html(page->out, &layout, wording, error) < 0 ||
        (is_job && html_put_steps(page->out, &layout, wording, error) < 0))
        return -1;
    html_put_caveats(page->out, wording);
    legend_write(page->out, &layout, &(struct legend){.marks = wording->marks});
    return runs_put_others(page, profile, error);
}

static int put_html_page(struct page *page, struct profile *profile, struct error *error)
{
    struct job_charts charts = {0};

    if (job_charts_read_arguments(&charts, page, profile, error) < 0)
        return -1;
    struct timeline_set set = {&charts.timelines->whole, charts.timelines->rows,
                               charts.timelines->nrows};
    struct judgement *judgement = judgement_make_with(profile, &set, error);
    struct wording *wording = judgement ? calloc(1, sizeof(*wording)) : NULL;
    int result = judgement && !wording ? fail(error, "out of memory") : -1;

    if (wording) {
        wording_init(wording, profile, judgement, &no_fields);
        result = put_sections(page, wording, &charts, error);
    }
    free(wording);
    free(judgement);
    free(charts.timelines);
    return result;
}

static int put_job(struct page *page, struct profile *profile, struct error *error)
{
    struct show_options options = {.fields = &no_fields};

    if (page_read_format(page, &options.layout, profile->id, error) < 0)
        return -1;
    if (options.layout.json)
        return show_write(page->out, &options, profile, error);
    if (options.layout.csv && profile_is_of_job(profile))
        return series_write(page->out, &options.layout, profile, error);
    if (options.layout.csv) {
        fail(error, "a time series is of a whole job; leave out the step");
        return page_refuse(page, HTTP_BADREQUEST);
    }
    return put_html_page(page, profile, error);
}

/* Fill a query of the id's job, and return how many jobs it names, as profile_count_jobs() does.
 * None is a failure. */
static int count_jobs(struct page *page, const char *id, struct query *query, struct error *error)
{
    char job[ROW_ID_SIZE];

    snprintf(job, sizeof(job), "%.*s", (int)strcspn(id, "."), id);
    if (query_add(query, FILTER_ID, job, error) < 0)
        return page_refuse(page, HTTP_NOTFOUND);
    int count = profile_count_jobs(page->source, query, error);
    if (count != 0)
        return count;
    source_no_such_job(page->source, job, error);
    return page_refuse(page, HTTP_NOTFOUND);
}

/* The source has just answered for the job, so what fails now is the rest of what was asked. */
static struct profile *load(struct page *page, const char *id, int count, size_t attempt,
                            struct error *error)
{
    struct profile *profile =
        profile_load(page->source, page->metrics, id, attempt, page->now, error);

    if (!profile && (count > 1 || attempt > 0 || strchr(id, '.')))
        page_refuse(page, HTTP_NOTFOUND);
    return profile;
}

static int compare(struct page *page, const struct profile *profile, const char *id,
                   struct error *error)
{
    struct query query = {0};
    int count = count_jobs(page, id, &query, error);
    struct profile *other = count > 0 ? load(page, id, count, 0, error) : NULL;
    int result = other ? comparison_page(page, profile, other, error) : -1;

    profile_destroy(other);
    query_clear(&query);
    return result;
}

static int put_one(struct page *page, const char *id, int count, struct error *error)
{
    const char *other = page_argument(page, "with");
    size_t attempt = 0;

    if (page_check_arguments(page, "attempt with format " JOB_CHARTS_ARGUMENTS, error) < 0 ||
        page_read_count(page, "attempt", INT_MAX, &attempt, error) < 0)
        return -1;
    struct profile *profile = load(page, id, count, attempt, error);
    int result = !profile ? -1
                 : other  ? compare(page, profile, other, error)
                          : put_job(page, profile, error);

    profile_destroy(profile);
    return result;
}

int job_page(struct page *page, struct error *error)
{
    const char *id = page->target.parts[1];
    struct query query = {0};
    int count = count_jobs(page, id, &query, error);
    int result = count < 0                       ? -1
                 : count > 1 && !strchr(id, '.') ? array_page(page, id, &query, error)
                                                 : put_one(page, id, count, error);

    query_clear(&query);
    return result;
}
