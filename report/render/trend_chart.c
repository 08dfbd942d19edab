/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/trend_chart.h"

#include <math.h>
#include <string.h>

#include "report/render/charts.h"
#include "report/render/escape.h"
#include "report/render/sheet.h"
#include "report/timespec.h"

#define BAR_UNITS 10 /* of the picture's width, for each period */
#define HEIGHT_UNITS 1000
#define MOST_TICKS 7
#define LEAST_SHARE_OF_PEAK 0.1 /* below it, the peak's line would flatten the bars */

static const struct track_style {
    const char *heading, *unit;
    int hue;
    const char *part, *rest; /* what the two shades of a bar are, if it has two */
} styles[NTREND_TRACKS] = {
    [TREND_CPU_SECONDS] = {"CPU-hours", "h", 0, "used", "held and unused"},
    [TREND_GPU_SECONDS] = {"GPU-hours", "h", 2, "used", "held and unused"},
    [TREND_ENERGY] = {"Energy", "Wh", 3, NULL, NULL},
    [TREND_POWER] = {"Power", "W", 3, "jobs", "the rest, such as idle"},
    [TREND_FLOPS] = {"CPU arithmetic", "FLOP/s", 1, NULL, NULL},
    [TREND_BANDWIDTH] = {"Memory bandwidth", "B/s", 2, NULL, NULL},
    [TREND_CPUS] = {"CPUs", "CPUs", 0, "busy", "held and unused"},
    [TREND_GPUS] = {"GPUs", "CPUs", 0, "busy", "held and unused"},
    [TREND_GPU_FLOPS] = {"GPU arithmetic", "FLOP/s", 1, NULL, NULL},
};

struct chart {
    FILE *out;
    const struct trend *trend;
    enum trend_track track;
    const struct track_style *style;
    struct legend *legend;
    double top;
};

static char *format_in_chart(char out[FORMAT_SIZE], const struct chart *chart,
                             const struct amount *amount)
{
    return format_amount(out, amount, chart->style->unit, chart->legend);
}

static char *format_period(char out[TIME_SIZE], const struct trend *trend, size_t i, bool is_tick)
{
    static const char *const formats[][2] = {[CALENDAR_HOUR] = {"%b %-d %R", "%R"},
                                             [CALENDAR_DAY] = {"%a %b %-d", "%b %-d"},
                                             [CALENDAR_MONTH] = {"%b %Y", "%b"},
                                             [CALENDAR_YEAR] = {"%Y", "%Y"}};
    enum calendar_unit unit = summary_unit(trend->summary);

    return time_format(
        out, trend->periods[i].period.start_ms / 1000,
        is_tick && unit == CALENDAR_MONTH && trend->count > 13 ? "%Y-%m" : formats[unit][is_tick]);
}

static const struct amount *find_highest(const struct chart *chart)
{
    const struct amount *highest = NULL;

    for (size_t i = 0; i < chart->trend->count; i++) {
        const struct amount *amount = &chart->trend->periods[i].values[chart->track].whole;

        if (amount_has_value(amount) && (!highest || amount->value > highest->value))
            highest = amount;
    }
    return highest;
}

static void put_heading(const struct chart *chart, const struct amount *highest,
                        const struct amount *peak)
{
    const struct track_style *style = chart->style;
    FILE *out = chart->out;

    fprintf(out, "<figcaption><b>%s</b>", style->heading);
    if (highest)
        fprintf(out, " <span>highest %s", format_in_chart(SCRATCH, chart, highest));
    if (highest && peak)
        put_element(out, ", ", format_share(SHARE_SCRATCH, highest, peak, style->unit), "");
    fputs(highest ? "</span>" : "", out);
    if (highest && style->part)
        fprintf(out, " <span class=\"key\"><i></i>%s <i class=\"rest\"></i>%s</span>", style->part,
                style->rest);
    fputs("</figcaption>\n", out);
}

static int height_of(const struct chart *chart, double value)
{
    return chart->top > 0 ? (int)ceil(HEIGHT_UNITS * fmin(1, value / chart->top)) : 0;
}

static void draw_bars(const struct chart *chart, const char *class, bool of_parts)
{
    fprintf(chart->out, "<path class=\"%s\" d=\"", class);
    for (size_t i = 0; i < chart->trend->count; i++) {
        const struct trend_value *value = &chart->trend->periods[i].values[chart->track];
        const struct amount *amount = of_parts ? &value->part : &value->whole;

        if (amount_has_value(amount))
            fprintf(chart->out, "M%zu %dv-%dh%dV%d", i * BAR_UNITS + 1, HEIGHT_UNITS,
                    height_of(chart, amount->value), BAR_UNITS - 2, HEIGHT_UNITS);
    }
    fputs("\"/>\n", chart->out);
}

