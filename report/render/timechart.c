/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The job's rates over time, under its steps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/render/charts.h"
#include "report/render/escape.h"

#define MOST_STEPS 300
#define MOST_LANES 6
#define LANE_HEIGHT 22
#define TRACK_HEIGHT 62
#define TRACK_GAP 18
#define LETTER_WIDTH 7.0
#define LABEL_LETTERS 9 /* that fit left of a track in the usual size */

struct bar {
    const struct row *step;
    double left, right;
    int lane;
};

struct gantt {
    struct bar bars[MOST_STEPS];
    size_t nbars;
    int nlanes;
};

static int compare_starts(const void *left, const void *right)
{
    const struct row *a = *(const struct row *const *)left, *b = *(const struct row *const *)right;
    return (a->start_ms > b->start_ms) - (a->start_ms < b->start_ms);
}

/* Each step takes the first lane that is free. Extern only ever spans the job. */
static void lay_out_steps(struct gantt *gantt, const struct profile *profile,
                          const struct period *zoom, const struct timeline *timeline,
                          size_t *left_out)
{
    const struct row *steps[MOST_STEPS];
    double ends[MOST_LANES] = {0};
    size_t count = profile_largest_steps(profile, zoom, steps, MOST_STEPS);

    *left_out = count < MOST_STEPS ? 0 : profile->steps.count - count;
    qsort(steps, count, sizeof(struct row *), compare_starts);
    for (size_t i = 0; i < count; i++) {
        struct bar bar = {steps[i], svg_x(timeline, steps[i]->start_ms),
                          svg_x(timeline, steps[i]->end_ms), 0};
        if (steps[i]->start_ms <= 0 || (uint32_t)steps[i]->step_id == STEP_EXTERN)
            continue;
        while (bar.lane < MOST_LANES && ends[bar.lane] > bar.left + 1)
            bar.lane++;
        if (bar.lane == MOST_LANES) {
            ++*left_out;
            continue;
        }
        ends[bar.lane] = bar.right;
        gantt->nlanes = bar.lane < gantt->nlanes ? gantt->nlanes : bar.lane + 1;
        gantt->bars[gantt->nbars++] = bar;
    }
}

static void draw_bar(FILE *out, const struct layout *layout, const struct bar *bar)
{
    char label[2 * NAME_SIZE] = "", shortened[sizeof(label)];
    bool numbered = (uint32_t)bar->step->step_id < STEP_INTERACTIVE;
    double width = fmax(1, bar->right - bar->left - 1), y = bar->lane * LANE_HEIGHT;
    size_t letters = (size_t)(fmax(0, width - 10) / LETTER_WIDTH);

    format_append(label, sizeof(label), "%s %s", step_name((uint32_t)bar->step->step_id, SCRATCH),
                  numbered ? text_shorten(SCRATCH, FORMAT_SIZE, bar->step->name, 40) : "");
    const char *end_link =
        chart_link(out, layout, "Step", step_name((uint32_t)bar->step->step_id, SCRATCH));
    fprintf(out,
            "<rect class=\"step%s\" x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%d\" rx=\"3\">"
            "<title>",
            numbered ? "" : " outer", bar->left, y, width, LANE_HEIGHT - 3);
    put_html(out, label);
    fprintf(out, ": %s</title></rect>%s\n", format_seconds(SCRATCH, bar->step->elapsed), end_link);
    if (letters >= 6)
        svg_text(out, "bar", bar->left + 6, y + 14,
                 text_shorten(shortened, sizeof(shortened), label, letters));
    else if (letters >= text_width(step_name((uint32_t)bar->step->step_id, shortened)))
        svg_text(out, "bar", bar->left + 6, y + 14, shortened);
}

/* One outline for each stretch that was counted; filled, it also goes down to the base. */
static void draw_outline(FILE *out, const struct timeline *timeline, const double *rates,
                         double highest, double base, bool filled)
{
    fprintf(out, "<path class=\"%s\" d=\"", filled ? "area" : "line");
    for (size_t i = 0; i < timeline->nbins; i++) {
        double y = base - (highest > 0 ? TRACK_HEIGHT * rates[i] / highest : 0);
        if (isnan(rates[i]))
            continue;
        if (i == 0 || isnan(rates[i - 1]))
            fprintf(out, "M%.1f %.1f", svg_x(timeline, timeline->edges_ms[i]), filled ? base : y);
        fprintf(out, "V%sH%s", format_fixed(SCRATCH, y, 1),
                format_fixed(SCRATCH, svg_x(timeline, timeline->edges_ms[i + 1]), 1));
        if (filled && (i + 1 == timeline->nbins || isnan(rates[i + 1])))
            fprintf(out, "V%.0fZ", base);
    }
    fputs("\"/>\n", out);
}

