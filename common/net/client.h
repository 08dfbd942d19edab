/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Blocking requests to jobmeter-server, as the calling user. doc/http.md has the protocol. */
#ifndef JOBMETER_CLIENT_H
#define JOBMETER_CLIENT_H

#include <sys/types.h>

#include "common/bytes.h"
#include "common/config.h"

#define PATH_QUERY "/v2/query"
#define PATH_STATUS "/v2/status"
#define PATH_VIEWER "/v2/viewer"
#define PATH_PRUNE "/v2/prune"
#define PATH_FORGET "/v2/forget"
#define PATH_REWRITE "/v2/rewrite"
#define PATH_IMPORT "/v2/import"
#define PATH_BATCH "/v2/batch"

#define REQUEST_MAX_BODY (1024 * 1024) /* once sealed */
#define HTTP_BUSY 429

struct request;

/* POST a body to the configured server, and wait until it begins to answer.
 * A refusal gives NULL, with the server's reason. SIGPIPE is not raised. The viewer is NULL
 * unless the request is for another user, as only portal_user may ask. */
struct request *request_open(const struct config *config, const uid_t *viewer, const char *path,
                             const void *body, size_t size, struct error *error);

/* Add the answer's next bytes to the buffer, once their seal has held. Returns 1, 0 at the
 * answer's end, or -1 if it was cut short or is not the server's. */
int request_read(struct request *request, struct buffer *buffer, struct error *error);

void request_close(struct request *request);

/* A whole request whose answer is small and JSON. The caller releases the result. */
struct json_t *request_json(const struct config *config, const char *path, const void *body,
                            size_t size, struct error *error);

/* The same without a body, for a viewer as request_open takes it. */
struct json_t *request_json_as(const struct config *config, const uid_t *viewer, const char *path,
                               struct error *error);

/* For a caller that has other work to do while it waits. */
struct exchange {
    /* Unless NULL, called when fd is readable, and four times a second. False gives up. */
    bool (*meanwhile)(void *arg);
    void *arg;
    int fd;
    int status; /* HTTP's, unproved; 0 if there was no answer */
};

/* request_json for such a caller. */
struct json_t *request_exchange(const struct config *config, const char *path, const void *body,
                                size_t size, struct exchange *exchange, struct error *error);

#endif
