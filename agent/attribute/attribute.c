/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/attribute.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/attribute/by_cpu.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_node.h"
#include "agent/attribute/by_socket.h"
#include "agent/attribute/by_step.h"
#include "agent/attribute/cpu_owners.h"
#include "agent/attribute/foreign_work.h"
#include "agent/attribute/suspension.h"
#include "agent/attribute/unowned_load.h"
#include "agent/host/timer.h"
#include "common/clock.h"

/* However many steps start and end, other steps' CPUs are disturbed no more often than this. */
#define NEIGHBOUR_READ_SECONDS 0.1

/* A cgroup's memory takes long to read, so on a node of more steps they take turns. */
#define FULL_READS_PER_SAMPLE 32

#define LAST_READING_SECONDS 1.0
#define PROVING_SECONDS 0.005

/* A caller of attribute_refresh() that waits. */
struct waiter {
    struct waiter *next;
    struct attribution *attribution;
    unsigned which;
    double asked_at;
    struct event *timer;
    attribute_callback *callback;
    void *arg;
};

struct attribution {
    double read_at;
    size_t nsamples;
    struct node_tallies tallies;
    struct waiter *waiters;
    struct event *answered;
};

static void on_answered(evutil_socket_t fd, short what, void *arg);

struct attribution *attribution_create(struct node *node)
{
    struct attribution *attribution = calloc(1, sizeof *attribution);

    if (attribution && (attribution->answered = event_new(node->base, -1, 0, on_answered, node)))
        return attribution;
    free(attribution);
    return NULL;
}

static void unlist(struct waiter *waiter)
{
    struct waiter **link = &waiter->attribution->waiters;

    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    event_free(waiter->timer);
    free(waiter);
}

void attribution_destroy(struct attribution *attribution)
{
    if (!attribution)
        return;
    for (struct waiter *waiter = attribution->waiters, *next; waiter; waiter = next) {
        next = waiter->next;
        unlist(waiter);
    }
    event_free(attribution->answered);
    free(attribution);
}

struct node_tallies *node_tallies(const struct node *node)
{
    return &node->attribution->tallies;
}

void attribute_metered(struct node *node, enum quantity quantity, const struct amount *amount,
                       double seconds)
{
    struct node_tallies *tallies = node_tallies(node);

    tally_add_interval(&tallies->metered[quantity], amount, seconds, quantities[quantity].is_max);
    tally_add_interval(&tallies->recent[quantity], amount, seconds, quantities[quantity].is_max);
}

double attribute_read_at(const struct node *node)
{
    return node->attribution->read_at;
}

static void age_steps(struct node *node, double now)
{
    int64_t wall = epoch_ms();

    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->phase != PHASE_RUNNING)
            continue;
        if (!node->counting)
            step_add_gap(step, step->started_at + step->elapsed, now, SWITCHED_OFF_REASON);
        if (step->use.is_suspended)
            step->suspended += now - step->started_at - step->elapsed;
        step->elapsed = now - step->started_at;
        step->end_ms = wall;
    }
}

/* Read these CPUs, and split the sockets that then have no owned CPU left to read. */
static void read_cpus(struct node *node, hwloc_const_bitmap_t cpus, double now)
{
    age_steps(node, now);
    devices_count_time(node, now);
    if (!node->counting)
        return;
    by_cpu_read(node, cpus, now);
    for (size_t s = 0; s < node->hardware->ndomains; s++) {
        hwloc_const_bitmap_t socket = node->hardware->domains[s].cpuset;

        if (hwloc_bitmap_intersects(cpus, socket) && cpus_are_read(node, socket, now))
            by_socket_split(node, s, now);
    }
    cpus_forget_own_msr_writes(node);
}

static void read_all_cpus(struct node *node, double now)
{
    node->attribution->read_at = now;
    read_cpus(node, hwloc_topology_get_topology_cpuset(node->hardware->topology), now);
}

void attribute_all(struct node *node, double now)
{
    bool checks = node->counting && foreign_work_is_possible(node);
    bool has_times = (checks || (node->counting && unowned_load_is_possible(node))) &&
                     cpus_read_times(node, now);

    if (has_times)
        unowned_load_update(node);
    read_all_cpus(node, now);
    if (has_times)
        foreign_work_add_times(node);
    if (checks)
        foreign_work_check(node, now);
    suspension_mark_unseen_work(node);
}

