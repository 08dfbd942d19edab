/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Packets from a plugin, through the check and into the books. The input is text, so that a fuzzer
 * need not guess a large struct: each line is "TYPE JOB STEP FLAGS TASKS CORES GPUS OPTIONS", or
 * else raw bytes for the start of a packet. */
#include "t/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/hooks/job_summary.h"
#include "agent/hooks/request.h"
#include "t/agent/fake_node.h"

static void act(const struct request *request)
{
    struct step *step =
        find_step(fake.node->jobs, request->job_id, request->step_id, request->start_ms);
    char text[sizeof(((struct reply *)NULL)->text)] = "";
    struct record record;

    fake_pass(0.03);
    if (request->type == REQUEST_START && !step && (step = step_start(fake.node, request)))
        step->is_connected = true;
    if (request->type == REQUEST_STOP && step)
        step_stop(fake.node, step, request);
    if (request->type == REQUEST_GOODBYE)
        step_goodbye(fake.node, step, request);
    steps_hand_on(fake.node);
    if (!step)
        return;
    job_summary_write(fake.node, step, request, text, sizeof(text));
    fill_record(fake.node, step, &record);
    json_t *json = record_to_json(&record);

    /* The server must take whatever the agent makes. */
    if (!json || record_from_json(&record, json, NULL) < 0)
        abort();
    json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = malloc(size + 1);

    assert_non_null(text);
    memcpy(text, data, size);
    text[size] = '\0';
    fake_open("pack:2 core:3 pu:2");
    for (char *line = text, *end; line < text + size; line = end + 1) {
        struct request request = {.header = {PROTOCOL_MAGIC, PROTOCOL_VERSION}};

        end = memchr(line, '\n', text + size - line);
        *(end = end ? end : text + size) = '\0';
        if (sscanf(line, "%u %u %i %u %u %2047s %255s %127c", &request.type, &request.job_id,
                   (int *)&request.step_id, &request.flags, &request.ntasks, request.cores,
                   request.gpus, request.options) < 3)
            memcpy(&request.type, line, (size_t)(end - line) % 1024);
        if (request_check(&request, sizeof(request), NULL) == 0)
            act(&request);
    }
    fake_close();
    free(text);
    return 0;
}
