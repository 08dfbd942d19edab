/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/head.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

static void copy_if_short(char *to, size_t size, const char *text)
{
    size_t length = strlen(text) < size ? strlen(text) : 0;

    memcpy(to, text, length);
    to[length] = '\0';
}

static int refuse(int status, const char *why, struct error *error)
{
    fail(error, "%s", why);
    return status;
}

static int parse_first_line(struct head *head, char *line, struct error *error)
{
    const char *method = strsep(&line, " ");
    char *target = strsep(&line, " "), *authority;

    if (!target || !line || strncmp(line, "HTTP/1.", 7) != 0)
        return refuse(HTTP_BADREQUEST, "the request is not HTTP/1", error);
    target[strcspn(target, "?")] = '\0';
    /* A proxy may send the whole URL. */
    if (*target != '/' && (authority = strstr(target, "://")))
        target = strchrnul(authority + 3, '/');
    copy_if_short(head->method, sizeof head->method, method);
    copy_if_short(head->path, sizeof head->path, target);
    head->takes_chunks = strcmp(line, "HTTP/1.0") != 0;
    return HTTP_OK;
}

static int parse_header(struct head *head, char *line, struct error *error)
{
    const char *name = strsep(&line, ":");
    const char *value = line ? line + strspn(line, " \t") : NULL;

    if (!value)
        return refuse(HTTP_BADREQUEST, "a header has no colon", error);
    if (strcasecmp(name, "Authorization") == 0)
        copy_if_short(head->authorization, sizeof head->authorization, value);
    if (strcasecmp(name, "Transfer-Encoding") == 0)
        return refuse(HTTP_LENGTH_REQUIRED, "a body needs a Content-Length", error);
    if (strcasecmp(name, "Content-Length") != 0)
        return HTTP_OK;
    if (!*value || value[strspn(value, "0123456789")] || head->body_size > 0)
        return refuse(HTTP_BADREQUEST, "Content-Length is not one number", error);
    if (strtoull(value, NULL, 10) > REQUEST_MAX_BODY)
        return refuse(HTTP_ENTITYTOOLARGE, "the body is larger than 1 MiB", error);
    head->body_size = strtoull(value, NULL, 10);
    return HTTP_OK;
}

/* Without the blanks at its end. */
static char *next_line(char **rest)
{
    char *line = strsep(rest, "\n");

    for (size_t size = line ? strlen(line) : 0; size > 0 && strchr(" \t\r", line[size - 1]);)
        line[--size] = '\0';
    return line;
}

int head_parse(struct head *head, const char *bytes, size_t size, struct error *error)
{
    char text[MAX_HEAD_BYTES + 1], *rest = text, *line;
    int status;

    *head = (struct head){0};
    if (size > MAX_HEAD_BYTES)
        return refuse(HTTP_BADREQUEST, "the headers are larger than 8 KiB", error);
    if (memchr(bytes, '\0', size))
        return refuse(HTTP_BADREQUEST, "the request is not HTTP/1", error);
    memcpy(text, bytes, size);
    text[size] = '\0';
    status = parse_first_line(head, next_line(&rest), error);
    while (status == HTTP_OK && (line = next_line(&rest)) && *line)
        status = parse_header(head, line, error);
    return status;
}

void head_put_answer(struct evbuffer *out, int status, const char *type, ssize_t size)
{
    evbuffer_add_printf(out, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: %s\r\n%s",
                        status, status == HTTP_OK ? "OK" : "Refused", type,
                        status == HTTP_UNAUTHORIZED ? "WWW-Authenticate: MUNGE\r\n" : "");
    if (size >= 0)
        evbuffer_add_printf(out, "Content-Length: %zd\r\n\r\n", size);
    else
        evbuffer_add_printf(out, "%s\r\n",
                            size == ANSWER_IN_CHUNKS ? "Transfer-Encoding: chunked\r\n" : "");
}
