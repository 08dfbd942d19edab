/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/sheet.h"

#include <math.h>
#include <string.h>

#include "report/timespec.h"

void sheet_window(struct sheet *sheet, struct period window, int64_t now_ms)
{
    if (window.end_ms == 1000 * window_open_end(now_ms / 1000))
        window.end_ms = now_ms - now_ms % 1000 + 1000;
    char start[TIME_SIZE], end[TIME_SIZE];
    if (sheet->layout.json) {
        emit_open(&sheet->json, NULL, '{');
        emit_number(&sheet->json, "start", (double)window.start_ms / 1000);
        emit_number(&sheet->json, "end", (double)window.end_ms / 1000);
    } else if (layout_has_prose(&sheet->layout) && window.start_ms) {
        put_prose(sheet->json.out, &sheet->layout, "From %s to %s, the end not included\n\n",
                  time_format(start, window.start_ms / 1000, "%F %T %Z"),
                  time_format(end, window.end_ms / 1000, "%F %T %Z"));
    }
}

void sheet_begin_line(struct sheet *sheet, const char *name)
{
    emit_break(&sheet->json);
    sheet_open(sheet, name);
    if (!sheet->layout.json && (sheet->in_header = !sheet->table))
        sheet->table = table_create();
}

static void put_table_cell(struct sheet *sheet, const char *name, const char *heading,
                           enum alignment alignment, const char *text)
{
    if (layout_is_for_programs(&sheet->layout))
        heading = name;
    if (heading && sheet->in_header)
        table_column(sheet->table, heading, alignment);
    else if (heading)
        table_cell(sheet->table, text);
}

void sheet_text(struct sheet *sheet, const char *name, const char *heading, const char *text)
{
    if (sheet->layout.json)
        emit_text(&sheet->json, name, text);
    else
        put_table_cell(sheet, name, heading, ALIGN_LEFT, text);
}

char *format_for_people(char out[FORMAT_SIZE], double number, const char *unit)
{
    if (!*unit)
        return format_fixed(out, number, 0);
    if (strcmp(unit, "CPUs") == 0)
        return format_fixed(out, number, 1);
    if (strcmp(unit, "covered") == 0)
        return format_coverage(out, number);
    if (strcmp(unit, "%") == 0)
        return format_percent(out, number);
    if (strcmp(unit, "h") == 0)
        return format_plain(out, number / 3600);
    if (strcmp(unit, "kg") == 0)
        return format_plain(out, number / 1000);
    if (strcmp(unit, "memory") == 0)
        return format_memory(out, number);
    if (strcmp(unit, "s") == 0)
        return format_seconds(out, number);
    return format_si(out, strcmp(unit, "Wh") == 0 ? number / 3600 : number, unit);
}

void sheet_number(struct sheet *sheet, const char *name, const char *heading, const char *unit,
                  double number)
{
    if (sheet->layout.json)
        emit_number(&sheet->json, name, number);
    else
        put_table_cell(sheet, name, heading, ALIGN_RIGHT,
                       layout_is_for_programs(&sheet->layout)
                           ? format_field(SCRATCH, number)
                           : format_for_people(SCRATCH, number, unit));
}

char *format_amount(char out[FORMAT_SIZE], const struct amount *amount, const char *unit,
                    struct legend *legend)
{
    return format_marked(format_for_people(out, amount->value, unit), amount->quality,
                         legend ? &legend->marks : NULL);
}

char *sheet_format(char out[FORMAT_SIZE], struct sheet *sheet, const char *unit,
                   const struct amount *amount)
{
    return format_amount(out, amount, unit, sheet->in_header ? NULL : &sheet->legend);
}

static void explain(struct sheet *sheet, const struct amount *amount)
{
    if (sheet->layout.html && !sheet->in_header)
        table_explain(sheet->table, amount);
}

void sheet_amount(struct sheet *sheet, const char *name, const char *heading, const char *unit,
                  struct amount amount)
{
    char text[3 * NAME_SIZE];
    if (sheet->layout.json) {
        emit_amount(&sheet->json, name, &amount);
    } else if (layout_is_for_programs(&sheet->layout)) {
        sheet_number(sheet, name, NULL, unit,
                     amount.quality == QUALITY_UNAVAILABLE ? NAN : amount.value);
        snprintf(text, sizeof(text), "%s_quality", name);
        sheet_text(sheet, text, NULL, quality_name(amount.quality));
    } else if (heading) {
        put_table_cell(sheet, name, heading, ALIGN_MARKED,
                       sheet_format(text, sheet, unit, &amount));
        explain(sheet, &amount);
    }
}

void sheet_figure(struct sheet *sheet, const struct figures *figures, const struct metric *metric)
{
    struct cell cell;
    struct amount amount =
        figures_format(figures, metric, &cell, sheet->in_header ? NULL : &sheet->legend.marks);

    if (!layout_is_for_programs(&sheet->layout)) {
        put_table_cell(sheet, metric->name, metric->name,
                       metric->form == FORM_NAME ? ALIGN_LEFT : ALIGN_MARKED, cell.text);
        explain(sheet, &amount);
    } else if (metric->form == FORM_NAME) {
        sheet_text(sheet, metric->name, NULL, amount_has_value(&amount) ? cell.text : "");
    } else {
        sheet_amount(sheet, metric->name, NULL, "", amount);
    }
}

void sheet_open(struct sheet *sheet, const char *name)
{
    if (sheet->layout.json)
        emit_open(&sheet->json, name, '{');
}

void sheet_close(struct sheet *sheet)
{
    if (sheet->layout.json)
        emit_close(&sheet->json, '}');
}

int sheet_print(struct sheet *sheet, struct error *error)
{
    int result = table_finish(sheet->table, sheet->json.out, &sheet->layout, error);
    sheet->table = NULL;
    sheet->in_header = false;
    return result;
}

char *format_share(char out[SHARE_SIZE], const struct amount *amount, const struct amount *peak,
                   const char *unit)
{
    bool is_count = strcmp(unit, "CPUs") == 0;

    *out = '\0';
    return format_append(
        out, SHARE_SIZE, "%s of %s%s",
        format_marked(format_percent(SCRATCH, amount->value / peak->value), amount->quality, NULL),
        is_count ? "" : "the peak of ", format_amount(SCRATCH, peak, is_count ? "" : unit, NULL));
}
