/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for SCOPE_STEP: what a source says of a step's processes is that step's total. */
#ifndef JOBMETER_BY_STEP_H
#define JOBMETER_BY_STEP_H

#include "agent/host/process_scan.h"
#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* Read the sources of the quantities that have a rate, and find how busy the step has been and
 * whether it is suspended. Without a cgroup, that goes by the last scan of /proc. */
void by_step_read(struct step *step, double now);

/* The same, and the other sources too, which only a record needs. */
void by_step_read_all(struct step *step, double now);

/* Whether only a scan of /proc can tell what the step has used. */
bool by_step_needs_scan(const struct step *step);

/* Whether every such step was in a scan that began at that time or later. If not, and no scan is
 * under way, one begins. */
bool by_step_scan(struct node *node, double since);

/* Whether a step that has just stopped has left processes that only a scan can count. If so, its
 * CPU time is partial until by_step_found_survivors(). */
bool by_step_await_survivors(struct step *step);
void by_step_found_survivors(struct step *step);

/* The process_scan_callback, whose arg is the node. */
void by_step_take_scan(const struct scanned_family *families, size_t count, double at, void *node);

#endif
