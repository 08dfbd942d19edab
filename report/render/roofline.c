/* SPDX-License-Identifier: GPL-2.0-or-later */
/* FLOP/s against FLOP per byte, under the roofs of the job's own cores or GPUs. */
#include <math.h>
#include <string.h>

#include "report/model/job_id.h"
#include "report/render/charts.h"
#include "report/render/escape.h"
#include "report/render/legend.h"

#define WIDTH 560
#define HEIGHT 380
#define LEFT 84
#define RIGHT 548
#define TOP 14
#define BOTTOM 332
#define MOST_STEPS 8
#define SAME_SPOT 0.1   /* a step this near the job would lie under its point */
#define IDLE_SHARE 1e-3 /* a step this far below the job would stretch the axes */
#define MOST_TICKS 7
#define LABEL_WIDTH 52
#define LABEL_HEIGHT 14
#define MOST_ROOFS 3

struct point {
    double intensity, rate;
    char label[FORMAT_SIZE];
};

/* From 10 to the power of low to 10 to the power of high. */
struct axis {
    double low, high;
};

typedef bool point_finder(struct point *point, const struct figures *figures, const char *name);

struct plot {
    point_finder *find_point;
    struct roof {
        const char *name;    /* NULL after the last */
        double peak;         /* NAN if unknown, as is the bandwidth */
    } roofs[MOST_ROOFS + 1]; /* the lowest first */
    double bandwidth;

    struct axis x, y;
    struct point points[1 + MOST_STEPS];
    bool has_job; /* as the first point; steps that counted other groups may have theirs alone */
    size_t npoints;
};

static double x_of(const struct plot *plot, double intensity)
{
    return LEFT + (RIGHT - LEFT) * (log10(intensity) - plot->x.low) / (plot->x.high - plot->x.low);
}

static double y_of(const struct plot *plot, double rate)
{
    return BOTTOM - (BOTTOM - TOP) * (log10(rate) - plot->y.low) / (plot->y.high - plot->y.low);
}

/* Widen an axis to hold a value with room around it. NAN changes nothing. */
static void include(struct axis *axis, double value, double room)
{
    axis->low = fmin(axis->low, log10(value / room));
    axis->high = fmax(axis->high, log10(value * room));
}

static void fit_axes(struct plot *plot, const struct point *points, size_t npoints)
{
    plot->x = plot->y = (struct axis){NAN, NAN};
    include(&plot->x, 0.1, 2);
    include(&plot->x, 10, 2);
    for (size_t i = 0; i < npoints; i++) {
        include(&plot->x, points[i].intensity, 3);
        include(&plot->y, points[i].rate, 4);
    }
    for (const struct roof *roof = plot->roofs; roof->name; roof++) {
        include(&plot->x, roof->peak / plot->bandwidth, roof[1].name ? 1 : 25);
        include(&plot->y, roof->peak, 2.5);
    }
    include(&plot->y, plot->bandwidth * pow(10, plot->x.low), 1);
}

/* A point of one precision alone says so in its label. */
static bool find_cpu_point(struct point *point, const struct figures *figures, const char *name)
{
    enum quantity flops = flops_to_show(figures->of);
    bool is_double = flops == Q_FLOPS_DP;
    struct amount intensity = figures_get(figures, flops == Q_FLOPS ? "intensity"
                                                   : is_double      ? "dp_intensity"
                                                                    : "sp_intensity");
    double rate = figures_number(figures, flops == Q_FLOPS ? "flop_rate"
                                          : is_double      ? "flop_rate_dp"
                                                           : "flop_rate_sp");

    *point = (struct point){intensity.value, rate, ""};
    format_append(point->label, sizeof(point->label), "%s%s", name,
                  flops == Q_FLOPS ? ""
                  : is_double      ? ", DP only"
                                   : ", SP only");
    return point->intensity > 0 && point->rate > 0 && amount_is_whole(&intensity);
}

static bool find_gpu_point(struct point *point, const struct figures *figures, const char *name)
{
    struct amount intensity = figures_get(figures, "gpu_intensity");

    *point = (struct point){intensity.value, figures_number(figures, "gpu_flop_rate"), ""};
    format_append(point->label, sizeof(point->label), "%s", name);
    return point->intensity > 0 && point->rate > 0 && amount_is_whole(&intensity);
}

