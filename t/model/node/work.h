/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a modelled core does when it runs a kind of program, and the power that takes. */
#ifndef MODEL_WORK_H
#define MODEL_WORK_H

#include "t/model/node/chip.h"

enum width {
    SCALAR,
    V128,
    V256,
    V512,
    SVE,
    NWIDTHS,
};

enum precision {
    DOUBLE,
    SINGLE,
};

/* All that events and meters can observe. */
enum signal {
    S_SECONDS, /* busy */
    S_CYCLES,
    S_INSTRUCTIONS,
    S_BRANCHES,
    S_BRANCH_MISSES,
    S_L1_FILL,
    S_L1_WRITEBACK,
    S_CODE_FILL,
    S_L2_FILL,
    S_L2_DEMAND, /* the part of S_L2_FILL that its prefetcher did not ask for */
    S_L2_WRITEBACK,
    S_READ,
    S_WRITE,
    S_REMOTE_READ, /* the part of S_READ that another socket's memory serves */
    S_REMOTE_WRITE,
    S_SEEN_LOCAL, /* reads that the core's own events see: some prefetches escape them */
    S_SEEN_REMOTE,
    S_PREFETCHED, /* the part of those two that the L2 prefetched, so that the L1 found it there */
    S_AMX_CYCLES,
    S_HALF_INSTRUCTIONS, /* on 512 bits, with an FMA counted twice */
    S_CORE_JOULES,       /* dynamic energy only */
    S_DRAM_JOULES,
    S_FLOP, /* one for each width and precision */
    NSIGNALS = S_FLOP + 2 * NWIDTHS,
};

#define S_FLOP_OF(width, precision) (S_FLOP + 2 * (width) + (precision))

/* Amounts, or amounts a second. */
struct work {
    double of[NSIGNALS];
};

struct profile {
    const char *name;
    double ipc;
    double scalar;       /* double-precision scalar FLOP per cycle */
    double vector;       /* share of the peak, done with the widest vectors */
    double every_width;  /* share of the peak, spread unevenly over all widths and precisions */
    double bandwidth;    /* share of the core's part of the socket's bandwidth */
    double written;      /* share of the traffic */
    double remote;       /* share of the traffic */
    double missed;       /* share of the reads that the core's events do not see */
    double prefetched;   /* share of the other reads that the L2 prefetches */
    double amx;          /* share of the cycles in which the matrix unit works */
    double half;         /* half-precision instructions per cycle */
    double power_factor; /* 0 stands for 1; no event shows it */
};

/* dgemm, stream, scalar, mixed, or NULL. */
const struct profile *profile_find(const char *name);

/* What a core does in a second of it, without energy. */
struct work work_of_profile(const struct chip *chip, const struct profile *profile);

/* Set the energy signals of a core's second from its other signals. The law is not linear. */
void work_set_power(struct work *rate, const struct chip *chip, double factor);

/* Both of those together. */
struct work work_rate(const struct chip *chip, const struct profile *profile);

/* Power that is drawn whatever runs, for each core of a socket. */
#define STATIC_PACKAGE_WATTS 3.2
#define STATIC_DRAM_WATTS 0.45

/* The share of its static power that a socket draws when it can sleep and nothing runs. */
#define SLEEPING_SHARE 0.6

void work_add(struct work *sum, const struct work *part, double times);
double work_flops(const struct work *work, enum precision precision);

/* Those of the matrix unit and in half precision. */
double work_other_flops(const struct work *work);

/* FLOP in one instruction that is not an FMA; 0 if the chip lacks that width. */
int work_lanes(const struct chip *chip, enum width width, enum precision precision);

#endif
