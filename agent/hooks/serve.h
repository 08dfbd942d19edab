/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the agent does for each request of a plugin. */
#ifndef JOBMETER_SERVE_H
#define JOBMETER_SERVE_H

#include "agent/records/sampler.h"
#include "common/protocol.h"

struct service {
    struct node *node;
    struct sampler *sampler;
    struct delivery *delivery;
};

/* The step whose life a connection stands for. All zero for none. */
struct session {
    uint32_t job_id;
    uint32_t step_id;
    int64_t start_ms;
};

/* Act on a checked request, and reply on fd as soon as the plugin can go on. */
void serve_request(const struct service *service, struct session *session,
                   const struct request *request, int fd);

/* The plugin's end of the connection has closed. */
void serve_hangup(const struct service *service, const struct session *session);

/* Never waits: a plugin that does not read its replies has stopped wanting them. */
void serve_reply(int fd, struct reply *reply);

#endif
