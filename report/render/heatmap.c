/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The job's nodes, coloured by a rate that the reader chooses: every node as one cell, and a few
 * of them over time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/render/charts.h"
#include "report/render/escape.h"

#define SHADES 8
#define ROW_HEIGHT 20
#define NAME_WIDTH 13
#define MOSAIC_AREA (808.0 * 190)
#define LARGEST_CELL 28
#define FILLED 0.88 /* of a cell's side */
#define MARGIN 8
#define MOST_LINKED_CELLS 500
#define STANDS_OUT 0.9 /* of the highest rate */

/* The rates from the lightest shade to the strongest. */
struct scale {
    double low, high;
};

static double node_rate(const struct job_node *node, enum quantity rate)
{
    if (!amount_has_value(&node->of[rate]))
        return NAN;
    return node->of[rate].value / (quantities[rate].is_max ? 1 : node->seconds);
}

static const char *format_node_rate(char out[FORMAT_SIZE], const struct job_node *node,
                                    enum quantity rate)
{
    return format_marked(timeline_format(out, rate, node_rate(node, rate)), node->of[rate].quality,
                         NULL);
}

/* The nodes with the lowest and the highest rate; NULL if none has one. */
static void find_extremes(const struct profile *profile, enum quantity rate,
                          const struct job_node **lowest, const struct job_node **highest)
{
    *lowest = *highest = NULL;
    for (const struct job_node *node = profile->nodes.items;
         node < profile->nodes.items + profile->nodes.facts.count; node++) {
        if (!isfinite(node_rate(node, rate)))
            continue;
        if (!*lowest || node_rate(node, rate) < node_rate(*lowest, rate))
            *lowest = node;
        if (!*highest || node_rate(node, rate) > node_rate(*highest, rate))
            *highest = node;
    }
}

static void choose(const struct job_node **chosen, size_t *count, const struct job_node *node)
{
    for (size_t i = 0; i < *count; i++) {
        if (chosen[i] == node)
            return;
    }
    if (node && *count < HEAT_MAX_ROWS)
        chosen[(*count)++] = node;
}

static int by_place(const void *left, const void *right)
{
    const struct job_node *a = *(const struct job_node *const *)left,
                          *b = *(const struct job_node *const *)right;
    return (a > b) - (a < b);
}

size_t heat_map_choose(const struct profile *profile, const struct chart_view *view,
                       struct node_timeline rows[HEAT_MAX_ROWS])
{
    const struct job_node *chosen[HEAT_MAX_ROWS];
    enum quantity drawn[NQUANTITIES];
    size_t count = 0;

    choose(chosen, &count, view->node);
    for (size_t i = 0, nrates = timeline_quantities(drawn); i < nrates; i++) {
        const struct job_node *lowest, *highest;
        find_extremes(profile, drawn[i], &lowest, &highest);
        choose(chosen, &count, lowest);
        choose(chosen, &count, highest);
    }
    for (size_t i = 0;
         profile->nodes.facts.count <= HEAT_MAX_ROWS && i < profile->nodes.facts.count; i++)
        choose(chosen, &count, &profile->nodes.items[i]);
    qsort(chosen, count, sizeof(const struct job_node *), by_place);
    for (size_t i = 0; i < count; i++) {
        rows[i].node = chosen[i];
        profile_start_timeline(profile, view->zoom, &rows[i].timeline, HEAT_COLUMNS);
    }
    return count;
}

/* -1 where there is no rate. */
static int shade(struct scale scale, double rate)
{
    if (!isfinite(rate))
        return -1;
    if (scale.high <= scale.low)
        return 0;
    return (int)lround((SHADES - 1) *
                       fmin(1, fmax(0, (rate - scale.low) / (scale.high - scale.low))));
}

static void begin_cell(FILE *out, int level, double x, double y, double width, double height)
{
    fprintf(out, "<rect class=\"s%d\" x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\">", level,
            format_fixed(SCRATCH, x, 1), format_fixed(SCRATCH, y, 1),
            format_fixed(SCRATCH, width, 1), format_fixed(SCRATCH, height, 1));
}

static void put_scale(FILE *out, struct scale scale, enum quantity rate)
{
    fprintf(out, "<p class=\"scale\">%s <span>", timeline_format(SCRATCH, rate, scale.low));
    for (int level = 0; level < SHADES; level++)
        fprintf(out, "<i class=\"s%d\"></i>", level);
    fprintf(out, "</span> %s</p>\n", timeline_format(SCRATCH, rate, scale.high));
}

/* Where each node's cell lies. */
struct mosaic {
    const struct job_nodes *nodes;
    enum quantity rate;
    struct scale scale;
    size_t across;
    double size;
};

static void draw_cells(FILE *out, const struct layout *layout, const struct mosaic *mosaic)
{
    for (size_t i = 0; i < mosaic->nodes->facts.count; i++) {
        const struct job_node *node = &mosaic->nodes->items[i];
        const char *end_link = chart_link(out, layout, "Node", node->name);
        size_t line = i / mosaic->across;

        begin_cell(out, shade(mosaic->scale, node_rate(node, mosaic->rate)),
                   CHART_LEFT + (double)(i % mosaic->across) * mosaic->size,
                   MARGIN + (double)line * mosaic->size, mosaic->size * FILLED,
                   mosaic->size * FILLED);
        put_element(out, "<title>", node->name, ": ");
        fprintf(out, "%s</title></rect>%s\n", format_node_rate(SCRATCH, node, mosaic->rate),
                end_link);
    }
}

