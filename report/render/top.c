/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/top.h"

#include <math.h>
#include <string.h>

#include "report/render/escape.h"
#include "report/render/sheet.h"

#define NAME_WIDTH 20

struct name {
    const char *heading, *key;
};

static const struct rate_column {
    struct name name;
    const char *unit;
} rate_columns[NLIVE_RATES] = {
    [LIVE_BUSY] = {{"Busy", "busy_cpus"}, "CPUs"},
    [LIVE_FLOPS] = {{"Arithmetic", "flop_rate"}, "FLOP/s"},
    [LIVE_BANDWIDTH] = {{"Bandwidth", "bandwidth"}, "B/s"},
    [LIVE_POWER] = {{"Power", "power"}, "W"},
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
};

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
    for (size_t i = 0; i < NLIVE_RATES; i++)
        sheet_amount(sheet, rate_columns[i].name.key, rate_columns[i].name.heading,
                     rate_columns[i].unit, item->rates[i]);
    put_age(view, item);
    sheet_close(sheet);
}

static void put_sum(struct view *view, const char *plural, const struct live_sum *sum)
{
    FILE *out = view->sheet.json.out;
    fprintf(out, "%zu %.*s", sum->count, (int)strlen(plural) - (sum->count == 1), plural);
    if (sum->nsilent > 0)
        fprintf(out, " (%zu silent)", sum->nsilent);
    const char *before = ": ";
    for (enum live_rate i = 0; i < NLIVE_RATES; i++) {
        const struct amount *total = &sum->rates[i];
        if (sum->count > 0)
            legend_note(&view->sheet.legend, rate_columns[i].name.heading, total);
        if (!amount_has_value(total))
            continue;
        fprintf(out, "%s%s%s", before,
                sheet_format(SCRATCH, &view->sheet, rate_columns[i].unit, total),
                i == LIVE_BUSY ? " CPUs busy" : "");
        before = ", ";
    }
    fputc('\n', out);
}

static void put_totals(struct view *view, const struct live *live)
{
    FILE *out = view->sheet.json.out;
    struct live_sum items = live_sum_of_items(live);
    if (live->has_cluster) {
        fputs("The cluster has ", out);
        put_sum(view, of_nodes.plural, &live->cluster);
        fputs("You may see ", out);
    }
    put_sum(view, view->subject->plural, &items);
    fputc('\n', out);
}

static void put_cluster_json(struct sheet *sheet, const struct live_sum *cluster)
{
    sheet_begin_line(sheet, "cluster");
    sheet_number(sheet, "nodes", NULL, "", (double)cluster->count);
    sheet_number(sheet, "silent_nodes", NULL, "", (double)cluster->nsilent);
    for (size_t i = 0; i < NLIVE_RATES; i++)
        sheet_amount(sheet, rate_columns[i].name.key, NULL, rate_columns[i].unit,
                     cluster->rates[i]);
    sheet_close(sheet);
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
    if (layout_has_prose(&sheet->layout) && !legend_is_empty(&sheet->legend)) {
        fputc('\n', sheet->json.out);
        put_legend(sheet->json.out, &sheet->legend);
    }
    return 0;
}

int top_write(FILE *out, const struct layout *layout, const struct live *live, size_t count,
              bool one_line, struct error *error)
{
    struct view view = {live->of_jobs ? &of_jobs : &of_nodes,
                        !layout_is_for_programs(layout),
                        {*layout, .json = {out, one_line}}};
    struct emitter *json = &view.sheet.json;

    if (!layout->json)
        return put_table(&view, live, count, error);
    emit_open(json, NULL, '{');
    if (live->has_cluster)
        put_cluster_json(&view.sheet, &live->cluster);
    emit_open(json, view.subject->plural, '[');
    for (size_t i = 0; i < count; i++)
        put_item(&view, &live->items[i]);
    emit_close(json, ']');
    emit_end(json);
    return 0;
}
