/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node is read at each sample, and a moment after a step starts or ends. Either read first asks
 * the slow sources, and goes on when they have answered or after a short wait. Hooks are answered
 * meanwhile. */
#include "agent/records/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_cpu.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_node.h"
#include "agent/attribute/by_socket.h"
#include "agent/attribute/by_step.h"
#include "agent/attribute/suspension.h"
#include "agent/hooks/notes.h"
#include "agent/host/timer.h"
#include "agent/jobs/lifecycle.h"
#include "agent/records/idle_record.h"
#include "agent/records/publisher.h"
#include "common/clock.h"

/* Keeps disk and network away from a step's launch, and gives a short step one record only. */
#define CHANGE_DELAY_SECONDS 0.2

#define MAX_WAIT_SECONDS 1.0

struct sampler {
    struct node *node;
    struct delivery *delivery;
    struct publisher *publisher;
    struct live_rates live;
    struct event *sample_timer;
    struct event *look_timer;
    struct event *change_timer;
    struct event *weigh_timer;
    struct event *poll_timer;
    struct event *suspension_timer;
    bool has_change;   /* since the node was last read for one */
    bool change_waits; /* for the slow sources */
    double weigh_delay;
    double look_at; /* when suspension_timer is due */
    double charged; /* CPU time of the agent that has been added to some agent_time */
};

static void add_agent_time(struct tally *tallies, double seconds)
{
    tally_add_interval(&tallies[Q_AGENT_TIME], &(struct amount){.value = seconds, .coverage = 1}, 0,
                       false);
}

void sampler_charge(struct sampler *sampler, struct step *step, double seconds)
{
    add_agent_time(step->tallies, seconds);
    sampler->charged += seconds;
}

static double own_cpu_time(const struct node *node)
{
    return clock_seconds(CLOCK_PROCESS_CPUTIME_ID) + devices_cpu_time(node) +
           by_node_cpu_time(node);
}

/* What the agent does for all steps is split equally among them. */
static void charge_common_time(struct sampler *sampler)
{
    struct node *node = sampler->node;
    double seconds = fmax(0, own_cpu_time(node) - sampler->charged), running = 0;

    for (const struct step *step = first_step(node->jobs); step; step = step->next)
        running += step->is_placed;
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->is_placed)
            add_agent_time(step->tallies, seconds / running);
    }
    if (running == 0)
        add_agent_time(node_tallies(node)->idle, seconds);
    sampler->charged += seconds;
}

static void arm_change_timer(struct sampler *sampler)
{
    if (!evtimer_pending(sampler->change_timer, NULL))
        timer_arm(sampler->change_timer, CHANGE_DELAY_SECONDS);
}

/* A sample also falls just after each whole hour, where the idle record must end. */
static void arm_sample_timer(struct sampler *sampler)
{
    timer_arm(sampler->sample_timer,
              fmin(node_sample_interval(sampler->node), seconds_to_next_hour() + 0.005));
}

/* A power sensor, unlike a meter, misses what happens between two readings. */
static void arm_poll_timer(struct sampler *sampler)
{
    const struct node *node = sampler->node;
    double seconds = sockets_poll_interval(node);

    if (seconds > 0 && node->counting && first_step(node->jobs) &&
        !evtimer_pending(sampler->poll_timer, NULL))
        timer_arm(sampler->poll_timer, seconds);
}

static void on_poll_timer(evutil_socket_t fd, short what, void *arg)
{
    struct sampler *sampler = arg;

    (void)fd, (void)what;
    sockets_poll(sampler->node);
    arm_poll_timer(sampler);
}

static void arm_weigh_timer(struct sampler *sampler);

static void begin_weighing(struct sampler *sampler)
{
    sampler->weigh_delay = CHANGE_DELAY_SECONDS;
    arm_weigh_timer(sampler);
}

/* A look that is due later than a sample is left to that. */
static void arm_suspension_timer(struct sampler *sampler)
{
    double now = steady_seconds(), seconds = suspension_look_interval(sampler->node, now);

    if (seconds >= node_sample_interval(sampler->node) ||
        (evtimer_pending(sampler->suspension_timer, NULL) && sampler->look_at < now + seconds))
        return;
    sampler->look_at = now + seconds;
    timer_arm(sampler->suspension_timer, seconds);
}