/* The same cells without names, as one dashed line for each shade: a few bytes for a node. */
static void draw_shades(FILE *out, const struct mosaic *mosaic)
{
    fprintf(out,
            "<g class=\"shades\" transform=\"translate(%d %.2f) scale(%.4f)\" "
            "stroke-width=\"%g\" stroke-dasharray=\"%g %g\">",
            CHART_LEFT, MARGIN + mosaic->size * FILLED / 2, mosaic->size, FILLED, FILLED,
            1 - FILLED);
    for (int level = 0; level < SHADES; level++) {
        fprintf(out, "<path class=\"s%d\" d=\"", level);
        for (size_t i = 0, run = 0; i <= mosaic->nodes->facts.count; i++) {
            bool has_level =
                i < mosaic->nodes->facts.count &&
                shade(mosaic->scale, node_rate(&mosaic->nodes->items[i], mosaic->rate)) == level;

            if (run > 0 && (!has_level || i % mosaic->across == 0)) {
                fprintf(out, "M%zu %zuh%zu", (i - run) % mosaic->across, (i - run) / mosaic->across,
                        run);
                run = 0;
            }
            run += has_level;
        }
        fputs("\"/>", out);
    }
    fputs("</g>\n", out);
}

static void draw_mosaic(FILE *out, const struct profile *profile, const struct layout *layout,
                        enum quantity rate, const struct job_node *lowest,
                        const struct job_node *highest)
{
    /* A scale from zero would hide a slow node, and one from the lowest would magnify noise. */
    struct scale scale = {fmin(node_rate(lowest, rate), 0.75 * node_rate(highest, rate)),
                          node_rate(highest, rate)};
    size_t count = profile->nodes.facts.count;
    double size = fmin(LARGEST_CELL, fmax(5, sqrt(MOSAIC_AREA / (double)count)));
    size_t across = (size_t)ceil((CHART_RIGHT - CHART_LEFT) / size / 10) * 10;
    size_t down = (count + across - 1) / across;
    size = (CHART_RIGHT - CHART_LEFT) / (double)across;
    struct mosaic mosaic = {&profile->nodes, rate, scale, across, size};

    svg_begin(out, CHART_WIDTH, (int)((double)down * size) + 2 * MARGIN, "Every node");
    for (size_t line = 0; line < down; line += (size_t)ceil(ROW_HEIGHT / size))
        svg_text(out, "tick", 0, MARGIN + ((double)line + 0.5) * size + 4,
                 text_shorten(SCRATCH, FORMAT_SIZE, profile->nodes.items[line * across].name,
                              NAME_WIDTH));
    if (layout->find_link && count > MOST_LINKED_CELLS)
        draw_shades(out, &mosaic);
    else
        draw_cells(out, layout, &mosaic);
    size_t ringed = (size_t)(lowest - profile->nodes.items), line = ringed / across;
    if (node_rate(lowest, rate) < STANDS_OUT * scale.high)
        fprintf(out, "<circle class=\"ring\" cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"/>",
                CHART_LEFT + ((double)(ringed % across) + FILLED / 2) * size,
                MARGIN + ((double)line + FILLED / 2) * size, 4 + size * 0.6);
    fputs("</svg>\n", out);
    put_scale(out, scale, rate);
    put_note(out, "note", "A cell is a node's average, from %s at %s to %s at %s.", lowest->name,
             format_node_rate(SCRATCH, lowest, rate), highest->name,
             format_node_rate(SCRATCH, highest, rate));
}

/* Without a time series, a node's row is its average throughout. */
static double read_row(const struct node_timeline *row, enum quantity rate,
                       double rates[HEAT_COLUMNS])
{
    if (row->timeline.nseries > 0)
        return timeline_read(&row->timeline, rate, rates);
    for (size_t i = 0; i < HEAT_COLUMNS; i++)
        rates[i] = node_rate(row->node, rate);
    return rates[0];
}

static void draw_row(FILE *out, const struct timeline *timeline, const double rates[HEAT_COLUMNS],
                     struct scale scale, double y)
{
    for (int first = 0, next; first < HEAT_COLUMNS; first = next) {
        int level = shade(scale, rates[first]);
        for (next = first + 1; next < HEAT_COLUMNS && shade(scale, rates[next]) == level;)
            next++;
        double left = svg_x(timeline, timeline->edges_ms[first]);
        begin_cell(out, level, left, y, svg_x(timeline, timeline->edges_ms[next]) - left,
                   ROW_HEIGHT - 3);
        fputs("</rect>", out);
    }
}

