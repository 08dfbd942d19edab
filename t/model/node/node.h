/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A modelled node's state: one file in its folder, mapped by every process that takes part.
 * Nothing runs in the background. Whoever looks at the node first brings it up to date. */
#ifndef MODEL_NODE_H
#define MODEL_NODE_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

#include "t/model/node/switches.h"
#include "t/model/node/work.h"

#define NODE_FILE "model.state"
#define MAX_CPUS CPU_SETSIZE
#define SENSOR_SECONDS 0.05
#define MAX_DOMAINS 16
#define MAX_TASKS 4096
#define MAX_ACTIVITIES 2048
#define GENERAL_COUNTERS 8
#define FIXED_COUNTERS 4
#define DF_COUNTERS 16
#define UMC_COUNTERS 48

/* A counter as MSRs show it. */
struct counter {
    uint64_t control;
    double value;
    double seen; /* its event's total when value was brought up to date */
};

struct cpu {
    bool present;
    int core_id;
    int package_id;
    int die_id;
    int domain;
    int siblings;     /* CPUs of its core, itself included */
    unsigned unplugs; /* times that it went offline */
    int load;         /* activities that take turns on it */
    struct work done;
    struct counter general[GENERAL_COUNTERS];
    struct counter fixed[FIXED_COUNTERS];
    uint64_t fixed_control;
    uint64_t global_control;
    uint64_t offcore[2];
};

/* Cores that share memory controllers and an energy meter: a socket, an Intel die, or a CMG. */
struct domain {
    int package_id;
    int die_id;
    double cores;
    double read, written;               /* bytes of its memory */
    double remote_read, remote_written; /* the part of those that other sockets asked for */
    double package_joules, dram_joules;
    double stuck_package, stuck_dram; /* what dead meters show */
    double watts;                     /* of the package, now */
    double recent_watts;              /* averaged, as a power sensor shows them */
    struct counter df[DF_COUNTERS];
    struct counter umc[UMC_COUNTERS];
};

/* A slot in the table of tasks, which may since have gone to another process. */
struct task_ref {
    int slot;
    unsigned serial; /* 0: none */
};

/* When slurmstepd launched a task, and for what. A batch step's number is -1. */
struct launch {
    long job, restarts, step;
    double time;
};

/* A process. It stays in the table after its end until the slot is needed. */
struct task {
    unsigned serial;
    unsigned long long started; /* tells two processes with one pid apart */
    struct task_ref parent;
    cpu_set_t cpus;
    bool launched;           /* by slurmstepd, as a task of its step */
    bool counted;            /* its real CPU time, and its descendants', is scalar work */
    bool observer;           /* only its descendants' is */
    bool is_idle_priority;   /* it asked for that */
    bool workload;           /* its own real CPU time never is */
    double own_real;         /* real CPU seconds that have been seen */
    double tree_real;        /* the same, with its descendants */
    double own_pretended;    /* CPU seconds of its activities */
    double tree_pretended;   /* the same, with its descendants */
    double waited_pretended; /* those of the children that it has waited for, and of theirs */
    double tree_halted;      /* seconds for which its descendants' workloads stood still */
    struct launch launch;
    struct work own;
    struct work tree;
};

/* One thread of a workload. */
struct activity {
    struct task_ref task;
    int cpu;
    bool idle;
    struct work rate;
    double seconds_left; /* of work, if it has the CPU to itself */
    double seconds_done;
    double ended; /* when the last of that was done */
    double lease; /* it stands still after this time, so a killed or stopped workload does too */
};

struct node {
    pthread_mutex_t lock;
    int chip;
    struct switches switches;
    int ncpus; /* the highest id and one */
    int ndomains;
    double born;           /* real time */
    double skipped;        /* modelled time runs this far ahead */
    double calm_until;     /* no skipping before this time, so that steps can start and end */
    double now;            /* modelled seconds since creation, as of the last update */
    double polled;         /* when real CPU times were last looked at */
    bool sampled;          /* someone who reads counters has waited with a timeout */
    unsigned opens;        /* of events that count instructions */
    unsigned reservations; /* times that the kernel set its sampling buffers up on every CPU */
    unsigned modest_runs;  /* of known work, at idle priority and with at most 512 MiB */
    unsigned other_runs;
    unsigned long long reads; /* of counters and meters */
    struct work scalar_rate;
    struct domain domains[MAX_DOMAINS];
    struct cpu cpus[MAX_CPUS];
    int nactivities;
    struct activity activities[MAX_ACTIVITIES];
    unsigned task_serial;
    pid_t pids[MAX_TASKS];
    bool alive[MAX_TASKS];
    struct task tasks[MAX_TASKS];
};

/* Map the state in that folder. NULL with errno if it cannot be. */
struct node *node_attach(const char *folder);

/* The modelled time. It and node_chip() need no lock; all else here and in tasks.h does. */
double node_time(const struct node *node);
const struct chip *node_chip(const struct node *node);

/* Locking brings the node up to date, give or take a tenth of a millisecond. */
void node_lock(struct node *node);
void node_unlock(struct node *node);

/* Bring it exactly up to date. */
void node_advance(struct node *node);

/* Let that much time pass at once. */
void node_jump(struct node *node, double seconds);

/* If workloads run, let time jump towards the deadline, but not past the end of one. */
void node_skip(struct node *node, double deadline);

/* Book that many seconds of work at the rate to a CPU and its domain. */
void node_credit(struct node *node, int cpu, const struct work *rate, double seconds);

bool node_cpu_online(const struct node *node, int cpu);
bool node_has_smt(const struct node *node);
bool node_has_watchdog(const struct node *node);

/* The first CPU that is online in a die of a package, or -1. */
int node_die_cpu(const struct node *node, int package_id, int die_id);

/* The CPU through which a domain's PMUs are reached: its first that is online. */
int node_domain_cpu(const struct node *node, int domain);

#endif
