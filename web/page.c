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

static void add_argument(char href[LINK_SIZE], const struct argument *argument)
{
    url_append(format_append(href, LINK_SIZE, strchr(href, '?') ? "&" : "?"), LINK_SIZE,
               argument->name);
    url_append(format_append(href, LINK_SIZE, "="), LINK_SIZE, argument->value);
}

char *page_self(char href[LINK_SIZE], const struct page *page, ...)
{
    const struct target *target = &page->target;
    struct argument changes[TARGET_MAX_ARGUMENTS];
    size_t nchanges = 0;
    va_list pairs;

    va_start(pairs, page);
    while (nchanges < TARGET_MAX_ARGUMENTS && (changes[nchanges].name = va_arg(pairs, char *)))
        changes[nchanges++].value = va_arg(pairs, char *);
    va_end(pairs);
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
