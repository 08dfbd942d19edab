/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/checkpoint.h"

#include <math.h>
#include <nettle/sha2.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "agent/list.h"
#include "agent/meters.h"
#include "agent/roster.h"
#include "common/clock.h"

/* Raise it when struct step_state or job_state changes but keeps its size. */
#define CHECKPOINT_VERSION 3
/* Records may have been sent since the checkpoint, with revisions that it does not know. */
#define REVISION_JUMP 64

/* A checkpoint is a sequence of fields, each a length and bytes: the calibration, a header, the
 * reasons, and the jobs with their steps. An empty field ends each list. A digest comes last. */
struct header {
    uint32_t layout[4];
    int64_t saved_ns; /* by protocol_now_ns */
};

static const struct header this_build = {
    {CHECKPOINT_VERSION, NQUANTITIES, sizeof(struct job_state), sizeof(struct step_state)}, 0};

static void digest_of(const void *data, size_t size, uint8_t digest[SHA256_DIGEST_SIZE])
{
    struct sha256_ctx context;

    sha256_init(&context);
    sha256_update(&context, size, data);
    sha256_digest(&context, SHA256_DIGEST_SIZE, digest);
}

/* With data NULL it only measures. */
struct writer {
    unsigned char *data;
    size_t size;
};

static void put(struct writer *out, const void *data, size_t size)
{
    uint32_t length = (uint32_t)size;

    if (out->data) {
        memcpy(out->data + out->size, &length, sizeof(length));
        if (size > 0)
            memcpy(out->data + out->size + sizeof(length), data, size);
    }
    out->size += sizeof(length) + size;
}

static void put_text(struct writer *out, const char *text)
{
    put(out, text, text ? strlen(text) + 1 : 0);
}

static void put_cpus(struct writer *out, hwloc_const_bitmap_t cpus)
{
    char list[32768];

    hwloc_bitmap_list_snprintf(list, sizeof(list), cpus);
    put_text(out, list);
}

static void put_job(struct writer *out, const struct job *job, double now)
{
    struct job_state state = job->state;

    state.elapsed = now - job->started;
    put(out, &state, offsetof(struct job_state, timeline.packed) + state.timeline.size);
    for (const struct step *step = job->steps; step; step = step->sibling) {
        put(out, &step->state, sizeof(step->state));
        put_cpus(out, step->placement.allotted);
        put_cpus(out, step->placement.reach);
        for (enum controller c = 0; c < NCONTROLLERS; c++)
            put_text(out, step->cgroup.folders[c]);
    }
    put(out, NULL, 0);
}

static void put_node(struct writer *out, const struct node *node, const char *calibration)
{
    struct header header = this_build;

    put_text(out, calibration);
    header.saved_ns = protocol_now_ns() - (int64_t)((steady_seconds() - node->read_at) * 1e9);
    put(out, &header, sizeof(header));
    for (unsigned number = 1; reason_text(number); number++)
        put_text(out, reason_text(number));
    put(out, NULL, 0);
    for (const struct job *job = node->jobs; job; job = job->next) {
        if (job->steps)
            put_job(out, job, node->read_at);
    }
    put(out, NULL, 0);
}

void *checkpoint_save(const struct node *node, size_t *size)
{
    json_t *json = meters_calibration(node);
    char *calibration = json_dumps(json, JSON_COMPACT);
    struct writer out = {0};

    json_decref(json);
    put_node(&out, node, calibration);
    *size = out.size + SHA256_DIGEST_SIZE;
    out = (struct writer){malloc(*size), 0};
    if (out.data) {
        put_node(&out, node, calibration);
        digest_of(out.data, out.size, out.data + out.size);
    }
    free(calibration);
    return out.data;
}

struct reader {
    const unsigned char *next;
    size_t left;
    double downtime;
    double now;
};

/* NULL for an empty field, and at the end. */
static const void *take(struct reader *reader, size_t *size)
{
    uint32_t length = 0;

    *size = 0;
    if (reader->left < sizeof(length))
        return NULL;
    memcpy(&length, reader->next, sizeof(length));
    if (length > reader->left - sizeof(length))
        return NULL;
    reader->next += sizeof(length) + length;
    reader->left -= sizeof(length) + length;
    *size = length;
    return length ? reader->next - length : NULL;
}

