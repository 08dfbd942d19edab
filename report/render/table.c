/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "report/render/escape.h"

#define GAP 2

struct table {
    FILE *stream; /* writes cells: the headings, then each row, every cell terminated */
    char *cells;
    size_t size;
    size_t ncolumns;
    unsigned char alignments[TABLE_MAX_COLUMNS];
    size_t widths[TABLE_MAX_COLUMNS];
};

struct table *table_create(void)
{
    struct table *table = calloc(1, sizeof(*table));
    if (table && !(table->stream = open_memstream(&table->cells, &table->size))) {
        free(table);
        return NULL;
    }
    return table;
}

void table_destroy(struct table *table)
{
    if (!table)
        return;
    fclose(table->stream);
    free(table->cells);
    free(table);
}

void table_column(struct table *table, const char *heading, enum alignment alignment)
{
    if (!table)
        return;
    if (table->ncolumns < TABLE_MAX_COLUMNS)
        table->alignments[table->ncolumns] = (unsigned char)alignment;
    table->ncolumns++;
    table_cell(table, heading);
}

void table_cell(struct table *table, const char *text)
{
    if (table)
        fwrite_unlocked(text, 1, strlen(text) + 1, table->stream);
}

void table_cellf(struct table *table, const char *format, ...)
{
    if (!table)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(table->stream, format, arguments);
    va_end(arguments);
    fputc('\0', table->stream);
}

/* The blank that stands where a cell of a marked column has no mark. */
static size_t missing_mark(const struct table *table, size_t column, const char *cell)
{
    if (table->alignments[column] != ALIGN_MARKED)
        return 0;
    for (int quality = QUALITY_SCALED; *cell && quality < QUALITY_UNAVAILABLE; quality++) {
        if (cell[strlen(cell) - 1] == *quality_mark((enum quality)quality))
            return 0;
    }
    return 1;
}

static void measure(struct table *table, const char *first)
{
    size_t column = 0;
    for (const char *cell = first; cell < table->cells + table->size; cell += strlen(cell) + 1) {
        size_t width = text_width(cell) + missing_mark(table, column, cell);
        if (width > table->widths[column])
            table->widths[column] = width;
        column = (column + 1) % table->ncolumns;
    }
}

/* The print_ functions return the start of the next row. */
static const char *print_aligned(const struct table *table, FILE *out, const char *cell,
                                 size_t indent)
{
    size_t blanks = indent; /* held back, so that no line ends in them */
    for (size_t i = 0; i < table->ncolumns && cell < table->cells + table->size; i++) {
        size_t spare = table->widths[i] - text_width(cell);
        size_t after = table->alignments[i] == ALIGN_LEFT ? spare : missing_mark(table, i, cell);
        blanks += spare - after;
        if (*cell) {
            put_repeated(out, ' ', blanks);
            put_text(out, cell);
            blanks = 0;
        }
        blanks += after + GAP;
        cell += strlen(cell) + 1;
    }
    return cell;
}

static const char *print_delimited(const struct table *table, FILE *out, const char *cell,
                                   const struct layout *layout)
{
    for (size_t i = 0; i < table->ncolumns && cell < table->cells + table->size; i++) {
        put_delimited(out, layout, cell, i + 1 == table->ncolumns);
        cell += strlen(cell) + 1;
    }
    return cell;
}

static const char *print_html(const struct table *table, FILE *out, const char *cell)
{
    const char *tag = cell == table->cells ? "th" : "td";
    fputs("<tr>", out);
    for (size_t i = 0; i < table->ncolumns && cell < table->cells + table->size; i++) {
        fprintf(out, "<%s%s>", tag, table->alignments[i] == ALIGN_LEFT ? "" : " class=\"number\"");
        put_html(out, cell);
        fprintf(out, "</%s>", tag);
        cell += strlen(cell) + 1;
    }
    fputs("</tr>", out);
    return cell;
}

int table_print(struct table *table, FILE *out, const struct layout *layout, struct error *error)
{
    if (!table || fflush(table->stream) != 0 || ferror(table->stream) ||
        table->ncolumns > TABLE_MAX_COLUMNS)
        return fail(error, "the table does not fit in memory; ask for less");
    if (table->ncolumns == 0)
        return 0;

    const char *cell = table->cells;
    for (size_t i = 0; layout->no_header && i < table->ncolumns; i++)
        cell += strlen(cell) + 1;
    if (!layout->html && !layout->csv && !layout->delimiter)
        measure(table, cell);
    while (cell < table->cells + table->size) {
        if (layout->html) {
            cell = print_html(table, out, cell);
        } else if (layout->csv || layout->delimiter) {
            cell = print_delimited(table, out, cell, layout);
        } else if (cell == table->cells) {
            fputs(layout_style(layout, STYLE_BOLD), out);
            cell = print_aligned(table, out, cell, layout->indent);
            fputs(layout_style(layout, STYLE_PLAIN), out);
        } else {
            cell = print_aligned(table, out, cell, layout->indent);
        }
        fputc('\n', out);
    }
    return 0;
}

int table_finish(struct table *table, FILE *out, const struct layout *layout, struct error *error)
{
    int result = table_print(table, out, layout, error);
    table_destroy(table);
    return result;
}
