/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/frame.h"

#include <sodium.h>
#include <stdarg.h>
#include <string.h>

#include "report/render/escape.h"

/* For a live page: by the script, and without one. A reload loses the reader's place. */
#define REFRESH_SECONDS 10
#define RELOAD_SECONDS 60

extern const char *const page_style[][2], *const portal_styles[][2], *const portal_scripts[][2];

static void put_texts(FILE *out, const char *const files[][2])
{
    for (size_t i = 0; files[i][0]; i++)
        fputs(files[i][1], out);
}

bool frame_put_file(struct page *page)
{
    const char *name = page->target.nparts == 1 ? page->target.parts[0] : "";

    if (strcmp(name, "style.css") == 0) {
        page_set_type(page, "text/css; charset=utf-8", NULL);
        put_texts(page->out, page_style);
        put_texts(page->out, portal_styles);
        return true;
    }
    if (strcmp(name, "script.js") == 0) {
        page_set_type(page, "text/javascript; charset=utf-8", NULL);
        put_texts(page->out, portal_scripts);
        return true;
    }
    return false;
}

/* Browsers keep the files, so their URLs change with their text. */
static unsigned long long files_version(void)
{
    const char *const(*lists[])[2] = {page_style, portal_styles, portal_scripts};
    unsigned char key[crypto_shorthash_KEYBYTES] = {0};
    unsigned long long version;

    for (size_t i = 0; i < sizeof lists / sizeof(void *); i++)
        for (const char *const(*file)[2] = lists[i]; (*file)[0]; file++)
            crypto_shorthash(key, (const unsigned char *)(*file)[1], strlen((*file)[1]), key);
    memcpy(&version, key, sizeof version);
    return version;
}

bool route_admits(const struct route *route, const struct source_viewer *viewer)
{
    return route->audience == FOR_USERS || viewer->is_admin ||
           (route->audience == FOR_COORDINATORS && viewer->is_coordinator);
}

static void put_navigation(struct page *page)
{
    const struct source_viewer *viewer = &page->viewer;
    FILE *out = page->out;

    fputs("<nav class=\"site\" aria-label=\"Pages\">\n<b>jobmeter</b>\n", out);
    for (const struct route *route = routes; route->name; route++)
        if (route->title && route_admits(route, viewer))
            fprintf(out, "<a href=\"%s%s\"%s>%s</a>\n", page->root, route->name,
                    route == page->route ? " aria-current=\"page\"" : "", route->title);
    fputs("<span class=\"viewer\">", out);
    put_html(out, page->viewer_name);
    fputs(viewer->is_admin ? ", admin" : viewer->is_coordinator ? ", coordinator" : "", out);
    fputs("</span>\n</nav>\n", out);
}

void page_begin(struct page *page, const char *title_format, ...)
{
    unsigned long long version = files_version();
    FILE *out = page->out;
    char title[256];
    va_list arguments;

    va_start(arguments, title_format);
    vsnprintf(title, sizeof title, title_format, arguments);
    va_end(arguments);
    page->has_begun = true;
    page_set_type(page, TYPE_HTML, NULL);
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>",
          out);
    put_html(out, title);
    fprintf(out,
            " - jobmeter</title>\n<link rel=\"stylesheet\" href=\"%sstyle.css?v=%llx\">\n"
            "<script defer src=\"%sscript.js?v=%llx\"></script>\n",
            page->root, version, page->root, version);
    if (page->is_live)
        fprintf(out, "<noscript><meta http-equiv=\"refresh\" content=\"%d\"></noscript>\n",
                RELOAD_SECONDS);
    fputs("</head>\n<body>\n", out);
    if (page->label) {
        fputs("<p class=\"site-label\" role=\"note\">", out);
        put_html(out, page->label);
        fputs("</p>\n", out);
    }
    put_navigation(page);
    fprintf(out, page->is_live ? "<main data-refresh=\"%d\">\n" : "<main>\n", REFRESH_SECONDS);
}

void frame_end(struct page *page)
{
    fputs("</main>\n<footer><span>" PACKAGE_STRING "</span></footer>\n</body>\n</html>\n",
          page->out);
}

void frame_put_failure(struct page *page, const char *why)
{
    const char *title = page->status == HTTP_BADREQUEST  ? "That cannot be shown"
                        : page->status == HTTP_FORBIDDEN ? "Not for you"
                        : page->status == HTTP_NOTFOUND  ? "Not found"
                                                         : "Not available";

    page_begin(page, "%s", title);
    fprintf(page->out, "<section class=\"verdict warning failure\"><h1>%s</h1><p>", title);
    put_html(page->out, why);
    fputs("</p></section>\n", page->out);
    frame_end(page);
}