/* The batch step waits while the others run, so its rate would say nothing. */
static void add_steps(struct plot *plot, const struct profile *profile)
{
    const struct row *steps[MOST_STEPS];
    size_t count = profile_largest_steps(profile, NULL, steps, MOST_STEPS);
    for (size_t i = 0; i < count; i++) {
        struct point *point = &plot->points[plot->npoints];
        struct figures figures;
        uint32_t id = (uint32_t)steps[i]->step_id;
        profile_figures_of_step(profile, steps[i], &figures);
        if (id >= STEP_INTERACTIVE ||
            !plot->find_point(point, &figures, format_append(SCRATCH, FORMAT_SIZE, "step %u", id)))
            continue;
        if (plot->has_job && point->rate < IDLE_SHARE * plot->points[0].rate)
            continue;
        plot->npoints += !plot->has_job ||
                         fabs(point->rate / plot->points[0].rate - 1) >= SAME_SPOT ||
                         fabs(point->intensity / plot->points[0].intensity - 1) >= SAME_SPOT;
    }
}

/* "10T", where format_si gives "10.0T". */
static char *format_decade(char out[FORMAT_SIZE], int power)
{
    char *dot = strchr(format_si(out, pow(10, power), ""), '.');
    if (dot) {
        const char *prefix = dot + 1 + strspn(dot + 1, "0");
        memmove(dot, prefix, strlen(prefix) + 1);
    }
    return out;
}

static void draw_axes(FILE *out, const struct plot *plot, const char *rate_name)
{
    int step = (int)ceil((plot->x.high - plot->x.low) / MOST_TICKS);
    for (int power = (int)ceil(plot->x.low); power <= plot->x.high; power += step) {
        double x = x_of(plot, pow(10, power));
        fprintf(out, "<path class=\"grid\" d=\"M%.1f %dV%d\"/>", x, TOP, BOTTOM);
        svg_text(out, "tick middle", x, BOTTOM + 17,
                 format_append(SCRATCH, FORMAT_SIZE, "%g", pow(10, power)));
    }
    step = (int)ceil((plot->y.high - plot->y.low) / MOST_TICKS);
    for (int power = (int)ceil(plot->y.low); power <= plot->y.high; power += step) {
        double y = y_of(plot, pow(10, power));
        fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, y, RIGHT);
        svg_text(out, "tick end", LEFT - 8, y + 4, format_decade(SCRATCH, power));
    }
    fprintf(out, "<path class=\"axis\" d=\"M%d %dV%dH%d\"/>\n", LEFT, TOP, BOTTOM, RIGHT);
    svg_text(out, "middle", (LEFT + RIGHT) / 2.0, HEIGHT - 6, "FLOP per byte of memory traffic");
    fputs("<g transform=\"rotate(-90)\">", out);
    svg_text(out, "middle", -(TOP + BOTTOM) / 2.0, 18, rate_name);
    fputs("</g>\n", out);
}

static void draw_roof(FILE *out, const struct plot *plot, const struct roof *roof)
{
    double peak = roof->peak;
    double ridge = x_of(plot, peak / plot->bandwidth), y = y_of(plot, peak);
    if (isnan(peak))
        return;
    fprintf(out, "<path class=\"roof%s\" d=\"M", roof == plot->roofs ? "" : " single");
    if (ridge > LEFT)
        fprintf(out, "%d %.1fL%.1f %.1f", LEFT, y_of(plot, plot->bandwidth * pow(10, plot->x.low)),
                ridge, y);
    else
        fprintf(out, "%d %.1f", LEFT, y);
    fprintf(out, "H%d\"/>\n", RIGHT);
    svg_text(out, "end halo", RIGHT - 2, y - 6,
             format_append(SCRATCH, FORMAT_SIZE, "%s %s", roof->name,
                           format_si(SCRATCH, peak, "FLOP/s")));
}

static void label_slope(FILE *out, const struct plot *plot)
{
    double start = pow(10, plot->x.low), ridge = plot->roofs->peak / plot->bandwidth;
    if (!(ridge > start))
        return;
    double y0 = y_of(plot, plot->bandwidth * start), y1 = y_of(plot, plot->roofs->peak);
    double x1 = x_of(plot, ridge);
    fprintf(out, "<g transform=\"translate(%.1f %.1f) rotate(%.1f)\">", (LEFT + x1) / 2,
            (y0 + y1) / 2, atan2(y1 - y0, x1 - LEFT) * 180 / M_PI);
    svg_text(out, "middle halo", 0, -8,
             format_append(SCRATCH, FORMAT_SIZE, "memory %s",
                           format_si(SCRATCH, plot->bandwidth, "B/s")));
    fputs("</g>\n", out);
}

