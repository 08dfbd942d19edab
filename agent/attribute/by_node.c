/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each source that the node has runs in a helper process of its own, so that a file system or a
 * BMC that hangs costs only its own numbers. It is asked at each sample and as a step starts or
 * ends. A round of readings stands for the time from the last request until its own.
 *
 * What must stay true: all time is either shared out or booked as lost, exactly once. */
#include "agent/attribute/by_node.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/node_shares.h"
#include "agent/host/timer.h"
#include "agent/sources/helper.h"
#include "common/clock.h"

#define MAX_SOURCES 8
#define MAX_RETRY_SECONDS 600

/* So many steps in a row have their edges read at once. Beyond that the sources are read ten times
 * a second, however many start and end. */
#define EDGE_BURST 8
#define EDGE_SECONDS 0.1

struct node_source {
    struct node *node;
    const struct source *source;
    struct helper *helper; /* NULL until the node has something for it */
    bool is_open;
    bool has_devices;
    struct amount lack; /* why it gives nothing */
    double retry_at, retry_delay;

    double read_until; /* all time before this has been shared out */
    double asked_at;   /* the end of the interval that is being read */
    bool asks_again;
    struct power_claims claims;
    struct node_reading readings[MAX_NODE_DEVICES + 1];
    size_t nreadings;
};

struct node_meters {
    struct event *edge;
    double edge_at;
    double budget_at; /* when the edges so far will have been paid for */
    size_t count;
    struct node_source sources[MAX_SOURCES];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): self is the name of a variable */
