/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's first and last records are handed over a moment after it starts and ends. In between it
 * gets a running record in each round of reports, and a round ends with a checkpoint.
 *
 * What must stay true:
 *
 * - A step's first running record reaches the disk together with a checkpoint that has the step.
 *   After a crash, nobody would end a step that the checkpoint lacked.
 * - A step's last record waits for its devices' last reading, but not for long.
 * - One call does a bounded amount of work, because a plugin may be waiting behind it. */
#include "agent/records/publisher.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_node.h"
#include "agent/attribute/by_socket.h"
#include "agent/attribute/by_step.h"
#include "agent/jobs/checkpoint.h"
#include "agent/jobs/lifecycle.h"
#include "agent/records/idle_record.h"
#include "agent/records/node_report.h"
#include "agent/records/step_amounts.h"
#include "agent/records/unmeasured.h"
#include "common/clock.h"

#define RECORDS_PER_CALL 64

/* Bounds the cost of a report. On a node with more running steps, they take turns. */
#define RUNNING_PER_REPORT 32

/* A checkpoint holds every step, so a node with many takes one less eagerly. */
#define CHECKPOINT_SECONDS_PER_STEP 0.05

/* The server needs the calibration only for a node that loses its own. */
#define CALIBRATION_SECONDS 900

/* How long, and how many, jobs without steps are kept for steps yet to come. */
#define LINGER_SECONDS 600
#define MAX_LINGERING 64

#define DEVICE_WAIT_SECONDS 2.0

struct publisher {
    struct node *node;
    struct delivery *delivery;
    struct live_rates *live;
    struct idle_record idle;
    double reported_at;
    double checkpointed_at;
    double calibrated_at;
    bool owes_checkpoint;
};

static void put_step(struct publisher *publisher, struct step *step)
{
    struct record record;

    if (step->phase == PHASE_RUNNING)
        by_step_read_for_record(step);
    if (step->phase == PHASE_GONE)
        unmeasured_take(publisher->node, step);
    step->is_reported = true;
    step->job->recorded_steps += step->revision == 0 && !step->is_unrecorded;
    step->revision++;
    fill_record(publisher->node, step, &record);
    if (!step->is_unrecorded)
        delivery_put_record(publisher->delivery, &record);
    if (step->phase == PHASE_GONE)
        amounts_close_step(step, &record.amounts);
    json_decref(record.devices);
}

/* A running job's series is sent again once it has grown by about a point of a full one. */
static void put_series(struct publisher *publisher, struct job *job)
{
    int64_t length_ms = series_length_ms(&job->series);
    struct packed_series series = {.origin = job->origin};

    if (!publisher->node->counting || job->is_unmeasured || job->series.ntracks == 0 ||
        (double)length_ms < 2000 * node_sample_interval(publisher->node) ||
        (job->steps && length_ms - job->series_sent_ms <= length_ms / SERIES_MAX_POINTS))
        return;
    job->series_sent_ms = length_ms;
    series.revision = ++job->series_revision;
    series_pack(&job->series, &series.packed);
    delivery_put_series(publisher->delivery, &series);
    free(series.packed.data);
}

static bool awaits_devices(const struct node *node, const struct step *step)
{
    return node->counting &&
           ((step->gpus && !devices_are_read(node, step->stopped_at)) ||
            by_node_is_coming(node, step->stopped_at)) &&
           steady_seconds() - step->stopped_at < DEVICE_WAIT_SECONDS;
}

static void extend_timelines(struct publisher *publisher)
{
    struct node *node = publisher->node;

    for (struct job *job = first_job(node->jobs); job; job = job->next) {
        bool is_due = job->has_new_edge;

        for (const struct step *step = job->steps; step; step = step->sibling)
            is_due |= step->phase == PHASE_GONE;
        for (struct step *step = job->steps; is_due && step; step = step->sibling) {
            if (step->phase == PHASE_RUNNING && node->counting)
                by_step_read(step, step->started_at + step->elapsed);
        }
        if (is_due)
            timeline_extend(node, job, &publisher->live->growth);
    }
}

static void retire_step(struct publisher *publisher, struct step *step)
{
    struct job *job = step->job;
    bool was_counted = step->gap < step->elapsed || job->series_revision > 0;

    put_step(publisher, step);
    devices_forget_step(publisher->node, step);
    step_destroy(publisher->node->jobs, step);
    if (!job->steps && was_counted)
        put_series(publisher, job);
}

static void retire_jobs(struct node *node)
{
    size_t lingering = 0;

    for (struct job *job = first_job(node->jobs), *next; job; job = next) {
        next = job->next;
        if (!job->steps &&
            (job->is_over || attribute_read_at(node) - job->drawn_until > LINGER_SECONDS ||
             ++lingering > MAX_LINGERING))
            job_destroy(node->jobs, job);
    }
}

