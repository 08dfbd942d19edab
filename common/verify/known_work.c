/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/verify/known_work.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* FLOP are exact but for what else runs. The count of instructions leaves out the kernel's own
 * bookkeeping, and bytes leave out prefetches, page tables, coherence and the rest of the node. */
#define FLOPS_TOLERANCE 0.005
#define SCALED_FLOPS_TOLERANCE 0.03
#define INSTRUCTIONS_TOLERANCE 0.05
#define BYTES_TOLERANCE 0.10

const char *kernels_path(void)
{
    const char *path = getenv("JOBMETER_KERNELS");

    return path && *path ? path : PKGLIBEXECDIR "/kernels";
}

bool kernel_name_parse(struct kernel_name *kernel, const char *line)
{
    char kind[16];

    if (sscanf(line, "%31[a-z0-9_] %15s", kernel->name, kind) != 2)
        return false;
    kernel->memory = strcmp(kind, "memory") == 0;
    return kernel->memory || strcmp(kind, "flops") == 0;
}

static double field(const char *line, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = line; (at = strstr(at, name)); at += length)
        if ((at == line || at[-1] == ' ') && at[length] == '=')
            return strtod(at + length + 1, NULL);
    return 0;
}

struct known_work known_work_parse(const char *line)
{
    return (struct known_work){
        .seconds = field(line, "seconds"),
        .busy_seconds = field(line, "busy_seconds"),
        .instructions = field(line, "instructions"),
        .flops_dp = field(line, "flops_dp"),
        .flops_sp = field(line, "flops_sp"),
        .flops_scalar = field(line, "flops_scalar"),
        .mem_read_bytes = field(line, "mem_read_bytes"),
        .mem_write_bytes = field(line, "mem_write_bytes"),
        .allocate_bytes = field(line, "allocate_bytes"),
    };
}

size_t cache_bytes(hwloc_topology_t topology, hwloc_const_bitmap_t cpus)
{
    size_t bytes = 0;

    for (hwloc_obj_type_t type = HWLOC_OBJ_L2CACHE; type <= HWLOC_OBJ_L4CACHE; type++)
        for (hwloc_obj_t cache = NULL;
             (cache = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpus, type, cache));)
            bytes += cache->attr->cache.size;
    return bytes;
}

bool known_work_tests(enum quantity quantity, bool memory_kernel)
{
    if (memory_kernel)
        return quantity == Q_MEM_BYTES || quantity == Q_MEM_READ_BYTES ||
               quantity == Q_MEM_WRITE_BYTES;
    return quantity == Q_INSTRUCTIONS || quantity == Q_FLOPS || quantity == Q_FLOPS_DP ||
           quantity == Q_FLOPS_SP || quantity == Q_FLOPS_SCALAR;
}

static struct expectation exactly(double count, double whole, double tolerance)
{
    return (struct expectation){count, count, whole, tolerance};
}

struct expectation known_work_expect(const struct known_work *work, enum quantity quantity,
                                     bool is_scaled)
{
    double flops = work->flops_dp + work->flops_sp;
    double tolerance = is_scaled ? SCALED_FLOPS_TOLERANCE : FLOPS_TOLERANCE;
    double bytes = work->mem_read_bytes + work->mem_write_bytes;
    double read = work->mem_read_bytes * (1 - work->cached_share);
    double written =
        work->mem_write_bytes * (work->allocate_bytes > 0 ? 1 - work->cached_share : 1);

    switch (quantity) {
    case Q_INSTRUCTIONS:
        return exactly(work->instructions, work->instructions, INSTRUCTIONS_TOLERANCE);
    case Q_FLOPS:
        return exactly(flops, flops, tolerance);
    case Q_FLOPS_DP:
        return exactly(work->flops_dp, flops, tolerance);
    case Q_FLOPS_SP:
        return exactly(work->flops_sp, flops, tolerance);
    case Q_FLOPS_SCALAR:
        return exactly(work->flops_scalar, flops, tolerance);
    case Q_MEM_BYTES:
        return (struct expectation){read + written, bytes + work->allocate_bytes, bytes,
                                    BYTES_TOLERANCE};
    case Q_MEM_READ_BYTES:
        return (struct expectation){read, work->mem_read_bytes + work->allocate_bytes, bytes,
                                    BYTES_TOLERANCE};
    case Q_MEM_WRITE_BYTES:
        return (struct expectation){written, work->mem_write_bytes, bytes, BYTES_TOLERANCE};
    default:
        return (struct expectation){0};
    }
}

double expectation_nearest(const struct expectation *expected, double count)
{
    return fmin(fmax(count, expected->least), expected->most);
}
