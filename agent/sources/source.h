/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where numbers come from. A source reads one kind of counter, file or library, and never sees a
 * job or a step: its scope picks the rule in agent/attribute/ that shares its readings out.
 * doc/architecture.md shows how to add one. */
#ifndef JOBMETER_AGENT_SOURCE_H
#define JOBMETER_AGENT_SOURCE_H

#include "agent/host/cgroup.h"
#include "agent/host/processes.h"
#include "agent/sources/plans.h"
#include "agent/sources/step_usage.h"
#include "common/gpu/gpus.h"
#include "common/total.h"

#define MAX_NODE_DEVICES 64 /* ports or mounts, of one source */

/* What slurmstepd says of the tasks that it has waited for. */
struct step_end {
    bool is_told;
    bool is_final; /* before that, the times may still be 0 */
    double cpu_time;
    double system_time; /* NAN from a plugin of release 0.1.0 */
    double max_resident;
    uint32_t ntasks;
    bool any_killed;
};

/* A step's memory, and the highest figures that its cgroup has shown, in bytes. */
struct memory_use {
    double level;       /* what it needs now, or last did while it ran; 0 if not known */
    double most_needed; /* anonymous and shared pages */
    double most_other;  /* the page cache and the kernel's own */
    double most_mapped; /* files, which count as a process's resident memory */
    double cgroup_peak; /* of all together; 0 if not known */
    uint32_t nsamples;  /* at which the step's memory was seen, in its cgroup or in /proc */
};

/* The ways to a step's processes. */
struct step_tasks {
    struct cgroup cgroup;
    struct family family; /* as of the last scan of /proc */
    struct step_end end;
    struct memory_use memory;
    bool has_ended;
    struct step_io io;
    struct step_threads threads;
    bool gave_pressure;

    /* Of the step, as it is now. */
    bool is_extern;
    int ncpus;
    double elapsed, cpu_time;
};

/* What a source is opened on. Only the members of its scope are set. */
struct target {
    const struct plan *plan; /* SCOPE_CPU and SCOPE_SOCKET */
    int cpu;
    const char *cgroup; /* if set, count only this cgroup on the CPU */
    size_t socket;
    const char *setting; /* SCOPE_DEVICE: the source's own, from jobmeter.conf */
};

struct device {
    const char *kind, *name, *model;
    struct device_peaks peaks;
    int gpu; /* Slurm's number, or -1 */
    struct gpu_meter meter;
};

/* What was counted since the last reading; or in SCOPE_STEP, since the step began. */
struct reading {
    bit_set set; /* the quantities that amounts has */
    struct amounts amounts;
    struct device device;         /* SCOPE_DEVICE */
    double activity[NACTIVITIES]; /* SCOPE_CPU: what the ledger weighs; NAN if not counted */
    double remote_bytes;          /* SCOPE_CPU: the reads that other packages served */
};

static inline void reading_put(struct reading *reading, enum quantity quantity,
                               struct amount amount)
{
    reading->set |= BIT(quantity);
    reading->amounts.of[quantity] = amount;
}

/* Takes a source's readings: one for each device, and otherwise one. The source fills in reading,
 * which begins empty, and passes it on with sink_flush(). */
struct sink {
    struct reading reading;
    void (*take)(struct sink *sink);

    /* For a slow source: what the round asks for. After a failure its process ends. */
    const void *request;
    bool has_failed;
    struct amount lack;
};

static inline void sink_flush(struct sink *sink)
{
    sink->take(sink);
    sink->reading.set = 0;
    sink->reading.amounts.nextras = 0;
}

struct source {
    const char *name;
    enum scope scope;
    bit_set quantities; /* a plan decides those of SCOPE_CPU and SCOPE_SOCKET */

    /* A source that can wait, or that calls a vendor's library, runs in a process of its own. */
    bool is_slow;

    /* SCOPE_DEVICE: its setting. It is not opened while that is empty. */
    const char *(*setting)(const struct config *config);

    /* SCOPE_NODE, whose sources are all slow: whether the node may have something for it, which
     * must be cheap to tell; what to say if it has not; and the least time between its samples. */
    bool (*is_present)(void);
    const char *absence;
    double least_seconds;

    /* Returns the source's state. If that is NULL, *lack says why, and whether the node has nothing
     * for it to count. A source of SCOPE_STEP keeps no state, so that the checkpoint need not know
     * it: it has neither open nor close, and read is given a struct step_tasks. */
    void *(*open)(const struct target *target, struct amount *lack);
    void (*read)(void *self, struct sink *sink);
    void (*close)(void *self);

    /* If set, a slow source samples between rounds. Returns the seconds until the next call. */
    double (*poll)(void *self);
};

/* All sources, and then NULL. */
extern const struct source *const sources[];

/* Read a source that gives one reading. */
const struct reading *source_read(const struct source *source, void *self, struct sink *sink);

extern const struct source gpus_source;

/* The sources of libcounters, whose state is a struct counter_set. */
extern const struct source cores_source, socket_source;

/* See counters_set_vacate() and counters_set_poll(). */
void socket_source_vacate(void *self, int cpu, bool vacate);
void socket_source_poll(void *self);

#endif
