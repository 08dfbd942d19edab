/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/controls.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/render/escape.h"

#define MAX_NAMES_SIZE 256

void put_link(FILE *out, const char *href, const char *text)
{
    if (href)
        put_element(out, "<a href=\"", href, "\">");
    put_element(out, href ? "" : "<span class=\"off\">", text, href ? "</a>\n" : "</span>\n");
}

void put_choice_link(FILE *out, const char *href, const char *text, bool is_chosen)
{
    if (is_chosen)
        put_element(out, "<b aria-current=\"true\">", text, "</b>\n");
    else
        put_link(out, href, text);
}

char *job_href(char href[LINK_SIZE], const struct page *page, const char *id)
{
    snprintf(href, LINK_SIZE, "%sjob/", page->root);
    return url_append(href, LINK_SIZE, id);
}

void form_begin(struct page *page, const char *anchor, const char *carried)
{
    char names[MAX_NAMES_SIZE], *rest = names;

    snprintf(names, sizeof(names), "%s", carried);
    fprintf(page->out, "<form%s%s%s>\n", *anchor ? " action=\"#" : "", anchor, *anchor ? "\"" : "");
    for (const char *name; (name = strsep(&rest, " "));) {
        if (!page_argument(page, name))
            continue;
        fprintf(page->out, "<input type=\"hidden\" name=\"%s\"", name);
        put_element(page->out, " value=\"", page_argument(page, name), "\">\n");
    }
}

void form_put_field(struct page *page, const char *name, const char *label, const char *example)
{
    const char *value = page_argument(page, name);

    fprintf(page->out, "<label class=\"field-%s\">%s <input name=\"%s\"", name, label, name);
    if (example)
        put_element(page->out, " placeholder=\"", example, "\"");
    put_element(page->out, " value=\"", value ? value : "", "\"></label>\n");
}

int page_read_count(struct page *page, const char *name, size_t most, size_t *number,
                    struct error *error)
{
    const char *text = page_argument(page, name);
    char *end;

    if (!text)
        return 0;
    long long value = strtoll(text, &end, 10);
    if (*end || value < 1 || (size_t)value > most) {
        fail(error, "%s: '%.60s' is not a whole number from 1 to %zu", name, text, most);
        return page_refuse(page, HTTP_BADREQUEST);
    }
    *number = (size_t)value;
    return 0;
}

int page_read_format(struct page *page, struct layout *layout, const char *name,
                     struct error *error)
{
    const char *format = page_argument(page, "format");
    char file_name[sizeof(page->file_name)];

    *layout = (struct layout){.html = !format || strcasecmp(format, "html") == 0,
                              .csv = format && strcasecmp(format, "csv") == 0,
                              .json = format && strcasecmp(format, "json") == 0};
    if (layout->html)
        return 0;
    if (!layout->csv && !layout->json) {
        fail(error, "format: '%.60s' is not one of html, csv and json", format);
        return page_refuse(page, HTTP_BADREQUEST);
    }
    snprintf(file_name, sizeof(file_name), "%.50s.%s", name, layout->csv ? "csv" : "json");
    page_set_type(page, layout->csv ? TYPE_CSV : TYPE_JSON, file_name);
    return 0;
}

void page_put_formats(struct page *page, const char *page_number)
{
    char href[LINK_SIZE];

    put_link(page->out, page_self(href, page, "page", page_number, "format", "csv", NULL), "CSV");
    put_link(page->out, page_self(href, page, "page", page_number, "format", "json", NULL), "JSON");
}

int page_check_arguments(struct page *page, const char *known, struct error *error)
{
    for (size_t i = 0; i < page->target.narguments; i++) {
        struct nearest nearest = {.typed = page->target.arguments[i].name};
        char names[MAX_NAMES_SIZE], *rest = names, *name;

        snprintf(names, sizeof(names), "%s", known);
        while ((name = strsep(&rest, " ")) && strcasecmp(name, nearest.typed) != 0)
            nearest_offer(&nearest, name);
        if (name)
            continue;
        fail(error, "this page has no argument '%.60s'%s; it takes: %s", nearest.typed,
             HINT(&nearest, " (the nearest is '", "')"), known);
        return page_refuse(page, HTTP_BADREQUEST);
    }
    return 0;
}
