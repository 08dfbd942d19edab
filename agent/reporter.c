/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/reporter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/amounts.h"
#include "agent/checkpoint.h"
#include "agent/describe.h"
#include "agent/gpus.h"
#include "agent/meters.h"
#include "agent/notes.h"
#include "agent/setup.h"
#include "agent/steps.h"
#include "common/clock.h"

#define HOUR_MS 3600000
/* Keeps disk and network away from a step's launch, and gives a short step one record only. */
#define CHANGE_DELAY_SECONDS 0.2
/* Bounds the memory that a report takes, and how long a plugin may have to wait behind one. */
#define RECORDS_PER_TURN 64
/* Bounds the cost of a report. On a node with more running steps, they take turns. */
#define RUNNING_PER_REPORT 32
/* A checkpoint holds every step, so a node with many takes one less eagerly. */
#define CHECKPOINT_SECONDS_PER_STEP 0.05
/* The server needs the calibration only for a node that loses its own. */
#define CALIBRATION_SECONDS 900
/* How long, and how many, jobs without steps are kept for steps yet to come. */
#define LINGER_SECONDS 600
#define MAX_LINGERING 64

struct reporter {
    struct node *node;
    struct delivery *delivery;
    struct event *sample_timer;
    struct event *change_timer;
    struct event *poll_timer;
    struct rates rates;
    double reported_at;
    double checkpointed_at;
    double calibrated_at;
    bool changed; /* a step has started or ended since the node was read */
    bool owes_checkpoint;
    double charged; /* CPU time of the agent that has been booked */

    int64_t idle_start_ms;
    double idle_started;
    uint32_t idle_revision;
};

static void arm(struct event *timer, double seconds)
{
    int64_t microseconds = (int64_t)ceil(seconds * 1e6);

    evtimer_add(timer, (&(struct timeval){microseconds / 1000000, microseconds % 1000000}));
}

static void arm_change_timer(struct reporter *reporter)
{
    if (!evtimer_pending(reporter->change_timer, NULL))
        arm(reporter->change_timer, CHANGE_DELAY_SECONDS);
}

void reporter_charge(struct reporter *reporter, struct step *step, double seconds)
{
    sum_add_measured(&step->state.sums[Q_AGENT_TIME], seconds, 0);
    reporter->charged += seconds;
}

/* What the agent does for all steps is split equally among them. */
static void charge_common_time(struct reporter *reporter)
{
    struct node *node = reporter->node;
    double seconds = fmax(0, clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - reporter->charged);
    double running = 0;

    for (const struct step *step = node->steps; step; step = step->next)
        running += step->placed;
    for (struct step *step = node->steps; step; step = step->next) {
        if (step->placed)
            sum_add_measured(&step->state.sums[Q_AGENT_TIME], seconds / running, 0);
    }
    if (running == 0)
        sum_add_measured(&node->idle[Q_AGENT_TIME], seconds, 0);
    reporter->charged += seconds;
}

static void put_step(struct reporter *reporter, struct step *step)
{
    struct record record;

    if (step->state.phase == PHASE_RUNNING)
        usage_read_memory(&step->state.usage, &step->cgroup);
    step->reported = true;
    step->state.revision++;
    amounts_fill_record(reporter->node, step, &record);
    if (!step->state.unrecorded)
        delivery_put_record(reporter->delivery, &record);
    if (step->state.phase == PHASE_GONE)
        amounts_add_to_job(step->job->state.closed, step, record.amounts);
}

static void put_series(struct reporter *reporter, struct job *job)
{
    struct timeline *timeline = &job->state.timeline;
    struct series series;

    if (!reporter->node->counting ||
        (double)timeline->length_ms < 2000 * node_sample_interval(reporter->node) ||
        !timeline_take(timeline, !job->steps, &series))
        return;
    series.origin = job->state.origin;
    delivery_put_series(reporter->delivery, &series);
}

static void retire_step(struct reporter *reporter, struct step *step)
{
    struct job *job = step->job;
    double ago =
        step->state.died ? 0 : reporter->node->read_at - step->started - step->state.elapsed;
    bool counted = step->state.gap < step->state.elapsed || job->state.timeline.length_ms > 0;

    put_step(reporter, step);
    step_destroy(reporter->node, step);
    if (job->steps || !counted)
        return;
    rates_close_job(&reporter->rates, reporter->node, job,
                    reporter->node->read_at - fmin(fmax(0, ago), 2 * CHANGE_DELAY_SECONDS));
    put_series(reporter, job);
}

static void retire_jobs(struct node *node)
{
    size_t lingering = 0;

    for (struct job *job = node->jobs, *next; job; job = next) {
        next = job->next;
        if (!job->steps && (job->state.over || node->read_at - job->sampled_at > LINGER_SECONDS ||
                            ++lingering > MAX_LINGERING))
            job_destroy(node, job);
    }
}

