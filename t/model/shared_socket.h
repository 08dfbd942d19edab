/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A modelled socket that a random mix of jobs shares, and that knows what each job truly used.
 * It draws from drand48. */
#ifndef MODEL_SHARED_SOCKET_H
#define MODEL_SHARED_SOCKET_H

#include <stdint.h>

#include "agent/attribute/ledger/ledger.h"
#include "t/model/node/work.h"

#define CORES 64
#define MAX_JOBS 8
#define SAMPLE_SECONDS 10
#define BOOT_SECONDS 300 /* before the first job */

struct range {
    double low, high;
};

/* How the sockets of one world and their programs behave. Each job draws from the ranges. */
struct world {
    const char *name;
    struct range missed;  /* share of the reads that the cores' events do not see */
    struct range written; /* share of the traffic */
    bool write_events;    /* the cores count writes too, and miss some of them */
    bool phases;          /* a job draws from the ranges again every few minutes */
    bool changing_clock;
    bool uneven_static;
};

/* The ledger's constants were chosen on the first, and must never be chosen on the others. */
extern const struct world worlds[];
extern const size_t nworlds;

enum measure {
    ENERGY,
    TRAFFIC,
    NMEASURES,
};

struct job {
    uint32_t id; /* 0 in a free slot */
    const char *kind;
    int cores;
    uint64_t core_mask;
    double start, end;
    struct profile profile;
    double missed_writes;
    double clock; /* the share of the socket's clock that the job runs at */
    double busy;
    struct work done;             /* in the last sample */
    double activity[NACTIVITIES]; /* what its cores counted of that */
    double truth[NMEASURES];      /* since its start */
};

struct socket {
    const struct world *world;
    const struct chip *chip;
    bool full;   /* jobs hold every core */
    bool sleeps; /* it draws less than its static power while nothing runs */
    double static_watts[CORES];
    double now;
    struct job jobs[MAX_JOBS];
};

void socket_init(struct socket *socket, const struct world *world, const struct chip *chip,
                 bool full, bool sleeps);

/* Replace the jobs whose end has come, run for one sample, and return what the meters show. */
struct interval socket_run(struct socket *socket);

#endif
