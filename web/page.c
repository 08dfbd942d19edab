/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/page.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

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

static void put_argument(FILE *out, size_t *count, const char *name, const char *value)
{
    fputs((*count)++ > 0 ? "&amp;" : "?", out);
    put_url(out, name);
    fputc('=', out);
    put_url(out, value);
}

void page_put_self(struct page *page, ...)
{
    const struct target *target = &page->target;
    struct argument changes[TARGET_MAX_ARGUMENTS];
    size_t nchanges = 0, count = 0;
    va_list pairs;

    va_start(pairs, page);
    while (nchanges < TARGET_MAX_ARGUMENTS && (changes[nchanges].name = va_arg(pairs, char *)))
        changes[nchanges++].value = va_arg(pairs, char *);
    va_end(pairs);

    fputs(page->root, page->out);
    for (size_t i = 0; i < target->nparts; i++) {
        fputs(i > 0 ? "/" : "", page->out);
        put_url(page->out, target->parts[i]);
    }
    for (size_t i = 0; i < target->narguments; i++) {
        const struct argument *argument = &target->arguments[i];
        bool stays = true;

        for (size_t k = 0; k < nchanges; k++)
            stays = stays && strcasecmp(changes[k].name, argument->name) != 0;
        if (stays)
            put_argument(page->out, &count, argument->name, argument->value);
    }
    for (size_t k = 0; k < nchanges; k++)
        if (changes[k].value)
            put_argument(page->out, &count, changes[k].name, changes[k].value);
}