/* Put the records that are owed, up to a number of running ones. Returns whether that was all. */
static bool put_steps(struct reporter *reporter, size_t room)
{
    bool all = true;

    for (struct step *step = reporter->node->steps, *next; step; step = next) {
        next = step->next;
        if (step->state.phase == PHASE_GONE) {
            retire_step(reporter, step);
        } else if (!step->reported && room > 0) {
            put_step(reporter, step);
            put_series(reporter, step->job);
            room--;
        } else {
            all &= step->reported;
        }
    }
    retire_jobs(reporter->node);
    return all;
}

static void put_checkpoint(struct reporter *reporter)
{
    size_t size;
    void *data = checkpoint_save(reporter->node, &size);

    if (data)
        delivery_put_checkpoint(reporter->delivery, data, size);
    free(data);
    reporter->checkpointed_at = steady_seconds();
    reporter->owes_checkpoint = false;
}

static void begin_idle(struct reporter *reporter, int64_t start_ms)
{
    memset(reporter->node->idle, 0, sizeof(reporter->node->idle));
    reporter->idle_start_ms = start_ms;
    reporter->idle_started = reporter->node->read_at;
    reporter->idle_revision = 0;
}

static int64_t end_of_hour(int64_t ms)
{
    return ms - ms % HOUR_MS + HOUR_MS;
}

static bool idle_is_over(const struct reporter *reporter, int64_t wall)
{
    return wall >= end_of_hour(reporter->idle_start_ms) || wall < reporter->idle_start_ms;
}

/* An idle record says that it has ended, and grows all the same: so a crash leaves none running. */
static void put_idle(struct reporter *reporter)
{
    const struct node *node = reporter->node;
    int64_t wall = epoch_ms();
    int64_t last_ms = end_of_hour(reporter->idle_start_ms);
    struct record record = {.origin = node_origin(node, JOB_IDLE, 0, reporter->idle_start_ms),
                            .revision = ++reporter->idle_revision,
                            .wait_status = -1,
                            .state = RECORD_ENDED,
                            .end_ms = idle_is_over(reporter, wall) ? last_ms : wall,
                            .elapsed = node->read_at - reporter->idle_started,
                            .cpus = (uint32_t)node->hardware->ncpus,
                            .gpus = (uint32_t)nvml_devices(node->nvml),
                            .group = "default"};

    amounts_of_meters(node, node->idle, record.amounts);
    if (node->idle[Q_CORE_TIME].counted)
        delivery_put_record(reporter->delivery, &record);
    if (idle_is_over(reporter, wall) || !node->counting)
        begin_idle(reporter, wall);
}

static double report_interval(const struct node *node)
{
    double sample = node_sample_interval(node);

    return sample * fmax(1, round(node->config->agent_report_interval / sample));
}

static void put_node_report(struct reporter *reporter, bool last)
{
    struct node *node = reporter->node;
    struct node_report report;

    describe_node(node, &reporter->rates, &report);
    report.interval = report_interval(node);
    if (last || node->read_at - reporter->calibrated_at >= CALIBRATION_SECONDS) {
        report.calibration = meters_calibration(node);
        reporter->calibrated_at = node->read_at;
    }
    delivery_put_report(reporter->delivery, &report);
    report_release(&report);
}

/* Make the next so many steps owe a record. Returns whether all have now had their turn. */
static bool call_steps(struct node *node, size_t count)
{
    for (struct step *step = node->steps; step; step = step->next) {
        if (step->had_turn)
            continue;
        if (count-- == 0)
            return false;
        step->had_turn = true;
        step->reported = false;
    }
    for (struct step *step = node->steps; step; step = step->next)
        step->had_turn = false;
    return true;
}

static void begin_report(struct reporter *reporter, bool last)
{
    struct node *node = reporter->node;

    /* Without steps, a checkpoint holds only the calibration. */
    if (call_steps(node, RUNNING_PER_REPORT) &&
        (node->steps || node->read_at - reporter->checkpointed_at >= CALIBRATION_SECONDS))
        reporter->owes_checkpoint = true;
    put_idle(reporter);
    put_node_report(reporter, last);
    reporter->reported_at = node->read_at;
}

/* Hand over what is owed. On a node with many steps that takes several turns. */
static void hand_over(struct reporter *reporter)
{
    double wait = INFINITY;

    if (reporter->owes_checkpoint)
        wait = reporter->checkpointed_at - steady_seconds() +
               (double)steps_count(reporter->node) * CHECKPOINT_SECONDS_PER_STEP;
    /* Running records wait with the checkpoint: after a crash, nobody would end one it lacked. */
    bool held = reporter->owes_checkpoint && wait > 0;
    bool all = put_steps(reporter, held ? 0 : RECORDS_PER_TURN);

    if (all && wait <= 0)
        put_checkpoint(reporter);
    else if ((!all && !held) || wait < 1) /* or else a sample will do */
        arm_change_timer(reporter);
    delivery_commit(reporter->delivery);
}

