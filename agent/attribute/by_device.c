/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Devices are read in helper processes, at each sample and just after a step that has one starts or
 * ends. So a reading covers an interval that ends a few milliseconds after such an edge. It is cut
 * at the edges, and each piece gets its part by time.
 *
 * A piece goes to the steps that held the device then, and within a job to those of the highest
 * rank, in equal parts. If none did, it goes to the idle line. Steps and idle line always add up to
 * the meter, unless a reading came too late to be cut: then the interval is lost to all of them. */
#include "agent/attribute/by_device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/attribute/attribute.h"
#include "agent/sources/helper.h"
#include "common/clock.h"

/* A reading that comes later than this after an edge is lost. */
#define USEFUL_SECONDS 2.0

/* A sick driver can take seconds to refuse, so it is asked less and less often. */
#define MAX_RETRY_SECONDS 600

#define MAX_SOURCES 8

struct device_source {
    struct node *node;
    const struct source *source;
    struct helper *helper;
    char *setting; /* NULL while it is switched off */
    bool is_open;
    struct amount lack; /* why not */
    double retry_at, retry_delay;

    bool is_off; /* with the whole agent, whose absence the steps have as a gap */

    double read_until;    /* all time before this has been shared out */
    uint64_t listed_gpus; /* in this round */
    /* Steps held these GPUs until then, and were forgotten before that time was read. */
    uint64_t forgotten_gpus;
    double forgotten_until;
    size_t nknown;
    struct known_device {
        const char *kind, *name;
        double read_at;
    } known[MAX_DEVICES];
};

struct devices {
    struct event *edge;
    size_t count;
    struct device_source sources[MAX_SOURCES];
};

/* One of Slurm's GPUs over one interval. */
struct holding {
    const struct reading *reading;
    struct device_part part;
    double from, until;
};

static double held_until(const struct step *step)
{
    return step->stopped_at > 0 ? step->stopped_at : INFINITY;
}

static bool has_gpu(const struct step *step, unsigned gpu, double at)
{
    return (step->gpus >> gpu & 1) && !step->use.is_suspended && step->gpus_from <= at &&
           at < held_until(step);
}

/* Set each job's top_rank to the highest of its steps that have the GPU then. */
static void rank_holders(const struct node *node, unsigned gpu, double at)
{
    for (struct job *job = first_job(node->jobs); job; job = job->next) {
        job->top_rank = 0;
        for (const struct step *step = job->steps; step; step = step->sibling) {
            if (has_gpu(step, gpu, at) && step_rank(step) > job->top_rank)
                job->top_rank = step_rank(step);
        }
    }
}

static bool holds_gpu(const struct step *step, unsigned gpu, double at)
{
    return has_gpu(step, gpu, at) && step_rank(step) == step->job->top_rank;
}

/* The first time after that one at which a step takes or gives up the GPU, or else until. */
static double next_edge(const struct node *node, unsigned gpu, double after, double until)
{
    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        if (!(step->gpus >> gpu & 1))
            continue;
        if (step->gpus_from > after)
            until = fmin(until, step->gpus_from);
        if (held_until(step) > after)
            until = fmin(until, held_until(step));
    }
    return until;
}

static void add_to_step(struct step *step, const struct device *device, enum quantity quantity,
                        const struct amount *amount, double seconds)
{
    struct step_device *own = step_device(step, device->kind, device->name);
    bool is_max = quantities[quantity].is_max;

    tally_add_interval(&step->tallies[quantity], amount, seconds, is_max);
    if (!own)
        return;
    own->model = device->model;
    tally_add_interval(&own->tallies[quantity], amount, seconds, is_max);
}

static void share_piece(struct node *node, const struct holding *holding, double from, double until,
                        double lateness)
{
    const struct reading *reading = holding->reading;
    const struct job *job = NULL;
    unsigned gpu = holding->part.gpu;
    bool job_has_all = holding->part.share == 1 && lateness <= DEVICE_EXACT_SECONDS;
    double holders = 0;

    rank_holders(node, gpu, from);
    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        if (!holds_gpu(step, gpu, from))
            continue;
        holders++;
        job_has_all &= !job || job == step->job;
        job = step->job;
    }
    double fraction =
        holding->part.share * (until - from) / (holding->until - holding->from) / fmax(1, holders);

    for (bit_set left = reading->set; left; left &= left - 1) {
        enum quantity q = first_bit(left);
        const struct amount *all = &reading->amounts.of[q];
        struct amount share = amount_share(all, all->value * (quantities[q].is_max ? 1 : fraction),
                                           job_has_all && holders <= 1, job_has_all);

        if (lateness > USEFUL_SECONDS)
            amount_weaken(&share, QUALITY_UNAVAILABLE, "the device was read too late");
        for (struct step *step = first_step(node->jobs); step; step = step->next) {
            if (holds_gpu(step, gpu, from))
                add_to_step(step, &reading->device, q, &share, until - from);
        }
        if (holders == 0 && reading->device.kind)
            tally_add_interval(&node_tallies(node)->idle[q], &share, until - from,
                               quantities[q].is_max);
    }
}

