/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "report/format.h"
#include "report/render/escape.h"

#define GAP 2

struct table {
    FILE *stream; /* writes cells: the headings, then each row, every cell terminated */
    char *cells;
    size_t size;
    size_t ncolumns, ncells;
    struct explained {
        size_t cell;
        const char *reason;
    } * explained;
    size_t nexplained;
    bool lacks_memory;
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
    free(table->explained);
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
    if (!table)
        return;
    fwrite_unlocked(text, 1, strlen(text) + 1, table->stream);
    table->ncells++;
}

void table_cellf(struct table *table, const char *format, ...)
{
    if (!table)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(table->stream, format, arguments);
    va_end(arguments);
    table_cell(table, "");
}

void table_explain(struct table *table, const struct amount *amount)
{
    if (!table || !amount->reason || amount->quality == QUALITY_MEASURED)
        return;
    struct explained *all = grow(table->explained, table->nexplained, sizeof(*all));

    table->lacks_memory |= !all;
    if (all)
        (table->explained = all)[table->nexplained++] =
            (struct explained){table->ncells - 1, amount->reason};
}

/* The quality whose mark ends a cell of a marked column. */
static enum quality quality_of_cell(const char *cell, size_t length)
{
    if (length == 1 && *cell == *quality_mark(QUALITY_UNAVAILABLE))
        return QUALITY_UNAVAILABLE;
    for (enum quality quality = QUALITY_SCALED; length > 0 && quality < QUALITY_UNAVAILABLE;
         quality++) {
        if (cell[length - 1] == *quality_mark(quality))
            return quality;
    }
    return QUALITY_MEASURED;
}

/* The blank that stands where a cell of a marked column has no mark. */
static size_t missing_mark(const struct table *table, size_t column, const char *cell)
{
    if (table->alignments[column] != ALIGN_MARKED)
        return 0;
    enum quality quality = quality_of_cell(cell, strlen(cell));
    return quality == QUALITY_MEASURED || quality == QUALITY_UNAVAILABLE;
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

static void put_marked_html(FILE *out, const char *text, const char *reason)
{
    char value[2 * FORMAT_SIZE];
    size_t length = strlen(text);

    while (length > 0 && text[length - 1] == ' ')
        length--;
    enum quality quality = quality_of_cell(text, length);
    if (quality == QUALITY_MEASURED || length > sizeof(value)) {
        put_html(out, text);
        return;
    }
    snprintf(value, sizeof(value), "%.*s", (int)length - 1, text);
    put_html(out, value);
    fprintf(out, "<abbr%s title=\"%s%s", *value ? " class=\"mark\"" : "", quality_name(quality),
            reason ? ": " : "");
    put_html(out, reason ? reason : "");
    fprintf(out, "\">%s</abbr>", quality_mark(quality));
}

void put_html_cell(FILE *out, const struct layout *layout, const struct table_place *place,
                   enum alignment alignment, const char *reason)
{
    const char *text = place->row ? place->row[place->column] : place->heading;
    const char *tag = place->row ? "td" : "th";
    char href[LINK_SIZE];

    *href = '\0';
    if (layout->find_link && *text)
        layout->find_link(href, place, layout->link_arg);
    fprintf(out, "<%s%s", tag, alignment == ALIGN_LEFT ? "" : " class=\"number\"");
    if (!place->row && reason && *reason)
        put_element(out, " title=\"", reason, "\"");
    fputc('>', out);
    if (*href)
        put_element(out, "<a href=\"", href, "\">");
    if (place->row && (alignment == ALIGN_MARKED || reason))
        put_marked_html(out, text, reason);
    else
        put_html(out, text);
    fprintf(out, "%s</%s>", *href ? "</a>" : "", tag);
}

static int print_html(const struct table *table, FILE *out, const struct layout *layout)
{
    size_t ncolumns = table->ncolumns, nexplained = 0;
    const char **headings = calloc(2 * ncolumns, sizeof(*headings));
    const char *text = table->cells;

    if (!headings)
        return -1;
    fputs(HTML_TABLE_BEGIN, out);
    for (size_t first = 0; first + ncolumns <= table->ncells; first += ncolumns) {
        const char **row = first == 0 ? headings : headings + ncolumns;

        for (size_t i = 0; i < ncolumns; i++, text += strlen(text) + 1)
            row[i] = text;
        fputs("<tr>", out);
        for (size_t i = 0; i < ncolumns; i++) {
            bool is_explained =
                nexplained < table->nexplained && table->explained[nexplained].cell == first + i;

            put_html_cell(out, layout, &(struct table_place){headings[i], first ? row : NULL, i},
                          table->alignments[i],
                          is_explained ? table->explained[nexplained++].reason : NULL);
        }
        fputs("</tr>\n", out);
    }
    fputs(HTML_TABLE_END, out);
    free(headings);
    return 0;
}

static int too_large(struct error *error)
{
    return fail(error, "the table does not fit in memory; ask for less");
}

int table_print(struct table *table, FILE *out, const struct layout *layout, struct error *error)
{
    if (!table || fflush(table->stream) != 0 || ferror(table->stream) || table->lacks_memory ||
        table->ncolumns > TABLE_MAX_COLUMNS)
        return too_large(error);
    if (table->ncolumns == 0)
        return 0;
    if (layout->html)
        return print_html(table, out, layout) < 0 ? too_large(error) : 0;

    const char *cell = table->cells;
    for (size_t i = 0; layout->no_header && i < table->ncolumns; i++)
        cell += strlen(cell) + 1;
    if (!layout->csv && !layout->delimiter)
        measure(table, cell);
    while (cell < table->cells + table->size) {
        if (layout->csv || layout->delimiter) {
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