void attribute_sample(struct node *node, double now)
{
    size_t rounds = 1 + count_steps(node->jobs) / FULL_READS_PER_SAMPLE;
    size_t turn = node->attribution->nsamples++;

    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (node->counting && step->phase == PHASE_RUNNING)
            by_step_sample(step, turn++ % rounds == 0, now);
    }
    attribute_all(node, now);
    by_node_sample(node);
}

void attribute_step(struct node *node, const struct step *step, double now)
{
    if (now - node->attribution->read_at >= NEIGHBOUR_READ_SECONDS)
        read_all_cpus(node, now);
    else
        read_cpus(node, step->placement.reach, now);
    if (step->job->gpus)
        devices_note_edge(node);
    by_node_note_edge(node, now);
}

/* Asks again for what is not yet fresh, if nothing is under way. */
static bool is_fresh(struct node *node, unsigned which, double asked_at)
{
    bool processes =
        !(which & SLOW_PROCESSES) || by_step_scan(node, which & SLOW_ALL_STEPS, asked_at);

    return (!(which & SLOW_DEVICES) || devices_are_read(node, asked_at)) && processes;
}

static void call_back(struct waiter *waiter, bool fresh)
{
    attribute_callback *callback = waiter->callback;
    void *arg = waiter->arg;

    unlist(waiter);
    callback(fresh, arg);
}

static void on_timeout(evutil_socket_t fd, short what, void *waiter)
{
    (void)fd, (void)what;
    call_back(waiter, false);
}

void attribute_refresh(struct node *node, unsigned which, double max_wait,
                       attribute_callback *callback, void *arg)
{
    double now = steady_seconds();

    if (which & SLOW_DEVICES)
        devices_ask(node);
    bool fresh = is_fresh(node, which, now);
    struct waiter *waiter = fresh || max_wait <= 0 ? NULL : malloc(sizeof *waiter);
    struct event *timer = waiter ? evtimer_new(node->base, on_timeout, waiter) : NULL;

    if (!timer) {
        free(waiter);
        callback(fresh, arg);
        return;
    }
    *waiter = (struct waiter){
        node->attribution->waiters, node->attribution, which, now, timer, callback, arg};
    node->attribution->waiters = waiter;
    timer_arm(timer, max_wait);
}

/* A callback may add waiters, so the search starts over after each. */
static void on_answered(evutil_socket_t fd, short what, void *arg)
{
    struct node *node = arg;
    struct waiter *waiter = node->attribution->waiters;

    (void)fd, (void)what;
    while (waiter) {
        if (!is_fresh(node, waiter->which, waiter->asked_at)) {
            waiter = waiter->next;
            continue;
        }
        call_back(waiter, true);
        waiter = node->attribution->waiters;
    }
}

void attribute_note_answer(struct node *node)
{
    if (node->attribution->waiters)
        event_active(node->attribution->answered, EV_TIMEOUT, 0);
}

/* Nothing comes after the last interval to show that a meter stopped in it, unless the node is read
 * until each has moved again or has been found stopped. */
static void prove_meters(struct node *node)
{
    if (!node->counting || !plans_default(node->plans)->has_meters)
        return;
    for (int reads = 0; reads <= COUNTERS_METER_MOVES_WITHIN / PROVING_SECONDS; reads++) {
        usleep((useconds_t)(1e6 * PROVING_SECONDS));
        attribute_all(node, steady_seconds());
        if (!sockets_are_in_doubt(node))
            break;
    }
}

void attribute_finish(struct node *node)
{
    process_scan_await(node->scan, LAST_READING_SECONDS);
    devices_ask(node);
    if (!by_step_scan(node, false, steady_seconds()))
        process_scan_await(node->scan, LAST_READING_SECONDS);
    devices_await(node, LAST_READING_SECONDS);
    attribute_all(node, steady_seconds());
    prove_meters(node);
    by_node_sample(node);
    by_node_await(node, LAST_READING_SECONDS);
    on_answered(-1, 0, node);
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): each call takes its waiter off the list */
    while (node->attribution->waiters)
        call_back(node->attribution->waiters, false);
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
}
