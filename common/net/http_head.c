/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/net/http_head.h"

#include <string.h>

size_t head_size(const char *bytes, size_t size)
{
    const char *end = bytes + size;

    for (const char *at = bytes; (at = memchr(at, '\n', (size_t)(end - at)));) {
        at++;
        at += at < end && *at == '\r';
        if (at < end && *at == '\n')
            return (size_t)(at + 1 - bytes);
    }
    return 0;
}

/* Without the blanks at its end. */
static char *next_line(char **rest)
{
    char *line = strsep(rest, "\n");

    for (size_t size = line ? strlen(line) : 0; size > 0 && strchr(" \t\r", line[size - 1]);)
        line[--size] = '\0';
    return line;
}

int head_take_request_line(char **rest, struct request_line *line, struct error *error)
{
    char *text = next_line(rest), *authority;

    line->method = strsep(&text, " ");
    line->target = strsep(&text, " ");
    line->version = text;
    if (!line->target || !text || strncmp(text, "HTTP/1.", 7) != 0)
        return fail(error, "the request is not HTTP/1");
    /* A proxy may send the whole URL. */
    if (*line->target != '/' && (authority = strstr(line->target, "://")))
        line->target = authority + 3 + strcspn(authority + 3, "/?");
    return 0;
}

int head_take_header(char **rest, const char **name, const char **value, struct error *error)
{
    char *line = next_line(rest);

    if (!line || !*line)
        return 0;
    *name = strsep(&line, ":");
    if (!line)
        return fail(error, "a header has no colon");
    *value = line + strspn(line, " \t");
    return 1;
}
