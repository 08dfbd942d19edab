/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A table that is kept in memory until it is printed, so that each column is as wide as it needs
 * to be. Output of unbounded size uses put_cell instead. Cells may hold anybody's text. */
#ifndef JOBMETER_TABLE_H
#define JOBMETER_TABLE_H

#include "common/amount.h"
#include "report/render/layout.h"

#define TABLE_MAX_COLUMNS 4096

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT,
    ALIGN_MARKED, /* right, with a quality's mark hanging past the digits */
};

/* Running out of memory is reported once, by table_print. Every function takes the NULL that
 * table_create then returns. */
struct table *table_create(void);
void table_destroy(struct table *table);

/* Add every column before the first cell. */
void table_column(struct table *table, const char *heading, enum alignment alignment);

/* Add the next cell; a row ends after its last column. The text is copied. */
void table_cell(struct table *table, const char *text);
void table_cellf(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Say why the last cell has its mark, which HTML then tells under the pointer. The amount's reason
 * must outlast the table. */
void table_explain(struct table *table, const struct amount *amount);

int table_print(struct table *table, FILE *out, const struct layout *layout, struct error *error);

/* The same, and then destroy it. */
int table_finish(struct table *table, FILE *out, const struct layout *layout, struct error *error);

/* The parts of a table in HTML, for rows that are written as they come. Rows are <tr> elements. */
#define HTML_TABLE_BEGIN "<div class=\"table\" tabindex=\"0\"><table>\n"
#define HTML_TABLE_END "</table></div>\n"

/* The reason, which may be NULL, is that of the mark at the end of the text, or says what a
 * heading means. */
void put_html_cell(FILE *out, const struct layout *layout, const struct table_place *place,
                   enum alignment alignment, const char *reason);

#endif
