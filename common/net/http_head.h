/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of an HTTP/1 request's head. The server and the portal both judge a request by its
 * head and its peer before they spend more on it, which libevent's own HTTP server cannot do. */
#ifndef JOBMETER_HTTP_HEAD_H
#define JOBMETER_HTTP_HEAD_H

#include <stddef.h>

#include "common/log.h"

/* The size of the head at the front of the bytes, or 0 if it is not whole yet. */
size_t head_size(const char *bytes, size_t size);

struct request_line {
    const char *method;
    char *target; /* the path and the query */
    const char *version;
};

/* These cut the text that *rest points to into pieces, and move it on. */
int head_take_request_line(char **rest, struct request_line *line, struct error *error);

/* Returns 1, 0 after the last header, or -1. */
int head_take_header(char **rest, const char **name, const char **value, struct error *error);

#endif
