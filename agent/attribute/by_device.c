/* SPDX-License-Identifier: GPL-2.0-or-later */
/* GPUs are read in a helper process, at each sample and just after a step that has one starts or
 * ends. This file decides when to ask, and for which. gpu_holders.c shares the readings out, and
 * idle_gpus.c stands in for those of the cards that no job holds.
 *
 * What must stay true:
 *
 * - A card stays open only while a job that has one of its GPUs runs a step here.
 * - All time before read_until has been shared out, estimated or given up for lost, exactly once.
 * - A driver that fails is asked less and less often, until a job gets a further GPU. */
#include "agent/attribute/by_device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_socket.h"
#include "agent/attribute/gpu_holders.h"
#include "agent/attribute/idle_gpus.h"
#include "agent/sources/helper.h"
#include "common/clock.h"

#define MAX_RETRY_SECONDS 600

/* The helper stays so long without a GPU, since a further step may follow. */
#define LINGER_SECONDS 2.0

#define CPU_CARRY 0.1 /* the most that is carried on, as a share of an interval */

struct known_card {
    double read_at; /* 0 if there is no such card */
    struct card_account account;
    size_t ngpus;
    double cpu_joules; /* in its meter, and not yet taken off */

    /* In this round. */
    bool is_listed;
    double from;
    bool is_bridged;
    struct amount bridged;
    double own_part; /* of its meter, without the CPU package; NAN if not known */
};

struct devices {
    struct node *node;
    struct event *edge;
    struct helper *helper;
    char *setting; /* NULL while it is switched off */
    bool is_open;
    struct amount lack; /* why not */
    double retry_at, retry_delay;
    bool is_off; /* with the whole agent, whose absence the steps have as a gap */

    struct gpu_request request; /* the last */
    uint64_t seen_gpus;         /* those that jobs had when it was last looked at */
    double read_until;
    double timed_until;   /* for gpu_time */
    uint64_t listed_gpus; /* in this round */
    /* Steps held these GPUs until then, and were forgotten before that time was read. */
    uint64_t forgotten_gpus;
    double forgotten_until;
    struct known_card *cards;
    size_t ncards;
};

static void share_out(const struct devices *self, struct holding holding)
{
    holding.is_lost = holding.gpu >= 0 && (self->forgotten_gpus >> holding.gpu & 1) &&
                      holding.from < self->forgotten_until;
    holders_share_out(self->node, &holding);
}

static struct known_card *find_card(struct devices *self, int index)
{
    size_t count = (size_t)index + 1;
    struct known_card *more;

    if (index < 0 || index >= MAX_GPUS)
        return NULL;
    if (count > self->ncards) {
        if (!(more = reallocarray(self->cards, count, sizeof *more)))
            return NULL;
        memset(more + self->ncards, 0, (count - self->ncards) * sizeof *more);
        self->cards = more;
        self->ncards = count;
    }
    return &self->cards[index];
}

/* An MI300A's meter covers its CPU package, whose energy is counted already. The two meters do not
 * move at the same moments, so what one interval cannot bear is taken off the next. */
static double part_without_cpu(struct node *node, struct known_card *card,
                               const struct reading *reading)
{
    const struct gpu_meter *meter = &reading->device.meter;
    const struct amount *energy = &reading->amounts.of[Q_ENERGY_GPU];

    /* It is read at each sample, as the package is. */
    card->account.due_at = card->read_at;
    if (!node->sockets)
        return NAN;
    hwloc_topology_t topology = node->hardware->topology;
    hwloc_obj_t near = hwloc_get_numanode_obj_by_os_index(topology, (unsigned)meter->numa_node);

    if (!near && hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE) == 1)
        near = hwloc_get_root_obj(topology);
    if (!near)
        return NAN;
    attribute_all(node, steady_seconds());
    card->cpu_joules += sockets_take_joules(node, near->cpuset);
    if (card->is_bridged)
        energy = &card->bridged;
    double all =
        amount_has_value(energy) ? energy->value / (card->is_bridged ? 1 : meter->share) : 0;
    double taken = fmin(all, card->cpu_joules);

    card->cpu_joules = all > 0 ? fmin(card->cpu_joules - taken, CPU_CARRY * all) : 0;
    return all > 0 ? 1 - taken / all : 1;
}

