/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/time_window.h"

#include <strings.h>

#include "report/render/escape.h"
#include "report/timespec.h"
#include "web/controls.h"

static bool has_own_times(const struct page *page)
{
    return page_argument(page, "start") || page_argument(page, "end");
}

/* NULL if the name is not among them. */
static const struct period_choice *find_choice(const struct page *page,
                                               const struct period_choice *choice)
{
    const char *name = page_argument(page, "period");

    while (name && choice->name && strcasecmp(choice->name, name) != 0)
        choice++;
    return choice->name ? choice : NULL;
}

static int read_time(const struct page *page, const char *name, int64_t *time, struct error *error)
{
    const char *text = page_argument(page, name);
    struct error why;

    if (text && time_parse(text, page->now, time, &why) < 0)
        return fail(error, "%s: %s", name, why.text);
    return 0;
}

static int read_times(struct query *query, const struct page *page,
                      const struct period_choice *choices, struct error *error)
{
    const struct period_choice *choice = find_choice(page, choices);
    char names[256] = "";

    if (!choice) {
        for (choice = choices; choice->name; choice++)
            format_append(names, sizeof names, "%s%s", *names ? ", " : "", choice->name);
        return fail(error, "the period is one of %s", names);
    }
    query->end = choice->is_past && !has_own_times(page) ? calendar_start(page->now, choice->unit)
                                                         : page->now + 1;
    if (read_time(page, "end", &query->end, error) < 0)
        return -1;
    query->start = query->end = query->end > page->now ? page->now + 1 : query->end;
    for (int i = 0; i < choice->count && query->start > 0; i++)
        query->start = calendar_start(query->start - 1, choice->unit);
    if (read_time(page, "start", &query->start, error) < 0)
        return -1;
    if (query->start <= 0 || query->start >= query->end)
        return fail(error,
                    "the start must lie after 1970, and before both the end and the present");
    if (query->end > page->now)
        query->end = window_open_end(page->now);
    return 0;
}

int window_read(struct query *query, struct page *page, const struct period_choice *choices,
                struct error *error)
{
    return read_times(query, page, choices, error) < 0 ? page_refuse(page, HTTP_BADREQUEST) : 0;
}

void window_put_choices(struct page *page, const struct period_choice *choices)
{
    const struct period_choice *current = has_own_times(page) ? NULL : find_choice(page, choices);
    char href[LINK_SIZE];

    fputs("<nav class=\"choices\" aria-label=\"Period\">", page->out);
    for (const struct period_choice *choice = choices; choice->name; choice++)
        put_choice_link(
            page->out,
            page_self(href, page, "period", choice->name, "start", NULL, "end", NULL, NULL),
            choice->title, choice == current);
    fputs("</nav>\n", page->out);
}

void window_put_text(struct page *page, const struct query *query)
{
    char time[TIME_SIZE];

    put_element(page->out, "From ", time_format(time, query->start, "%F %R %Z"), " to ");
    put_html(page->out, query->end > page->now ? "now" : time_format(time, query->end, "%F %R %Z"));
}

void window_add_to_link(char href[LINK_SIZE], const struct page *page, const struct query *query)
{
    char time[TIME_SIZE];

    format_append(href, LINK_SIZE, "&start=%s", time_format(time, query->start, "%FT%T"));
    if (query->end <= page->now)
        format_append(href, LINK_SIZE, "&end=%s", time_format(time, query->end, "%FT%T"));
}