static void follow_suspensions(struct sampler *sampler, double now)
{
    if (suspension_follow(sampler->node, now))
        begin_weighing(sampler);
    arm_suspension_timer(sampler);
}

static void on_suspension_timer(evutil_socket_t fd, short what, void *sampler)
{
    (void)fd, (void)what;
    follow_suspensions(sampler, steady_seconds());
}

static double max_wait(const struct node *node)
{
    return fmin(MAX_WAIT_SECONDS, node_sample_interval(node));
}

/* What may have changed on the node without a hook to say so. */
static void follow_node_changes(struct sampler *sampler)
{
    struct node *node = sampler->node;
    json_t *calibration = delivery_take_calibration(sampler->delivery);

    sockets_adopt_calibration(node, calibration);
    json_decref(calibration);
    node_follow_hotplug(node);
    if (take_notes(node))
        sampler_note_change(sampler);
    steps_check_alive(node);
}

static void sample(struct sampler *sampler)
{
    double now = steady_seconds();

    follow_suspensions(sampler, now);
    attribute_sample(sampler->node, now);
    charge_common_time(sampler);
    live_rates_sample(&sampler->live, sampler->node);
}

static void finish_sample(bool is_fresh, void *arg)
{
    struct sampler *sampler = arg;

    (void)is_fresh;
    sample(sampler);
    if (publish_sample(sampler->publisher))
        arm_change_timer(sampler);
    arm_sample_timer(sampler);
    arm_poll_timer(sampler); /* for a sensor that has just come */
}

void sampler_refresh(struct sampler *sampler, attribute_callback *callback, void *arg)
{
    struct node *node = sampler->node;

    attribute_refresh(
        node, node->counting ? SLOW_PROCESSES | SLOW_ALL_STEPS | SLOW_DEVICES : SLOW_DEVICES,
        max_wait(node), callback, arg);
}

static void on_sample_timer(evutil_socket_t fd, short what, void *arg)
{
    struct sampler *sampler = arg;

    (void)fd, (void)what;
    follow_node_changes(sampler);
    sampler_refresh(sampler, finish_sample, sampler);
}

/* Where shares go by CPU times that only /proc can give, the first sample after a change would come
 * too late for a short step. So the node is also read at growing intervals until then. */
static void arm_weigh_timer(struct sampler *sampler)
{
    if (sampler->weigh_delay < node_sample_interval(sampler->node) / 2 && sampler->node->counting &&
        by_cpu_needs_scan(sampler->node))
        timer_arm(sampler->weigh_timer, sampler->weigh_delay);
    sampler->weigh_delay *= 1.5;
}

static void finish_weighing(bool is_fresh, void *arg)
{
    struct sampler *sampler = arg;

    if (is_fresh)
        attribute_all(sampler->node, steady_seconds());
    arm_weigh_timer(sampler);
}

static void on_weigh_timer(evutil_socket_t fd, short what, void *arg)
{
    struct sampler *sampler = arg;

    (void)fd, (void)what;
    if (process_scan_has_rested(sampler->node->scan, steady_seconds()))
        attribute_refresh(sampler->node, SLOW_PROCESSES, max_wait(sampler->node), finish_weighing,
                          sampler);
    else
        arm_weigh_timer(sampler);
}

static void arm_look_timer(struct sampler *sampler)
{
    double seconds = by_step_next_look(sampler->node) - steady_seconds();

    if (sampler->node->counting && isfinite(seconds))
        timer_arm(sampler->look_timer, fmax(seconds, CHANGE_DELAY_SECONDS));
}

static void on_look_timer(evutil_socket_t fd, short what, void *arg)
{
    struct sampler *sampler = arg;
    double now = steady_seconds();

    (void)fd, (void)what;
    if (by_step_next_look(sampler->node) <= now &&
        process_scan_has_rested(sampler->node->scan, now))
        by_step_scan(sampler->node, true, now);
    arm_look_timer(sampler);
}