/* The round's first reading of a card begins the interval that all its GPUs have. */
static void list_card(struct devices *self, struct known_card *card, const struct reading *reading,
                      double at)
{
    struct node_tallies *tallies = node_tallies(self->node);

    card->is_listed = true;
    card->ngpus = 0;
    card->from = card->read_at > 0 ? card->read_at : self->read_until;
    card->read_at = fmax(at, card->from);
    card->is_bridged =
        card_settle(&card->account, &reading->device.meter, &reading->amounts.of[Q_ENERGY_GPU],
                    reading->set & GPU_WORK, card->from, card->read_at, &card->bridged);
    if (reading->device.meter.includes_cpu)
        card->own_part = part_without_cpu(self->node, card, reading);
    /* It is of the past, so no live rate has it. */
    struct amount owed = amount_of(card_take_owed(&card->account), QUALITY_ESTIMATED);

    if (owed.value > 0) {
        tally_add_interval(&tallies->idle[Q_ENERGY_GPU], &owed, 0, false);
        tally_add_interval(&tallies->metered[Q_ENERGY_GPU], &owed, 0, false);
    }
}

static void leave_out_cpu(struct amount *energy, double own_part)
{
    if (isnan(own_part)) {
        *energy = amount_unavailable("the GPU's meter covers a CPU too, and it is not known which");
        return;
    }
    energy->value *= own_part;
    amount_weaken(energy, QUALITY_ESTIMATED, NULL);
}

static void take_reading(const struct reading *given, double at, void *arg)
{
    struct devices *self = arg;
    const struct device *device = &given->device;
    struct known_card *card = find_card(self, device->meter.card);
    struct reading reading = *given;
    double share = device->meter.share;

    if (!card || !(given->set & BIT(Q_ENERGY_GPU)))
        return;
    if (!card->is_listed)
        list_card(self, card, given, at);
    card->ngpus++;
    if (card->is_bridged)
        reading.amounts.of[Q_ENERGY_GPU] =
            amount_share(&card->bridged, card->bridged.value * share, share == 1, share == 1);
    if (device->meter.includes_cpu)
        leave_out_cpu(&reading.amounts.of[Q_ENERGY_GPU], card->own_part);
    for (bit_set left = reading.set; left; left &= left - 1)
        attribute_metered(self->node, first_bit(left), &reading.amounts.of[first_bit(left)],
                          card->read_at - card->from);
    if (device->gpu >= 0)
        self->listed_gpus |= UINT64_C(1) << device->gpu;
    /* No program starts its first kernel as soon as a closed card takes to open. */
    double exact_seconds = card->is_bridged ? GPU_LEAD_SECONDS : DEVICE_EXACT_SECONDS;
    const struct amount *idle = &card->account.watts;

    share_out(self,
              (struct holding){&reading, device->gpu, card->from, card->read_at, exact_seconds,
                               .idle_watts = amount_has_value(idle) ? idle->value * share : NAN});
}

/* The steps that hold a GPU outside the set have missed the time from read_until until then. */
static void miss_gpus(struct devices *self, uint64_t except, const char *reason, double until)
{
    struct reading reading;
    uint64_t held = 0;

    for (const struct step *step = first_step(self->node->jobs); step; step = step->next)
        held |= step->gpus & ~except;
    if (!held)
        return;
    reading = (struct reading){0};
    for (bit_set left = gpus_source.quantities; left; left &= left - 1)
        reading_put(&reading, first_bit(left), amount_unavailable(reason));
    for (; held; held &= held - 1)
        share_out(self, (struct holding){&reading, (int)first_bit(held), self->read_until, until,
                                         DEVICE_EXACT_SECONDS, .idle_watts = NAN});
}