/* Put the records that are owed, up to a number of running ones. Returns whether that was all. */
static bool put_steps(struct publisher *publisher, size_t room, bool *any_awaits_devices)
{
    struct node *node = publisher->node;
    bool all = true;

    extend_timelines(publisher);
    for (struct step *step = first_step(node->jobs), *next; step; step = next) {
        next = step->next;
        if (step->phase == PHASE_GONE && any_awaits_devices && awaits_devices(node, step)) {
            *any_awaits_devices = true;
        } else if (step->phase == PHASE_GONE) {
            retire_step(publisher, step);
        } else if (!step->is_reported && room > 0) {
            put_step(publisher, step);
            put_series(publisher, step->job);
            room--;
        } else {
            all &= step->is_reported;
        }
    }
    retire_jobs(node);
    return all;
}

static void put_checkpoint(struct publisher *publisher)
{
    struct buffer checkpoint = {0};

    checkpoint_save(publisher->node, &checkpoint);
    if (!checkpoint.failed)
        delivery_put_checkpoint(publisher->delivery, checkpoint.data, checkpoint.size);
    free(checkpoint.data);
    publisher->checkpointed_at = steady_seconds();
    publisher->owes_checkpoint = false;
}

static double report_interval(const struct node *node)
{
    double sample = node_sample_interval(node);

    return sample * fmax(1, round(node->config->agent_report_interval / sample));
}

static void put_node_report(struct publisher *publisher, bool is_last)
{
    struct node *node = publisher->node;
    struct node_report report;

    describe_node(node, publisher->live, &report);
    report.interval = report_interval(node);
    report.is_last = is_last;
    if (is_last || attribute_read_at(node) - publisher->calibrated_at >= CALIBRATION_SECONDS) {
        report.calibration = sockets_calibration(node);
        publisher->calibrated_at = attribute_read_at(node);
    }
    delivery_put_report(publisher->delivery, &report);
    report_release(&report);
}

/* Make the next so many steps owe a record. Returns whether all have now had their turn. */
static bool give_steps_their_turn(struct node *node, size_t count)
{
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->had_turn)
            continue;
        if (count-- == 0)
            return false;
        step->had_turn = true;
        step->is_reported = false;
    }
    for (struct step *step = first_step(node->jobs); step; step = step->next)
        step->had_turn = false;
    return true;
}

static void begin_report(struct publisher *publisher, bool is_last)
{
    struct node *node = publisher->node;

    /* Without steps, a checkpoint holds only the calibration. */
    if (give_steps_their_turn(node, RUNNING_PER_REPORT) &&
        (first_step(node->jobs) ||
         attribute_read_at(node) - publisher->checkpointed_at >= CALIBRATION_SECONDS))
        publisher->owes_checkpoint = true;
    idle_record_put(&publisher->idle, node, publisher->delivery);
    put_node_report(publisher, is_last);
    publisher->reported_at = attribute_read_at(node);
}

bool publish_rest(struct publisher *publisher)
{
    double wait = INFINITY;
    bool any_awaits_devices = false;

    if (publisher->owes_checkpoint)
        wait = publisher->checkpointed_at - steady_seconds() +
               (double)count_steps(publisher->node->jobs) * CHECKPOINT_SECONDS_PER_STEP;
    bool is_held = publisher->owes_checkpoint && wait > 0;
    bool all = put_steps(publisher, is_held ? 0 : RECORDS_PER_CALL, &any_awaits_devices);
    bool is_done = all && wait <= 0;

    if (is_done)
        put_checkpoint(publisher);
    delivery_commit(publisher->delivery);
    return any_awaits_devices || (!is_done && ((!all && !is_held) || wait < 1));
}

bool publish_change(struct publisher *publisher)
{
    put_node_report(publisher, false);
    return publish_rest(publisher);
}

bool publish_sample(struct publisher *publisher)
{
    struct node *node = publisher->node;
    double due = publisher->reported_at + report_interval(node) - node_sample_interval(node) / 2;

    if (attribute_read_at(node) >= due || idle_record_is_over(&publisher->idle))
        begin_report(publisher, false);
    return publish_rest(publisher);
}

void publish_everything(struct publisher *publisher, bool is_last)
{
    bool any_awaits_devices;

    begin_report(publisher, is_last);
    for (struct step *step = first_step(publisher->node->jobs); step; step = step->next)
        step->is_reported = false;
    put_steps(publisher, MAX_STEPS, is_last ? NULL : &any_awaits_devices);
    put_checkpoint(publisher);
    delivery_commit(publisher->delivery);
}

void publisher_note_change(struct publisher *publisher)
{
    publisher->owes_checkpoint = true;
}

struct publisher *publisher_create(struct node *node, struct delivery *delivery,
                                   struct live_rates *live)
{
    struct publisher *publisher = calloc(1, sizeof(*publisher));

    if (!publisher)
        return NULL;
    publisher->node = node;
    publisher->delivery = delivery;
    publisher->live = live;
    publisher->reported_at = publisher->calibrated_at = attribute_read_at(node);
    idle_record_begin(&publisher->idle, node);
    /* So that the time from here on is known to be missing if the agent is killed soon. */
    idle_record_put(&publisher->idle, node, delivery);
    put_node_report(publisher, false);
    delivery_commit(delivery);
    return publisher;
}

void publisher_destroy(struct publisher *publisher)
{
    free(publisher);
}