static void begin_plot(FILE *out, const struct plot *plot, const char *title, const char *rate_name)
{
    svg_begin(out, WIDTH, HEIGHT, title);
    draw_axes(out, plot, rate_name);
    for (size_t i = MOST_ROOFS; i-- > 0;)
        if (plot->roofs[i].name)
            draw_roof(out, plot, &plot->roofs[i]);
    label_slope(out, plot);
}

static bool is_crowded(const struct plot *plot, size_t i)
{
    const struct point *point = &plot->points[i];
    for (const struct point *other = plot->points; other < point; other++) {
        if (fabs(x_of(plot, other->intensity) - x_of(plot, point->intensity)) < LABEL_WIDTH &&
            fabs(y_of(plot, other->rate) - y_of(plot, point->rate)) < LABEL_HEIGHT)
            return true;
    }
    return false;
}

static void draw_points(FILE *out, const struct plot *plot)
{
    for (size_t i = plot->npoints; i-- > 0;) {
        const struct point *point = &plot->points[i];
        bool is_job = i == 0 && plot->has_job;
        double x = x_of(plot, point->intensity), y = y_of(plot, point->rate);
        fprintf(out,
                "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"><title>%s: %s at %s FLOP/B"
                "</title></circle>\n",
                is_job ? "point" : "point minor", x, y, is_job ? 7 : 4, point->label,
                format_si(SCRATCH, point->rate, "FLOP/s"), format_plain(SCRATCH, point->intensity));
        if (!is_crowded(plot, i))
            svg_text(out, is_job ? "strong halo" : "tick halo", x + 8, y + 16, point->label);
    }
}

static void explain_absence(FILE *out, const struct amount *flops, const struct amount *bytes)
{
    if (amount_is_whole(flops) && amount_is_whole(bytes))
        put_note(out, "empty", "The job has no place on this roofline: it %s.",
                 flops->value > 0 ? "caused no memory traffic" : "did no FLOP that were counted");
    else
        put_note(out, "empty",
                 "A roofline needs all of the job's FLOP and memory traffic. Here: %s.",
                 bytes->quality > flops->quality ? bytes->reason : flops->reason);
}

/* False if there is no point, and so no picture. */
static bool draw(FILE *out, struct plot *plot, const struct profile *profile, const char *title,
                 enum quantity flops, enum quantity bytes)
{
    const struct figures *figures = &profile->figures;
    const char *name = profile_is_of_job(profile) ? "job" : "step";

    if (profile_has_gpus(profile) && bytes == Q_MEM_BYTES)
        name = "CPUs";
    plot->npoints = plot->has_job = plot->find_point(plot->points, figures, name);
    if (profile_is_of_job(profile))
        add_steps(plot, profile);
    if (!plot->has_job)
        explain_absence(out, &figures->of[flops], &figures->of[bytes]);
    if (plot->npoints == 0)
        return false;
    fit_axes(plot, plot->points, plot->npoints);
    begin_plot(out, plot, title, "FLOP/s");
    draw_points(out, plot);
    fputs("</svg>\n", out);
    return true;
}

static const char *about_rings(const struct plot *plot)
{
    return plot->npoints > plot->has_job ? " Rings are steps." : "";
}

void chart_roofline(FILE *out, const struct profile *profile)
{
    const struct figures *figures = &profile->figures;
    struct plot plot = {
        find_cpu_point,
        {{"DP", figures_number(figures, "peak_dp")}, {"SP", figures_number(figures, "peak_sp")}},
        .bandwidth = figures_number(figures, "peak_bandwidth")};

    if (!draw(out, &plot, profile, "Roofline", flops_to_show(figures->of), Q_MEM_BYTES))
        return;
    if (isnan(plot.roofs->peak))
        put_note(out, "note", "There are no roofs: %s.", figures_get(figures, "peak_dp").reason);
    else
        put_note(out, "note", "%s, scaled to the job's cores.%s",
                 figures->node_facts->peaks.measured
                     ? "Roofs measured by jobmeter verify"
                     : "Nominal roofs, as jobmeter verify has not run on these nodes",
                 about_rings(&plot));
    if (plot.points[0].rate > plot.points[0].intensity * plot.bandwidth)
        put_note(out, "note",
                 "A job can lie above the slope when its cores draw more than their share.");
}

