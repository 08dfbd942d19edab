/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/compare.h"

#include <math.h>

#include "report/render/escape.h"
#include "report/render/legend.h"
#include "report/render/show.h"

#define NAME_WIDTH 24

static void add_change(struct table *table, double ratio)
{
    if (isnan(ratio))
        table_cell(table, "");
    else if (fabs(ratio - 1) < 0.0005)
        table_cell(table, "same");
    else if (ratio > 0 && ratio <= 0.1)
        table_cellf(table, "/ %s", format_si(SCRATCH, 1 / ratio, ""));
    else if (ratio >= 2)
        table_cellf(table, "x %s", format_si(SCRATCH, ratio, ""));
    else
        table_cellf(table, "%s%s", ratio > 1 ? "+" : "", format_percent(SCRATCH, ratio - 1));
}

static int put_table(FILE *out, const struct layout *layout, const struct comparison *pair,
                     struct error *error)
{
    const struct figures *both[] = {&pair->a->figures, &pair->b->figures};
    struct table *table = table_create();
    struct legend legend = {0};
    struct cell cell;

    table_column(table, "", ALIGN_LEFT);
    table_column(table, pair->a->id, ALIGN_MARKED);
    table_column(table, pair->b->id, ALIGN_MARKED);
    table_column(table, "Change", ALIGN_RIGHT);
    table_cell(table, "Name");
    for (size_t k = 0; k < 2; k++)
        table_cell(table, text_shorten(cell.buffer, CELL_SIZE, both[k]->row->name, NAME_WIDTH));
    table_cell(table, "");
    for (size_t i = 0; i < pair->fields.count; i++) {
        const struct metric *metric = pair->fields.items[i];
        table_cell(table, comparison_label(pair, i));
        for (size_t k = 0; k < 2; k++) {
            struct amount amount = figures_format(both[k], metric, &cell, &legend.marks);
            table_cell(table, cell.text);
            table_explain(table, &amount);
            legend_note(&legend, comparison_label(pair, i), &amount);
            legend_note_sources(&legend, both[k]->of, metric->needs.quantities, &amount);
            if (metric->needs.quantities & BIT(Q_ENERGY) && !pair->scopes_differ)
                legend.scopes |= energy_scope(both[k]->of);
        }
        add_change(table, comparison_ratio(pair, metric));
    }
    if (table_finish(table, out, layout, error) < 0)
        return -1;
    fputc('\n', out);
    legend_write(out, layout, &legend);
    for (size_t i = 0; i < pair->nnotes; i++) {
        fputs(layout_style(layout, STYLE_WARNING), out);
        put_paragraph(out, layout, 0, pair->notes[i]);
        fputs(layout_style(layout, STYLE_PLAIN), out);
    }
    return 0;
}

static void put_csv_figure(FILE *out, const struct figures *figures, const struct metric *metric)
{
    struct cell cell;
    struct amount amount = figures_read(figures, metric, &cell);
    fputc(',', out);
    put_csv(out, metric->form == FORM_NAME || !amount_has_value(&amount)
                     ? cell.text
                     : format_field(SCRATCH, amount.value));
    fprintf(out, ",%s", quality_name(amount.quality));
}

static void put_csv_lines(FILE *out, const struct comparison *pair)
{
    fputs("figure,unit,a,a_quality,b,b_quality,ratio\n", out);
    for (size_t i = 0; i < pair->fields.count; i++) {
        const struct metric *metric = pair->fields.items[i];
        const struct metric *a = figures_meaning(&pair->a->figures, metric);
        const struct metric *b = figures_meaning(&pair->b->figures, metric);
        put_csv(out, metric->name);
        fputc(',', out);
        /* Two groups may give one name different units. */
        put_csv(out, !a->groups ? b->unit : !b->groups || metrics_agree(a, b) ? a->unit : "mixed");
        put_csv_figure(out, &pair->a->figures, metric);
        put_csv_figure(out, &pair->b->figures, metric);
        fprintf(out, ",%s\n", format_field(SCRATCH, comparison_ratio(pair, metric)));
    }
}

static void put_comparison_json(FILE *out, const struct comparison *pair)
{
    struct emitter json = {.out = out};
    emit_open(&json, NULL, '{');
    emit_open(&json, "jobs", '[');
    for (int i = 0; i < 2; i++) {
        emit_break(&json);
        emit_open(&json, NULL, '{');
        emit_profile(&json, i ? pair->b : pair->a, &pair->fields);
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_break(&json);
    emit_open(&json, "ratios", '{');
    for (size_t i = 0; i < pair->fields.count; i++)
        emit_number(&json, pair->fields.items[i]->name,
                    comparison_ratio(pair, pair->fields.items[i]));
    emit_close(&json, '}');
    emit_open(&json, "notes", '[');
    for (size_t i = 0; i < pair->nnotes; i++)
        emit_text(&json, NULL, pair->notes[i]);
    emit_close(&json, ']');
    emit_end(&json);
}

int comparison_write(FILE *out, const struct layout *layout, const struct comparison *pair,
                     struct error *error)
{
    if (!layout->json && !layout->csv)
        return put_table(out, layout, pair, error);
    (layout->json ? put_comparison_json : put_csv_lines)(out, pair);
    return 0;
}
