/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A perf event, and how events share a PMU's counters. */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "t/model/node/pmus.h"
#include "t/model/preload/preload.h"

/* Events that compete: those of one process on one PMU and one CPU or task. */
struct context {
    struct context *next;
    const struct pmu *pmu;
    int cpu;              /* -1: wherever the task runs */
    struct task_ref task; /* none: whatever runs on the CPU */
    struct event *leaders;
    long long hog; /* the switches as they were when the shares were worked out */
    bool watchdog;
};

struct event {
    struct device device;
    struct perf_event_attr attr;
    const struct pmu *pmu;
    uint64_t config; /* with a generic event turned into the PMU's own */
    uint64_t id;
    struct context *context;
    struct event *leader;
    struct event *next_member;
    struct event *next_leader;
    bool enabled;
    bool miscounts;
    bool children_only;
    clockid_t thread_clock; /* where it follows one thread of this process; else 0 */
    unsigned unplugs;       /* of its CPU, when it was opened */
    double share;           /* of a leader: the part of the time that its group has counters */
    double blind_share;     /* the part of the time that it has a counter that cannot count it */
    double seen_count, seen_time;
    double value, time_enabled, time_running;
};

/* Whether a group would fit if it had the PMU to itself. */
bool group_fits(const struct event *leader);

/* Work out each group's share, as the kernel's rotation would give it. */
void context_schedule(struct context *context);

/* Add what has happened since the last call to the value and times of each event of a group. */
void group_update(struct event *leader);

/* Make an event's next update start from now. */
void event_rebase(struct event *event);

/* Its CPU has been offline since it was opened, which freezes it for good. */
bool event_is_unplugged(const struct event *event);

#endif