/* A bar that lacks something gets a line under it, and a period without a value a shade. */
static void draw_doubts(const struct chart *chart, enum quality quality)
{
    fprintf(chart->out, "<path class=\"%s\" d=\"", quality_name(quality));
    for (size_t i = 0; i < chart->trend->count; i++) {
        const struct trend_value *value = &chart->trend->periods[i].values[chart->track];
        bool lacks_part = chart->style->part && amount_has_value(&value->whole) &&
                          !amount_is_whole(&value->part) && !value->part.does_not_apply;

        if ((lacks_part ? QUALITY_PARTIAL : value->whole.quality) == quality &&
            !value->whole.does_not_apply)
            fprintf(chart->out, "M%zu %dh%dv%dh-%d", i * BAR_UNITS, HEIGHT_UNITS, BAR_UNITS,
                    quality == QUALITY_PARTIAL ? HEIGHT_UNITS / 25 : -HEIGHT_UNITS, BAR_UNITS);
    }
    fputs("\"/>\n", chart->out);
}

/* What the pointer shows over each period. */
static void draw_values(const struct chart *chart)
{
    char period[TIME_SIZE];

    for (size_t i = 0; i < chart->trend->count; i++) {
        const struct trend_value *value = &chart->trend->periods[i].values[chart->track];

        if (value->whole.does_not_apply)
            continue;
        fprintf(chart->out, "<rect x=\"%zu\" width=\"%d\" height=\"%d\"><title>%s: %s",
                i * BAR_UNITS, BAR_UNITS, HEIGHT_UNITS,
                format_period(period, chart->trend, i, false),
                format_in_chart(SCRATCH, chart, &value->whole));
        if (!value->part.does_not_apply)
            fprintf(chart->out, ", %s %s", chart->style->part,
                    format_in_chart(SCRATCH, chart, &value->part));
        fputs("</title></rect>\n", chart->out);
    }
}

static void note_reasons(const struct chart *chart)
{
    for (size_t i = 0; i < chart->trend->count; i++) {
        const struct trend_period *when = &chart->trend->periods[i];
        const struct trend_value *value = &when->values[chart->track];
        const struct amount *amount = value->whole.reason ? &value->whole : &value->part;
        bool is_of_period =
            when->caveat && amount->reason && strcmp(amount->reason, when->caveat->reason) == 0;

        legend_note(chart->legend, is_of_period ? when->caveat->subject : chart->style->heading,
                    amount);
        if (chart->track == TREND_GPU_FLOPS)
            legend_note_gpu_flops(chart->legend, amount);
    }
}

static void draw_ticks(const struct chart *chart)
{
    size_t count = chart->trend->count, step = (count + MOST_TICKS - 1) / MOST_TICKS;
    char text[TIME_SIZE];

    fputs("<svg class=\"ticks\" aria-hidden=\"true\">", chart->out);
    for (size_t i = 0; i < count; i += step) {
        /* A label that stands for many thin bars starts at the first of them. */
        bool is_centred = count <= MOST_TICKS * 2;
        double x = 100 * ((double)i + (is_centred ? 0.5 : 0)) / (double)count;

        if (is_centred || x < 90)
            fprintf(chart->out, "<text class=\"tick%s\" x=\"%.1f%%\" y=\"17\">%s</text>",
                    is_centred ? " middle" : "", x, format_period(text, chart->trend, i, true));
    }
    fputs("</svg>\n", chart->out);
}

void chart_trend(FILE *out, const struct trend *trend, enum trend_track track,
                 const struct amount *peak, struct legend *legend)
{
    struct chart chart = {out, trend, track, &styles[track], legend, 0};
    const struct amount *highest = find_highest(&chart);

    /* A share of a peak that lacks some nodes would be too high. */
    peak = peak && amount_is_whole(peak) && peak->value > 0 ? peak : NULL;
    note_reasons(&chart);
    fprintf(out, "<figure class=\"trend rate%d\">", chart.style->hue);
    put_heading(&chart, highest, peak);
    if (!highest) {
        put_note(out, "empty", "Unavailable in this time.");
        fputs("</figure>\n", out);
        return;
    }
    bool draws_peak = peak && highest->value >= LEAST_SHARE_OF_PEAK * peak->value;

    chart.top = draws_peak ? fmax(peak->value, highest->value) : highest->value;
    fprintf(out,
            "<svg class=\"bars\" viewBox=\"0 0 %zu %d\" preserveAspectRatio=\"none\" role=\"img\" "
            "aria-label=\"%s by %s\">\n",
            trend->count * BAR_UNITS, HEIGHT_UNITS, chart.style->heading,
            summary_key_names[trend->summary->keys[0]]);
    draw_doubts(&chart, QUALITY_UNAVAILABLE);
    draw_bars(&chart, chart.style->part ? "rest" : "bars", false);
    if (chart.style->part)
        draw_bars(&chart, "bars", true);
    draw_doubts(&chart, QUALITY_PARTIAL);
    if (draws_peak)
        fprintf(out, "<path class=\"peak\" d=\"M0 %dH%zu\"/>\n",
                HEIGHT_UNITS - height_of(&chart, peak->value), trend->count * BAR_UNITS);
    draw_values(&chart);
    fputs("</svg>\n", out);
    draw_ticks(&chart);
    fputs("</figure>\n", out);
}
