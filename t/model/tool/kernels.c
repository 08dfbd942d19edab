/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The model's stand-in for the kernels of known work that `jobmeter verify` runs. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "t/model/node/tasks.h"
#include "t/model/tool/tool.h"

#define EFFICIENCY 0.97
#define MOST_CACHED 0.99

static const struct kernel {
    const char *name;
    enum width width;
    enum precision precision;
    bool memory;
    double written; /* share of the traffic */
    double flop_a_byte;
} kernels[] = {
    {"scalar_dp", SCALAR, DOUBLE},
    {"scalar_sp", SCALAR, SINGLE},
    {"sse_dp", V128, DOUBLE},
    {"sse_sp", V128, SINGLE},
    {"neon_dp", V128, DOUBLE},
    {"neon_sp", V128, SINGLE},
    {"avx_dp", V256, DOUBLE},
    {"avx_sp", V256, SINGLE},
    {"avx512_dp", V512, DOUBLE},
    {"avx512_sp", V512, SINGLE},
    {"sve_dp", SVE, DOUBLE},
    {"sve_sp", SVE, SINGLE},
    {"load", V128, DOUBLE, true, 0, 0},
    {"copy", V128, DOUBLE, true, 1.0 / 2, 0},
    {"triad", V128, DOUBLE, true, 1.0 / 3, 2.0 / 24},
};

#define NKERNELS (sizeof(kernels) / sizeof(*kernels))

static bool can_run(const struct chip *chip, const struct kernel *kernel)
{
    const char *foreign = chip_is_arm(chip) ? "sse" : "neon";

    return !strstr(kernel->name, foreign) && work_lanes(chip, kernel->width, kernel->precision);
}

/* The cache serves that share of the reads. The kernels' stores go past it. */
static struct work core_rate(const struct chip *chip, const struct kernel *kernel, double cached)
{
    struct profile profile = {
        .ipc = kernel->memory ? 0.5 : 2.2,
        .bandwidth = kernel->memory,
        .written = kernel->written,
    };
    struct work rate = work_of_profile(chip, &profile);
    double a_lane = EFFICIENCY * chip->hz * chip->peak * 64 / chip->vector_bits;

    memset(&rate.of[S_FLOP], 0, (NSIGNALS - S_FLOP) * sizeof(*rate.of));
    rate.of[S_FLOP_OF(kernel->width, kernel->precision)] =
        kernel->memory ? kernel->flop_a_byte * chip->bandwidth
                       : a_lane * work_lanes(chip, kernel->width, kernel->precision);
    rate.of[S_READ] *= 1 - cached;
    rate.of[S_SEEN_LOCAL] *= 1 - cached;
    work_set_power(&rate, chip, 1);
    return rate;
}

static void note_run(struct node *node)
{
    struct rlimit memory;

    node_lock(node);
    if (task_of(node, 0)->is_idle_priority && getrlimit(RLIMIT_DATA, &memory) == 0 &&
        memory.rlim_cur <= 512 << 20)
        node->modest_runs++;
    else
        node->other_runs++;
    node_unlock(node);
}

static void serve(struct node *node, const struct thread *threads, int count, double cached)
{
    char line[64];

    puts("ready");
    while (fflush(stdout) == 0 && fgets(line, sizeof(line), stdin)) {
        struct work done = {0};
        double seconds = pretend(node, threads, count, strtod(line, NULL), &done);

        printf("seconds=%.9f flops_dp=%.0f flops_sp=%.0f flops_scalar=%.0f mem_read_bytes=%.0f "
               "mem_write_bytes=%.0f instructions=%.0f\n",
               seconds, work_flops(&done, DOUBLE), work_flops(&done, SINGLE),
               done.of[S_FLOP_OF(SCALAR, DOUBLE)] + done.of[S_FLOP_OF(SCALAR, SINGLE)],
               done.of[S_READ] / (1 - cached), done.of[S_WRITE], done.of[S_INSTRUCTIONS]);
    }
}

static void run_kernel(struct node *node, const struct kernel *kernel, double bytes, int count,
                       char **names)
{
    static struct thread threads[MAX_CPUS];
    double cached = fmin(MOST_CACHED, (double)(node->switches.cache << 20) /
                                          (bytes * count * (1 - kernel->written)));
    struct work core = core_rate(node_chip(node), kernel, cached);
    int cpus[MAX_CPUS];

    pretend_begin(node, cpus);
    note_run(node);
    for (int i = 0; i < count; i++) {
        int cpu = (int)strtol(names[i], NULL, 10);

        if (i == MAX_CPUS || !node_cpu_online(node, cpu))
            errx(1, "cannot bind a thread to CPU %s", names[i]);
        threads[i].cpu = cpu;
    }
    /* A thread has its core to itself unless a sibling runs too. */
    for (int i = 0; i < count; i++) {
        const struct cpu *own = &node->cpus[threads[i].cpu];
        int sharers = 0;

        for (int j = 0; j < count; j++)
            sharers += node->cpus[threads[j].cpu].core_id == own->core_id &&
                       node->cpus[threads[j].cpu].package_id == own->package_id;
        threads[i].rate = sharers > 1 ? thread_rate(node, threads[i].cpu, &core) : core;
    }
    serve(node, threads, count, cached);
}

int kernels_main(int argc, char **argv)
{
    struct node *node = attach_or_exit(NULL);
    bool list = argc == 2 && strcmp(argv[1], "--list") == 0;

    if (!list && argc < 4)
        errx(2, "usage: model-kernels --list | NAME BYTES CPU...");
    for (const struct kernel *kernel = kernels; kernel < kernels + NKERNELS; kernel++) {
        if (!can_run(node_chip(node), kernel))
            continue;
        if (list) {
            printf("%s %s\n", kernel->name, kernel->memory ? "memory" : "flops");
        } else if (strcmp(kernel->name, argv[1]) == 0) {
            run_kernel(node, kernel, strtod(argv[2], NULL), argc - 3, argv + 3);
            return 0;
        }
    }
    if (!list)
        errx(2, "this CPU has no kernel %s; --list names those that it has", argv[1]);
    return 0;
}
