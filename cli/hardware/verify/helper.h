/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running the program that does known work: see cli/hardware/kernels/main.c. */
#ifndef JOBMETER_HELPER_H
#define JOBMETER_HELPER_H

#include "cli/hardware/child.h"
#include "common/verify/known_work.h"

/* Returns the number of kernels that this CPU can run, or -1. */
int helper_list(struct kernel_name kernels[MAX_KERNELS], struct error *error);

/* Start a thread on each CPU, with that much memory each, and wait until they are at rest.
 * Call child_stop whatever it returns. */
int helper_start(struct child *helper, const char *kernel, size_t bytes, hwloc_const_bitmap_t cpus,
                 struct error *error);

int helper_work(struct child *helper, double seconds, struct known_work *work, struct error *error);

#endif