static void book_idle(struct devices *self, const struct amount *energy, double seconds)
{
    attribute_metered(self->node, Q_ENERGY_GPU, energy, seconds);
    tally_add_interval(&node_tallies(self->node)->idle[Q_ENERGY_GPU], energy, seconds, false);
}

static void miss_all(struct devices *self, double until)
{
    if (!self->is_off)
        miss_gpus(self, 0, self->lack.reason, until);
    book_idle(self, &self->lack, until - self->read_until);
    for (bit_set left = self->lack.does_not_apply ? 0 : GPU_WORK; left; left &= left - 1)
        attribute_metered(self->node, first_bit(left), &self->lack, until - self->read_until);
    self->read_until = until;
}

/* Account for the time until then of whatever this round has not read. */
static void cover_unread(struct devices *self, double until)
{
    miss_gpus(self, self->listed_gpus, "Slurm gave the step a GPU that its driver does not list",
              until);
    for (struct known_card *card = self->cards; card < self->cards + self->ncards; card++) {
        /* A card that was asked for and has not come is gone. */
        if (until > card->account.due_at + IDLE_READING_SECONDS)
            *card = (struct known_card){0};
        if (card->read_at > 0 && !card->is_listed && until > card->read_at) {
            struct amount energy = card_estimate(&card->account, until - card->read_at);

            book_idle(self, &energy, (until - card->read_at) * (double)card->ngpus);
            card->read_at = until;
        }
        card->is_listed = false;
    }
    self->read_until = until;
}

static void forget_cards(struct devices *self)
{
    self->ncards = 0;
    self->request.kept = 0;
}

