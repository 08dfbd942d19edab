/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/fleet_html.h"

#include <math.h>
#include <sys/param.h>

#include "libcounters/base.h"
#include "report/render/escape.h"
#include "report/render/show_html.h"

#define SHADES 8
#define MAP_MAX_CELLS 600

/* The most is what the rate is a share of, if that is known. */
static void put_tile(FILE *out, const struct fleet *fleet, enum fleet_rate rate, struct amount most,
                     struct legend *legend)
{
    const struct fleet_column *column = &fleet_columns[rate];
    struct amount amount = tally_result(&fleet->rates[rate]);
    struct figure_line tile = {.share = NAN};

    snprintf(tile.label, sizeof tile.label, "%s", column->heading);
    format_amount(tile.value, &amount, column->unit, legend);
    legend_note(legend, column->heading, &amount);
    if (amount_has_value(&amount) && amount_is_whole(&most) && most.value > 0) {
        tile.share = amount.value / most.value;
        format_share(tile.details[tile.ndetails++], &amount, &most, column->unit);
    }
    if (rate == FLEET_POWER)
        format_append(tile.details[tile.ndetails++], sizeof *tile.details, "of the metered parts");
    if (rate == FLEET_BUSY && fleet->nup > 0)
        format_append(tile.details[tile.ndetails++], sizeof *tile.details, "%.0f held by jobs",
                      fleet->cpus_held);
    html_put_tile(out, &tile, (size_t)column->hue);
}

void fleet_put_tiles(FILE *out, const struct fleet *fleet)
{
    struct legend legend = {0};

    fputs("<div><h2>Now</h2><div class=\"tiles fitted\">\n", out);
    put_tile(out, fleet, FLEET_POWER, amount_unavailable("power has no peak"), &legend);
    put_tile(out, fleet, FLEET_BUSY, amount_of(fleet->cpus, QUALITY_MEASURED), &legend);
    put_tile(out, fleet, FLEET_FLOPS, tally_result(&fleet->peak_flops), &legend);
    put_tile(out, fleet, FLEET_BANDWIDTH, tally_result(&fleet->peak_bandwidth), &legend);
    if (fleet->gpus > 0)
        put_tile(out, fleet, FLEET_GPU_BUSY, amount_of(fleet->gpus, QUALITY_MEASURED), &legend);
    fputs("</div>\n", out);
    legend_write(out, &(struct layout){.html = true}, &legend);
    fputs("</div>\n", out);
}

static void put_problem(FILE *out, const struct layout *layout, const struct fleet *fleet,
                        enum node_problem problem)
{
    char detail[NOTE_SIZE];
    size_t count = 0, having = 0;

    for (size_t i = 0; i < fleet->count; i++)
        having += fleet->nodes[i]->problems >> problem & 1;
    if (having == 0)
        return;
    fprintf(out, "<section class=\"verdict warning problem\"><h2>%s",
            problem_texts[problem].heading);
    if (fleet->count > 1)
        fprintf(out, " <span>%zu node%s</span>", having, PLURAL_S(having));
    fputs("</h2>\n<ul>\n", out);
    for (size_t i = 0; i < fleet->count && count < NODES_NAMED; i++) {
        const struct fleet_node *node = fleet->nodes[i];

        if (!(node->problems & 1U << problem))
            continue;
        fputs("<li>", out);
        put_element(out, "", node->name, chart_link(out, layout, "Node", node->name));
        put_element(out, ": ", fleet_detail(detail, node, problem), "</li>\n");
        count++;
    }
    if (having > count) {
        fputs("<li>and ", out);
        const char *end_link = chart_link(out, layout, "Problem", node_problem_name(problem));
        fprintf(out, "%zu more%s</li>\n", having - count, end_link);
    }
    put_element(out, "</ul><p><b>Fix:</b> ", problem_texts[problem].fix, "</p></section>\n");
}

void fleet_put_problems(FILE *out, const struct layout *layout, const struct fleet *fleet)
{
    for (enum node_problem problem = 0; problem < NNODE_PROBLEMS; problem++)
        put_problem(out, layout, fleet, problem);
}