static void draw_track(FILE *out, const struct profile *profile, const struct figures *figures,
                       const struct timeline *timeline, enum quantity quantity, double base)
{
    const struct amount *total =
        &figures->of[timeline->device && quantity == Q_ENERGY ? Q_ENERGY_GPU : quantity];
    const char *label = profile_timeline_label(profile, quantity);
    size_t nnodes = timeline->tracks[quantity].nnodes;
    double rates[TIMELINE_MAX_BINS];
    double highest =
        profile_timeline_top(figures, quantity, timeline_read(timeline, quantity, rates));

    svg_text(out, strlen(label) > LABEL_LETTERS ? "strong long" : "strong", 0,
             base - TRACK_HEIGHT / 2.0 + 4, label);
    if (!timeline->node && (double)nnodes < figures->nodes)
        svg_text(out, "tick", 0, base - TRACK_HEIGHT / 2.0 + 19,
                 format_append(SCRATCH, FORMAT_SIZE, "%zu of %.0f nodes", nnodes, figures->nodes));
    draw_outline(out, timeline, rates, highest, base, true);
    fprintf(out, "<path class=\"axis\" d=\"M%d %.0fH%d\"/>", CHART_LEFT, base, CHART_RIGHT);
    draw_outline(out, timeline, rates, highest, base, false);
    /* On the left, which is all that a phone shows at first. */
    svg_text(out, "tick halo", CHART_LEFT + 4, base - TRACK_HEIGHT - 4,
             format_marked(timeline_format(SCRATCH, quantity, highest),
                           amount_is_whole(total) ? total->quality : QUALITY_MEASURED, NULL));
    svg_text(out, "tick end", CHART_LEFT - 4, base + 2, "0");
}

/* The figures of what the timeline is of. That is never a step: series are of the whole job. */
static void figures_of_view(struct gpu_figures *own, const struct profile *profile,
                            const struct chart_view *view)
{
    if (view->gpu)
        figures_of_gpu(own, &profile->figures, view->gpu);
    else if (view->node)
        figures_of_node(&own->figures, profile->figures.metrics, view->node);
    else
        profile_figures_of_step(profile, profile->job, &own->figures);
}

void chart_timeline(FILE *out, const struct profile *profile, const struct chart_view *view,
                    const struct timeline *timeline)
{
    struct gpu_figures subject;
    struct gantt gantt = {0};
    enum quantity drawn[NQUANTITIES];
    size_t left_out, ntracks = 0, count = timeline_quantities(drawn);

    figures_of_view(&subject, profile, view);
    lay_out_steps(&gantt, profile, view->zoom, timeline, &left_out);
    for (size_t i = 0; i < count; i++)
        ntracks += timeline_shows(timeline, drawn[i]);
    if (ntracks == 0 && gantt.nbars == 0) {
        put_note(out, "empty", "Nothing is known of this job over time.");
        return;
    }

    int base = gantt.nlanes * LANE_HEIGHT;
    int bottom = base + (int)ntracks * (TRACK_HEIGHT + TRACK_GAP);
    svg_begin(out, CHART_WIDTH, bottom + TIME_AXIS_HEIGHT, "Steps and rates over time");
    svg_time_axis(out, timeline, 0, bottom);
    if (gantt.nbars > 0)
        svg_text(out, "strong", 0, 14, "Steps");
    for (size_t i = 0; i < gantt.nbars; i++)
        draw_bar(out, &view->layout, &gantt.bars[i]);
    for (size_t i = 0; i < count; i++) {
        if (!timeline_shows(timeline, drawn[i]))
            continue;
        fprintf(out, "<g class=\"rate%zu\">", i);
        draw_track(out, profile, &subject.figures, timeline, drawn[i],
                   base += TRACK_HEIGHT + TRACK_GAP);
        fputs("</g>\n", out);
    }
    fputs("</svg>\n", out);
    if (left_out > 0)
        put_note(out, "note",
                 view->zoom ? "%zu of the %zu steps are too small, too crowded or of another time."
                            : "%zu of the %zu steps are too small or too crowded to draw.",
                 left_out, profile->steps.count);
    if (ntracks == 0)
        put_note(out, "note", "There are no rates over time: %s.",
                 timeline->nseries > 0
                     ? "none was counted"
                     : "a job shorter than two samples has none, and old ones are pruned");
}
