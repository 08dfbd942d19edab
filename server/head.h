/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The heads of the server's requests and answers. A connection carries one request. */
#ifndef JOBMETER_HEAD_H
#define JOBMETER_HEAD_H

#include <event2/buffer.h>
#include <event2/http.h>

#include "common/net/client.h"
#include "common/net/http_head.h"

#define HTTP_UNAUTHORIZED 401
#define HTTP_FORBIDDEN 403
#define HTTP_CONFLICT 409
#define HTTP_LENGTH_REQUIRED 411
#define HTTP_UPGRADE_REQUIRED 426

#define MAX_HEAD_BYTES 8192
#define MAX_AUTHORIZATION_BYTES 512

struct head {
    char method[8];
    char path[64]; /* without its query; empty if it is longer */
    bool takes_chunks;
    char authorization[MAX_AUTHORIZATION_BYTES]; /* empty if there is none, or it is longer */
    size_t body_size;
};

/* Returns HTTP_OK, or the status of a refusal. */
int head_parse(struct head *head, const char *bytes, size_t size, struct error *error);

/* In place of an answer's size. */
#define ANSWER_IN_CHUNKS (-1)
#define ANSWER_UNTIL_CLOSE (-2)

void head_put_answer(struct evbuffer *out, int status, const char *type, ssize_t size);

#endif
