/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/sums.h"

#include "report/render/summary_html.h"
#include "report/render/summary_sheet.h"

const struct period_choice history_periods[] = {
    {"day", "24 hours", CALENDAR_HOUR, 24, false},
    {"week", "7 days", CALENDAR_DAY, 7, false},
    {"month", "30 days", CALENDAR_DAY, 30, false},
    {"year", "12 months", CALENDAR_MONTH, 12, false},
    {0},
};

struct summary sums_by(const struct page *page, enum summary_key key)
{
    return (struct summary){1, {key}, .metrics = page->metrics, .now_ms = 1000 * page->now};
}

void sums_put_file_links(struct page *page, const char *table)
{
    char href[LINK_SIZE];

    fputs("<span class=\"files\">", page->out);
    put_link(page->out, page_self(href, page, "table", table, "format", "csv", NULL), "CSV");
    put_link(page->out, page_self(href, page, "table", table, "format", "json", NULL), "JSON");
    fputs("</span>\n", page->out);
}

int sums_put_file(struct page *page, const struct layout *layout, struct summary *summary,
                  const struct query *query, struct error *error)
{
    summary->needs.quantities = layout->json ? further_quantities() : 0;
    bool failed = summary_load(summary, page->source, query, error) < 0 ||
                  summary_write(page->out, layout, summary, NULL, error) < 0;
    summary_clear(summary);
    return -failed;
}

int sums_put_history(struct page *page, const struct layout *layout, const struct query *query,
                     const struct fleet *fleet, struct error *error)
{
    struct summary summary = sums_by(page, trend_key(query, page->now));

    if (!layout->html)
        return sums_put_file(page, layout, &summary, query, error);
    fprintf(page->out, "<section id=\"history\"><div class=\"bar\"><h2>By %s</h2>\n",
            summary_key_names[summary.keys[0]]);
    window_put_choices(page, history_periods);
    sums_put_file_links(page, "time");
    fputs("</div><p class=\"note\">", page->out);
    window_put_text(page, query);
    fputs("</p>\n", page->out);
    bool failed = summary_load(&summary, page->source, query, error) < 0 ||
                  summary_put_history(page->out, &summary, fleet, error) < 0;
    fputs("</section>\n", page->out);
    summary_clear(&summary);
    return -failed;
}
