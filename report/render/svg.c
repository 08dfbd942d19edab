/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the charts share. */
#include <math.h>
#include <stdarg.h>

#include "report/render/charts.h"
#include "report/render/escape.h"

#define MOST_TICKS 8

void svg_begin(FILE *out, int width, int height, const char *description)
{
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", width, height,
            description);
}

void svg_text(FILE *out, const char *class, double x, double y, const char *text)
{
    fprintf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
    put_html(out, text);
    fputs("</text>\n", out);
}

double svg_x(const struct timeline *timeline, int64_t time_ms)
{
    const int64_t *edges = timeline->edges_ms;
    double part = (double)(time_ms - edges[0]) / (double)(edges[timeline->nbins] - edges[0]);
    return CHART_LEFT + (CHART_RIGHT - CHART_LEFT) * fmin(1, fmax(0, part));
}

static double tick_seconds(double seconds)
{
    static const double round_times[] = {0.1, 0.2, 0.5, 1,   2,    5,    10,   15,    30,    60,
                                         120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; i < sizeof(round_times) / sizeof(*round_times); i++) {
        if (seconds / round_times[i] <= MOST_TICKS)
            return round_times[i];
    }
    return 86400 * ceil(seconds / 86400 / MOST_TICKS);
}

void svg_time_axis(FILE *out, const struct timeline *timeline, double top, double bottom)
{
    double seconds = (double)(timeline->edges_ms[timeline->nbins] - timeline->edges_ms[0]) / 1000;
    double step = tick_seconds(seconds);
    double first = (double)(timeline->edges_ms[0] - timeline->origin_ms) / 1000;
    for (int64_t i = (int64_t)ceil(first / step); (double)i * step <= first + seconds; i++) {
        double time = (double)i * step;
        double x = CHART_LEFT + (CHART_RIGHT - CHART_LEFT) * (time - first) / seconds;
        fprintf(out, "<path class=\"grid\" d=\"M%.1f %.0fV%.0f\"/>", x, top, bottom + 4);
        svg_text(out, "tick middle", x, bottom + 18,
                 step < 1                    ? format_append(SCRATCH, FORMAT_SIZE, "%.1f s", time)
                 : first > 0 && time >= 3600 ? format_duration(SCRATCH, (int64_t)time)
                                             : format_age(SCRATCH, time));
    }
}

const char *chart_link(FILE *out, const struct layout *layout, const char *heading,
                       const char *text)
{
    char href[LINK_SIZE];

    *href = '\0';
    if (layout->find_link)
        layout->find_link(href, &(struct table_place){heading, &text, 0}, layout->link_arg);
    if (!*href)
        return "";
    put_element(out, "<a href=\"", href, "\">");
    return "</a>";
}

void put_note(FILE *out, const char *class, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(out, "<p class=\"%s\">", class);
    put_html(out, text);
    fputs("</p>\n", out);
}