/* What lies past the least size may be left out. */
static bool take_struct(struct reader *reader, void *value, size_t least, size_t most)
{
    size_t size;
    const void *data = take(reader, &size);

    if (!data || size < least || size > most)
        return false;
    memcpy(value, data, size);
    return true;
}

static const char *take_text(struct reader *reader)
{
    size_t size;
    const char *text = take(reader, &size);

    return text && !text[size - 1] ? text : NULL;
}

static void take_cpus(struct reader *reader, hwloc_bitmap_t cpus)
{
    const char *list = take_text(reader);

    list_parse(list ? list : "", cpus);
}

static void resume_step(struct node *node, struct step *step, const struct reader *reader)
{
    struct step_state *state = &step->state;
    bool lives = usage_stepd_lives(&state->usage);

    step_replan(node, step);
    state->revision += REVISION_JUMP;
    state->unrecorded &= !node->counting || !lives;
    if (state->phase != PHASE_GONE && !lives) {
        state->phase = PHASE_GONE;
        state->died = true;
    }
    if (state->phase != PHASE_RUNNING)
        return;
    step_add_gap(step, reader->downtime, "jobmeterd was restarted while the step ran");
    state->elapsed += reader->downtime;
    state->usage.read_at = reader->now - reader->downtime;
    step->started = reader->now - state->elapsed;
    node_place(node, step);
}

static int take_steps(struct reader *reader, struct node *node, struct job *job)
{
    struct step_state state;

    while (take_struct(reader, &state, sizeof(state), sizeof(state))) {
        struct step *step = step_create(node, job);

        if (!step)
            return -1;
        step->state = state;
        take_cpus(reader, step->placement.allotted);
        take_cpus(reader, step->placement.reach);
        for (enum controller c = 0; c < NCONTROLLERS; c++) {
            const char *folder = take_text(reader);

            step->cgroup.folders[c] = folder ? strdup(folder) : NULL;
        }
        resume_step(node, step, reader);
    }
    return 0;
}

static int take_jobs(struct reader *reader, struct node *node)
{
    struct job_state state = {0};

    while (
        take_struct(reader, &state, offsetof(struct job_state, timeline.packed), sizeof(state))) {
        struct job *job = job_create(node);

        if (!job)
            return -1;
        job->state = state;
        job->state.timeline.revision += REVISION_JUMP;
        if (take_steps(reader, node, job) < 0)
            return -1;
        job->started = reader->now - state.elapsed - reader->downtime;
        job->sampled_at = reader->now;
        if (job_is_running(job)) {
            job->sampled_at = job->started + (double)state.timeline.length_ms / 1000;
            job->gap_until = reader->now;
        } else {
            job->started += reader->downtime;
        }
    }
    return 0;
}

int checkpoint_restore(struct node *node, const void *data, size_t size, struct error *error)
{
    struct reader reader = {data, size - SHA256_DIGEST_SIZE, 0, 0};
    uint8_t digest[SHA256_DIGEST_SIZE];
    struct header header;
    const char *text;

    if (size < sizeof(digest))
        return fail(error, "it is cut short");
    digest_of(data, reader.left, digest);
    if (memcmp(digest, reader.next + reader.left, sizeof(digest)) != 0)
        return fail(error, "it is corrupt");
    json_t *calibration = (text = take_text(&reader)) ? json_loads(text, 0, NULL) : NULL;

    meters_adopt_calibration(node, calibration);
    json_decref(calibration);
    if (!take_struct(&reader, &header, sizeof(header), sizeof(header)) ||
        memcmp(header.layout, this_build.layout, sizeof(header.layout)) != 0)
        return fail(error, "it is from another version of jobmeterd");
    /* The sums keep their reasons' numbers, so none may have been given out yet. */
    for (unsigned number = 1; (text = take_text(&reader)); number++) {
        if (reason_number(text) != number)
            return fail(error, "it came too late");
    }
    reader.now = steady_seconds();
    reader.downtime = fmax(0, (double)(protocol_now_ns() - header.saved_ns) * 1e-9);
    node_read(node, reader.now);
    return take_jobs(&reader, node) < 0 ? fail(error, "out of memory") : 0;
}
