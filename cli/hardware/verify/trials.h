/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running every kernel under the counters, over CPUs and fresh opens. */
#ifndef JOBMETER_TRIALS_H
#define JOBMETER_TRIALS_H

#include "cli/hardware/machine.h"
#include "cli/hardware/verify/check.h"

enum peak {
    PEAK_FLOPS_DP,
    PEAK_FLOPS_SP,
    PEAK_BANDWIDTH,
    NPEAKS
};

struct trials {
    /* Set these, and leave the rest zero. */
    const struct machine *machine;
    const char *group;
    hwloc_const_bitmap_t cpus;
    bool each_cpu; /* try every CPU alone, and not just a few */
    unsigned repeats;
    double seconds; /* of a short trial */

    unsigned plan_flags;
    /* The group's plan; then, for each quantity that it leaves out, one for that alone. */
    struct counters_plan *group_plan;
    struct counters_plan *own_plans[NQUANTITIES];
    struct kernel_name kernels[MAX_KERNELS];
    size_t nkernels;

    struct check checks[MAX_KERNELS][NQUANTITIES];
    double peaks[NPEAKS]; /* a second, of all the cores together */
    bool disturbed;       /* other work took CPU time from a peak */
};

/* Call trials_release whatever it returns. */
int trials_run(struct trials *trials, struct error *error);
void trials_release(struct trials *trials);

/* Why a quantity that kernels could test was not, or NULL if it was. */
const char *trials_omission(const struct trials *trials, enum quantity quantity);

#endif