static void sample(struct reporter *reporter)
{
    struct node *node = reporter->node;
    json_t *calibration = delivery_take_calibration(reporter->delivery);

    meters_adopt_calibration(node, calibration);
    json_decref(calibration);
    node_follow_hotplug(node);
    gpus_retry(node);
    if (notes_take(node))
        reporter_note_change(reporter);
    steps_check_alive(node);
    node_sample(node, steady_seconds());
    charge_common_time(reporter);
    rates_sample(&reporter->rates, node, node->read_at);
}

/* A sample also falls on each whole hour, where the idle record must end. */
static void arm_sample_timer(struct reporter *reporter)
{
    int64_t wall = epoch_ms();

    arm(reporter->sample_timer,
        fmin(node_sample_interval(reporter->node), (double)(end_of_hour(wall) - wall + 5) / 1000));
}

/* A power sensor, unlike a meter, misses what happens between two readings. */
static void arm_poll_timer(struct reporter *reporter)
{
    const struct node *node = reporter->node;
    double seconds = counters_plan_poll_interval(plans_default(node->plans)->counters);

    if (seconds > 0 && node->counting && node->steps &&
        !evtimer_pending(reporter->poll_timer, NULL))
        arm(reporter->poll_timer, seconds);
}

static void on_sample_timer(evutil_socket_t fd, short what, void *arg)
{
    struct reporter *reporter = arg;
    struct node *node = reporter->node;

    (void)fd, (void)what;
    sample(reporter);
    double due = reporter->reported_at + report_interval(node) - node_sample_interval(node) / 2;

    if (node->read_at >= due || idle_is_over(reporter, epoch_ms()))
        begin_report(reporter, false);
    hand_over(reporter);
    arm_sample_timer(reporter);
    arm_poll_timer(reporter); /* for a sensor that has just come */
}

static void on_change_timer(evutil_socket_t fd, short what, void *arg)
{
    struct reporter *reporter = arg;

    (void)fd, (void)what;
    if (reporter->changed) {
        node_read(reporter->node, steady_seconds());
        put_node_report(reporter, false);
        reporter->changed = false;
    }
    hand_over(reporter);
}

static void on_poll_timer(evutil_socket_t fd, short what, void *arg)
{
    struct reporter *reporter = arg;
    const struct node *node = reporter->node;

    (void)fd, (void)what;
    for (size_t s = 0; s < node->hardware->ndomains; s++) {
        if (node->sockets[s].set)
            counters_set_poll(node->sockets[s].set);
    }
    arm_poll_timer(reporter);
}

void reporter_note_change(struct reporter *reporter)
{
    arm_poll_timer(reporter);
    reporter->changed = reporter->owes_checkpoint = true;
    arm_change_timer(reporter);
}

static void report_at_once(struct reporter *reporter, bool last)
{
    sample(reporter);
    begin_report(reporter, last);
    for (struct step *step = reporter->node->steps; step; step = step->next)
        step->reported = false;
    put_steps(reporter, MAX_STEPS);
    put_checkpoint(reporter);
    delivery_commit(reporter->delivery);
}

void reporter_report(struct reporter *reporter)
{
    report_at_once(reporter, false);
}

void reporter_restart(struct reporter *reporter)
{
    reporter_note_change(reporter);
    arm_sample_timer(reporter);
}

double reporter_node_watts(const struct reporter *reporter)
{
    return rates_find(reporter->rates.rates, Q_ENERGY);
}

static void free_reporter(struct reporter *reporter)
{
    if (reporter->sample_timer)
        event_free(reporter->sample_timer);
    if (reporter->change_timer)
        event_free(reporter->change_timer);
    if (reporter->poll_timer)
        event_free(reporter->poll_timer);
    free(reporter);
}

struct reporter *reporter_create(struct node *node, struct delivery *delivery)
{
    struct reporter *reporter = calloc(1, sizeof(*reporter));

    if (!reporter)
        return NULL;
    reporter->node = node;
    reporter->delivery = delivery;
    reporter->sample_timer = evtimer_new(node->base, on_sample_timer, reporter);
    reporter->change_timer = evtimer_new(node->base, on_change_timer, reporter);
    reporter->poll_timer = evtimer_new(node->base, on_poll_timer, reporter);
    if (!reporter->sample_timer || !reporter->change_timer || !reporter->poll_timer) {
        free_reporter(reporter);
        return NULL;
    }
    reporter->reported_at = reporter->calibrated_at = node->read_at;
    reporter->charged = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    rates_init(&reporter->rates, node, node->read_at);
    begin_idle(reporter, epoch_ms());
    put_node_report(reporter, false);
    delivery_commit(delivery);
    arm_sample_timer(reporter);
    if (node->steps)
        reporter_note_change(reporter);
    return reporter;
}

void reporter_destroy(struct reporter *reporter)
{
    if (!reporter)
        return;
    report_at_once(reporter, true);
    free_reporter(reporter);
}