struct map_cell {
    struct fleet_node *const *nodes;
    size_t count, nfaulty;
    struct amount mean; /* of the nodes that have a value */
};

static struct map_cell cell_of(struct fleet_node *const *nodes, size_t count, enum fleet_rate rate)
{
    struct map_cell cell = {nodes, .count = count};
    struct tally sum = {0};
    size_t ncounted = 0;

    for (size_t i = 0; i < count; i++) {
        cell.nfaulty += nodes[i]->problems != 0;
        ncounted += amount_has_value(&nodes[i]->rates[rate]);
        tally_add(&sum, &nodes[i]->rates[rate], 1, false);
    }
    cell.mean = tally_result(&sum);
    cell.mean.value /= (double)MAX(1, ncounted);
    return cell;
}

static void put_cell_of_map(FILE *out, const struct layout *layout, const struct map_cell *cell,
                            enum fleet_rate rate, double highest)
{
    const struct fleet_node *first = cell->nodes[0], *last = cell->nodes[cell->count - 1];
    const char *names[] = {first->name, last->name};
    char title[NOTE_SIZE] = "", href[LINK_SIZE] = "";
    bool is_one = cell->count == 1;

    format_append(title, sizeof title, "%s%s%s", first->name, is_one ? "" : " to ",
                  is_one ? "" : last->name);
    format_append(title, sizeof title, ": %s",
                  is_one && !fleet_node_is(first, NODE_UP)
                      ? first->state
                      : format_amount(SCRATCH, &cell->mean, fleet_columns[rate].unit, NULL));
    if (is_one && first->problems)
        format_append(title, sizeof title, ", %s", node_problem_name(first_bit(first->problems)));
    else if (cell->nfaulty > 0)
        format_append(title, sizeof title, ", %zu with a problem", cell->nfaulty);
    layout->find_link(href, &(struct table_place){is_one ? "Node" : "Nodes", names, 0},
                      layout->link_arg);
    fprintf(out, "<a class=\"%s%s%s\"", amount_has_value(&cell->mean) ? "m" : "none",
            amount_has_value(&cell->mean)
                ? format_integer(
                      SCRATCH, highest > 0 ? lround((SHADES - 1) * cell->mean.value / highest) : 0)
                : "",
            cell->nfaulty > 0 ? " fault" : "");
    put_element(out, " href=\"", href, "\"");
    put_element(out, " title=\"", title, "\"></a>");
}

void fleet_put_map(FILE *out, const struct layout *layout, const struct fleet *fleet,
                   enum fleet_rate rate)
{
    size_t count = fleet->count;
    size_t each = MAX(1, (count + MAP_MAX_CELLS - 1) / MAP_MAX_CELLS), ncells = 0;
    struct map_cell cells[MAP_MAX_CELLS];
    double highest = NAN;

    for (size_t i = 0; i < count; i += each) {
        struct map_cell *cell = &cells[ncells++];

        *cell = cell_of(fleet->nodes + i, MIN(each, count - i), rate);
        if (amount_has_value(&cell->mean))
            highest = fmax(highest, cell->mean.value);
    }
    fprintf(out, "<div class=\"rate%d\"><div class=\"map%s\">\n", fleet_columns[rate].hue,
            ncells > 128 ? " dense" : "");
    for (size_t i = 0; i < ncells; i++)
        put_cell_of_map(out, layout, &cells[i], rate, highest);
    fputs("\n</div><p class=\"map-key note\">", out);
    if (!isnan(highest))
        fprintf(out,
                "<span>0 <i class=\"m0\"></i><i class=\"m2\"></i><i class=\"m5\"></i>"
                "<i class=\"m7\"></i> %s</span> ",
                format_for_people(SCRATCH, highest, fleet_columns[rate].unit));
    fputs("<span><i class=\"none\"></i> no value</span> "
          "<span><i class=\"m0 fault\"></i> a problem</span>",
          out);
    if (each > 1)
        fprintf(out, " <span>A cell is the mean of %zu nodes, and leads to them.</span>", each);
    fputs("</p></div>\n", out);
}
