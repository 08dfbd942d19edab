/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/host/list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NUMBER 65535

bool list_has(const char *list, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = list; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (strncmp(at, word, length) == 0 && (at[length] == ',' || !at[length]))
            return true;
    }
    return false;
}

static int take_number(const char **text)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return -1;
    long number = strtol(*text, &end, 10);

    *text = end;
    return number <= MAX_NUMBER ? (int)number : -1;
}

int list_parse(const char *text, hwloc_bitmap_t set)
{
    hwloc_bitmap_zero(set);
    while (*text && *text != '\n') {
        int first = take_number(&text);
        int last = first;

        if (*text == '-') {
            text++;
            last = take_number(&text);
        }
        if (first < 0 || last < first || hwloc_bitmap_set_range(set, (unsigned)first, last) < 0) {
            hwloc_bitmap_zero(set);
            return -1;
        }
        if (*text == ',')
            text++;
    }
    return 0;
}
