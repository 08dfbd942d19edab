/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for SCOPE_STEP: what a source says of a step's processes is that step's total. */
#ifndef JOBMETER_BY_STEP_H
#define JOBMETER_BY_STEP_H

#include "agent/host/process_scan.h"
#include "agent/jobs/job_table.h"
#include "agent/node.h"

/* Read the sources of the quantities that have a rate, and find how busy the step has been.
 * Without a cgroup, that goes by the last scan of /proc. */
void by_step_read(struct step *step, double now);

/* Whether its cgroup is frozen, or its first task is stopped and no other is known to work. */
bool by_step_is_stopped(struct step *step, double now);

/* Take a step that ran for suspended from now on, or the reverse. */
void by_step_switch(struct step *step, double now);

/* The same for a sample, and with reads_all the other sources too. */
void by_step_sample(struct step *step, bool reads_all, double now);

/* Read the other sources, for a record. */
void by_step_read_for_record(struct step *step);

/* Read all of them, as the step stops and again at its goodbye. If it has left processes that only
 * a scan can count, its family's missed_survivors is set, which makes its CPU time partial. */
void by_step_read_end(struct step *step, double now);

/* The time as of which the quantities that have a rate are known. */
double by_step_read_until(const struct step *step);

/* Whether only a scan of /proc can tell the step's CPU time. */
bool by_step_needs_scan(const struct step *step);

/* When a young step is next due for a scan, so that a short one is seen for most of its life. Or
 * INFINITY, if the samples are enough. */
double by_step_next_look(const struct node *node);

/* Whether scans take in the step, be it only for its I/O and its threads. */
bool by_step_is_scanned(const struct step *step);

/* Whether every step that needs one, or with for_all every step that is scanned, was in a scan that
 * began at that time or later. If not, and no scan is under way, one begins. */
bool by_step_scan(struct node *node, bool for_all, double since);

/* A scan has come in time to count what a stopped step has left. */
void by_step_found_survivors(struct step *step);

/* The process_scan_callback, whose arg is the node. */
void by_step_take_scan(const struct scanned_family *families, size_t count, double at, void *node);

#endif
