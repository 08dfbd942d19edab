/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file gpu_metrics of Linux's amdgpu driver, whose layout depends on its revision. */
#ifndef JOBMETER_AMD_METRICS_H
#define JOBMETER_AMD_METRICS_H

#include <stddef.h>

#define AMD_METRICS_SIZE 4096
#define AMD_CAPS 5

/* NAN for what the GPU does not support. The sums are of 32 bits, and wrap. */
struct amd_metrics {
    double watts;
    double busy_percent;
    double joules;
    double busy_sum; /* the busy percentage, added every millisecond */
    double ticks;
    double capped_ticks[AMD_CAPS]; /* those under each kind of power or heat cap */
};

/* Returns NULL, or why the bytes cannot be read. Then all of the metrics are NAN. */
const char *amd_metrics_parse(const unsigned char *bytes, size_t size, struct amd_metrics *metrics);

#endif
