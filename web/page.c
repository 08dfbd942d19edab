/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/page.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "report/render/escape.h"

_Static_assert(LINK_SIZE > 3 * TARGET_MAX_BYTES + 1024, "a link holds any target, encoded");

int page_refuse(struct page *page, int status)
{
    page->status = status;
    return -1;
}

const char *page_argument(const struct page *page, const char *name)
{
    for (size_t i = page->target.narguments; i-- > 0;)
        if (strcasecmp(page->target.arguments[i].name, name) == 0)
            return page->target.arguments[i].value;
    return NULL;
}

void page_set_type(struct page *page, const char *type, const char *file_name)
{
    page->type = type;
    snprintf(page->file_name, sizeof page->file_name, "%s", file_name ? file_name : "");
    for (char *c = page->file_name; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("._+-", *c))
            *c = '_';
}

void put_url(FILE *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (isalnum(*c) || strchr("-._~,", *c))
            fputc(*c, out);
        else
            fprintf(out, "%%%02X", *c);
}

static void add_argument(char href[LINK_SIZE], const struct argument *argument)
{
    url_append(format_append(href, LINK_SIZE, strchr(href, '?') ? "&" : "?"), LINK_SIZE,
               argument->name);
    url_append(format_append(href, LINK_SIZE, "="), LINK_SIZE, argument->value);
}

static char *make_self(char href[LINK_SIZE], const struct page *page, va_list pairs)
{
    const struct target *target = &page->target;
    struct argument changes[TARGET_MAX_ARGUMENTS];
    size_t nchanges = 0;

    while (nchanges < TARGET_MAX_ARGUMENTS && (changes[nchanges].name = va_arg(pairs, char *)))
        changes[nchanges++].value = va_arg(pairs, char *);
    snprintf(href, LINK_SIZE, "%s", page->root);
    for (size_t i = 0; i < target->nparts; i++)
        url_append(format_append(href, LINK_SIZE, "%s", i > 0 ? "/" : ""), LINK_SIZE,
                   target->parts[i]);
    for (size_t i = 0; i < target->narguments; i++) {
        bool stays = true;

        for (size_t k = 0; k < nchanges; k++)
            stays = stays && strcasecmp(changes[k].name, target->arguments[i].name) != 0;
        if (stays)
            add_argument(href, &target->arguments[i]);
    }
    for (size_t k = 0; k < nchanges; k++)
        if (changes[k].value)
            add_argument(href, &changes[k]);
    return href;
}

char *page_self(char href[LINK_SIZE], const struct page *page, ...)
{
    va_list pairs;

    va_start(pairs, page);
    make_self(href, page, pairs);
    va_end(pairs);
    return href;
}

void page_put_self(struct page *page, ...)
{
    char href[LINK_SIZE];
    va_list pairs;

    va_start(pairs, page);
    put_html(page->out, make_self(href, page, pairs));
    va_end(pairs);
}
