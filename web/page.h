/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a page of the portal is given, and what it may call.
 *
 * Each page is made in a process of its own, which may be killed at any moment. What the page
 * writes is held back until it returns, so it may fail at any point, and the viewer then gets only
 * a page that says why.
 *
 * The content policy allows no inline script or style, not even a style attribute: use classes, or
 * SVG's own attributes. The portal lies under any prefix, so every link is relative to page->root.
 * Text from a job or from the URL goes through put_html() or url_append(). */
#ifndef JOBMETER_PAGE_H
#define JOBMETER_PAGE_H

#include <event2/http.h> /* HTTP_BADREQUEST, HTTP_NOTFOUND */
#include <stdio.h>

#include "report/model/metrics.h"
#include "report/render/layout.h"
#include "web/target.h"

#define HTTP_FORBIDDEN 403

#define TYPE_HTML "text/html; charset=utf-8"
#define TYPE_TEXT "text/plain; charset=utf-8"
#define TYPE_CSV "text/csv; charset=utf-8"
#define TYPE_JSON "application/json"

struct page {
    struct target target; /* the path's parts and the query's arguments */
    const char *root;     /* leads to the portal's first page: "./" or "../" */
    FILE *out;
    int64_t now;

    const struct config *config;
    struct source *source;       /* gives only what the viewer may see */
    struct metrics *metrics;     /* with the site's rules, PUE and CO2 factor */
    struct source_viewer viewer; /* uid, is_admin, is_coordinator */
    char viewer_name[NAME_SIZE];

    bool is_live; /* set it before page_begin(), and browsers keep the page fresh */

    /* The frame's own. */
    const struct route *route;
    const char *label;
    int status;
    const char *type;
    char file_name[64];
    bool has_begun;
};

/* Write the page, or fill error and return -1. Unless page_refuse() has named a status, a failure
 * is taken for the source's: 503. */
typedef int page_maker(struct page *page, struct error *error);

/* Return -1, for an error that is the URL's fault: HTTP_BADREQUEST or HTTP_NOTFOUND. */
int page_refuse(struct page *page, int status);

/* The last value of an argument, without blanks around it. NULL if it is absent or empty, as a
 * form sends the fields that were left alone. */
const char *page_argument(const struct page *page, const char *name);

/* Start an HTML page: the head, the navigation and <main>. The frame closes it and adds the footer.
 * The title is plain text. */
void page_begin(struct page *page, const char *title_format, ...) PRINTF_LIKE(2, 3);

/* In place of page_begin(), for what is not HTML. With a name, which may be NULL, browsers save it
 * as that file. */
void page_set_type(struct page *page, const char *type, const char *file_name);

/* This page's own URL with some arguments changed, as pairs of a name and a value that end with
 * NULL. A NULL value removes the argument. Returns href, which is not yet escaped for HTML. */
char *page_self(char href[LINK_SIZE], const struct page *page, ...) __attribute__((sentinel));

#endif
