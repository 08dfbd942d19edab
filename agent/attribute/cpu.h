/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One CPU's state, for the files of this folder that work on it. */
#ifndef JOBMETER_CPU_H
#define JOBMETER_CPU_H

#include "agent/attribute/cpu_owners.h"

/* Between two readings of the CPUs' times. The kernel counts in hundredths of a second, and is slow
 * to list a large node's CPUs. This is under a second, so that no sample of those that come once a
 * second is passed over. */
#define LEAST_TIMES_SECONDS 0.9

struct owner {
    struct step *step;
    void *counters;          /* of cores_source, if the step is counted by its cgroup on this CPU */
    bool is_top;             /* no step of its job outranks it here */
    bool is_allotted;        /* Slurm gave this CPU to its job */
    double doubtful_seconds; /* of its counts, in which another job may have had its turn */
};

struct cpu {
    int number;
    int socket;        /* -1 if there is no such CPU */
    double core_share; /* 1 over the threads of its core */
    double read_at;
    void *counters;          /* of cores_source */
    const struct plan *plan; /* of those */
    bool is_by_cgroup;
    bool is_vacated; /* the socket's meters have left its counters to a profiler */
    struct owner *owners;
    size_t nowners;
    size_t ntop;

    struct counters_cpu_time times; /* the kernel's, since boot */
    struct counters_cpu_time spent; /* between the last two readings of those */
    const struct job *sole_job;     /* the first since then to own it alone; may have been freed */
    double sole_seconds;            /* for how long it has */
    bool was_free;                  /* ever since then */
    double unowned_load; /* the share of the time before in which it was busy, if it was free */
};

struct cpus {
    struct cpu *all; /* by number */
    int limit;
    double times_at;      /* when the CPUs' times were last read */
    double times_seconds; /* since the reading before */
};

/* The next CPU of the set that the node has, after the given one or from the start for NULL. */
struct cpu *next_cpu(const struct node *node, hwloc_const_bitmap_t set, const struct cpu *cpu);

bool cpu_has_several_jobs(const struct cpu *cpu);

/* Whether a step of the job, or of any job for NULL, runs a profiler that can reach this CPU. */
bool cpu_is_profiled(const struct cpu *cpu, const struct job *job);

#endif
