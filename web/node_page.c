/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One node, for admins: what it does now, what is wrong with it, and its history. */
#include "report/render/escape.h"
#include "report/render/fleet_html.h"
#include "web/routes.h"
#include "web/sums.h"

static void put_head(struct page *page, const struct query *query, const struct fleet_node *node)
{
    char facts[NOTE_SIZE], href[LINK_SIZE] = "";

    page_begin(page, "Node %s", node->name);
    put_element(page->out, "<header><h1>Node <span>", node->name, "</span></h1>\n");
    put_element(page->out, "<p>", fleet_describe_node(facts, node), "");
    url_append(format_append(href, LINK_SIZE, "%sjobs?node=", page->root), LINK_SIZE, node->name);
    window_add_to_link(href, page, query);
    put_element(page->out, " <a href=\"", href, "\">List its jobs</a></p></header>\n");
}

static int put_page(struct page *page, struct query *query, struct fleet *fleet,
                    struct error *error)
{
    const char *name = page->target.parts[1];
    struct layout layout;

    if (page_read_format(page, &layout, name, error) < 0 ||
        query_add(query, FILTER_NODE, name, error) < 0 ||
        fleet_load(fleet, page->source, query, error) < 0)
        return -1;
    if (fleet->count == 0) {
        fail(error, "neither Slurm nor an agent has told of a node '%.60s'", name);
        return page_refuse(page, HTTP_NOTFOUND);
    }
    if (layout.html) {
        put_head(page, query, fleet->nodes[0]);
        if (fleet->nup > 0)
            fleet_put_tiles(page->out, fleet);
        fleet_put_problems(page->out, &layout, fleet);
    }
    return sums_put_history(page, &layout, query, fleet, error);
}

int node_page(struct page *page, struct error *error)
{
    struct query query = {0};
    struct fleet fleet = {0};
    bool failed = page_check_arguments(page, SUMS_ARGUMENTS, error) < 0 ||
                  window_read(&query, page, history_periods, error) < 0 ||
                  put_page(page, &query, &fleet, error) < 0;

    fleet_clear(&fleet);
    query_clear(&query);
    return -failed;
}
