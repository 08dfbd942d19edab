/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A start is answered as soon as the step's CPUs are programmed, and never waits for a slow source.
 * A reply that needs one, such as a summary with a GPU's energy, is put off until the source has
 * answered or the plugin is about to give up. Other requests are served meanwhile. */
#include "agent/hooks/serve.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_step.h"
#include "agent/hooks/job_summary.h"
#include "agent/host/watch.h"
#include "agent/jobs/lifecycle.h"
#include "agent/records/step_amounts.h"
#include "common/clock.h"

/* Slurm asks for a step's energy after each task's end. An answer may be this share of the step's
 * time old, so that many tasks do not make many reads. */
#define STALE_SHARE 0.002
#define MAX_STALE_SECONDS 1.0

/* Slurm cannot mark a value as partial, so it is given none with less coverage than this. */
#define LEAST_COVERAGE 0.98

/* A reply waits for at most this share of the time until the plugin gives up, and this long. */
#define WAIT_SHARE 0.7
#define MAX_WAIT_SECONDS 1.0

void serve_reply(int fd, struct reply *reply)
{
    reply->header = (struct protocol_header){PROTOCOL_MAGIC, PROTOCOL_VERSION};
    send(fd, reply, sizeof(*reply), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static struct reply empty_reply(const struct node *node, const struct request *request)
{
    return (struct reply){.serial = request->serial, .flags = node->counting ? REPLY_ENABLED : 0};
}

static struct step *step_of(const struct node *node, const struct request *request)
{
    if (request->type == REQUEST_STEP_ENERGY)
        return request->stepd_pid ? find_step_of_stepd(node->jobs, request->stepd_pid) : NULL;
    return find_step(node->jobs, request->job_id, request->step_id, request->start_ms);
}

static void start(struct node *node, struct step *step, struct session *session,
                  const struct request *request)
{
    node_follow_hotplug(node);
    if (!step && !(step = step_start(node, request)))
        return;
    step->is_connected = !(request->flags & REQUEST_TRANSIENT);
    if (step->is_connected)
        *session = (struct session){request->job_id, request->step_id, request->start_ms};
}

/* Returns the slow sources that the reply needs. Slurm kills what is left of a step after it. */
static unsigned stop(struct node *node, struct step *step, const struct request *request)
{
    bool was_running = step->phase == PHASE_RUNNING;
    unsigned which = 0;

    step_stop(node, step, request);
    if (was_running && step->tasks.family.missed_survivors)
        which |= SLOW_PROCESSES;
    if (!job_summary_is_due(step, request))
        return which;
    for (const struct step *other = step->job->steps; other; other = other->sibling)
        which |= by_step_needs_scan(other) && other->id != STEP_EXTERN ? SLOW_PROCESSES : 0;
    return step->job->gpus ? which | SLOW_DEVICES : which;
}

static void finish_stop(struct node *node, struct step *step, const struct request *request,
                        bool is_fresh, struct reply *reply)
{
    if (is_fresh && step->tasks.family.missed_survivors)
        by_step_found_survivors(step);
    if (!job_summary_is_due(step, request))
        return;
    steps_hand_on(node);
    double now = steady_seconds();

    for (struct step *other = step->job->steps; other; other = other->sibling) {
        if (other->phase == PHASE_RUNNING)
            by_step_read(other, now);
    }
    attribute_all(node, now);
    job_summary_write(node, step, request, reply->text, sizeof(reply->text));
}

static void set_energy(struct reply *reply, const struct amount *energy, double watts)
{
    if (!amount_has_value(energy))
        return;
    reply->flags |= REPLY_HAS_ENERGY;
    reply->joules = energy->value;
    reply->watts = watts;
}

static void tell_node_energy(const struct service *service, struct reply *reply)
{
    struct node *node = service->node;
    struct amounts amounts;

    amounts_of_node(node, node_tallies(node)->metered, attribute_read_at(node), &amounts);
    if (node->counting)
        set_energy(reply, &amounts.of[Q_ENERGY], sampler_node_watts(service->sampler));
}

/* Once the batch step has ended, the extern step is asked one last time and then takes a while to
 * say goodbye. Ending it with that answer keeps Slurm's total and ours the same. */
static bool is_last_of_its_job(const struct step *step)
{
    for (const struct step *other = step->job->steps; other; other = other->sibling) {
        if (other != step && other->phase == PHASE_RUNNING)
            return false;
    }
    return step->id == STEP_EXTERN && step->job->is_over;
}

/* Returns the slow sources that the reply needs. */
static unsigned read_step_energy(struct node *node, struct step *step)
{
    if (is_last_of_its_job(step)) {
        step_stop(node, step, NULL);
        steps_hand_on(node);
    }
    double now = steady_seconds();
    double max_age = fmin(STALE_SHARE * (now - step->started_at), MAX_STALE_SECONDS);
    double needed_at = step->phase == PHASE_RUNNING ? now - max_age : step->stopped_at;

    if (step->phase != PHASE_RUNNING || attribute_read_at(node) < needed_at)
        attribute_all(node, now);
    return step->job->gpus && !devices_are_read(node, needed_at) ? SLOW_DEVICES : 0;
}

static void tell_step_energy(const struct node *node, const struct step *step, struct reply *reply)
{
    struct amounts amounts;
    const struct amount *energy = &amounts.of[Q_ENERGY];

    if (step->id == STEP_EXTERN)
        amounts_of_job(node, step->job, &amounts);
    else
        amounts_of_step(node, step, &amounts);
    if (energy->coverage >= LEAST_COVERAGE)
        set_energy(reply, energy, energy->value / step->elapsed);
}

static void tell_status(const struct service *service, struct reply *reply)
{
    const struct node *node = service->node;
    const char *problem = watch_perf_problem(node->watch);
    struct delivery_status status;

    delivery_status(service->delivery, &status);
    reply->outbox_items = status.outbox.items;
    reply->outbox_bytes = status.outbox.bytes;
    reply->dropped_series = status.outbox.dropped_series;
    reply->dropped_records = status.outbox.dropped_records;
    snprintf(reply->delivery_problem, sizeof(reply->delivery_problem), "%s", status.problem.text);
    reply->flags |= problem ? 0 : REPLY_WATCHES_PERF;
    reply->flags |= watch_sees_msrs(node->watch) ? REPLY_WATCHES_MSR : 0;
    snprintf(reply->text, sizeof(reply->text), "%s", problem ? problem : "");
}

/* The step may have gone while the reply was put off. */
static void reply_to(const struct service *service, const struct request *request, int fd,
                     bool is_fresh)
{
    struct node *node = service->node;
    struct step *step = request->type == REQUEST_START ? NULL : step_of(node, request);
    struct reply reply = empty_reply(node, request);

    if (request->type == REQUEST_STOP && step)
        finish_stop(node, step, request, is_fresh, &reply);
    else if (request->type == REQUEST_STEP_ENERGY && step && !step->is_unrecorded)
        tell_step_energy(node, step, &reply);
    else if (request->type == REQUEST_NODE_ENERGY)
        tell_node_energy(service, &reply);
    else if (request->type == REQUEST_STATUS)
        tell_status(service, &reply);
    serve_reply(fd, &reply);
}

struct put_off {
    struct service service;
    struct request request;
    int fd; /* a copy, since the connection may close meanwhile */
};

static void reply_at_last(bool is_fresh, void *arg)
{
    struct put_off *later = arg;

    reply_to(&later->service, &later->request, later->fd, is_fresh);
    close(later->fd);
    free(later);
}

static void reply_after(const struct service *service, const struct request *request, int fd,
                        unsigned which)
{
    double patience = (double)(request->deadline_ns - protocol_now_ns()) * 1e-9;
    struct put_off *later = which ? malloc(sizeof *later) : NULL;

    if (!later || (later->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
        free(later);
        reply_to(service, request, fd, !which);
        return;
    }
    later->service = *service;
    later->request = *request;
    steps_hand_on(service->node);
    attribute_refresh(service->node, which,
                      request->deadline_ns ? fmin(WAIT_SHARE * patience, MAX_WAIT_SECONDS)
                                           : MAX_WAIT_SECONDS,
                      reply_at_last, later);
}

void serve_request(const struct service *service, struct session *session,
                   const struct request *request, int fd)
{
    double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    struct node *node = service->node;
    struct step *step = step_of(node, request);
    unsigned slow = 0;

    if (request->type == REQUEST_START)
        start(node, step, session, request);
    else if (request->type == REQUEST_STOP && step)
        slow = stop(node, step, request);
    else if (request->type == REQUEST_GOODBYE)
        step_goodbye(node, step, request);
    else if (request->type == REQUEST_STEP_ENERGY && step && !step->is_unrecorded)
        slow = read_step_energy(node, step);
    else if (request->type == REQUEST_STATUS)
        node_follow_hotplug(node);

    if (request->type != REQUEST_GOODBYE)
        reply_after(service, request, fd, slow);
    if (request->type <= REQUEST_GOODBYE) {
        steps_hand_on(node);
        sampler_note_change(service->sampler);
    }
    if (request->type <= REQUEST_STEP_ENERGY && (step = step_of(node, request)))
        sampler_charge(service->sampler, step, clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began);
}

void serve_hangup(const struct service *service, const struct session *session)
{
    struct step *step =
        find_step(service->node->jobs, session->job_id, session->step_id, session->start_ms);

    if (!step)
        return;
    step_died(service->node, step);
    sampler_note_change(service->sampler);
}