static void finish_change(bool is_fresh, void *arg)
{
    struct sampler *sampler = arg;

    (void)is_fresh;
    sampler->change_waits = false;
    arm_look_timer(sampler);
    attribute_all(sampler->node, steady_seconds());
    by_node_catch_up(sampler->node);
    if (publish_change(sampler->publisher) || sampler->has_change)
        arm_change_timer(sampler);
    begin_weighing(sampler);
}

/* The slow sources that the shares, records and timelines after a change depend on. */
static unsigned sources_for_change(const struct node *node, double now)
{
    bool wants_scan = by_cpu_needs_scan(node);
    unsigned which = 0;

    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        which |= step->gpus ? SLOW_DEVICES : 0;
        wants_scan |=
            step->job->has_new_edge && by_step_is_scanned(step) &&
            (step->revision == 0 || now - step->use.read_at > timeline_least_seconds(node));
    }
    wants_scan &= node->counting && process_scan_has_rested(node->scan, now);
    return wants_scan ? which | SLOW_PROCESSES | SLOW_ALL_STEPS : which;
}

static void on_change_timer(evutil_socket_t fd, short what, void *arg)
{
    struct sampler *sampler = arg;

    (void)fd, (void)what;
    if (sampler->change_waits)
        return;
    if (!sampler->has_change) {
        if (publish_rest(sampler->publisher))
            arm_change_timer(sampler);
        return;
    }
    sampler->has_change = false;
    sampler->change_waits = true;
    attribute_refresh(sampler->node, sources_for_change(sampler->node, steady_seconds()),
                      max_wait(sampler->node), finish_change, sampler);
}

void sampler_note_change(struct sampler *sampler)
{
    arm_poll_timer(sampler);
    arm_suspension_timer(sampler);
    publisher_note_change(sampler->publisher);
    sampler->has_change = true;
    arm_change_timer(sampler);
}

void sampler_report(struct sampler *sampler)
{
    follow_node_changes(sampler);
    sample(sampler);
    publish_everything(sampler->publisher, false);
}

void sampler_restart(struct sampler *sampler)
{
    sampler_note_change(sampler);
    arm_sample_timer(sampler);
}

double sampler_node_watts(const struct sampler *sampler)
{
    return sampler->live.rates[Q_ENERGY];
}

static void free_sampler(struct sampler *sampler)
{
    timer_free(sampler->sample_timer);
    timer_free(sampler->look_timer);
    timer_free(sampler->change_timer);
    timer_free(sampler->weigh_timer);
    timer_free(sampler->poll_timer);
    timer_free(sampler->suspension_timer);
    publisher_destroy(sampler->publisher);
    free(sampler);
}

struct sampler *sampler_create(struct node *node, struct delivery *delivery)
{
    struct sampler *sampler = calloc(1, sizeof(*sampler));

    if (!sampler)
        return NULL;
    sampler->node = node;
    sampler->delivery = delivery;
    sampler->charged = own_cpu_time(node);
    live_rates_init(&sampler->live, node);
    if (!(sampler->sample_timer = evtimer_new(node->base, on_sample_timer, sampler)) ||
        !(sampler->look_timer = evtimer_new(node->base, on_look_timer, sampler)) ||
        !(sampler->change_timer = evtimer_new(node->base, on_change_timer, sampler)) ||
        !(sampler->weigh_timer = evtimer_new(node->base, on_weigh_timer, sampler)) ||
        !(sampler->poll_timer = evtimer_new(node->base, on_poll_timer, sampler)) ||
        !(sampler->suspension_timer = evtimer_new(node->base, on_suspension_timer, sampler)) ||
        !(sampler->publisher = publisher_create(node, delivery, &sampler->live))) {
        free_sampler(sampler);
        return NULL;
    }
    arm_sample_timer(sampler);
    if (first_step(node->jobs))
        sampler_note_change(sampler);
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    follow_node_changes(sampler);
    attribute_finish(sampler->node);
    sample(sampler);
    publish_everything(sampler->publisher, true);
    free_sampler(sampler);
}
