/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job on one screen of a terminal. */
#include <math.h>
#include <stdlib.h>

#include "report/render/escape.h"
#include "report/render/legend.h"
#include "report/render/show.h"
#include "report/render/show_gpus.h"

#define LABEL_WIDTH 17
#define SPARK_WIDTH 60
#define STEPS_SHOWN 5
#define NAME_WIDTH 70

static void put_labelled(FILE *out, const char *label, const char *text)
{
    fprintf(out, "%-*s", LABEL_WIDTH, label);
    put_wrapped(out, text, LABEL_WIDTH, REPORT_WIDTH);
}

static void put_heading(FILE *out, const struct layout *layout, const struct wording *wording)
{
    const struct profile *profile = wording->profile;
    char name[WORDING_SIZE];
    fprintf(out, "%s%s %s%s", layout_style(layout, STYLE_BOLD),
            profile_is_of_job(profile) ? "Job" : "Step", profile->id,
            *profile->figures.row->name ? ": " : "");
    put_text(out, text_shorten(name, sizeof(name), profile->figures.row->name, NAME_WIDTH));
    fprintf(out, "%s\n", layout_style(layout, STYLE_PLAIN));
    put_wrapped(out, wording->status, 0, REPORT_WIDTH);
    put_wrapped(out, wording->allocation, 0, REPORT_WIDTH);
}

static void put_verdict(FILE *out, const struct layout *layout, const struct wording *wording)
{
    const struct judgement *judgement = wording->judgement;
    char text[VERDICT_TEXT_SIZE];

    fputc('\n', out);
    if (judgement->count == 0)
        put_labelled(out, "No verdict", verdict_why_none(text, &judgement->whole));
    for (size_t i = 0; i < judgement->count; i++) {
        const struct finding *finding = &judgement->findings[i];
        fprintf(out, "%-*s%s", LABEL_WIDTH, i == 0 ? "Verdict" : "Also",
                layout_style(layout, *finding->advice ? STYLE_WARNING : STYLE_GOOD));
        put_text(out, finding->rule->name);
        fprintf(out, "%s%s%s\n", layout_style(layout, STYLE_PLAIN), finding->scope,
                wording->verdict_suffix);
        put_labelled(out, "  Evidence", finding->evidence);
        if (*finding->advice)
            put_labelled(out, "  Try", finding->advice);
    }
    if (*wording->departure)
        put_labelled(out, "Unusual", wording->departure);
    if (*wording->differences)
        put_labelled(out, "  What differed", wording->differences);
}

static int put_table(FILE *out, const struct layout *layout, struct table *table,
                     struct error *error)
{
    fputc('\n', out);
    return table_finish(table, out, layout, error);
}

static int put_figures(FILE *out, const struct wording *wording, struct error *error)
{
    struct table *table = table_create();
    for (size_t i = 0; i < 3; i++)
        table_column(table, "", ALIGN_LEFT);
    for (size_t i = wording->first_field; i < wording->nlines; i++) {
        const struct figure_line *line = &wording->lines[i];
        char details[WORDING_SIZE];
        table_cellf(table, line->is_part ? "  %-*s" : "%-*s", LABEL_WIDTH - (line->is_part ? 4 : 2),
                    line->label);
        table_cell(table, line->value);
        table_cell(table, line_join_details(details, line));
    }
    return put_table(out, &(struct layout){.no_header = true}, table, error);
}

static void put_sparkline(FILE *out, bool utf8, const double rates[SPARK_WIDTH], double highest)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const letters[] = {"_", ".", ":", "-", "=", "+", "#"};
    for (size_t i = 0; i < SPARK_WIDTH; i++) {
        if (isnan(rates[i]))
            fputc(' ', out);
        else
            fputs((utf8 ? blocks : letters)[highest > 0 ? lround(6 * rates[i] / highest) : 0], out);
    }
}

static void put_timeline(FILE *out, bool utf8, struct wording *wording,
                         const struct timeline *timeline)
{
    const struct profile *profile = wording->profile;
    const char *before = "\n";
    enum quantity drawn[NQUANTITIES];

    for (size_t i = 0, count = timeline_quantities(drawn); i < count; i++) {
        double rates[SPARK_WIDTH], highest = timeline_read(timeline, drawn[i], rates);
        size_t nnodes = timeline->tracks[drawn[i]].nnodes;
        /* What is partial shows as a gap, and the rest of the line stands. */
        const struct amount *total = &profile->job->amounts[drawn[i]];
        if (isnan(highest) || !timeline_shows(timeline, drawn[i]))
            continue;
        fprintf(out, "%s%-*s", before, LABEL_WIDTH, profile_timeline_label(profile, drawn[i]));
        put_sparkline(out, utf8, rates, profile_timeline_top(&profile->figures, drawn[i], highest));
        fprintf(out, "  up to %s",
                format_marked(timeline_format(SCRATCH, drawn[i], highest),
                              amount_is_whole(total) ? total->quality : QUALITY_MEASURED,
                              &wording->marks));
        if ((double)nnodes < profile->figures.nodes)
            fprintf(out, " on %zu node%s", nnodes, PLURAL_S(nnodes));
        fputc('\n', out);
        before = "";
    }
}

static int put_screen(FILE *out, const struct show_options *options, struct wording *wording,
                      const struct timeline *timeline, struct error *error)
{
    const struct layout *layout = &options->layout;
    size_t nsteps = profile_is_of_job(wording->profile) ? wording->profile->steps.count : 0;
    size_t shown = options->all_steps ? nsteps : STEPS_SHOWN;

    put_heading(out, layout, wording);
    if (profile_is_of_job(wording->profile) && options->fields->count == 0 &&
        put_table(out, layout, wording_request(wording), error) < 0)
        return -1;
    put_verdict(out, layout, wording);
    if (put_figures(out, wording, error) < 0)
        return -1;
    if (timeline->nseries > 0)
        put_timeline(out, layout->utf8, wording, timeline);
    if (show_gpus_text(out, options, wording, error) < 0)
        return -1;
    if (nsteps > 0 && put_table(out, layout, wording_steps(wording, shown), error) < 0)
        return -1;
    if (nsteps > shown)
        fprintf(out, "These are the largest of %zu steps; --steps lists all.\n", nsteps);
    if (options->all_nodes && put_table(out, layout, wording_nodes(wording, NULL, 0), error) < 0)
        return -1;
    if (wording->ncaveats > 0 || wording->marks > 1U << QUALITY_MEASURED)
        fputc('\n', out);
    put_marks(out, wording->marks);
    if (amount_has_value(&wording->profile->figures.of[Q_GPU_FLOPS]))
        put_wrapped(out, GPU_FLOP_NOTE, 0, REPORT_WIDTH);
    for (size_t i = 0; i < wording->ncaveats; i++)
        put_wrapped(out, wording->caveats[i], 0, REPORT_WIDTH);
    return 0;
}

int show_text(FILE *out, const struct show_options *options, struct wording *wording,
              struct error *error)
{
    const struct profile *profile = wording->profile;
    struct timeline *timeline = calloc(1, sizeof(*timeline));

    if (!timeline)
        return fail(error, "out of memory");
    profile_start_timeline(profile, NULL, timeline, SPARK_WIDTH);
    bool failed = (profile_is_of_job(profile) &&
                   profile_load_timeline(profile, timeline, NULL, 0, error) < 0) ||
                  put_screen(out, options, wording, timeline, error) < 0;
    free(timeline);
    return failed ? -1 : 0;
}