static void share_out(const struct device_source *self, const struct holding *holding)
{
    struct node *node = self->node;
    double edge = next_edge(node, holding->part.gpu, holding->from, holding->until);
    double lateness = holding->until - edge, from = holding->from;

    if ((self->forgotten_gpus >> holding->part.gpu & 1) && from < self->forgotten_until)
        lateness = INFINITY;
    while (from < holding->until) {
        edge = next_edge(node, holding->part.gpu, from, holding->until);
        share_piece(node, holding, from, edge, lateness);
        from = edge;
    }
}

static struct known_device *find_known(struct device_source *self, const struct device *device)
{
    for (size_t i = 0; i < self->nknown; i++)
        if (self->known[i].kind == device->kind && self->known[i].name == device->name)
            return &self->known[i];
    if (self->nknown == MAX_DEVICES)
        return NULL;
    self->known[self->nknown] = (struct known_device){device->kind, device->name, self->read_until};
    return &self->known[self->nknown++];
}

static void take_reading(const struct reading *reading, double at, void *arg)
{
    struct device_source *self = arg;
    struct node *node = self->node;
    const struct device *device = &reading->device;
    struct known_device *known = find_known(self, device);

    if (!known || at <= known->read_at)
        return;
    for (bit_set left = reading->set; left; left &= left - 1) {
        enum quantity q = first_bit(left);

        attribute_metered(node, q, &reading->amounts.of[q], at - known->read_at);
        if (device->nparts == 0)
            tally_add_interval(&node_tallies(node)->idle[q], &reading->amounts.of[q],
                               at - known->read_at, quantities[q].is_max);
    }
    for (size_t i = 0; i < device->nparts; i++) {
        self->listed_gpus |= UINT64_C(1) << device->parts[i].gpu;
        share_out(self, &(struct holding){reading, device->parts[i], known->read_at, at});
    }
    known->read_at = at;
}

/* The steps that hold a GPU outside the set have missed the time from read_until until then. */
static void miss_gpus(struct device_source *self, uint64_t except, const char *reason, double until)
{
    struct reading reading = {0};
    uint64_t held = 0;

    for (const struct step *step = first_step(self->node->jobs); step; step = step->next)
        held |= step->gpus & ~except;
    for (bit_set left = held ? self->source->quantities : 0; left; left &= left - 1)
        reading_put(&reading, first_bit(left), amount_unavailable(reason));
    for (; held; held &= held - 1)
        share_out(self, &(struct holding){&reading, {first_bit(held), 1}, self->read_until, until});
}

static void miss_all(struct device_source *self, double until)
{
    if (!self->is_off)
        miss_gpus(self, 0, self->lack.reason, until);
    for (bit_set left = self->source->quantities; left; left &= left - 1) {
        enum quantity q = first_bit(left);

        attribute_metered(self->node, q, &self->lack, until - self->read_until);
        tally_add_interval(&node_tallies(self->node)->idle[q], &self->lack,
                           until - self->read_until, false);
    }
    self->read_until = until;
}

static void end_round(const struct amount *lack, void *arg)
{
    struct device_source *self = arg;
    double until = helper_asked_at(self->helper);

    if ((self->is_open = !lack)) {
        miss_gpus(self, self->listed_gpus,
                  "Slurm gave the step a GPU that its driver does not list", until);
        self->read_until = until;
        self->retry_delay = 0;
    } else {
        self->lack = *lack;
        self->nknown = 0;
        self->retry_at = until + self->retry_delay;
        self->retry_delay =
            fmin(fmax(2 * self->retry_delay, node_sample_interval(self->node)), MAX_RETRY_SECONDS);
        miss_all(self, until);
    }
    if (self->forgotten_until <= until)
        self->forgotten_gpus = 0;
    self->listed_gpus = 0;
    attribute_note_answer(self->node);
}

static bool any_gpu_is_held(const struct node *node)
{
    const struct step *step = first_step(node->jobs);

    while (step && !(step->gpus && step->phase == PHASE_RUNNING))
        step = step->next;
    return step != NULL;
}

/* A driver may come later. While a job has a GPU, it is looked for about once a sample. */
static bool is_due(const struct device_source *self, double now)
{
    if (!self->setting)
        return false;
    if (self->is_open || helper_is_busy(self->helper))
        return true;
    if (any_gpu_is_held(self->node))
        return now - helper_asked_at(self->helper) >= node_sample_interval(self->node) / 2;
    return !self->lack.does_not_apply && now >= self->retry_at;
}

void devices_ask(struct node *node)
{
    for (size_t i = 0; i < node->devices->count; i++) {
        struct device_source *self = &node->devices->sources[i];
        double now = steady_seconds();

        if (is_due(self, now))
            helper_ask(self->helper, self->setting);
        else
            miss_all(self, now);
    }
}