static void end_round(const struct amount *lack, void *arg)
{
    struct devices *self = arg;
    double until = helper_asked_at(self->helper);

    if ((self->is_open = !lack)) {
        cover_unread(self, until);
        self->retry_delay = 0;
    } else {
        self->lack = *lack;
        forget_cards(self);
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

static void make_request(struct devices *self, double now)
{
    struct gpu_request *request = &self->request;
    uint64_t followed = request->kept;

    request->wanted = request->kept = 0;
    request->since = now;
    for (const struct step *step = first_step(self->node->jobs); step; step = step->next) {
        if (step->phase == PHASE_RUNNING)
            request->kept |= step->job->gpus;
        else if (step->stopped_at <= self->read_until)
            continue;
        request->wanted |= step->gpus;
        if (step->gpus & ~followed)
            request->since = fmin(request->since, fmax(step->gpus_from, self->read_until));
    }
    request->wanted |= request->kept | followed;
    request->wants_all = false;
    for (struct known_card *card = self->cards; card < self->cards + self->ncards; card++)
        request->wants_all |= card->read_at > 0 && now >= card->account.due_at;
}

static void ask_helper(struct devices *self)
{
    snprintf(self->request.site_dir, sizeof self->request.site_dir, "%s",
             self->node->config->counters_site_dir);
    helper_set_request(self->helper, &self->request, sizeof self->request);
    helper_ask(self->helper, self->setting);
}

/* A driver may come later, so a node that seemed to have no GPU looks again once a job has one. */
static bool may_retry(struct devices *self, double now)
{
    uint64_t wanted = self->request.wanted;

    if (wanted & ~self->seen_gpus)
        self->retry_at = self->retry_delay = 0;
    return now >= self->retry_at && (wanted || !self->lack.does_not_apply);
}

void devices_ask(struct node *node)
{
    struct devices *self = node->devices;
    const struct gpu_request *request = &self->request;
    double now = steady_seconds();
    bool is_busy = helper_is_busy(self->helper);

    make_request(self, now);
    uint64_t kept = request->kept;

    if (!self->is_open && !is_busy && !(self->setting && may_retry(self, now))) {
        forget_cards(self);
        miss_all(self, now);
    } else if (!self->is_open || is_busy || request->wanted || request->wants_all) {
        ask_helper(self);
    } else {
        cover_unread(self, now);
        if (now - helper_asked_at(self->helper) >= LINGER_SECONDS)
            helper_stop(self->helper);
    }
    self->seen_gpus = kept;
}

static void on_edge(evutil_socket_t fd, short what, void *node)
{
    (void)fd, (void)what;
    devices_ask(node);
}

void devices_note_edge(struct node *node)
{
    event_active(node->devices->edge, EV_TIMEOUT, 0);
}

void devices_count_time(struct node *node, double now)
{
    struct devices *self = node->devices;

    if (node->counting && now > self->timed_until)
        holders_count_time(node, self->timed_until, now);
    self->timed_until = fmax(self->timed_until, now);
}

struct gpu_file *devices_files(const struct node *node)
{
    return node->devices->request.files;
}

void devices_forget_step(struct node *node, const struct step *step)
{
    struct devices *self = node->devices;

    if (step->gpus && self->read_until < step->stopped_at) {
        self->forgotten_gpus |= step->gpus;
        self->forgotten_until = fmax(self->forgotten_until, step->stopped_at);
    }
}

double devices_read_until(const struct node *node)
{
    return node->devices->read_until;
}

bool devices_are_read(const struct node *node, double since)
{
    return devices_read_until(node) >= since;
}

void devices_await(struct node *node, double seconds)
{
    helper_await(node->devices->helper, seconds);
}

struct amount devices_result(const struct node *node, struct tally tally, size_t count, double from,
                             double until)
{
    const struct devices *self = node->devices;
    double unread = until - fmax(from, self->read_until);
    bool is_negligible =
        self->is_open ? unread <= DEVICE_EXACT_SECONDS && !tally_is_empty(&tally) : tally.has_loss;

    if (unread > 0 && !is_negligible) {
        struct amount lack =
            self->is_open ? amount_unavailable("the device's driver does not answer") : self->lack;

        tally_add_interval(&tally, &lack, unread * fmax(1, (double)count), false);
    }
    return tally_is_empty(&tally) ? amount_of(0, QUALITY_MEASURED) : tally_result(&tally);
}

size_t devices_count(const struct node *node)
{
    size_t count = 0;

    for (size_t i = 0; i < node->devices->ncards; i++)
        count += node->devices->cards[i].ngpus;
    return count;
}

double devices_cpu_time(const struct node *node)
{
    return helper_cpu_time(node->devices->helper);
}

void devices_reconfigure(struct node *node)
{
    struct devices *self = node->devices;
    const char *setting = node->counting ? gpus_source.setting(node->config) : "";
    double now = steady_seconds();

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
    self->is_off = !node->counting;
    forget_cards(self);
    self->read_until = now;
    self->retry_delay = 0;
    make_request(self, now);
    if (self->setting)
        ask_helper(self);
    else
        self->lack = amount_not_applicable(node->counting ? "it is switched off in jobmeter.conf"
                                                          : SWITCHED_OFF_REASON);
}

struct devices *devices_create(struct node *node)
{
    static const struct helper_calls calls = {take_reading, end_round};
    struct devices *self = calloc(1, sizeof *self);

    if (self && (self->edge = event_new(node->base, -1, 0, on_edge, node)) &&
        (self->helper = helper_create(node->base, &gpus_source, &calls, self))) {
        self->node = node;
        self->lack = amount_unavailable("the device's driver has not yet answered");
        return self;
    }
    devices_destroy(self);
    return NULL;
}

void devices_destroy(struct devices *self)
{
    if (!self)
        return;
    helper_destroy(self->helper);
    if (self->edge)
        event_free(self->edge);
    free(self->setting);
    free(self->cards);
    free(self);
}