#define FOR_EACH_SOURCE(self, meters)                                                              \
    for (struct node_source *self = (meters)->sources; self < (meters)->sources + (meters)->count; \
         self++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_power(const struct node_source *self)
{
    return self->source->quantities & BIT(Q_ENERGY_NODE);
}

static bool is_busy(const struct node_source *self)
{
    return self->helper && helper_is_busy(self->helper);
}

static void take_reading(const struct reading *reading, double at, void *arg)
{
    struct node_source *self = arg;
    struct node_reading *kept = &self->readings[self->nreadings];
    const struct device *device = &reading->device;

    (void)at;
    if (self->nreadings > MAX_NODE_DEVICES)
        return;
    *kept = (struct node_reading){device->kind, device->name, .model = device->model};
    for (bit_set left = reading->set; left && kept->count < 2; left &= left - 1) {
        kept->quantities[kept->count] = first_bit(left);
        kept->amounts[kept->count++] = reading->amounts.of[first_bit(left)];
    }
    self->nreadings++;
}

static void take_lack(struct node_source *self)
{
    struct reading reading = {0};

    for (bit_set left = self->source->quantities; left; left &= left - 1)
        reading_put(&reading, first_bit(left), self->lack);
    self->nreadings = 0;
    take_reading(&reading, 0, self);
}

static void share_out(struct node_source *self)
{
    struct node_interval interval = {self->read_until, self->asked_at,
                                     steady_seconds() - self->asked_at};

    if (is_power(self))
        share_power(self->node, &interval, &self->claims, &self->readings[0].amounts[0]);
    else if (interval.until > interval.from)
        share_bytes(self->node, &interval, self->readings, self->nreadings);
    self->read_until = self->asked_at;
    self->nreadings = 0;
}

static void ask(struct node_source *self, double at, bool is_sample);

static void end_round(const struct amount *lack, void *arg)
{
    struct node_source *self = arg;

    self->is_open = !lack;
    self->has_devices = !lack && self->nreadings > 0;
    self->lack = lack ? *lack : amount_not_applicable(self->source->absence);
    self->retry_delay = lack ? fmin(fmax(2 * self->retry_delay, node_sample_interval(self->node)),
                                    MAX_RETRY_SECONDS)
                             : 0;
    self->retry_at = self->asked_at + self->retry_delay;
    if (!self->has_devices)
        take_lack(self);
    share_out(self);
    if (self->asks_again && self->is_open)
        ask(self, self->node->meters->edge_at, false);
    self->asks_again = false;
}

/* Whether to start its helper. If not, lack says why. */
static bool can_start(struct node_source *self, double now)
{
    static const struct helper_calls calls = {take_reading, end_round};

    if (now < self->retry_at)
        return false;
    if (!self->source->is_present()) {
        self->lack = amount_not_applicable(self->source->absence);
        return false;
    }
    self->lack = amount_unavailable("it has not yet been read");
    if (!self->helper)
        self->helper = helper_create(self->node->base, self->source, &calls, self);
    return self->helper;
}

static bool is_switched_on(const struct node_source *self)
{
    const struct config *config = self->node->config;

    return self->node->counting &&
           (is_power(self) ? config->agent_node_power : config->agent_node_traffic);
}

static void switch_off(struct node_source *self)
{
    if (self->helper)
        helper_stop(self->helper);
    self->is_open = self->has_devices = false;
    self->retry_at = self->retry_delay = 0;
    self->lack = amount_not_applicable(self->node->counting ? "it is switched off in jobmeter.conf"
                                                            : SWITCHED_OFF_REASON);
}

/* Only a sample looks for a source that is not open. */
static void ask(struct node_source *self, double at, bool is_sample)
{
    if (!is_switched_on(self))
        switch_off(self);
    if (is_busy(self)) {
        self->asks_again |= !is_sample;
        return;
    }
    if (at <= self->read_until)
        return;
    if (self->read_until == 0)
        self->read_until = at;
    self->asked_at = at;
    if (is_power(self))
        power_claims_take(self->node, &self->claims, self->read_until);
    if (self->is_open || (is_sample && is_switched_on(self) && can_start(self, at))) {
        helper_ask(self->helper, "");
    } else {
        take_lack(self);
        share_out(self);
    }
}

void by_node_sample(struct node *node)
{
    double now = attribute_read_at(node);

    FOR_EACH_SOURCE (self, node->meters) {
        /* An edge that waits for its reading gets this one, so that a step keeps its last bytes. */
        bool is_for_edge =
            self->is_open && !is_power(self) && self->asked_at < node->meters->edge_at;

        if (!self->is_open || now - self->read_until >= self->source->least_seconds)
            ask(self, is_for_edge ? node->meters->edge_at : now, true);
    }
}

void by_node_catch_up(struct node *node)
{
    FOR_EACH_SOURCE (self, node->meters) {
        if (self->asked_at < node->meters->edge_at && !is_busy(self))
            ask(self, attribute_read_at(node), false);
    }
}

/* The node's energy is split by the GPUs' too, which come later than an edge. */
static void on_edge(evutil_socket_t fd, short what, void *arg)
{
    struct node *node = arg;
    struct node_meters *meters = node->meters;
    double now = steady_seconds();

    (void)fd, (void)what;
    meters->budget_at = fmax(meters->budget_at, now - EDGE_BURST * EDGE_SECONDS) + EDGE_SECONDS;
    FOR_EACH_SOURCE (self, meters) {
        if (self->is_open && !(is_power(self) && devices_count(node) > 0))
            ask(self, meters->edge_at, false);
    }
}

void by_node_note_edge(struct node *node, double now)
{
    struct node_meters *meters = node->meters;

    meters->edge_at = now;
    if (meters->budget_at <= now)
        event_active(meters->edge, EV_TIMEOUT, 0);
    else if (!evtimer_pending(meters->edge, NULL))
        timer_arm(meters->edge, meters->budget_at - now);
}

bool by_node_is_coming(const struct node *node, double since)
{
    FOR_EACH_SOURCE (self, node->meters) {
        if (self->is_open && self->read_until < since &&
            (!is_busy(self) || steady_seconds() - self->asked_at < NODE_USEFUL_SECONDS))
            return true;
    }
    return false;
}

void by_node_await(struct node *node, double seconds)
{
    double until = steady_seconds() + seconds;

    FOR_EACH_SOURCE (self, node->meters) {
        if (self->helper)
            helper_await(self->helper, until - steady_seconds());
    }
}

struct amount by_node_result(const struct node *node, enum quantity quantity, struct tally tally,
                             double from, double until)
{
    bool has_devices = false;

    FOR_EACH_SOURCE (self, node->meters) {
        double unread = until - fmax(from, self->read_until);
        struct amount lack = self->lack;

        if (!(self->source->quantities & BIT(quantity)))
            continue;
        if (self->has_devices)
            lack = amount_unavailable("the node's last reading has not come");
        if (unread > 0 || lack.does_not_apply)
            tally_add_interval(&tally, &lack, unread, false);
        has_devices |= self->has_devices;
    }
    if (has_devices && !tally.has_value && !tally.has_loss)
        return amount_of(0, QUALITY_MEASURED);
    return tally_result(&tally);
}

double by_node_cpu_time(const struct node *node)
{
    double seconds = 0;

    FOR_EACH_SOURCE (self, node->meters)
        seconds += self->helper ? helper_cpu_time(self->helper) : 0;
    return seconds;
}

struct node_meters *node_meters_create(struct node *node)
{
    struct node_meters *meters = calloc(1, sizeof *meters);

    if (!meters || !(meters->edge = evtimer_new(node->base, on_edge, node))) {
        free(meters);
        return NULL;
    }
    for (const struct source *const *source = sources; *source; source++) {
        if ((*source)->scope != SCOPE_NODE || meters->count == MAX_SOURCES)
            continue;
        struct node_source *self = &meters->sources[meters->count++];

        self->node = node;
        self->source = *source;
        self->lack = amount_not_applicable((*source)->absence);
    }
    return meters;
}

void node_meters_destroy(struct node_meters *meters)
{
    if (!meters)
        return;
    FOR_EACH_SOURCE (self, meters)
        helper_destroy(self->helper);
    event_free(meters->edge);
    free(meters);
}
