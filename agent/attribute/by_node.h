/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for SCOPE_NODE: when the node's ports, mounts and power meter are read. node_shares.h
 * says who gets the readings. */
#ifndef JOBMETER_BY_NODE_H
#define JOBMETER_BY_NODE_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

struct node_meters *node_meters_create(struct node *node);
void node_meters_destroy(struct node_meters *meters);

/* Ask for a reading as of the CPUs' last: of every source, or only of those that have not been read
 * since a step started or ended. Nothing waits for the answers. */
void by_node_sample(struct node *node);
void by_node_catch_up(struct node *node);

/* A step starts or ends at that time: ask, as soon as its hook has been answered. */
void by_node_note_edge(struct node *node, double now);

/* Whether a reading that covers that time is on its way, and not overdue. */
bool by_node_is_coming(const struct node *node, double since);

/* Wait for the readings under way, for so many seconds at most. Only for the agent's end. */
void by_node_await(struct node *node, double seconds);

/* A tally of a step that ran from one time until another, as an amount. Any of that time that has
 * not yet been read is missing. */
struct amount by_node_result(const struct node *node, enum quantity quantity, struct tally tally,
                             double from, double until);

/* The CPU time that reading has cost. */
double by_node_cpu_time(const struct node *node);

#endif
