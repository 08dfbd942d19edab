/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/job_runs.h"

#include <string.h>

#include "report/model/history.h"
#include "report/render/advice_sheet.h"
#include "report/render/compare.h"
#include "report/render/escape.h"
#include "report/render/summary_sheet.h"
#include "web/controls.h"
#include "web/job_list.h"

#define OTHERS_SHOWN 6
#define TASKS_SHOWN 50

static const struct layout html = {.html = true};

int runs_put_advice(struct page *page, const char *id, struct error *error)
{
    struct history history = {0};
    struct error why_none;
    int result = history_load_job(&history, page->metrics, id, error);

    fputs("<section id=\"advice\"><h2>What to ask for next time</h2>\n", page->out);
    if (result == 0 && advice_write(page->out, &html, &history, &why_none) < 0)
        put_prose(page->out, &html, "No advice: %s.", why_none.text);
    fputs("</section>\n", page->out);
    history_clear(&history);
    return result;
}

static int put_namesakes(struct page *page, const struct profile *profile, struct error *error)
{
    const struct row *job = profile->job;
    struct query runs = {.start = job->start - RECENT_DAYS * 86400};
    struct job_list list = {page, &runs, "-Start", OTHERS_SHOWN, .compared = job};
    bool failed = query_add(&runs, FILTER_UID, format_integer(SCRATCH, job->uid), error) < 0 ||
                  query_add(&runs, FILTER_NAME, job->name, error) < 0 ||
                  job_list_pick(&list, error) < 0 ||
                  (list.picker.count > 1 && job_list_write(&list, error) < 0);

    job_list_clear(&list);
    query_clear(&runs);
    return failed ? -1 : 0;
}

int runs_put_others(struct page *page, const struct profile *profile, struct error *error)
{
    const struct row *job = profile->job;

    fputs("<section id=\"runs\" class=\"jobs\"><h2>Other runs</h2>\n", page->out);
    if (profile_is_of_job(profile) && job->uid >= 0 && job->start > 0 && *job->name &&
        !name_is_generic(job->name) && put_namesakes(page, profile, error) < 0)
        return -1;
    form_begin(page, "", "attempt");
    form_put_field(page, "with", "Compare with any job or step", "its id");
    fputs("<button>Compare</button></form></section>\n", page->out);
    return 0;
}

static int put_array_sum(struct page *page, struct query tasks, struct error *error)
{
    struct summary summary = {1, {BY_ARRAY}, .metrics = page->metrics, .now_ms = 1000 * page->now};

    tasks.end = window_open_end(page->now);
    fputs("<section id=\"sum\"><h2>All tasks</h2>\n", page->out);
    bool failed = summary_load(&summary, page->source, &tasks, error) < 0 ||
                  summary_write(page->out, &html, &summary, NULL, error) < 0;
    fputs("</section>\n", page->out);
    summary_clear(&summary);
    return failed ? -1 : 0;
}

static int put_array(struct page *page, const char *id, struct job_list *list, struct error *error)
{
    if (page_check_arguments(page, JOB_LIST_ARGUMENTS, error) < 0 ||
        job_list_read_arguments(list, id, error) < 0 || job_list_pick(list, error) < 0)
        return -1;
    if (job_list_is_a_file(list))
        return job_list_write(list, error);
    page_begin(page, "Array %s", id);
    put_element(page->out, "<header><h1>Array ", id, "</h1></header>\n");
    if (put_array_sum(page, *list->jobs, error) < 0 || runs_put_advice(page, id, error) < 0)
        return -1;
    fputs("<section class=\"jobs\">\n", page->out);
    int result = job_list_write(list, error);
    fputs("</section>\n", page->out);
    return result;
}

int array_page(struct page *page, const char *id, const struct query *tasks, struct error *error)
{
    struct job_list list = {page, tasks, "array_task", .rows = TASKS_SHOWN};
    int result = put_array(page, id, &list, error);

    job_list_clear(&list);
    return result;
}

static void link_compared(char href[LINK_SIZE], const struct table_place *place, void *arg)
{
    const struct page *page = arg;

    if (place->row || place->column < 1 || place->column > 2)
        return;
    if (place->column == 1)
        page_self(href, page, "with", NULL, NULL);
    else
        job_href(href, page, place->heading);
}

int comparison_page(struct page *page, const struct profile *a, const struct profile *b,
                    struct error *error)
{
    struct comparison comparison = {.a = a, .b = b};
    struct layout layout;

    if (page_read_format(page, &layout, "comparison", error) < 0)
        return -1;
    comparison_make(&comparison);
    if (!layout.html)
        return comparison_write(page->out, &layout, &comparison, error);
    layout.find_link = link_compared;
    layout.link_arg = page;
    page_begin(page, "%s and %s", a->id, b->id);
    put_element(page->out, "<header><h1>From ", a->id, " to ");
    put_element(page->out, "", b->id, "</h1>\n<nav class=\"links\" aria-label=\"Files\">\n");
    page_put_formats(page, NULL);
    fputs("</nav></header>\n<section class=\"comparison\">\n", page->out);
    int result = comparison_write(page->out, &layout, &comparison, error);
    fputs("</section>\n", page->out);
    return result;
}
