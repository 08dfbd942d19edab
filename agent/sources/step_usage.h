/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the scans of a step's processes have added up to, for the sources to read. Plain data. */
#ifndef JOBMETER_STEP_USAGE_H
#define JOBMETER_STEP_USAGE_H

#include "agent/host/task_usage.h"
#include "common/amount.h"

struct step_io {
    bool is_read;
    struct task_usage last;
    struct io_bytes ended_orphans; /* as last seen: an orphan takes its bytes with it */
    bool has_survivors;            /* some processes outlived the tasks, and no scan came in time */
};

/* Not in the checkpoint: an agent's first scan finds what the living threads have done so far. */
struct step_threads {
    double scanned_at;
    struct thread_times sum;
    double seconds; /* the weight of the scans that found threads */
    double stalled; /* the part of that for which they waited for I/O */
};

struct step_tasks;

/* Take a scan of a running step, so many seconds after the last. */
void step_usage_take_scan(struct step_tasks *tasks, const struct task_usage *found, double seconds,
                          bool is_suspended);

/* None of its processes has run or waited for I/O in so many seconds since the last scan. */
void step_usage_take_rest(struct step_tasks *tasks, double seconds);

/* The tasks have just ended, and slurmstepd has their bytes. */
void step_usage_take_end(struct step_tasks *tasks);

/* Take a scan that came after that, for the processes that outlived them. */
void step_usage_take_survivors(struct step_tasks *tasks, const struct task_usage *found);

/* Why no scan has found a thread. */
struct amount step_threads_lack(const struct step_tasks *tasks);

#endif
