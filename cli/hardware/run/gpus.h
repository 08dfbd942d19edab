/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The GPUs of a run. A GPU counts for all its users together, so they are picked by who used them.
 */
#ifndef JOBMETER_RUN_GPUS_H
#define JOBMETER_RUN_GPUS_H

#include <stdio.h>

#include "cli/hardware/gpu_watch.h"

/* What a run has of its GPUs. */
#define RUN_GPU_QUANTITIES (GPU_QUANTITIES | BIT(Q_ENERGY_GPU))

struct run_gpus {
    struct gpu_watch watch; /* in the end, only of those that count */
    struct amounts total;
    bool has_total; /* false on a machine without GPUs */
};

/* With whole_node, all GPUs count whoever uses them. */
void run_gpus_start(struct run_gpus *gpus, const struct config *config, bool whole_node);
void run_gpus_finish(struct run_gpus *gpus, bool whole_node);

/* A table with a line for each, which notes the marks that it prints; and why values are missing.
 */
int run_gpus_print(const struct run_gpus *gpus, FILE *out, unsigned *marks);
void run_gpus_print_reasons(const struct run_gpus *gpus, FILE *out);

#endif
