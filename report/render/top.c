/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/top.h"

#include <math.h>
#include <string.h>

#include "report/render/escape.h"
#include "report/render/sheet.h"

#define NAME_WIDTH 20
#define HOLDERS_NAMED 5
#define GPUS_NAMED 8

struct name {
    const char *heading, *key;
};

static const struct rate_column {
    struct name name;
    const char *unit;
    const char *heading_beside_gpus;
    const char *in_a_sum[2]; /* what follows the number, without and with GPUs */
} rate_columns[NLIVE_RATES] = {
    [LIVE_BUSY] = {{"Busy", "busy_cpus"}, "CPUs", "Busy", {" CPUs busy", " CPUs busy"}},
    [LIVE_FLOPS] = {{"Arithmetic", "flop_rate"}, "FLOP/s", "CPU FLOP/s", {"", " on CPUs"}},
    [LIVE_BANDWIDTH] = {{"Bandwidth", "bandwidth"}, "B/s", "CPU bandwidth", {"", " on CPUs"}},
    [LIVE_POWER] = {{"Power", "power"}, "W", "Power", {"", ""}},
    [LIVE_GPUS] = {{NULL, "gpus"}, "CPUs", "GPUs", {"", " GPUs held"}},
    [LIVE_GPU_BUSY] = {{NULL, "busy_gpus"}, "CPUs", "GPUs busy", {"", " busy"}},
    [LIVE_GPU_FLOPS] = {{NULL, "gpu_flop_rate"}, "FLOP/s", "GPU FLOP/s", {"", ""}},
    [LIVE_GPU_BANDWIDTH] = {{NULL, "gpu_mem_bw"}, "B/s", "GPU bandwidth", {"", ""}},
};

static const struct subject {
    const char *plural;
    size_t nlabels;
    struct name labels[LIVE_MAX_LABELS], count;
} of_nodes = {"nodes", 1, {{"Node", "node"}}, {"Jobs", "jobs"}},
  of_jobs = {"jobs", 3, {{"Job", "id"}, {"User", "user"}, {"Name", "name"}}, {"Nodes", "nodes"}};

struct view {
    const struct subject *subject;
    bool for_people;
    struct sheet sheet;
    bool has_gpus;
};

static const char *heading_of(const struct view *view, size_t rate)
{
    return view->has_gpus ? rate_columns[rate].heading_beside_gpus
                          : rate_columns[rate].name.heading;
}

static void put_rates(struct view *view, const struct amount *rates, size_t first, size_t end)
{
    for (size_t i = first; i < end && (i < LIVE_GPUS || view->has_gpus); i++)
        sheet_amount(&view->sheet, rate_columns[i].name.key, heading_of(view, i),
                     rate_columns[i].unit, rates[i]);
}

static void put_age(struct view *view, const struct live_item *item)
{
    if (!view->for_people) {
        sheet_number(&view->sheet, "age", NULL, "s", round(item->age * 10) / 10);
    } else if (isnan(item->age)) {
        sheet_text(&view->sheet, NULL, "Age", "never");
    } else {
        sheet_text(&view->sheet, NULL, "Age",
                   format_append(SCRATCH, FORMAT_SIZE, "%s%s", item->silent ? "silent " : "",
                                 format_age(SCRATCH, item->age)));
    }
    if (view->sheet.layout.json)
        emit_flag(&view->sheet.json, "silent", item->silent);
}

static void put_item(struct view *view, const struct live_item *item)
{
    const struct subject *subject = view->subject;
    struct sheet *sheet = &view->sheet;
    sheet_begin_line(sheet, NULL);
    for (size_t i = 0; i < subject->nlabels; i++) {
        char shortened[4 * NAME_WIDTH];
        const char *text = item->labels[i];
        if (view->for_people && i > 0)
            text = text_shorten(shortened, sizeof(shortened), text, NAME_WIDTH);
        sheet_text(sheet, subject->labels[i].key, subject->labels[i].heading, text);
    }
    sheet_number(sheet, subject->count.key, subject->count.heading, "",
                 item->count < 0 ? NAN : (double)item->count);
    sheet_number(sheet, "cpus", "CPUs", "", item->cpus < 0 ? NAN : (double)item->cpus);
    /* Programs find the other columns in the same places on every cluster. */
    size_t before_age = view->for_people ? NLIVE_RATES : LIVE_GPUS;
    put_rates(view, item->rates, 0, before_age);
    put_age(view, item);
    put_rates(view, item->rates, before_age, NLIVE_RATES);
    sheet_close(sheet);
}

static void put_sum(struct view *view, const char *start, const char *plural,
                    const struct live_sum *sum)
{
    char line[1024] = "";

    format_append(line, sizeof(line), "%s%zu %.*s", start, sum->count,
                  (int)strlen(plural) - (sum->count == 1), plural);
    if (sum->nsilent > 0)
        format_append(line, sizeof(line), " (%zu silent)", sum->nsilent);
    const char *before = ": ";
    for (enum live_rate i = 0; i < (view->has_gpus ? NLIVE_RATES : LIVE_GPUS); i++) {
        const struct amount *total = &sum->rates[i];
        if (sum->count > 0)
            legend_note(&view->sheet.legend, heading_of(view, i), total);
        if (!amount_has_value(total))
            continue;
        view->sheet.legend.has_gpu_flops |= i == LIVE_GPU_FLOPS;
        format_append(line, sizeof(line), "%s%s%s",
                      i == LIVE_GPUS && !view->sheet.layout.html ? "\n  " : before,
                      sheet_format(SCRATCH, &view->sheet, rate_columns[i].unit, total),
                      rate_columns[i].in_a_sum[view->has_gpus]);
        before = ", ";
    }
    put_prose(view->sheet.json.out, &view->sheet.layout, "%s\n", line);
}

