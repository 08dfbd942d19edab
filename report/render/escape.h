/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Other people's text, written so that it stays text and stays on one line. Control characters,
 * those that reorder a line, and bytes that are not UTF-8 become \xHH; JSON alone keeps every
 * valid character. The streams are not locked. */
#ifndef JOBMETER_ESCAPE_H
#define JOBMETER_ESCAPE_H

#include <stddef.h>
#include <stdio.h>

/* For a terminal. */
void put_text(FILE *out, const char *text);

/* The columns that put_text takes. */
size_t text_width(const char *text);

/* Copy as much text as fits in size bytes and width columns, ending in "..." if that is not all.
 * Both are above 3. Returns out. */
char *text_shorten(char *out, size_t size, const char *text, size_t width);

/* Exactly as wide as the size of width, to the left if that is negative, as in printf. Text
 * that is too long is cut and ends in "+", as in sacct. */
void put_cell(FILE *out, const char *text, int width);

void put_repeated(FILE *out, char c, size_t count);

/* A field of -p and -P, in which the delimiter is escaped too. */
void put_parsable(FILE *out, const char *text, const char *delimiter);

/* A CSV field, quoted if need be, with "'" before what a spreadsheet would take for a formula.
 * A plain negative number is left alone. */
void put_csv(FILE *out, const char *text);

/* A JSON string, with its quotes. */
void put_json(FILE *out, const char *text);

/* For an element's content or a quoted attribute. */
void put_html(FILE *out, const char *text);

/* The same, between two pieces of markup. */
void put_element(FILE *out, const char *start, const char *text, const char *end);

/* Add text to the address in a buffer of that size, encoded as a part of a path or as a value of a
 * query. Returns out. */
char *url_append(char *out, size_t size, const char *text);

#endif
