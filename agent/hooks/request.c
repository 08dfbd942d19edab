/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/hooks/request.h"

#include <string.h>
#include <unistd.h>

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')
/* The year 2500, so that any end is one that a record takes. */
#define MAX_START_MS 16725225600000

bool request_is_trusted(uid_t sender)
{
    return sender == 0 || sender == geteuid();
}

int request_check(struct request *request, size_t size, struct error *error)
{
    if (size < sizeof(request->header) || request->header.magic != PROTOCOL_MAGIC)
        return fail(error, "it is not from a jobmeter plugin");
    if (request->header.version != PROTOCOL_VERSION)
        return fail(error,
                    "the plugin speaks version %u of the protocol and this agent version %u; "
                    "install both from one release and restart jobmeterd",
                    request->header.version, PROTOCOL_VERSION);
    if (size < PROTOCOL_FIRST_REQUEST_SIZE)
        return fail(error, "it has %zu bytes in place of %zu", size, sizeof(*request));
    if (size < sizeof(*request))
        memset((char *)request + size, 0, sizeof(*request) - size);
    if (request->type < REQUEST_START || request->type > REQUEST_STATUS)
        return fail(error, "its type, %u, is unknown", request->type);
    if (request->type <= REQUEST_GOODBYE && request->job_id == 0)
        return fail(error, "it names no job");
    if (request->stepd_pid < 0 || request->deadline_ns < 0 || request->elapsed_ns < 0 ||
        request->start_ms < 0 || request->start_ms > MAX_START_MS || request->cpu_time_us < 0 ||
        request->max_rss_bytes < 0 || request->system_time_us < 0 || request->wait_status < -1 ||
        request->wait_status > 0xffff || request->step_nodes > INT32_MAX ||
        request->step_tasks > INT32_MAX)
        return fail(error, "one of its numbers is out of range");
    TERMINATE(request->options);
    TERMINATE(request->partition);
    TERMINATE(request->gpus);
    TERMINATE(request->cores);
    TERMINATE(request->cluster);
    TERMINATE(request->node);
    TERMINATE(request->name);
    return 0;
}
