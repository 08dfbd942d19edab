/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows of the table of metrics about GPUs that no formula can give. */
#ifndef JOBMETER_GPU_FACTS_H
#define JOBMETER_GPU_FACTS_H

#include "report/model/figures.h"

/* What only the rows of a job's GPUs, and its time series, tell. job_gpus.h works it out. */
struct gpu_facts {
    int64_t step_id; /* whose GPUs they are; ROW_NONE for the whole job's */
    size_t count, unused;
    const char *model; /* interned */
    /* Of the average GPU. The memory is the size of the one that had most in use. */
    struct device_peaks peaks;
    double idle_seconds; /* at the end of the time series; NAN if there is none */
    int64_t idle_since_ms;
};

#define GPU_TIME_NEEDS .fields = BIT(F_GPUS) | BIT(F_ELAPSED), .quantities = BIT(Q_GPU_TIME)
#define GPU_ROW_NEEDS .nodes = true, .gpus = true

/* The first rows of the table in facts.c. */
#define GPU_FACTS(X)                                                                               \
    X(gpu_seconds, "", GPU_TIME_NEEDS)                                                             \
    X(all_flops, "flops gpu_flops energy_gpu", .fields = BIT(F_GPUS))                              \
    X(gpu_model, "gpu_seconds", GPU_ROW_NEEDS)                                                     \
    X(gpu_memory_size, "gpu_seconds", GPU_ROW_NEEDS)                                               \
    X(gpu_peak_dp, "gpu_seconds", GPU_ROW_NEEDS)                                                   \
    X(gpu_peak_sp, "gpu_seconds", GPU_ROW_NEEDS)                                                   \
    X(gpu_peak_tensor, "gpu_seconds", GPU_ROW_NEEDS)                                               \
    X(gpu_peak_bandwidth, "gpu_seconds", GPU_ROW_NEEDS)                                            \
    X(used_gpus, "gpu_busy_time", GPU_ROW_NEEDS)                                                   \
    X(unused_gpus, "gpu_busy_time", GPU_ROW_NEEDS)                                                 \
    X(gpu_idle_seconds, "gpu_seconds", GPU_ROW_NEEDS, .gpu_series = true)                          \
    X(gpu_idle_since, "gpu_idle_seconds", 0)

enum gpu_fact {
#define X(name, ...) GPU_FACT_##name,
    GPU_FACTS(X)
#undef X
    NGPU_FACTS
};

struct amount gpu_fact_compute(const struct figures *figures, enum gpu_fact fact,
                               const struct amount *inputs, struct cell *cell);

/* The GPU-seconds that were allocated, from those that the nodes counted as held, and from the
 * GPUs times the seconds. A share of a GPU counts as that share. */
struct amount gpu_seconds_allocated(const struct amount *gpu_time, double gpus, double seconds);

#endif