static void draw_rows(FILE *out, const struct layout *layout, const struct node_timeline *rows,
                      size_t nrows, enum quantity rate)
{
    double rates[HEAT_MAX_ROWS][HEAT_COLUMNS];
    struct scale scale = {0, 0};
    bool over_time = false;
    for (size_t i = 0; i < nrows; i++) {
        scale.high = fmax(scale.high, read_row(&rows[i], rate, rates[i]));
        over_time |= rows[i].timeline.nseries > 0;
    }

    int bottom = (int)nrows * ROW_HEIGHT;
    svg_begin(out, CHART_WIDTH, bottom + (over_time ? TIME_AXIS_HEIGHT : 0), "Nodes over time");
    if (over_time)
        svg_time_axis(out, &rows[0].timeline, bottom - 2, bottom);
    for (size_t i = 0; i < nrows; i++) {
        double y = (double)i * ROW_HEIGHT;
        const char *end_link = chart_link(out, layout, "Node", rows[i].node->name);

        svg_text(out, "", 0, y + 13,
                 text_shorten(SCRATCH, FORMAT_SIZE, rows[i].node->name, NAME_WIDTH));
        fputs(end_link, out);
        draw_row(out, &rows[i].timeline, rates[i], scale, y);
        svg_text(out, "tick", CHART_RIGHT + 8, y + 13,
                 format_node_rate(SCRATCH, rows[i].node, rate));
    }
    fputs("</svg>\n", out);
    put_scale(out, scale, rate);
    put_note(out, "note", "%s",
             over_time ? "On the right is each node's average over the job."
                       : "There is no time series, so each row is a node's average.");
}

static void put_panel(FILE *out, const struct profile *profile, const struct layout *layout,
                      const struct node_timeline *rows, size_t nrows, enum quantity rate,
                      size_t index)
{
    const struct job_node *lowest, *highest;
    find_extremes(profile, rate, &lowest, &highest);
    fprintf(out, "<div class=\"panel rate%zu\">\n", index);
    if (lowest && profile->nodes.facts.count > HEAT_MAX_ROWS) {
        draw_mosaic(out, profile, layout, rate, lowest, highest);
        fputs("<h3>The nodes that stand out, over time</h3>\n", out);
    }
    if (lowest)
        draw_rows(out, layout, rows, nrows, rate);
    fputs("</div>\n", out);
}

/* Busy GPUs, or else FLOP, unless memory is far nearer to its peak or there are none. */
static enum quantity first_rate_shown(const struct figures *figures)
{
    if (amount_has_value(&figures->of[Q_GPU_BUSY_TIME]))
        return Q_GPU_BUSY_TIME;
    if (figures_number(figures, "bandwidth_share") > 3 * figures_number(figures, "flop_share"))
        return Q_MEM_BYTES;
    return figures->of[Q_FLOPS].value > 0 ? Q_FLOPS : Q_CPU_TIME;
}

static void put_rate_link(FILE *out, const struct profile *profile, const struct layout *layout,
                          enum quantity rate, bool is_shown)
{
    fputs(is_shown ? "<b>" : "", out);
    const char *end = is_shown ? "</b>" : chart_link(out, layout, "Rate", quantities[rate].name);

    fprintf(out, "%s%s\n", profile_timeline_label(profile, rate), end);
}

void chart_heat_map(FILE *out, const struct profile *profile, const struct chart_view *view,
                    const struct node_timeline *rows, size_t nrows)
{
    bool present[NQUANTITIES];
    enum quantity drawn[NQUANTITIES];
    size_t count = timeline_quantities(drawn), first = count;
    for (size_t i = 0; i < count; i++) {
        const struct job_node *lowest, *highest;
        find_extremes(profile, drawn[i], &lowest, &highest);
        present[i] = lowest && !(TIMELINE_DETAILS & BIT(drawn[i]));
        for (size_t k = 0; lowest && k < nrows; k++)
            present[i] |= timeline_shows(&rows[k].timeline, drawn[i]);
        if (present[i] && (first == count || drawn[i] == first_rate_shown(&profile->figures)))
            first = i;
    }
    if (first == count) {
        put_note(out, "empty", "No node counted anything for this job.");
        return;
    }
    for (size_t i = 0; view->rate && i < count; i++)
        first = present[i] && strcasecmp(view->rate, quantities[drawn[i]].name) == 0 ? i : first;
    if (view->layout.find_link) {
        fputs("<nav class=\"choices\" aria-label=\"Rate\">\n", out);
        for (size_t i = 0; i < count; i++)
            if (present[i])
                put_rate_link(out, profile, &view->layout, drawn[i], i == first);
        fputs("</nav>\n", out);
        put_panel(out, profile, &view->layout, rows, nrows, drawn[first], first);
        return;
    }
    /* Radio buttons and CSS switch the panels, so the page needs no script. */
    for (size_t i = 0; i < count; i++) {
        if (present[i])
            fprintf(out,
                    "<input type=\"radio\" name=\"rate\" id=\"rate%zu\"%s><label for=\"rate%zu\">%s"
                    "</label>\n",
                    i, i == first ? " checked" : "", i, profile_timeline_label(profile, drawn[i]));
    }
    for (size_t i = 0; i < count; i++)
        if (present[i])
            put_panel(out, profile, &view->layout, rows, nrows, drawn[i], i);
}
