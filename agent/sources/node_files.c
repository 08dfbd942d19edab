/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/sources/node_files.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"

static int visit_matches(const char *folder, const char *pattern,
                         void (*visit)(const char *, void *), void *arg)
{
    char path[PATH_MAX];
    glob_t found;

    snprintf(path, sizeof path, "%s/%s", folder, pattern + (pattern[0] == '/'));
    if (glob(path, 0, NULL, &found) != 0)
        return 0;
    int count = (int)found.gl_pathc;

    for (int i = 0; visit && i < count; i++)
        visit(found.gl_pathv[i], arg);
    globfree(&found);
    return count;
}

int node_glob(const char *pattern, void (*visit)(const char *path, void *arg), void *arg)
{
    return visit_matches(file_sysroot(), pattern, visit, arg);
}

bool node_has(const char *pattern)
{
    return node_glob(pattern, NULL, NULL) > 0;
}

bool folder_has(const char *folder, const char *pattern)
{
    return visit_matches(folder, pattern, NULL, NULL) > 0;
}

bool parse_count(const char *text, uint64_t *count)
{
    char *end;

    if (!text || !isdigit((unsigned char)text[0]))
        return false;
    errno = 0;
    *count = strtoull(text, &end, 10);
    return errno == 0 && strchr(" \t\r\n@", *end);
}

bool read_count(const char *folder, const char *file, uint64_t *count)
{
    char text[64];

    return file_read(text, sizeof text, "%s/%s", folder, file) == 0 && parse_count(text, count);
}

char *path_part(char *part, int size, const char *path, int skip)
{
    const char *end = path + strlen(path), *start = end;

    for (; skip >= 0 && start > path; skip--) {
        end = *start ? start - 1 : end;
        for (start = end; start > path && start[-1] != '/';)
            start--;
    }
    snprintf(part, (size_t)size, "%.*s", (int)(end - start), start);
    return part;
}
