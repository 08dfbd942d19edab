/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who used and wasted what: the sums of "jobmeter summary", for coordinators and admins. */
#include <string.h>
#include <strings.h>

#include "report/model/filters.h"
#include "report/render/charts.h"
#include "report/render/escape.h"
#include "report/render/own_use.h"
#include "report/render/summary_html.h"
#include "report/render/summary_sheet.h"
#include "web/routes.h"
#include "web/sums.h"

#define MOST_LINES_ALONE 600 /* of a table that has the page to itself */

static const struct period_choice periods[] = {
    {"month", "This month", CALENDAR_MONTH, 1, false},
    {"last-month", "Last month", CALENDAR_MONTH, 1, true},
    {"quarter", "3 months", CALENDAR_MONTH, 3, false},
    {"year", "12 months", CALENDAR_MONTH, 12, false},
    {0},
};

/* The fields of the form. Each name is also a column's heading, and an argument of "jobs". */
static const struct choice {
    const char *name, *label;
    enum filter filter; /* NFILTERS for a time */
} choices[] = {
    {"account", "Account", FILTER_ACCOUNT},
    {"user", "User", FILTER_UID},
    {"partition", "Partition", FILTER_PARTITION},
    {"start", "From", NFILTERS},
    {"end", "Until", NFILTERS},
};
#define NCHOICES (sizeof choices / sizeof *choices)

enum {
    ACCOUNTS,
    USERS,
    PARTITIONS,
    WASTE,
    TIME,
    NTABLES
};

static const struct table_kind {
    const char *name, *heading;
    enum summary_key key;
    size_t most_lines;
} tables[NTABLES] = {
    [ACCOUNTS] = {"account", "By account", BY_ACCOUNT, 30},
    [USERS] = {"user", "By user", BY_USER, 10},
    [PARTITIONS] = {"partition", "By partition", BY_PARTITION, 10},
    [WASTE] = {"waste", "Who wastes most", BY_USER, 10},
    [TIME] = {.name = "time"},
};

struct usage_view {
    struct page *page;
    struct query query;
    struct layout layout;
    const struct table_kind *only; /* the one table that is wanted, or NULL */
};

static int read_choices(struct usage_view *view, struct error *error)
{
    const char *table = page_argument(view->page, "table");
    struct error why;

    for (const struct choice *choice = choices; choice->filter < NFILTERS; choice++) {
        const char *list = page_argument(view->page, choice->name);

        if (list && (choice->filter == FILTER_UID
                         ? filter_add_recorded_users(&view->query, list, &why)
                         : filter_add_list(&view->query, choice->filter, list, &why)) < 0)
            return fail(error, "%s: %s", choice->name, why.text);
    }
    for (size_t i = 0; table && i < NTABLES; i++)
        if (strcasecmp(tables[i].name, table) == 0)
            view->only = &tables[i];
    return table && !view->only
               ? fail(error, "the table is one of account, user, partition, waste and time")
               : 0;
}

static int add_subaccounts(struct usage_view *view, struct error *error)
{
    struct account_tree tree = {0};
    bool failed = view->query.filters[FILTER_ACCOUNT].count > 0 &&
                  (account_tree_load(&tree, view->page->source, error) < 0 ||
                   account_tree_widen(&tree, &view->query, error) < 0);

    account_tree_clear(&tree);
    return -failed;
}

static struct summary summary_of(const struct usage_view *view, const struct table_kind *table)
{
    struct summary summary = sums_by(
        view->page, table == &tables[TIME] ? trend_key(&view->query, view->page->now) : table->key);

    summary.order = table == &tables[WASTE] ? ORDER_WASTED_SECONDS : ORDER_NATURAL;
    summary.is_tree = table == &tables[ACCOUNTS];
    summary.without_idle = true;
    return summary;
}

/* An account, a user or a partition narrows this page to it. */
static void find_link(char href[LINK_SIZE], const struct table_place *place, void *arg)
{
    struct page *page = arg;
    const char *text = place->row ? place->row[place->column] : "(";

    text += strspn(text, " ");
    if (strcmp(place->heading, "Job") == 0)
        job_href(href, page, text);
    for (const struct choice *choice = choices; choice->filter < NFILTERS; choice++)
        if (*text != '(' && strcmp(place->heading, choice->name) == 0)
            page_self(href, page, choice->name, text, "table", NULL, NULL);
}

static void put_form(struct page *page)
{
    fputs("<section class=\"filters\" role=\"search\">\n", page->out);
    form_begin(page, "", "period");
    for (size_t i = 0; i < NCHOICES; i++)
        form_put_field(page, choices[i].name, choices[i].label,
                       choices[i].filter < NFILTERS ? "all" : "YYYY-MM-DD");
    fputs("<button>Show</button>\n</form></section>\n", page->out);
}

static void put_link_to_jobs(const struct usage_view *view)
{
    const struct values *accounts = &view->query.filters[FILTER_ACCOUNT];
    const struct page *page = view->page;
    const char *user = page_argument(page, "user"), *partition = page_argument(page, "partition");
    char href[LINK_SIZE] = "";

    format_append(href, LINK_SIZE, "%sjobs?sort=-energy", page->root);
    window_add_to_link(href, page, &view->query);
    if (user)
        url_append(format_append(href, LINK_SIZE, "&user="), LINK_SIZE, user);
    if (partition)
        url_append(format_append(href, LINK_SIZE, "&partition="), LINK_SIZE, partition);
    for (size_t i = 0; i < accounts->count; i++)
        url_append(format_append(href, LINK_SIZE, i ? "," : "&account="), LINK_SIZE,
                   accounts->items[i]);
    if (strlen(href) < TARGET_MAX_BYTES / 2)
        put_element(page->out, " <a href=\"", href, "\">List these jobs</a>");
}