static void put_totals(struct view *view, const struct live *live)
{
    FILE *out = view->sheet.json.out;
    struct live_sum items = live_sum_of_items(live);
    if (live->has_cluster)
        put_sum(view, "The cluster has ", of_nodes.plural, &live->cluster);
    put_sum(view, live->has_cluster ? "You may see " : "", view->subject->plural, &items);
    fputc('\n', out);
}

static void put_cluster_json(struct view *view, const struct live_sum *cluster)
{
    struct sheet *sheet = &view->sheet;
    sheet_begin_line(sheet, "cluster");
    sheet_number(sheet, "nodes", NULL, "", (double)cluster->count);
    sheet_number(sheet, "silent_nodes", NULL, "", (double)cluster->nsilent);
    put_rates(view, cluster->rates, 0, NLIVE_RATES);
    sheet_close(sheet);
}

static void put_holder(FILE *out, const struct layout *layout, const struct gpu_holder *job)
{
    char line[1024] = "";
    double least = INFINITY;

    format_append(line, sizeof(line), "job %s of %s:", job->id, job->user);
    for (size_t i = 0; i < job->count; i++) {
        const struct idle_gpu *gpu = &job->gpus[i];

        least = fmin(least, gpu->seconds);
        if (i < GPUS_NAMED && (i == 0 || strcmp(gpu->node, gpu[-1].node) != 0))
            format_append(line, sizeof(line), "%s %s GPU %s", i ? ";" : "", gpu->node, gpu->name);
        else if (i < GPUS_NAMED)
            format_append(line, sizeof(line), ", %s", gpu->name);
    }
    if (job->count > GPUS_NAMED)
        format_append(line, sizeof(line), " and %zu more", job->count - GPUS_NAMED);
    put_paragraph(out, layout, 2,
                  format_append(line, sizeof(line), ", for %s", format_age(SCRATCH, least)));
}

static void put_idle_gpus(FILE *out, const struct layout *layout, const struct idle_gpus *idle)
{
    if (idle->count > 0)
        put_prose(out, layout, "\nIdle GPUs, held and running no kernel:\n");
    for (size_t i = 0; i < idle->count && i < HOLDERS_NAMED; i++)
        put_holder(out, layout, &idle->jobs[i]);
    if (idle->count > HOLDERS_NAMED)
        put_prose(out, layout, "  These are the first of %zu jobs; --json lists all.\n",
                  idle->count);
}

static void emit_idle_gpus(struct emitter *json, const struct idle_gpus *idle)
{
    emit_open(json, "idle_gpus", '[');
    for (size_t n = 0; n < idle->count; n++) {
        const struct gpu_holder *job = &idle->jobs[n];

        for (size_t i = 0; i < job->count; i++) {
            emit_break(json);
            emit_open(json, NULL, '{');
            emit_text(json, "node", job->gpus[i].node);
            emit_text(json, "gpu", job->gpus[i].name);
            emit_text(json, "job", job->id);
            emit_text(json, "user", job->user);
            emit_number(json, "idle_seconds", job->gpus[i].seconds);
            emit_close(json, '}');
        }
    }
    emit_close(json, ']');
}

size_t top_lines_for_gpus(const struct live *live)
{
    size_t holders =
        live->idle_gpus.count > HOLDERS_NAMED ? HOLDERS_NAMED + 1 : live->idle_gpus.count;

    return (live->has_gpus ? 3 : 0) + (holders > 0 ? 2 + holders : 0);
}

static int put_table(struct view *view, const struct live *live, size_t count, struct error *error)
{
    struct sheet *sheet = &view->sheet;
    if (layout_has_prose(&sheet->layout))
        put_totals(view, live);
    put_item(view, &(struct live_item){.labels = {"", "", ""}}); /* the header */
    for (size_t i = 0; i < count; i++)
        put_item(view, &live->items[i]);
    if (sheet_print(sheet, error) < 0)
        return -1;
    if (layout_has_prose(&sheet->layout))
        put_idle_gpus(sheet->json.out, &sheet->layout, &live->idle_gpus);
    if (layout_has_prose(&sheet->layout) && !legend_is_empty(&sheet->legend)) {
        fputc('\n', sheet->json.out);
        legend_write(sheet->json.out, &sheet->layout, &sheet->legend);
    }
    return 0;
}

int top_write(FILE *out, const struct layout *layout, const struct live *live, size_t count,
              bool one_line, struct error *error)
{
    struct view view = {live->of_jobs ? &of_jobs : &of_nodes,
                        !layout_is_for_programs(layout),
                        {*layout, .json = {out, one_line}},
                        live->has_gpus};
    struct emitter *json = &view.sheet.json;

    if (!layout->json)
        return put_table(&view, live, count, error);
    emit_open(json, NULL, '{');
    if (live->has_cluster)
        put_cluster_json(&view, &live->cluster);
    emit_open(json, view.subject->plural, '[');
    for (size_t i = 0; i < count; i++)
        put_item(&view, &live->items[i]);
    emit_close(json, ']');
    if (live->has_gpus)
        emit_idle_gpus(json, &live->idle_gpus);
    emit_end(json);
    return 0;
}
