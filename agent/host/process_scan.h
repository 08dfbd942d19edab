/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the steps' processes, on a thread of its own. A step without a cgroup needs all of /proc,
 * which for 12,000 processes takes over 100 ms. */
#ifndef JOBMETER_PROCESS_SCAN_H
#define JOBMETER_PROCESS_SCAN_H

#include <event2/event.h>

#include "agent/host/processes.h"
#include "agent/host/task_usage.h"

/* A family as the scan found it. */
struct scanned_family {
    struct family family; /* only its ids, descendants, orphans, awake and most_anonymous */
    bool is_found;
    char cgroup[512]; /* if set, the folder that lists its processes; then it gets no CPU times */
    double seconds;   /* since its last scan */
    bool wants_memory;
    bool is_skipped; /* it has a cgroup, and the caller knows that nothing in it has changed */
    struct task_usage usage;

    struct step_process *members; /* the scan's own */
    size_t nmembers;
};

/* Called from the event loop, with the families by their slurmstepd's id. The scan began at that
 * time of the steady clock. */
typedef void process_scan_callback(const struct scanned_family *families, size_t count, double at,
                                   void *arg);

/* The thread starts with the first scan. NULL for want of memory or descriptors. */
struct process_scan *process_scan_create(struct event_base *base, process_scan_callback *callback,
                                         void *arg);
void process_scan_destroy(struct process_scan *scan);

/* Begin a scan for these families, which it takes over. It must not be busy. */
int process_scan_begin(struct process_scan *scan, struct scanned_family *families, size_t count);
bool process_scan_is_busy(const struct process_scan *scan);

/* Whether a scan now would keep the scans' cost to a small share of one CPU. */
bool process_scan_has_rested(const struct process_scan *scan, double now);

/* Wait for the scan under way, for so many seconds at most. Only for the agent's end. */
void process_scan_await(struct process_scan *scan, double seconds);

/* The family of that slurmstepd, or NULL. */
const struct scanned_family *scanned_family_of(const struct scanned_family *families, size_t count,
                                               pid_t stepd);

#endif
