/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A table that is kept in memory until it is printed, so that each column is as wide as it needs
 * to be. Output of unbounded size uses put_cell instead. Cells may hold anybody's text. */
#ifndef JOBMETER_TABLE_H
#define JOBMETER_TABLE_H

#include "common/log.h"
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

int table_print(struct table *table, FILE *out, const struct layout *layout, struct error *error);

/* The same, and then destroy it. */
int table_finish(struct table *table, FILE *out, const struct layout *layout, struct error *error);

#endif
