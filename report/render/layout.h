/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a report is written. Whoever owns the stream says so: nothing in report/ looks at a terminal.
 */
#ifndef JOBMETER_LAYOUT_H
#define JOBMETER_LAYOUT_H

#include <stdbool.h>
#include <stdio.h>

/* The columns that a report for people stays within. */
#define REPORT_WIDTH 100

/* All zero: aligned plain text for people, with a header. */
struct layout {
    bool json, csv;
    bool html;               /* a table is then its rows, without the table element */
    const char *delimiter;   /* for -P */
    bool trailing_delimiter; /* for -p */
    bool no_header;          /* and no title or legend */
    unsigned indent;
    bool colour; /* by a terminal's sequences */
    bool utf8;   /* characters beyond ASCII may be drawn */
};

static inline bool layout_is_for_programs(const struct layout *layout)
{
    return layout->json || layout->csv || layout->delimiter;
}

static inline bool layout_has_prose(const struct layout *layout)
{
    return !layout_is_for_programs(layout) && !layout->no_header;
}

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD
};

/* The sequence that starts a style, or "" without colour. STYLE_PLAIN ends it. */
const char *layout_style(const struct layout *layout, enum style style);

/* A field of CSV, -p or -P, and what follows it on its line. */
void put_delimited(FILE *out, const struct layout *layout, const char *text, bool is_last);

/* Break text into lines of width columns, and end the last. The cursor is at column indent, where
 * every line starts. "\n" starts a paragraph; other control characters are escaped. */
void put_wrapped(FILE *out, const char *text, size_t indent, size_t width);

#endif
