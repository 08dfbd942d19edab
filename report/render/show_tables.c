/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's request, steps and nodes, as tables. */
#include <stdlib.h>
#include <string.h>

#include "report/model/request.h"
#include "report/render/escape.h"
#include "report/render/wording.h"

#define MAX_STEP_NAME 20
#define MAX_COLUMNS 10

/* The heading and the figure. */
static const char *const step_columns[MAX_COLUMNS][2] = {
    {"Elapsed", "elapsed"},      {"CPU time", "cpu_time"},   {"Busy", "busy_share"},
    {"Arithmetic", "flop_rate"}, {"Bandwidth", "bandwidth"}, {"Energy", "energy"},
};
static const char *const node_columns[MAX_COLUMNS][2] = {
    {"Cores", "cores"}, {"Busy", "busy_share"},      {"IPC", "ipc"},
    {"Clock", "clock"}, {"Arithmetic", "flop_rate"}, {"Bandwidth", "bandwidth"},
    {"Power", "power"}, {"Energy", "energy"},        {"Memory", "memory_peak"},
};
/* With GPUs, their work is what matters. */
static const char *const gpu_step_columns[MAX_COLUMNS][2] = {
    {"Elapsed", "elapsed"},          {"Busy cores", "busy_cores"},    {"Busy GPUs", "busy_gpus"},
    {"GPU FLOP/s", "gpu_flop_rate"}, {"GPU bandwidth", "gpu_mem_bw"}, {"Energy", "energy"},
};
static const char *const gpu_node_columns[MAX_COLUMNS][2] = {
    {"Cores", "cores"},         {"Busy", "busy_share"},          {"Clock", "clock"},
    {"Busy GPUs", "busy_gpus"}, {"GPU FLOP/s", "gpu_flop_rate"}, {"GPU bandwidth", "gpu_mem_bw"},
    {"Power", "power"},         {"Memory", "memory_peak"},
};

/* Arithmetic is of the precision that the job counted. */
static void add_columns(struct table *table, struct metric_list *list, const struct figures *job,
                        const char *const columns[][2])
{
    enum quantity flops = flops_to_show(job->of);
    for (list->count = 0; columns[list->count][0];) {
        const char *heading = columns[list->count][0], *name = columns[list->count][1];
        if (flops != Q_FLOPS && strcmp(name, "flop_rate") == 0) {
            heading = flops == Q_FLOPS_DP ? "Arithmetic, DP" : "Arithmetic, SP";
            name = flops == Q_FLOPS_DP ? "dp_rate" : "sp_rate";
        }
        table_column(table, heading, ALIGN_MARKED);
        list->items[list->count++] = metrics_get(job->metrics, name);
    }
}

static void add_cells(struct table *table, const struct metric_list *list,
                      const struct figures *figures, bool holds_cores, unsigned *marks)
{
    for (size_t i = 0; i < list->count; i++) {
        struct cell cell = {.text = ""};
        struct amount amount = {0};
        if (holds_cores || !list->items[i]->needs.nodes)
            amount = figures_format(figures, list->items[i], &cell, marks);
        table_cell(table, cell.text);
        table_explain(table, &amount);
    }
}

/* Batch and extern have only the cores that other steps leave them, so that a share of those would
 * not be what acct shows. */
static bool holds_its_cores(const struct rows *steps, const struct row *step)
{
    uint32_t id = (uint32_t)step->step_id, last = (uint32_t)steps->items[steps->count - 1]->step_id;
    return id < STEP_INTERACTIVE || (id != STEP_EXTERN && last >= STEP_INTERACTIVE);
}

struct table *wording_steps(struct wording *wording, size_t most)
{
    const struct profile *profile = wording->profile;
    const struct row **steps = calloc(profile->steps.count + 1, sizeof(struct row *));
    struct table *table = steps ? table_create() : NULL;
    size_t count = table ? profile_largest_steps(profile, NULL, steps, most) : 0;
    struct metric_list columns;
    struct figures figures;

    table_column(table, "Step", ALIGN_LEFT);
    table_column(table, "Name", ALIGN_LEFT);
    add_columns(table, &columns, &profile->figures,
                profile_has_gpus(profile) ? gpu_step_columns : step_columns);
    for (size_t i = 0; i < count; i++) {
        profile_figures_of_step(profile, steps[i], &figures);
        table_cell(table, step_name((uint32_t)steps[i]->step_id, SCRATCH));
        table_cell(table, text_shorten(SCRATCH, FORMAT_SIZE, steps[i]->name, MAX_STEP_NAME));
        add_cells(table, &columns, &figures, holds_its_cores(&profile->steps, steps[i]),
                  &wording->marks);
    }
    free(steps);
    return table;
}

struct table *wording_nodes(struct wording *wording, const struct node_timeline *only, size_t count)
{
    const struct profile *profile = wording->profile;
    struct table *table = table_create();
    struct metric_list columns;
    struct figures figures;

    table_column(table, "Node", ALIGN_LEFT);
    add_columns(table, &columns, &profile->figures,
                profile_has_gpus(profile) ? gpu_node_columns : node_columns);
    for (size_t i = 0; i < (only ? count : profile->nodes.facts.count); i++) {
        const struct job_node *node = only ? only[i].node : &profile->nodes.items[i];

        figures_of_node(&figures, profile->figures.metrics, node);
        table_cell(table, node->name);
        add_cells(table, &columns, &figures, true, &wording->marks);
    }
    return table;
}

static void add_amount(struct table *table, const struct amount *amount, enum form form,
                       const char *unit, unsigned *marks)
{
    table_cell(table, format_marked(format_value(SCRATCH, amount->value, form, unit),
                                    amount->quality, marks));
    table_explain(table, amount);
}

struct table *wording_request(struct wording *wording)
{
    struct request_line lines[MAX_REQUEST_LINES];
    size_t count = request_lines(&wording->profile->figures, lines);
    struct table *table = table_create();

    table_column(table, "", ALIGN_LEFT);
    table_column(table, "Asked", ALIGN_MARKED);
    table_column(table, "Used", ALIGN_MARKED);
    table_column(table, "Share", ALIGN_MARKED);
    for (const struct request_line *line = lines; line < lines + count; line++) {
        bool is_per_node = line->form == FORM_MEMORY && wording->profile->figures.nodes > 1;
        table_cellf(table, "%s%s", line->label, is_per_node ? ", a node" : "");
        if (line->asked.does_not_apply)
            table_cell(table, "no limit");
        else
            add_amount(table, &line->asked, line->form, line->unit, &wording->marks);
        add_amount(table, &line->used, line->form, line->unit, &wording->marks);
        if (line->asked.does_not_apply)
            table_cell(table, "");
        else
            add_amount(table, &line->share, FORM_SHARE, "", &wording->marks);
    }
    return table;
}
