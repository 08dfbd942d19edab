/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/target.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* In place, and without blanks at its ends. A % that starts no escape is itself, as browsers have
 * it, and so is that of a NUL, which would cut the text short. */
static char *decode(char *text, bool plus_is_blank)
{
    char *to = text;

    for (const char *c = text; *c; c++) {
        if (*c == '%' && isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2]) &&
            strncmp(c, "%00", 3) != 0) {
            *to++ = (char)strtol((char[]){c[1], c[2], '\0'}, NULL, 16);
            c += 2;
        } else {
            *to++ = (char)(plus_is_blank && *c == '+' ? ' ' : *c);
        }
    }
    while (to > text && isspace((unsigned char)to[-1]))
        to--;
    *to = '\0';
    return text + strspn(text, " \t\r\n");
}

static int split_path(struct target *target, char *path, struct error *error)
{
    for (char *part; (part = strsep(&path, "/"));) {
        if (path && ++target->depth == TARGET_MAX_PARTS)
            return fail(error, "the address has more than %d parts", TARGET_MAX_PARTS);
        if (*(part = decode(part, false)))
            target->parts[target->nparts++] = part;
    }
    return 0;
}

static int split_query(struct target *target, char *query, struct error *error)
{
    for (char *value; (value = strsep(&query, "&"));) {
        const char *name = decode(strsep(&value, "="), true);

        if (!*name || !value || !*(value = decode(value, true)))
            continue;
        if (target->narguments == TARGET_MAX_ARGUMENTS)
            return fail(error, "the address has more than %d arguments", TARGET_MAX_ARGUMENTS);
        target->arguments[target->narguments++] = (struct argument){name, value};
    }
    return 0;
}

int target_parse(struct target *target, const char *text, struct error *error)
{
    char *query = target->text;

    memset(target, 0, sizeof *target);
    memcpy(target->text, text, strnlen(text, TARGET_MAX_BYTES));
    if (split_path(target, strsep(&query, "?"), error) < 0)
        return -1;
    if (strlen(text) > TARGET_MAX_BYTES)
        return fail(error, "the address is longer than %d KiB", TARGET_MAX_BYTES / 1024);
    return split_query(target, query, error);
}
