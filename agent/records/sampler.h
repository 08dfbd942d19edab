/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's timers: when the whole node is read, and the publisher called. */
#ifndef JOBMETER_SAMPLER_H
#define JOBMETER_SAMPLER_H

#include "agent/attribute/attribute.h"
#include "agent/delivery/delivery.h"
#include "agent/jobs/step.h"
#include "agent/node.h"

/* Sends the node's first report and starts sampling. NULL for want of memory. */
struct sampler *sampler_create(struct node *node, struct delivery *delivery);

/* Takes a last sample, and hands everything over. */
void sampler_destroy(struct sampler *sampler);

/* A step has started or ended. It is reported shortly, together with any that follow. */
void sampler_note_change(struct sampler *sampler);

/* For a change of configuration, in this order: read the slow sources and call back; sample and
 * report; and after the change go on at the new intervals. */
void sampler_refresh(struct sampler *sampler, attribute_callback *callback, void *arg);
void sampler_report(struct sampler *sampler);
void sampler_restart(struct sampler *sampler);

/* Add CPU time that the agent has spent on this step alone to its agent_time. */
void sampler_charge(struct sampler *sampler, struct step *step, double seconds);

/* Over the last sample; NAN if not known. */
double sampler_node_watts(const struct sampler *sampler);

#endif