static void on_edge(evutil_socket_t fd, short what, void *node)
{
    struct devices *devices = ((struct node *)node)->devices;

    (void)fd, (void)what;
    for (struct device_source *self = devices->sources; self < devices->sources + devices->count;
         self++) {
        if (self->is_open)
            helper_ask(self->helper, self->setting);
    }
}

void devices_note_edge(struct node *node)
{
    event_active(node->devices->edge, EV_TIMEOUT, 0);
}

void devices_forget_step(struct node *node, const struct step *step)
{
    for (size_t i = 0; step->gpus && i < node->devices->count; i++) {
        struct device_source *self = &node->devices->sources[i];

        if (self->read_until < step->stopped_at) {
            self->forgotten_gpus |= step->gpus;
            self->forgotten_until = fmax(self->forgotten_until, step->stopped_at);
        }
    }
}

double devices_read_until(const struct node *node)
{
    double until = INFINITY;

    for (size_t i = 0; i < node->devices->count; i++)
        until = fmin(until, node->devices->sources[i].read_until);
    return until;
}

bool devices_are_read(const struct node *node, double since)
{
    return devices_read_until(node) >= since;
}

void devices_await(struct node *node, double seconds)
{
    for (size_t i = 0; i < node->devices->count; i++)
        helper_await(node->devices->sources[i].helper, seconds);
}

struct amount devices_result(const struct node *node, enum quantity quantity, struct tally tally,
                             size_t count, double from, double until)
{
    for (size_t i = 0; i < node->devices->count; i++) {
        const struct device_source *self = &node->devices->sources[i];
        double unread = until - fmax(from, self->read_until);
        struct amount lack = self->lack;

        if (!(self->source->quantities & BIT(quantity)) || unread <= 0 ||
            (self->is_open && unread <= DEVICE_EXACT_SECONDS && !tally_is_empty(&tally)) ||
            (!self->is_open && tally.has_loss))
            continue;
        if (self->is_open)
            lack = amount_unavailable("the device's driver does not answer");
        tally_add_interval(&tally, &lack, unread * fmax(1, (double)count), false);
    }
    return tally_is_empty(&tally) ? amount_of(0, QUALITY_MEASURED) : tally_result(&tally);
}

size_t devices_count(const struct node *node)
{
    size_t count = 0;

    for (size_t i = 0; i < node->devices->count; i++)
        count += node->devices->sources[i].nknown;
    return count;
}

double devices_cpu_time(const struct node *node)
{
    double seconds = 0;

    for (size_t i = 0; i < node->devices->count; i++)
        seconds += helper_cpu_time(node->devices->sources[i].helper);
    return seconds;
}

static void reconfigure(struct device_source *self, double now)
{
    const char *setting = self->node->counting ? self->source->setting(self->node->config) : "";

    if ((self->is_open || helper_is_busy(self->helper)) && strcmp(setting, self->setting) == 0)
        return;
    helper_stop(self->helper);
    if (self->is_open)
        self->lack = amount_unavailable("jobmeterd was reloaded");
    if (self->read_until > 0)
        miss_all(self, now);
    free(self->setting);
    self->setting = setting[0] ? strdup(setting) : NULL;
    self->is_open = false;
    self->is_off = !self->node->counting;
    self->nknown = 0;
    self->read_until = now;
    self->retry_delay = 0;
    if (self->setting)
        helper_ask(self->helper, self->setting);
    else
        self->lack = amount_not_applicable(
            self->node->counting ? "it is switched off in jobmeter.conf" : SWITCHED_OFF_REASON);
}

void devices_reconfigure(struct node *node)
{
    for (size_t i = 0; i < node->devices->count; i++)
        reconfigure(&node->devices->sources[i], steady_seconds());
}

struct devices *devices_create(struct node *node)
{
    static const struct helper_calls calls = {take_reading, end_round};
    struct devices *devices = calloc(1, sizeof *devices);
    bool is_made = devices && (devices->edge = event_new(node->base, -1, 0, on_edge, node));

    for (const struct source *const *source = sources; is_made && *source; source++) {
        struct device_source *self = &devices->sources[devices->count];

        if ((*source)->scope != SCOPE_DEVICE || devices->count == MAX_SOURCES)
            continue;
        self->node = node;
        self->source = *source;
        self->lack = amount_unavailable("the device's driver has not yet answered");
        is_made = (self->helper = helper_create(node->base, *source, &calls, self));
        devices->count++;
    }
    if (is_made)
        return devices;
    devices_destroy(devices);
    return NULL;
}

void devices_destroy(struct devices *devices)
{
    if (!devices)
        return;
    for (size_t i = 0; i < devices->count; i++) {
        helper_destroy(devices->sources[i].helper);
        free(devices->sources[i].setting);
    }
    if (devices->edge)
        event_free(devices->edge);
    free(devices);
}
