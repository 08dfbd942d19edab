/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page "Home": the viewer's own jobs, what they used this month, and what would save most. */
#include <math.h>
#include <string.h>

#include "report/model/calendar.h"
#include "report/render/escape.h"
#include "report/render/own_use.h"
#include "report/render/top.h"
#include "report/timespec.h"
#include "web/controls.h"
#include "web/job_list.h"
#include "web/routes.h"

#define RUNNING_SHOWN 20
#define RECENT_SHOWN 10
#define SAVINGS_SHOWN 3

static void link_jobs(char href[LINK_SIZE], const struct table_place *place, void *page)
{
    if (place->row && strcmp(place->heading, "Job") == 0)
        job_href(href, page, place->row[place->column]);
}

static void put_link_to_jobs(struct page *page, const char *arguments, const char *text)
{
    char href[LINK_SIZE];

    snprintf(href, sizeof(href), "%sjobs?user=", page->root);
    url_append(href, sizeof(href), page->viewer_name);
    put_link(page->out, format_append(href, sizeof(href), "%s", arguments), text);
}

static int put_running(struct page *page, const struct layout *layout, const struct query *own,
                       struct error *error)
{
    struct live live = {true, epoch_ms(), .usual_interval = page->config->agent_report_interval};
    int result = live_load(&live, page->source, own, error);

    fputs("<section id=\"running\" class=\"jobs\"><div class=\"bar\"><h2>Running now</h2>\n",
          page->out);
    if (live.count > RUNNING_SHOWN)
        put_link_to_jobs(page, "&state=running", "All that are running");
    fputs("</div>\n", page->out);
    live_sort(&live, LIVE_POWER);
    if (result == 0 && live.count == 0)
        put_prose(page->out, layout, "No node reports a job of yours.");
    else if (result == 0)
        result = top_write(page->out, layout, &live,
                           live.count < RUNNING_SHOWN ? live.count : RUNNING_SHOWN, false, error);
    fputs("</section>\n", page->out);
    live_clear(&live);
    return result;
}

static int put_month(struct page *page, struct query own, struct error *error)
{
    struct summary summary = {1, {BY_USER}, .metrics = page->metrics, .now_ms = 1000 * page->now};
    char month[TIME_SIZE];

    own.start = calendar_start(page->now, CALENDAR_MONTH);
    int result = summary_load(&summary, page->source, &own, error);
    fprintf(page->out, "<div id=\"month\"><h2>%s so far</h2>\n",
            time_format(month, page->now, "%B"));
    if (result == 0)
        html_put_usage(page->out, page->metrics, &summary.jobs);
    fputs("</div>\n", page->out);
    summary_clear(&summary);
    return result;
}

static int put_savings(struct page *page, const struct layout *layout, const struct query *own,
                       struct error *error)
{
    struct savings savings = {page->metrics, .now = page->now};
    int result = savings_load(&savings, own, error);

    fprintf(page->out, "<div id=\"savings\"><h2>What would save most, by the last %d days</h2>\n",
            RECENT_DAYS);
    if (result == 0)
        html_put_savings(page->out, layout, &savings, SAVINGS_SHOWN);
    fputs("</div>\n", page->out);
    savings_clear(&savings);
    return result;
}

static int put_recent(struct page *page, struct query own, struct error *error)
{
    struct job_list list = {page, &own, "-Start", .rows = RECENT_SHOWN};

    own.end = 0;
    fputs("<section id=\"recent\" class=\"jobs\"><div class=\"bar\"><h2>Recent jobs</h2>\n",
          page->out);
    put_link_to_jobs(page, "", "All my jobs");
    fputs("</div>\n", page->out);
    int result = job_list_pick(&list, error);
    if (result == 0 && list.picker.count == 0)
        put_prose(page->out, &(struct layout){.html = true},
                  "No job of yours has run in the last %d days.", RECENT_DAYS);
    else if (result == 0)
        result = job_list_write(&list, error);
    fputs("</section>\n", page->out);
    job_list_clear(&list);
    return result;
}

int home_page(struct page *page, struct error *error)
{
    const struct layout layout = {.html = true, .find_link = link_jobs, .link_arg = page};
    struct query own = {0};

    page->is_live = true;
    page_begin(page, "Home");
    put_element(page->out, "<header><h1>The jobs of ", page->viewer_name, "</h1></header>\n");
    bool failed =
        query_add(&own, FILTER_UID, format_integer(SCRATCH, page->viewer.uid), error) < 0 ||
        put_running(page, &layout, &own, error) < 0;

    own.start = page->now - RECENT_DAYS * 86400;
    own.end = window_open_end(page->now);
    failed = failed || put_month(page, own, error) < 0 ||
             put_savings(page, &layout, &own, error) < 0 || put_recent(page, own, error) < 0;
    query_clear(&own);
    return failed ? -1 : 0;
}