void chart_gpu_roofline(FILE *out, const struct profile *profile)
{
    const struct figures *figures = &profile->figures;
    double gpus = figures_number(figures, "gpu_seconds") / figures->seconds;
    struct plot plot = {find_gpu_point,
                        {{"FP64", gpus * figures_number(figures, "gpu_peak_dp")},
                         {"FP32", gpus * figures_number(figures, "gpu_peak_sp")},
                         {"tensor", gpus * figures_number(figures, "gpu_peak_tensor")}},
                        .bandwidth = gpus * figures_number(figures, "gpu_peak_bandwidth")};

    if (plot.roofs[0].peak == plot.roofs[1].peak) {
        plot.roofs[0].name = "FP64 and FP32";
        plot.roofs[1].peak = NAN;
    }
    if (draw(out, &plot, profile, "GPU roofline", Q_GPU_FLOPS, Q_GPU_MEM_BYTES))
        put_note(out, "note", "The roofs are those of the job's GPUs at their highest clock.%s %s",
                 about_rings(&plot), GPU_FLOP_NOTE);
}

struct cloud {
    struct point points[SAMPLE_JOBS];
    const struct row *jobs[SAMPLE_JOBS];
    double core_seconds[SAMPLE_JOBS], most_core_seconds;
    size_t count;
};

static void add_to_cloud(struct cloud *cloud, const struct job_sample *sample,
                         const struct row *job)
{
    struct point *point = &cloud->points[cloud->count];
    struct figures figures;
    char id[ROW_ID_SIZE];

    figures_of_row(&figures, sample->metrics, job, NULL, sample->now);
    if (!find_cpu_point(point, &figures, row_id(job, id)) ||
        !isfinite(point->rate /= figures_number(&figures, "cores")))
        return;
    cloud->most_core_seconds = fmax(cloud->most_core_seconds, figures.core_seconds.value);
    cloud->core_seconds[cloud->count] = figures.core_seconds.value;
    cloud->jobs[cloud->count++] = job;
}

static void draw_cloud(FILE *out, const struct layout *layout, const struct plot *plot,
                       const struct cloud *cloud)
{
    char id[ROW_ID_SIZE];

    for (size_t i = 0; i < cloud->count; i++) {
        const struct point *point = &cloud->points[i];
        const char *end_link = chart_link(out, layout, "Job", row_id(cloud->jobs[i], id));

        fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"><title>%s",
                x_of(plot, point->intensity), y_of(plot, point->rate),
                fmax(2, 8 * sqrt(cloud->core_seconds[i] / cloud->most_core_seconds)), point->label);
        put_element(out, " ", text_shorten(SCRATCH, FORMAT_SIZE, cloud->jobs[i]->name, 20), ", ");
        put_html(out, cloud->jobs[i]->user);
        fprintf(out, ": %s at %s FLOP/B</title></circle>%s\n",
                format_si(SCRATCH, point->rate, "FLOP/s"), format_plain(SCRATCH, point->intensity),
                end_link);
    }
}

void chart_sample_roofline(FILE *out, const struct layout *layout, const struct job_sample *sample)
{
    const struct peaks *peaks = &sample->peaks;
    struct plot plot = {.roofs = {{"DP", peaks->core_flops_dp}, {"SP", peaks->core_flops_sp}},
                        .bandwidth = peaks->core_bandwidth};
    struct cloud cloud = {0};

    for (size_t i = 0; i < sample->count; i++)
        add_to_cloud(&cloud, sample, sample->jobs[i]);
    if (cloud.count > 0) {
        fit_axes(&plot, cloud.points, cloud.count);
        begin_plot(out, &plot, "Roofline of many jobs", "FLOP/s a core");
        draw_cloud(out, layout, &plot, &cloud);
        fputs("</svg>\n", out);
    }
    put_note(out, "note",
             "Of the %zu jobs that ended last, %zu are drawn, the larger the more core-hours they "
             "had. A job needs all of its CPUs' FLOP and memory traffic to be drawn.",
             sample->count, cloud.count);
    if (cloud.count > 0 && isnan(plot.roofs->peak))
        put_note(out, "note", "There are no roofs, as the peaks of these nodes are not known.");
    else if (cloud.count > 0)
        put_note(out, "note",
                 "The roofs are the highest of one core on the nodes of %s. A job lies above the "
                 "slope when its cores draw more than their share.",
                 sample->has_larger_jobs ? "the smaller of these jobs" : "these jobs");
}
