/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/own_use.h"

#include <math.h>

#include "report/render/escape.h"
#include "report/render/sheet.h"
#include "report/render/show_html.h"

#define NAME_WIDTH 40

enum hue {
    HUE_CPUS,
    HUE_GPUS,
    HUE_CO2,
    HUE_ENERGY
};

static char *new_detail(struct figure_line *tile)
{
    return tile->details[tile->ndetails++];
}

static void put_hours(FILE *out, struct sheet *sheet, const char *label, enum hue hue,
                      struct amount held, struct amount used)
{
    struct figure_line tile = {.share = amount_has_value(&used) ? used.value : NAN};

    snprintf(tile.label, sizeof(tile.label), "%s", label);
    sheet_format(tile.value, sheet, "h", &held);
    format_append(new_detail(&tile), sizeof(*tile.details),
                  amount_has_value(&used) ? "%s of them used" : "their use is unavailable",
                  sheet_format(SCRATCH, sheet, "%", &used));
    legend_note(&sheet->legend, label, &used);
    html_put_tile(out, &tile, hue);
}

static void put_energy(FILE *out, struct sheet *sheet, const struct figures *figures,
                       const struct usage *usage)
{
    struct figure_line tile = {"Energy", .share = NAN};

    sheet_format(tile.value, sheet, "Wh", &figures->of[Q_ENERGY]);
    format_append(new_detail(&tile), sizeof(*tile.details), "of %s job%s",
                  format_integer(SCRATCH, usage->jobs), PLURAL_S(usage->jobs));
    legend_note(&sheet->legend, "Energy", &figures->of[Q_ENERGY]);
    html_put_tile(out, &tile, HUE_ENERGY);
}

static void put_co2(FILE *out, struct sheet *sheet, const struct figures *figures)
{
    struct figure_line tile = {"CO2", .share = NAN};
    struct amount grams = figures_get(figures, "co2_grams");
    double per_kwh = metrics_co2_per_kwh(figures->metrics);

    sheet_format(tile.value, sheet, "g", &grams);
    format_append(new_detail(&tile), sizeof(*tile.details),
                  per_kwh > 0 ? "of that energy alone, at %s g a kWh"
                              : "the site has not set co2_per_kwh",
                  format_number(SCRATCH, per_kwh));
    html_put_tile(out, &tile, HUE_CO2);
}

void html_put_usage(FILE *out, struct metrics *metrics, const struct usage *usage)
{
    struct sheet sheet = {.layout.html = true, .legend.scopes = usage->scopes};
    struct figures figures;

    if (usage->jobs == 0) {
        put_note(out, "empty", "No job has run.");
        return;
    }
    figures_of_usage(&figures, metrics, usage);
    fputs("<div class=\"tiles fitted\">\n", out);
    put_hours(out, &sheet, "CPU-hours", HUE_CPUS, amount_of(usage->cpu_seconds, QUALITY_MEASURED),
              figures_get(&figures, "cpu_eff"));
    if (usage->held_gpu_seconds.value > 0)
        put_hours(out, &sheet, "GPU-hours", HUE_GPUS, figures_get(&figures, "gpu_seconds"),
                  figures_get(&figures, "gpu_util"));
    put_energy(out, &sheet, &figures, usage);
    put_co2(out, &sheet, &figures);
    fputs("</div>\n", out);
    legend_write(out, &sheet.layout, &sheet.legend);
}

static void put_hours_of(FILE *out, struct sheet *sheet, const struct waste *waste, double seconds)
{
    fputs(sheet_format(SCRATCH, sheet, "h", &(struct amount){seconds, .quality = waste->quality}),
          out);
}

static void put_worth(FILE *out, struct sheet *sheet, const struct saving *saving)
{
    const struct waste *waste = &saving->waste;
    bool has_gpus = waste->held_gpu_seconds > 0;

    fputs("<b>", out);
    if (!saving->was_busy) {
        put_hours_of(out, sheet, waste,
                     has_gpus ? waste->unused_gpu_seconds : waste->unused_seconds);
        fputs(" of ", out);
    }
    put_hours_of(out, sheet, waste, has_gpus ? waste->held_gpu_seconds : waste->held_seconds);
    fputs(has_gpus ? " GPU-hours" : " core-hours", out);
    if (!saving->was_busy && amount_has_value(&waste->energy))
        fprintf(out, ", and %s,", sheet_format(SCRATCH, sheet, "Wh", &waste->energy));
    fprintf(out, "</b> went %s %zu job%s", saving->was_busy ? "to" : "unused in", saving->jobs,
            PLURAL_S(saving->jobs));
    if (saving->killed > 0)
        fprintf(out, ", counting all the time of the %zu killed at a limit", saving->killed);
    fputs(saving->was_busy ? ". Only a trial can tell what this saves." : ".", out);
}

static void put_saving(FILE *out, struct sheet *sheet, const struct saving *saving)
{
    char name[4 * NAME_WIDTH];

    put_element(out, "<section class=\"verdict warning\"><h3>",
                text_shorten(name, sizeof(name), saving->job_name, NAME_WIDTH), ": ");
    put_element(out, "", saving->rule->name, "</h3>\n<p>");
    put_worth(out, sheet, saving);
    put_element(out, "</p>\n<p><b>Try:</b> ", saving->advice, "</p>\n<p class=\"note\">");
    const char *end_link = chart_link(out, &sheet->layout, "Job", saving->example);
    put_element(out, "Job ", saving->example, end_link);
    put_element(out, ": ", saving->evidence, "</p></section>\n");
}

void html_put_savings(FILE *out, const struct layout *layout, const struct savings *savings,
                      size_t most)
{
    struct sheet sheet = {*layout, .legend.marks = savings->marks};

    fputs("<div class=\"cards\">\n", out);
    for (size_t i = 0; i < savings->count && i < most; i++)
        put_saving(out, &sheet, &savings->items[i]);
    fputs("</div>\n", out);
    if (savings->count == 0)
        put_note(out, "empty", "No job has a verdict with advice.");
    else
        legend_write(out, layout, &sheet.legend);
    if (savings->is_cut)
        put_note(out, "note", "Only the %d largest jobs were judged.", SAVINGS_MAX_JOBS);
    if (savings->not_judged > 0)
        put_note(out, "note", "%zu of %zu jobs could not be judged: their use is not all known.",
                 savings->not_judged, savings->judged + savings->not_judged);
}
