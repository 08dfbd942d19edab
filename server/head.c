/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/head.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

static int parse_header(struct head *head, const char *name, const char *value, struct error *error)
{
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

int head_parse(struct head *head, const char *bytes, size_t size, struct error *error)
{
    char text[MAX_HEAD_BYTES + 1], *rest = text;
    struct request_line line;
    const char *name, *value;
    int status = HTTP_OK, more = 0;

    *head = (struct head){0};
    if (size > MAX_HEAD_BYTES)
        return refuse(HTTP_BADREQUEST, "the headers are larger than 8 KiB", error);
    if (memchr(bytes, '\0', size))
        return refuse(HTTP_BADREQUEST, "the request is not HTTP/1", error);
    memcpy(text, bytes, size);
    text[size] = '\0';
    if (head_take_request_line(&rest, &line, error) < 0)
        return HTTP_BADREQUEST;
    line.target[strcspn(line.target, "?")] = '\0';
    copy_if_short(head->method, sizeof head->method, line.method);
    copy_if_short(head->path, sizeof head->path, line.target);
    head->takes_chunks = strcmp(line.version, "HTTP/1.0") != 0;
    while (status == HTTP_OK && (more = head_take_header(&rest, &name, &value, error)) > 0)
        status = parse_header(head, name, value, error);
    return more < 0 ? HTTP_BADREQUEST : status;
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
