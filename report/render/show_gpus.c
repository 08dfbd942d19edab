/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/show_gpus.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libcounters/base.h"
#include "report/render/charts.h"
#include "report/render/escape.h"
#include "report/render/legend.h"

#define ON_A_SCREEN 8
#define ON_A_PAGE 64
#define MODEL_WIDTH 24

/* The heading and the figure. A column that the job has no value for is left out. */
static const char *const columns[][2] = {
    {"Busy", "gpu_util"},        {"Filled", "gpu_fill"},        {"Arithmetic", "gpu_flop_rate"},
    {"Bandwidth", "gpu_mem_bw"}, {"Memory", "gpu_memory_peak"}, {"Power", "gpu_power"},
};

static int least_busy_first(const void *left, const void *right)
{
    const struct job_gpu *a = *(const struct job_gpu *const *)left,
                         *b = *(const struct job_gpu *const *)right;
    double excess = a->of[Q_GPU_BUSY_TIME].value - b->of[Q_GPU_BUSY_TIME].value;

    return excess < 0 ? -1 : excess > 0 ? 1 : (a > b) - (a < b);
}

static bool has_column(const struct profile *profile, size_t column)
{
    return column == 0 || !isnan(figures_number(&profile->figures, columns[column][1]));
}

static void add_gpu(struct table *table, struct wording *wording, const struct job_gpu *gpu,
                    bool with_model)
{
    const struct profile *profile = wording->profile;
    struct gpu_figures own;

    figures_of_gpu(&own, &profile->figures, gpu);
    table_cell(table, gpu->node);
    table_cell(table, gpu->name);
    if (with_model)
        table_cell(table, text_shorten(SCRATCH, FORMAT_SIZE, gpu->model, MODEL_WIDTH));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        struct cell cell;

        if (!has_column(profile, i))
            continue;
        struct amount amount = figures_format(
            &own.figures, metrics_get(own.figures.metrics, columns[i][1]), &cell, &wording->marks);
        table_cell(table, cell.text);
        table_explain(table, &amount);
    }
}

/* Of more GPUs than fit, the least busy. */
static struct table *gpu_table(struct wording *wording, size_t most)
{
    const struct job_gpus *gpus = &wording->profile->gpus;
    size_t count = gpus->facts.count;
    const struct job_gpu **order = calloc(count, sizeof(struct job_gpu *));
    struct table *table = order ? table_create() : NULL;
    bool with_model = gpus->facts.model != gpus->items[0].model;

    for (size_t i = 0; order && i < count; i++)
        order[i] = &gpus->items[i];
    if (order && count > most)
        qsort(order, count, sizeof(struct job_gpu *), least_busy_first);
    table_column(table, "Node", ALIGN_LEFT);
    table_column(table, "GPU", ALIGN_LEFT);
    if (with_model)
        table_column(table, "Model", ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (has_column(wording->profile, i))
            table_column(table, columns[i][0], ALIGN_MARKED);
    for (size_t i = 0; order && i < count && i < most; i++)
        add_gpu(table, wording, order[i], with_model);
    free(order);
    return table;
}

int show_gpus_text(FILE *out, const struct show_options *options, struct wording *wording,
                   struct error *error)
{
    size_t count = wording->profile->gpus.facts.count;
    size_t shown = options->all_nodes ? count : ON_A_SCREEN;

    if (count == 0)
        return 0;
    fputc('\n', out);
    if (table_finish(gpu_table(wording, shown), out, &options->layout, error) < 0)
        return -1;
    if (count > shown)
        fprintf(out, "These are the least busy of %zu GPUs; --nodes lists all.\n", count);
    return 0;
}

int show_gpus_html(FILE *out, const struct layout *layout, struct wording *wording,
                   struct error *error)
{
    const struct profile *profile = wording->profile;
    size_t count = profile->gpus.facts.count;

    if (count == 0)
        return 0;
    fputs("<section><h2>GPUs</h2>\n", out);
    int result = table_finish(gpu_table(wording, ON_A_PAGE), out, layout, error);
    if (count > ON_A_PAGE)
        put_note(out, "note", "These are the least busy of %zu GPUs.", count);
    if (amount_has_value(&profile->figures.of[Q_GPU_SM_TIME]))
        put_note(out, "note",
                 "Busy is the time in which a kernel ran, and Filled the share of the "
                 "multiprocessors that worked meanwhile.");
    fputs("</section>\n", out);
    return result;
}

void show_gpus_json(struct emitter *json, const struct profile *profile)
{
    struct metric_list list = {0};
    struct gpu_figures own;

    if (profile->gpus.facts.count == 0)
        return;
    metrics_find_list(
        profile->figures.metrics, &list,
        "gpu_seconds gpu_busy_time gpu_util gpu_fill gpu_capped_share gpu_flops "
        "gpu_flop_rate gpu_flop_share gpu_mem_bytes gpu_mem_bw gpu_mem_bw_share "
        "gpu_memory_peak gpu_memory_size gpu_pcie_bw gpu_link_bw energy_gpu gpu_power",
        NULL, NULL);
    emit_open(json, "gpus", '[');
    for (size_t n = 0; n < profile->gpus.facts.count; n++) {
        const struct job_gpu *gpu = &profile->gpus.items[n];

        figures_of_gpu(&own, &profile->figures, gpu);
        emit_break(json);
        emit_open(json, NULL, '{');
        emit_text(json, "node", gpu->node);
        emit_text(json, "name", gpu->name);
        emit_text(json, "model", gpu->model);
        emit_open(json, "figures", '{');
        for (size_t i = 0; i < list.count; i++)
            emit_figure(json, &own.figures, list.items[i], false);
        emit_close(json, '}');
        emit_close(json, '}');
    }
    emit_close(json, ']');
    if (amount_has_value(&profile->figures.of[Q_GPU_FLOPS]))
        emit_text(json, "gpu_flops_note", GPU_FLOP_NOTE);
}
