/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines of named values, described once and written as a table, as HTML, as CSV, for -P or as
 * JSON. JSON goes to the stream at once, an object a line; the rest waits for sheet_print(). */
#ifndef JOBMETER_SHEET_H
#define JOBMETER_SHEET_H

#include "report/model/window.h"
#include "report/render/emit.h"
#include "report/render/legend.h"
#include "report/render/table.h"

/* Set the layout and json.out, and leave the rest zero. */
struct sheet {
    struct layout layout;
    struct emitter json; /* the caller writes what surrounds the lines */
    struct table *table;
    bool in_header;       /* the line only names the columns */
    struct legend legend; /* gets the marks */
};

/* Begin a report with the time that it covers. In JSON, this opens the outermost object. */
void sheet_window(struct sheet *sheet, struct period window, int64_t now_ms);

/* The first line of a table is its header, for which any values will do. JSON has none, and there
 * a line may be a member with a name. sheet_close() ends it. */
void sheet_begin_line(struct sheet *sheet, const char *name);

/* Programs see the name, and people the heading, or nothing if that is NULL. */
void sheet_text(struct sheet *sheet, const char *name, const char *heading, const char *text);

/* For people, the unit sets the form: "" a count, "CPUs" a mean count, "%" a share, "covered" a
 * coverage, "s" a time, "h" seconds as hours, "Wh" joules as watt-hours, "kg" grams as kilograms,
 * "memory" bytes in steps of 1024, and any other gets an SI prefix. NAN is unavailable. */
void sheet_number(struct sheet *sheet, const char *name, const char *heading, const char *unit,
                  double number);

/* The same, with a mark, a further column or a member for the quality. */
void sheet_amount(struct sheet *sheet, const char *name, const char *heading, const char *unit,
                  struct amount amount);

/* A metric in its own form, under its name. Not for JSON. */
void sheet_figure(struct sheet *sheet, const struct figures *figures, const struct metric *metric);

/* A number, or an amount with its mark, in the form of such a unit. The legend, which may be NULL,
 * gets the mark. They return out. */
char *format_for_people(char out[FORMAT_SIZE], double number, const char *unit);
char *format_amount(char out[FORMAT_SIZE], const struct amount *amount, const char *unit,
                    struct legend *legend);

/* An amount as a table would show it, whose mark the legend will explain. Returns out. */
char *sheet_format(char out[FORMAT_SIZE], struct sheet *sheet, const char *unit,
                   const struct amount *amount);

/* In JSON, what comes between these is an object of that name. */
void sheet_open(struct sheet *sheet, const char *name);
void sheet_close(struct sheet *sheet);

/* Print the table, and free it. */
int sheet_print(struct sheet *sheet, struct error *error);

#define SHARE_SIZE (3 * FORMAT_SIZE)
#define SHARE_SCRATCH ((char[SHARE_SIZE]){""})

/* "42% of the peak of 1.00 TB/s", or for the unit "CPUs" "42% of 64". The share has the amount's
 * mark. Returns out. */
char *format_share(char out[SHARE_SIZE], const struct amount *amount, const struct amount *peak,
                   const char *unit);

#endif
