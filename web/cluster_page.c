/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The whole cluster, for admins: what it does now, what is wrong with it, and its history. With a
 * choice of nodes, a list of those. */
#include <string.h>
#include <strings.h>

#include "report/render/charts.h"
#include "report/render/escape.h"
#include "report/render/fleet_html.h"
#include "web/routes.h"
#include "web/sums.h"

#define MOST_LISTED 400
#define MOST_BESIDE_HISTORY 64

struct cluster_view {
    struct page *page;
    struct layout layout;
    struct query query;
    struct fleet fleet;
    enum fleet_rate rate; /* of the map */
    bool is_of_time;      /* a file is of the history, and not of the nodes */
    struct node_choice choice;
};

static int read_choices(struct cluster_view *view, struct error *error)
{
    const struct page *page = view->page;
    const char *rate = page_argument(page, "map"), *problems = page_argument(page, "problem");
    const char *table = page_argument(page, "table");

    view->choice.first = page_argument(page, "first");
    view->choice.last = page_argument(page, "last");
    view->choice.name_part = page_argument(page, "name");
    view->is_of_time = table && strcasecmp(table, "time") == 0;
    if (table && !view->is_of_time && strcasecmp(table, "nodes") != 0)
        return fail(error, "the table is one of nodes and time");
    while (rate && strcasecmp(fleet_columns[view->rate].name, rate) != 0)
        if (++view->rate == NFLEET_RATES)
            return fail(error, "the map has no rate '%.60s'; choose one above it", rate);
    return problems ? fleet_read_problems(&view->choice.problems, problems, error) : 0;
}

static bool is_narrowed(const struct cluster_view *view)
{
    return view->choice.problems || view->choice.first || view->choice.last ||
           view->choice.name_part;
}

static void find_link(char href[LINK_SIZE], const struct table_place *place, void *arg)
{
    const struct cluster_view *view = arg;
    const char *text = place->row ? place->row[place->column] : NULL;

    if (text && strcmp(place->heading, "Node") == 0)
        url_append(format_append(href, LINK_SIZE, "%snode/", view->page->root), LINK_SIZE, text);
    else if (text && strcmp(place->heading, "Nodes") == 0)
        page_self(href, view->page, "first", text, "last", place->row[1], "period", NULL, "start",
                  NULL, "end", NULL, NULL);
    else if (text && strcmp(place->heading, "Problem") == 0)
        format_append(href, LINK_SIZE, "%scluster?problem=%s", view->page->root, text);
}

static void put_map_head(const struct cluster_view *view)
{
    struct page *page = view->page;
    char href[LINK_SIZE];

    fputs("<section id=\"nodes\"><div class=\"bar\"><h2>Nodes now</h2>\n"
          "<nav class=\"choices\" aria-label=\"What the map shows\">",
          page->out);
    for (enum fleet_rate rate = 0; rate < NFLEET_RATES; rate++) {
        page_self(href, page, "map", fleet_columns[rate].name, NULL);
        if (rate != FLEET_GPU_BUSY || view->fleet.gpus > 0)
            put_choice_link(page->out, format_append(href, LINK_SIZE, "#nodes"),
                            fleet_columns[rate].heading, rate == view->rate);
    }
    fputs("</nav>\n", page->out);
    sums_put_file_links(page, "nodes");
    fputs("</div>\n", page->out);
    form_begin(page, "", "map problem");
    form_put_field(page, "name", "Find nodes", "a part of a name");
    fputs("<button>Show</button></form>\n", page->out);
}

static int put_nodes(const struct cluster_view *view, struct error *error)
{
    const struct fleet *fleet = &view->fleet;
    FILE *out = view->page->out;
    int result = 0;

    put_map_head(view);
    if (fleet->count == 0)
        put_note(out, "empty", "There is no such node.");
    else
        fleet_put_map(out, &view->layout, fleet, view->rate);
    if (fleet->count > 0 && is_narrowed(view)) {
        result = fleet_put_table(out, &view->layout, fleet, MOST_LISTED, error);
    } else if (fleet->count > 0 && fleet->count <= MOST_BESIDE_HISTORY) {
        fputs("<details><summary>As a table</summary>\n", out);
        result = fleet_put_table(out, &view->layout, fleet, MOST_LISTED, error);
        fputs("</details>\n", out);
    }
    fputs("</section>\n", out);
    return result;
}

static int put_chosen_nodes(const struct cluster_view *view, struct error *error)
{
    struct page *page = view->page;

    page_begin(page, "Nodes");
    fprintf(page->out,
            "<header><h1>Nodes</h1><p>%zu of those of <a href=\"%scluster\">the cluster</a>."
            "</p></header>\n",
            view->fleet.count, page->root);
    fleet_put_problems(page->out, &view->layout, &view->fleet);
    return put_nodes(view, error);
}

static int put_cluster(const struct cluster_view *view, struct error *error)
{
    const struct fleet *fleet = &view->fleet;
    struct page *page = view->page;
    char headline[NOTE_SIZE];

    page_begin(page, "Cluster");
    put_element(page->out, "<header><h1>Cluster</h1><p>", fleet_headline(headline, fleet), "</p>");
    if (fleet_caveat(fleet))
        put_element(page->out, "<p>", fleet_caveat(fleet), "</p>");
    fputs("</header>\n", page->out);
    if (fleet->count > 0)
        fleet_put_tiles(page->out, fleet);
    fleet_put_problems(page->out, &view->layout, fleet);
    if (sums_put_history(page, &view->layout, &view->query, fleet, error) < 0)
        return -1;
    return put_nodes(view, error);
}

static int put_page(struct cluster_view *view, struct error *error)
{
    struct page *page = view->page;

    if (!view->layout.html && view->is_of_time)
        return sums_put_history(page, &view->layout, &view->query, NULL, error);
    if (fleet_load(&view->fleet, page->source, &view->query, error) < 0)
        return -1;
    fleet_keep(&view->fleet, &view->choice);
    if (!view->layout.html)
        return fleet_write(page->out, &view->layout, &view->fleet, true, error);
    view->layout.find_link = find_link;
    view->layout.link_arg = view;
    return is_narrowed(view) ? put_chosen_nodes(view, error) : put_cluster(view, error);
}

int cluster_page(struct page *page, struct error *error)
{
    struct cluster_view view = {.page = page};
    bool failed =
        page_check_arguments(page, "map problem name first last " SUMS_ARGUMENTS, error) < 0 ||
        (read_choices(&view, error) < 0 && page_refuse(page, HTTP_BADREQUEST) < 0) ||
        window_read(&view.query, page, history_periods, error) < 0 ||
        page_read_format(page, &view.layout, "cluster", error) < 0 || put_page(&view, error) < 0;

    fleet_clear(&view.fleet);
    return -failed;
}
