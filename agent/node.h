/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's parts, each of which keeps its state to itself, and how they are set up for this
 * machine and this configuration. */
#ifndef JOBMETER_NODE_H
#define JOBMETER_NODE_H

#include <event2/event.h>

#include "common/config.h"
#include "common/record.h"
#include "libcounters/counters.h"

#define SWITCHED_OFF_REASON "jobmeter was switched off on the node"
#define NO_MEMORY_REASON "jobmeterd is out of memory"

/* What one of the agent's parts may have to make way for, or follow. */
enum node_event {
    NODE_STEP_STARTS,  /* before the step's CPUs are touched */
    NODE_PLANS_GO,     /* before the plans, CPUs and sockets are closed */
    NODE_PLANS_ARRIVE, /* the new ones and their configuration are in place, and count next */
};

struct node {
    const struct config *config;
    struct event_base *base;
    const struct counters_hardware *hardware;
    bool counting;         /* false while the admin's switch is off */
    bool is_self_checking; /* the agent's own known work runs, from which no ledger may learn */
    void (*listener)(enum node_event event, void *arg); /* may be NULL */
    void *listener_arg;
    void (*take_names)(const char *node, const char *cluster, void *arg); /* may be NULL */
    void *take_names_arg;

    struct job_table *jobs;          /* jobs/job_table.h */
    struct plans *plans;             /* sources/plans.h */
    struct inventory *inventory;     /* host/inventory.h */
    struct watch *watch;             /* host/watch.h */
    struct attribution *attribution; /* attribute/attribute.h */
    struct cpus *cpus;               /* attribute/cpu_owners.h */
    struct sockets *sockets;         /* attribute/by_socket.h */
    struct devices *devices;         /* attribute/by_device.h */
    struct node_meters *meters;      /* attribute/by_node.h */
    struct process_scan *scan;       /* host/process_scan.h */
};

static inline void node_announce(const struct node *node, enum node_event event)
{
    if (node->listener)
        node->listener(event, node->listener_arg);
}

/* A plugin has given Slurm's names, either of which may be empty. This may reconfigure the node. */
static inline void node_hear_names(const struct node *node, const char *name, const char *cluster)
{
    if (node->take_names)
        node->take_names(name, cluster, node->take_names_arg);
}

/* The configuration must outlive the node, or last until node_reconfigure succeeds. */
struct node *node_create(const struct config *config, struct event_base *base, struct error *error);
void node_destroy(struct node *node);

/* Look at the hardware and the site's groups afresh. On failure nothing has changed. */
int node_reconfigure(struct node *node, const struct config *config, struct error *error);

/* Look afresh if a CPU or a driver has come or gone since the last call. */
void node_follow_hotplug(struct node *node);

struct origin node_origin(const struct node *node, uint32_t job_id, uint32_t uid, int64_t start_ms);

/* As configured, but short enough for no meter to wrap unseen. */
double node_sample_interval(const struct node *node);

#endif
