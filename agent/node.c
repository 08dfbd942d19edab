/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/node.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_node.h"
#include "agent/attribute/by_socket.h"
#include "agent/attribute/by_step.h"
#include "agent/attribute/cpu_owners.h"
#include "agent/attribute/profiler_yield.h"
#include "agent/host/inventory.h"
#include "agent/host/watch.h"
#include "agent/jobs/job_table.h"
#include "common/clock.h"

/* How long the start waits for the slow sources' first readings. Steps that start meanwhile leave a
 * note, and are measured from then on. */
#define FIRST_READING_SECONDS 1.0

struct origin node_origin(const struct node *node, uint32_t job_id, uint32_t uid, int64_t start_ms)
{
    struct origin origin = {.job_id = job_id, .uid = uid, .start_ms = start_ms};

    snprintf(origin.cluster, sizeof(origin.cluster), "%s", node->config->cluster_name);
    snprintf(origin.node, sizeof(origin.node), "%s", node->config->node);
    return origin;
}

_Static_assert(MAX_SAMPLE_SECONDS <= COUNTERS_READ_INTERVAL, "samples must see each meter wrap");

double node_sample_interval(const struct node *node)
{
    return fmin(fmax(node->config->agent_sample_interval, 0.01), MAX_SAMPLE_SECONDS);
}

/* The parts that depend on the hardware. New ones are made before the old are given up. */
struct machine {
    struct plans *plans;
    struct cpus *cpus;
    struct sockets *sockets;
};

static void machine_close(struct machine *machine)
{
    cpus_destroy(machine->cpus);
    sockets_destroy(machine->sockets);
    plans_destroy(machine->plans);
}

static int machine_open(struct machine *machine, const struct node *node,
                        const struct config *config, struct error *error)
{
    if (!(machine->plans = plans_create(config, error)))
        return -1;
    const struct counters_hardware *hardware = plans_hardware(machine->plans);

    if (!(machine->cpus = cpus_create(hardware)) ||
        !(machine->sockets = sockets_create(hardware)) ||
        job_table_fit_sockets(node->jobs, hardware->ndomains) < 0)
        return fail(error, "out of memory");
    for (const struct step *step = first_step(node->jobs); step; step = step->next)
        plans_get(machine->plans, step->policy.groups);
    return 0;
}

static void start_counting(struct node *node, double now)
{
    sockets_start(node, now);
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        step_set_plan(step, plans_get(node->plans, step->policy.groups));
        step->is_unrecorded &= !node->counting;
    }
    cpus_start(node, now);
}

static void mark_pause(struct node *node, double since)
{
    double now = steady_seconds();

    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->is_placed)
            step_add_gap(step, since, now,
                         "jobmeterd was reloaded, or the node's CPUs or drivers changed, while the "
                         "step ran");
    }
}

static void reopen_watch(struct node *node)
{
    bool was_logged = node->watch && watch_perf_problem(node->watch);

    watch_destroy(node->watch);
    node->watch = NULL;
    if (node->counting && plans_default(node->plans)->counts)
        node->watch = watch_create(node->base, node->hardware, yield_to_profiler, node);
    if (!was_logged && node->watch && watch_perf_problem(node->watch))
        log_line("only --jobmeter=off frees the counters for a job's own perf or PAPI: %s",
                 watch_perf_problem(node->watch));
}

int node_reconfigure(struct node *node, const struct config *config, struct error *error)
{
    struct machine old = {node->plans, node->cpus, node->sockets}, new = {0};

    if (machine_open(&new, node, config, error) < 0) {
        machine_close(&new);
        return -1;
    }
    node_announce(node, NODE_PLANS_GO);
    double now = steady_seconds();
    if (old.plans)
        attribute_sample(node, now);
    double paused_at = steady_seconds();

    sockets_inherit(new.sockets, old.sockets);
    machine_close(&old);
    node->config = config;
    node->plans = new.plans;
    node->hardware = plans_hardware(new.plans);
    node->cpus = new.cpus;
    node->sockets = new.sockets;
    node->counting = config->agent_enabled;
    node_announce(node, NODE_PLANS_ARRIVE);
    start_counting(node, now);
    mark_pause(node, paused_at);

    /* The watch and the devices are slow to close and open, so the counters come first. */
    reopen_watch(node);
    if (old.plans)
        devices_reconfigure(node);
    attribute_all(node, now);
    by_node_sample(node);
    return 0;
}

void node_follow_hotplug(struct node *node)
{
    struct error error;

    /* Plans that allow for the NMI watchdog also fit without it, so a prolog and an epilog that
     * turn it off and on do not cost each job a pause. */
    if (!inventory_update(node->inventory) &&
        (!node->inventory->has_watchdog || node->hardware->nmi_watchdog))
        return;
    for (struct step *step = first_step(node->jobs); step; step = step->next)
        step->lost_cpu |= step->is_placed &&
                          hwloc_bitmap_intersects(step->placement.reach, node->inventory->lost);
    if (node_reconfigure(node, node->config, &error) < 0)
        log_line("the CPUs or drivers have changed, but are counted as before: %s", error.text);
    else
        log_line("the CPUs or drivers have changed: there are now %zu CPUs", node->hardware->ncpus);
}

static int open_parts(struct node *node, const struct config *config, struct error *error)
{
    if (!(node->jobs = job_table_create()) || !(node->attribution = attribution_create(node)) ||
        !(node->inventory = calloc(1, sizeof *node->inventory)) ||
        !(node->devices = devices_create(node)) || !(node->meters = node_meters_create(node)) ||
        !(node->scan = process_scan_create(node->base, by_step_take_scan, node)))
        return fail(error, "out of memory or descriptors");
    inventory_update(node->inventory);
    node->config = config;
    node->counting = config->agent_enabled;
    devices_reconfigure(node);
    devices_await(node, FIRST_READING_SECONDS);
    *node_tallies(node) = (struct node_tallies){0};
    return node_reconfigure(node, config, error);
}

struct node *node_create(const struct config *config, struct event_base *base, struct error *error)
{
    struct node *node = calloc(1, sizeof(*node));

    if (!node) {
        fail(error, "out of memory");
        return NULL;
    }
    node->base = base;
    if (open_parts(node, config, error) == 0)
        return node;
    node_destroy(node);
    return NULL;
}

void node_destroy(struct node *node)
{
    if (!node)
        return;
    watch_destroy(node->watch);
    attribution_destroy(node->attribution);
    process_scan_destroy(node->scan);
    devices_destroy(node->devices);
    node_meters_destroy(node->meters);
    machine_close(&(struct machine){node->plans, node->cpus, node->sockets});
    job_table_destroy(node->jobs);
    if (node->inventory)
        inventory_release(node->inventory);
    free(node->inventory);
    free(node);
}
