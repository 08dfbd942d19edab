/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "jobmeter verify" and the agent's self-check share: the words of the program that does known
 * work (cli/hardware/kernels/main.c), and how far a count may be from that work. */
#ifndef JOBMETER_KNOWN_WORK_H
#define JOBMETER_KNOWN_WORK_H

#include <hwloc.h>

#include "common/quantity.h"

#define MAX_KERNELS 32

/* The installed program, or the one that $JOBMETER_KERNELS names. */
const char *kernels_path(void);

struct kernel_name {
    char name[32];
    bool memory; /* else it stays in registers */
};

/* From a line of the program's list. False if it is no such line. */
bool kernel_name_parse(struct kernel_name *kernel, const char *line);

/* What the program says it did. What it did not say is 0. */
struct known_work {
    double seconds;
    double busy_seconds; /* CPU time of its threads together */
    double instructions;
    double flops_dp;
    double flops_sp;
    double flops_scalar;
    double mem_read_bytes;
    double mem_write_bytes;
    double allocate_bytes; /* reads that a cache may add, if the writes go through it */

    double cached_share; /* of the bytes, which may never reach memory; for the caller to set */
};

struct known_work known_work_parse(const char *line);

/* The size of the caches, from L2 on, that serve these CPUs. */
size_t cache_bytes(hwloc_topology_t topology, hwloc_const_bitmap_t cpus);

/* Whether kernels of that kind can test the quantity. */
bool known_work_tests(enum quantity quantity, bool memory_kernel);

/* What a count should be. */
struct expectation {
    double least;
    double most;
    double whole;     /* all the kernel's FLOP, bytes or instructions; 0 if it cannot tell */
    double tolerance; /* as a share of whole */
};

struct expectation known_work_expect(const struct known_work *work, enum quantity quantity,
                                     bool is_scaled);

/* The value between least and most that is nearest to a count. */
double expectation_nearest(const struct expectation *expected, double count);

#endif
