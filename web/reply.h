/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a request that has been let in to the bytes of its reply. */
#ifndef JOBMETER_REPLY_H
#define JOBMETER_REPLY_H

#include "common/bytes.h"
#include "web/module.h"

#define PAGE_MAX_MIB 16
#define PAGE_MAX_SECONDS 30

struct page_request {
    bool is_head;
    const char *target; /* for target_parse() */
    const char *user;   /* whom the site's proxy has named; NULL for this process's user */
};

/* All zero at first. Free its body's data. */
struct reply {
    int status;
    const char *type;
    bool may_be_kept; /* by the browser */
    char file_name[64];
    const char *folder; /* with HTTP_MOVETEMP: the path's last part, which lacks its slash */
    struct buffer body;
};

/* This asks the source, and may take long. */
void reply_make(struct reply *reply, const struct portal *portal,
                const struct page_request *request);

/* A page that says why there is no other. This does not wait. */
void reply_fail(struct reply *reply, const struct portal *portal,
                const struct page_request *request, int status, const char *why);

/* One line of text, for someone who has not been let in. */
void reply_refuse(struct reply *reply, int status, const char *why);

/* The start of the status line. */
#define AS_HTTP "HTTP/1.1 "
#define AS_CGI "Status: "

/* It gives up silently if the reader has gone. */
void reply_send(const struct reply *reply, int fd, const char *form, bool is_head);

#endif
