/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/hostlist.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_HOST 256
#define MAX_DIGITS 18

struct walk {
    int (*visit)(const char *host, void *arg); /* NULL: only check the list */
    void *arg;
    char host[MAX_HOST];
    long hosts;
};

struct range {
    unsigned long long first, last;
    int width;
};

static bool is_separator(char c)
{
    return c == ',' || isspace((unsigned char)c);
}

static const char *parse_number(const char *text, unsigned long long *number)
{
    size_t digits = strspn(text, "0123456789");

    if (digits == 0 || digits > MAX_DIGITS)
        return NULL;
    *number = strtoull(text, NULL, 10);
    return text + digits;
}

/* Returns the comma or bracket that ends the range. */
static const char *parse_range(const char *text, struct range *range)
{
    const char *start = text + strspn(text, " ");
    const char *end = parse_number(start, &range->first);

    if (!end)
        return NULL;
    range->width = (int)(end - start);
    range->last = range->first;
    if (*end == '-' && !(end = parse_number(end + 1, &range->last)))
        return NULL;
    end += strspn(end, " ");
    return range->first <= range->last && (*end == ',' || *end == ']') ? end : NULL;
}

/* Visit the hosts that start with the first length bytes of walk->host and go on as text says.
 * Each level of recursion adds a digit to the name, so MAX_HOST bounds the depth. */
static int expand(struct walk *walk, size_t length, const char *text, const char **end)
{
    const char *rest;
    struct range range;

    for (; *text && *text != '[' && !is_separator(*text); text++) {
        if (*text == ']' || length == MAX_HOST - 1)
            return -1;
        walk->host[length++] = *text;
    }
    if (*text != '[') {
        walk->host[length] = '\0';
        *end = text;
        if (++walk->hosts > HOSTLIST_MAX_HOSTS)
            return -1;
        return walk->visit ? walk->visit(walk->host, walk->arg) : 0;
    }
    if (!(rest = strchr(text, ']')) || length + MAX_DIGITS >= MAX_HOST)
        return -1;
    while (text != rest) {
        if (!(text = parse_range(text + 1, &range)) ||
            range.last - range.first >= HOSTLIST_MAX_HOSTS)
            return -1;
        for (unsigned long long n = range.first; n <= range.last; n++) {
            int digits = snprintf(walk->host + length, MAX_HOST - length, "%0*llu", range.width, n);
            int rc = expand(walk, length + (size_t)digits, rest + 1, end);

            if (rc != 0)
                return rc;
        }
    }
    return 0;
}

int hostlist_each(const char *list, int (*visit)(const char *host, void *arg), void *arg)
{
    struct walk walk = {.visit = visit, .arg = arg};
    int rc = 0;

    while (*list && rc == 0) {
        if (is_separator(*list))
            list++;
        else
            rc = expand(&walk, 0, list, &list);
    }
    return rc;
}

static int is_host(const char *host, void *wanted)
{
    return strcmp(host, wanted) == 0;
}

int hostlist_has(const char *list, const char *host)
{
    return hostlist_each(list, is_host, (void *)host);
}

/* Hosts that follow each other and differ only in a final number share a pair of brackets. */
struct renaming {
    const char *(*rename)(const char *host, void *arg);
    void *arg;
    FILE *out;
    char stem[MAX_HOST];
    struct range range; /* that is not yet written */
    bool has_range;
    bool is_open; /* the stem and its bracket are written */
    bool has_any;
};

static void put_range(struct renaming *list, bool is_last)
{
    const struct range *range = &list->range;
    bool has_brackets = list->is_open || !is_last || range->last > range->first;

    if (!list->has_range)
        return;
    fprintf(list->out, "%s%s%s%0*llu", list->has_any ? "," : "", list->is_open ? "" : list->stem,
            has_brackets && !list->is_open ? "[" : "", range->width, range->first);
    if (range->last > range->first)
        fprintf(list->out, "-%0*llu", range->width, range->last);
    if (has_brackets && is_last)
        fputc(']', list->out);
    list->is_open = !is_last;
    list->has_any = true;
    list->has_range = false;
}

static int put_host(const char *host, void *arg)
{
    struct renaming *list = arg;
    const char *other = list->rename(host, list->arg), *name = other ? other : host;
    size_t length = strlen(name), stem = length;
    char next[2 * MAX_DIGITS];

    while (stem > 0 && length - stem < MAX_DIGITS && isdigit((unsigned char)name[stem - 1]))
        stem--;
    bool has_number = stem < length && stem + MAX_DIGITS < MAX_HOST;
    bool has_same_stem =
        has_number && strlen(list->stem) == stem && strncmp(list->stem, name, stem) == 0;

    snprintf(next, sizeof next, "%0*llu", list->range.width, list->range.last + 1);
    if (list->has_range && has_same_stem && strcmp(name + stem, next) == 0) {
        list->range.last++;
        return 0;
    }
    put_range(list, !has_same_stem);
    if (!has_number) {
        fprintf(list->out, "%s%s", list->has_any ? "," : "", name);
        list->has_any = true;
        return 0;
    }
    snprintf(list->stem, sizeof list->stem, "%.*s", (int)stem, name);
    list->range.first = list->range.last = strtoull(name + stem, NULL, 10);
    list->range.width = (int)(length - stem);
    list->has_range = true;
    return 0;
}

char *hostlist_rename(const char *list, const char *(*rename)(const char *host, void *arg),
                      void *arg)
{
    char *text = NULL;
    size_t size;
    struct renaming renaming = {.rename = rename, .arg = arg, .out = open_memstream(&text, &size)};
    int rc;

    if (!renaming.out)
        return NULL;
    rc = hostlist_each(list, put_host, &renaming);
    put_range(&renaming, true);
    if (fclose(renaming.out) == 0 && rc == 0)
        return text;
    free(text);
    return NULL;
}
