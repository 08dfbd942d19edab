/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of NVIDIA's management library that jobmeter calls. All of it only reads. */
#ifndef JOBMETER_NVML_H
#define JOBMETER_NVML_H

#include <stdbool.h>

enum nvml_status {
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_VERSION_MISMATCH = 18,
};

#define NVML_CLOCK_SM 1
#define NVML_CLOCK_MEMORY 2
#define NVML_NAME_SIZE 96
#define NVML_FIELD_POWER 186 /* milliwatts, now; scope 0 is the GPU without its module */
#define NVML_MAX_METRICS 512 /* more than any version of the library has room for */

/* Why the clock is held down: a power cap or brake, or heat. */
#define NVML_CAPPED (0x4 | 0x8 | 0x20 | 0x40 | 0x80)

struct nvml_attributes {
    unsigned multiprocessors;
    unsigned engines[5];
    unsigned gpu_slices;
    unsigned compute_slices;
    unsigned long long memory_mb;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_pci {
    char legacy_address[16];
    unsigned domain, bus, device, ids[2];
    char address[32];
};

struct nvml_process {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
};

struct nvml_field {
    unsigned id, scope;
    long long time, latency;
    int type, status;
    union {
        unsigned small;
        unsigned long long large;
    } value;
};

struct nvml_metrics {
    unsigned version, count;
    void *first, *second;
    struct nvml_metric {
        unsigned id;
        int status;
        double value;
        char *texts[3];
    } of[NVML_MAX_METRICS];
};

/* X(member, symbol, parameters) */
#define NVML_CALLS(X)                                                                              \
    X(init, "nvmlInit_v2", (void))                                                                 \
    X(init_with_flags, "nvmlInitWithFlags", (unsigned flags))                                      \
    X(shutdown, "nvmlShutdown", (void))                                                            \
    X(count, "nvmlDeviceGetCount_v2", (unsigned *count))                                           \
    X(handle, "nvmlDeviceGetHandleByIndex_v2", (unsigned index, void **device))                    \
    X(name, "nvmlDeviceGetName", (void *device, char *name, unsigned size))                        \
    X(minor, "nvmlDeviceGetMinorNumber", (void *device, unsigned *minor))                          \
    X(pci, "nvmlDeviceGetPciInfo_v3", (void *device, struct nvml_pci *pci))                        \
    X(capability, "nvmlDeviceGetCudaComputeCapability", (void *device, int *major, int *minor))    \
    X(architecture, "nvmlDeviceGetArchitecture", (void *device, unsigned *architecture))           \
    X(cores, "nvmlDeviceGetNumGpuCores", (void *device, unsigned *cores))                          \
    X(bus_width, "nvmlDeviceGetMemoryBusWidth", (void *device, unsigned *bits))                    \
    X(clock, "nvmlDeviceGetClockInfo", (void *device, int type, unsigned *mhz))                    \
    X(max_clock, "nvmlDeviceGetMaxClockInfo", (void *device, int type, unsigned *mhz))             \
    X(c2c_mode, "nvmlDeviceGetC2cModeInfoV", (void *device, unsigned *enabled))                    \
    X(energy, "nvmlDeviceGetTotalEnergyConsumption", (void *device, unsigned long long *mj))       \
    X(power, "nvmlDeviceGetPowerUsage", (void *device, unsigned *milliwatts))                      \
    X(fields, "nvmlDeviceGetFieldValues", (void *device, int count, struct nvml_field *fields))    \
    X(utilization, "nvmlDeviceGetUtilizationRates", (void *device, struct nvml_utilization *use))  \
    X(reasons, "nvmlDeviceGetCurrentClocksEventReasons", (void *device, unsigned long long *set))  \
    X(old_reasons, "nvmlDeviceGetCurrentClocksThrottleReasons",                                    \
      (void *device, unsigned long long *set))                                                     \
    X(memory, "nvmlDeviceGetMemoryInfo", (void *device, struct nvml_memory *memory))               \
    X(memory_v2, "nvmlDeviceGetMemoryInfo_v2", (void *device, struct nvml_memory_v2 *memory))      \
    X(processes, "nvmlDeviceGetComputeRunningProcesses_v3",                                        \
      (void *device, unsigned *count, struct nvml_process *processes))                             \
    X(mig_mode, "nvmlDeviceGetMigMode", (void *device, unsigned *current, unsigned *pending))      \
    X(mig_count, "nvmlDeviceGetMaxMigDeviceCount", (void *device, unsigned *count))                \
    X(mig_handle, "nvmlDeviceGetMigDeviceHandleByIndex",                                           \
      (void *device, unsigned index, void **instance))                                             \
    X(attributes, "nvmlDeviceGetAttributes_v2", (void *instance, struct nvml_attributes *found))   \
    X(gpu_instance, "nvmlDeviceGetGpuInstanceId", (void *instance, unsigned *id))                  \
    X(compute_instance, "nvmlDeviceGetComputeInstanceId", (void *instance, unsigned *id))          \
    X(sample_alloc, "nvmlGpmSampleAlloc", (void **sample))                                         \
    X(sample_free, "nvmlGpmSampleFree", (void *sample))                                            \
    X(sample, "nvmlGpmSampleGet", (void *device, void *sample))                                    \
    X(mig_sample, "nvmlGpmMigSampleGet", (void *device, unsigned gpu_instance, void *sample))      \
    X(metrics, "nvmlGpmMetricsGet", (struct nvml_metrics * metrics))

struct nvml {
    void *library;
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define X(member, symbol, parameters) int(*member) parameters;
    NVML_CALLS(X)
#undef X
};

/* Make a call that the library may lack. */
#define NVML(nvml, member, ...)                                                                    \
    ((nvml)->member ? (nvml)->member(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND)

/* These return NULL, or why they failed. Starting opens no GPU where the library can avoid it: a
 * GPU is opened when its handle is asked for, and all are let go by "shutdown". */
const char *nvml_load(struct nvml *nvml, const char *library);
const char *nvml_start(const struct nvml *nvml);
void nvml_unload(struct nvml *nvml);

static inline bool nvml_lacks(int status)
{
    return status == NVML_NOT_SUPPORTED || status == NVML_FUNCTION_NOT_FOUND;
}

/* Why a call failed. if_lacking is the reason where the GPU or the library has no such call. */
const char *nvml_reason(int status, const char *if_lacking);

/* In bytes, without what the driver reserves if the library can tell. Returns the status. */
int nvml_memory(const struct nvml *nvml, void *device, double *used, double *size);

#endif
