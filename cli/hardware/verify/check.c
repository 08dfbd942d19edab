/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/verify/check.h"

#include <math.h>
#include <stdio.h>

/* FLOP are exact but for what else runs. The count of instructions leaves out the kernel's own
 * bookkeeping, and bytes leave out prefetches, page tables, coherence and the rest of the node. */
#define FLOPS_TOLERANCE 0.005
#define SCALED_FLOPS_TOLERANCE 0.03
#define INSTRUCTIONS_TOLERANCE 0.05
#define BYTES_TOLERANCE 0.10

struct expectation {
    double least;
    double slack; /* by which the truth may lie above that */
    double whole; /* 0 if the kernel cannot tell */
    double tolerance;
};

bool check_applies(enum quantity quantity, bool memory_kernel)
{
    if (memory_kernel)
        return quantity == Q_MEM_BYTES || quantity == Q_MEM_READ_BYTES ||
               quantity == Q_MEM_WRITE_BYTES;
    return quantity == Q_INSTRUCTIONS || quantity == Q_FLOPS || quantity == Q_FLOPS_DP ||
           quantity == Q_FLOPS_SP || quantity == Q_FLOPS_SCALAR;
}

static struct expectation expect(enum quantity quantity, const struct known_work *work, bool scaled)
{
    double flops = work->flops_dp + work->flops_sp;
    double bytes = work->mem_read_bytes + work->mem_write_bytes;
    double tolerance = scaled ? SCALED_FLOPS_TOLERANCE : FLOPS_TOLERANCE;

    switch (quantity) {
    case Q_INSTRUCTIONS:
        return (struct expectation){work->instructions, 0, work->instructions,
                                    INSTRUCTIONS_TOLERANCE};
    case Q_FLOPS:
        return (struct expectation){flops, 0, flops, tolerance};
    case Q_FLOPS_DP:
        return (struct expectation){work->flops_dp, 0, flops, tolerance};
    case Q_FLOPS_SP:
        return (struct expectation){work->flops_sp, 0, flops, tolerance};
    case Q_FLOPS_SCALAR:
        return (struct expectation){work->flops_scalar, 0, flops, tolerance};
    case Q_MEM_BYTES:
        return (struct expectation){bytes, work->allocate_bytes, bytes, BYTES_TOLERANCE};
    case Q_MEM_READ_BYTES:
        return (struct expectation){work->mem_read_bytes, work->allocate_bytes, bytes,
                                    BYTES_TOLERANCE};
    case Q_MEM_WRITE_BYTES:
        return (struct expectation){work->mem_write_bytes, 0, bytes, BYTES_TOLERANCE};
    default:
        return (struct expectation){0};
    }
}

/* Above 1 is a failure. */
static double badness(const struct check *trial)
{
    return trial->quality >= QUALITY_PARTIAL ? INFINITY : fabs(trial->error) / trial->tolerance;
}

void check_add(struct check *check, enum quantity quantity, const struct known_work *work,
               const struct counters_value *value, const char *where)
{
    struct expectation truth = expect(quantity, work, value->quality == COUNTERS_SCALED);
    double most = truth.least + truth.slack;

    if (truth.whole == 0 || (truth.least == 0 && value->quality == COUNTERS_UNAVAILABLE))
        return;

    struct check trial = {.counted = value->value,
                          .tolerance = truth.tolerance,
                          .quality = quality_with_number(value->quality)};
    trial.expected = value->value > most          ? most
                     : value->value > truth.least ? value->value
                                                  : truth.least;
    trial.error = (value->value - trial.expected) / truth.whole;
    snprintf(trial.where, sizeof trial.where, "%s", where);
    snprintf(trial.reason, sizeof trial.reason, "%s", value->reason ? value->reason : "");
    trial.trials = ++check->trials;
    trial.failures = check->failures += badness(&trial) > 1;
    if (check->trials == 1 || badness(&trial) > badness(check))
        *check = trial;
}