static void put_head(const struct usage_view *view)
{
    struct page *page = view->page;

    page_begin(page, "Usage");
    fputs("<header><div class=\"bar\"><h1>Usage</h1>\n", page->out);
    window_put_choices(page, periods);
    fputs("</div><p>", page->out);
    window_put_text(page, &view->query);
    fputs(page->viewer.is_admin ? "." : ", of your jobs and the accounts that you coordinate.",
          page->out);
    if (page_argument(page, "account"))
        fputs(" An account includes those below it.", page->out);
    put_link_to_jobs(view);
    fputs("</p></header>\n", page->out);
    put_form(page);
}

static int put_table(const struct usage_view *view, const struct table_kind *table,
                     const struct summary *summary, struct error *error)
{
    struct page *page = view->page;
    size_t most = view->only ? MOST_LINES_ALONE : table->most_lines;
    char href[LINK_SIZE];

    fprintf(page->out, "<section class=\"sums\" id=\"%s\"><div class=\"bar\"><h2>%s</h2>\n",
            table->name, table->heading);
    if (summary->count > most && !view->only)
        put_link(page->out, page_self(href, page, "table", table->name, NULL), "More lines");
    sums_put_file_links(page, table->name);
    fputs("</div>\n", page->out);
    int result = summary_write_some(page->out, &view->layout, summary, most, error);
    fputs("</section>\n", page->out);
    return result;
}

static int put_time(const struct usage_view *view, const struct summary *summary,
                    struct error *error)
{
    FILE *out = view->page->out;

    fprintf(out, "<section id=\"time\"><div class=\"bar\"><h2>By %s</h2>\n",
            summary_key_names[summary->keys[0]]);
    sums_put_file_links(view->page, tables[TIME].name);
    fputs("</div>\n", out);
    int result = summary_put_usage(out, summary, error);
    fputs("</section>\n", out);
    return result;
}

static int put_roofline(const struct usage_view *view, struct error *error)
{
    struct page *page = view->page;
    struct job_sample sample = {page->metrics, .now = page->now};
    int result = job_sample_load(&sample, &view->query, error);

    fputs("<section class=\"cloud\"><h2>Roofline of the latest jobs</h2>\n", page->out);
    if (result == 0)
        chart_sample_roofline(page->out, &view->layout, &sample);
    fputs("</section>\n", page->out);
    job_sample_clear(&sample);
    return result;
}

static int put_all(const struct usage_view *view, struct summary *all, struct error *error)
{
    fputs("<div>", view->page->out);
    html_put_usage(view->page->out, view->page->metrics, &all[USERS].jobs);
    fputs("</div>\n", view->page->out);
    if (put_time(view, &all[TIME], error) < 0)
        return -1;
    for (size_t i = 0; i < WASTE; i++)
        if (put_table(view, &tables[i], &all[i], error) < 0)
            return -1;
    summary_reorder(&all[USERS], ORDER_WASTED_SECONDS);
    return put_table(view, &tables[WASTE], &all[USERS], error) < 0 ? -1 : put_roofline(view, error);
}

static int load(const struct usage_view *view, struct summary *all, struct error *error)
{
    struct source *source = view->page->source;

    if (view->only)
        return summary_load(&all[view->only - tables], source, &view->query, error);
    all[ACCOUNTS].also = &all[USERS];
    all[USERS].also = &all[PARTITIONS];
    /* The roll-ups that tell users apart are of months, so days need a reading of their own. */
    if (summary_unit(&all[TIME]) >= CALENDAR_MONTH)
        all[TIME].also = &all[ACCOUNTS];
    else if (summary_load(&all[ACCOUNTS], source, &view->query, error) < 0)
        return -1;
    return summary_load(&all[TIME], source, &view->query, error);
}

static int put_page(struct usage_view *view, struct error *error)
{
    struct summary all[NTABLES];
    const struct summary *shown = &all[view->only ? view->only - tables : USERS];

    for (size_t i = 0; i < NTABLES; i++)
        all[i] = summary_of(view, &tables[i]);
    if (!view->layout.html)
        return sums_put_file(view->page, &view->layout, &all[shown - all], &view->query, error);
    view->layout.find_link = find_link;
    view->layout.link_arg = view->page;
    put_head(view);

    int result = load(view, all, error);
    if (result == 0 && shown->count == 0)
        fputs("<section><p class=\"empty\">No such job ran in this time.</p></section>\n",
              view->page->out);
    else if (result == 0 && !view->only)
        result = put_all(view, all, error);
    else if (result == 0)
        result = view->only == &tables[TIME] ? put_time(view, shown, error)
                                             : put_table(view, view->only, shown, error);
    for (size_t i = 0; i < NTABLES; i++)
        summary_clear(&all[i]);
    return result;
}

int usage_page(struct page *page, struct error *error)
{
    struct usage_view view = {.page = page};
    bool failed = page_check_arguments(page, "account user partition " SUMS_ARGUMENTS, error) < 0 ||
                  (read_choices(&view, error) < 0 && page_refuse(page, HTTP_BADREQUEST) < 0) ||
                  window_read(&view.query, page, periods, error) < 0 ||
                  page_read_format(page, &view.layout, "usage", error) < 0 ||
                  add_subaccounts(&view, error) < 0 || put_page(&view, error) < 0;

    query_clear(&view.query);
    return -failed;
}
