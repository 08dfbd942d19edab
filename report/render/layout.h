/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a report is written. Whoever owns the stream says so: nothing in report/ looks at a terminal.
 */
#ifndef JOBMETER_LAYOUT_H
#define JOBMETER_LAYOUT_H

#include <stdbool.h>
#include <stdio.h>

#include "common/log.h"

/* The columns that a report for people stays within. */
#define REPORT_WIDTH 100

#define LINK_SIZE (26 * 1024) /* the longest address that the portal takes, all of it encoded */

/* A cell of a table in HTML, for whoever decides where it leads. */
struct table_place {
    const char *heading;    /* of its column */
    const char *const *row; /* the text of each cell of its row; NULL if it is the heading */
    size_t column;
};

/* Fill href with the address that a cell links to, or leave it empty. The caller escapes it for
 * HTML; url_append() encodes anybody's text. */
typedef void link_finder(char href[LINK_SIZE], const struct table_place *place, void *arg);

/* All zero: aligned plain text for people, with a header. */
struct layout {
    bool json, csv;
    bool html;               /* tables and paragraphs, for the caller's page */
    const char *delimiter;   /* for -P */
    bool trailing_delimiter; /* for -p */
    bool no_header;          /* and no title or legend */
    unsigned indent;
    bool colour;            /* by a terminal's sequences */
    bool utf8;              /* characters beyond ASCII may be drawn */
    link_finder *find_link; /* for HTML; may be NULL */
    void *link_arg;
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

/* Lines of prose around a table, each ended by "\n", or in HTML one paragraph. Anybody's text may
 * be among the arguments. */
void put_prose(FILE *out, const struct layout *layout, const char *format, ...) PRINTF_LIKE(3, 4);

/* One paragraph, which for a terminal is indented and wrapped at REPORT_WIDTH. */
void put_paragraph(FILE *out, const struct layout *layout, size_t indent, const char *text);

#endif
