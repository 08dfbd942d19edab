/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The energy meters of NVIDIA GPUs, through a library that is opened only if it is there. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/host/inventory.h"
#include "agent/sources/source.h"

/* These few names from nvml.h have been stable since driver 450. */
#define NVML_SUCCESS 0
#define NVML_ERROR_NOT_SUPPORTED 3
#define NVML_DEVICE_MIG_ENABLE 1
#define NVML_NAME_SIZE 96

struct nvml_attributes {
    unsigned multiprocessors;
    unsigned engines[5];
    unsigned gpu_slices;
    unsigned compute_slices;
    unsigned long long memory_mb;
};

struct gpu {
    void *handle;
    char name[16];
    const char *model;
    unsigned long long millijoules;
    bool is_known;
    bool meters_module; /* its meter also covers the CPU and its memory */
};

struct nvml {
    void *library;
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*energy)(void *device, unsigned long long *millijoules);
    /* Each of the rest is NULL in a driver that lacks it. */
    int (*model)(void *device, char *name, unsigned size);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
    int (*mig_count)(void *device, unsigned *count);
    int (*mig_handle)(void *device, unsigned index, void **instance);
    int (*attributes)(void *instance, struct nvml_attributes *attributes);
    int (*c2c_mode)(void *device, unsigned *enabled);
    bool was_read;
    size_t ngpus;
    struct gpu gpus[MAX_DEVICES];
};

#define FIND(nvml, member, name) (*(void **)&(nvml)->member = dlsym((nvml)->library, name))

static bool find_calls(struct nvml *nvml)
{
    if (!FIND(nvml, mig_mode, "nvmlDeviceGetMigMode") ||
        !FIND(nvml, mig_count, "nvmlDeviceGetMaxMigDeviceCount") ||
        !FIND(nvml, mig_handle, "nvmlDeviceGetMigDeviceHandleByIndex") ||
        !FIND(nvml, attributes, "nvmlDeviceGetAttributes_v2"))
        nvml->mig_mode = NULL;
    FIND(nvml, c2c_mode, "nvmlDeviceGetC2cModeInfoV");
    FIND(nvml, model, "nvmlDeviceGetName");
    return FIND(nvml, init, "nvmlInit_v2") && FIND(nvml, shutdown, "nvmlShutdown") &&
           FIND(nvml, count, "nvmlDeviceGetCount_v2") &&
           FIND(nvml, handle, "nvmlDeviceGetHandleByIndex_v2") &&
           FIND(nvml, energy, "nvmlDeviceGetTotalEnergyConsumption");
}

/* A GPU that gives no handle keeps its number, so that those after it keep theirs. */
static void add_gpu(struct nvml *nvml)
{
    unsigned index = (unsigned)nvml->ngpus++, c2c = 0;
    struct gpu *gpu = &nvml->gpus[index];
    char model[NVML_NAME_SIZE] = "";

    snprintf(gpu->name, sizeof gpu->name, "%u", index);
    if (nvml->handle(index, &gpu->handle) != NVML_SUCCESS)
        gpu->handle = NULL;
    if (gpu->handle && nvml->model)
        nvml->model(gpu->handle, model, sizeof model - 1);
    gpu->model = intern(model);
    gpu->meters_module =
        gpu->handle && nvml->c2c_mode && nvml->c2c_mode(gpu->handle, &c2c) == NVML_SUCCESS && c2c;
}

static const char *start(struct nvml *nvml, const char *library)
{
    unsigned count = 0;

    if (!(nvml->library = dlopen(library, RTLD_NOW | RTLD_LOCAL)))
        return "NVML is not on this node, or nvml_library in jobmeter.conf does not name it";
    if (!find_calls(nvml))
        return "this NVML has no energy counter; upgrade the NVIDIA driver";
    if (nvml->init() != NVML_SUCCESS)
        return "NVML did not start; is the NVIDIA driver loaded?";
    if (nvml->count(&count) != NVML_SUCCESS || count == 0)
        return "NVML finds no GPU";
    while (nvml->ngpus < count && nvml->ngpus < MAX_DEVICES)
        add_gpu(nvml);
    return NULL;
}

static void *open_nvml(const struct target *target, struct amount *lack)
{
    struct nvml *nvml = calloc(1, sizeof(*nvml));
    const char *reason = nvml ? start(nvml, target->setting) : "jobmeterd is out of memory";

    if (!reason)
        return nvml;
    *lack = inventory_count_gpus() > 0 ? amount_unavailable(reason) : amount_not_applicable(reason);
    free(nvml);
    return NULL;
}

static void close_nvml(void *self)
{
    ((struct nvml *)self)->shutdown();
    free(self);
}

/* Slurm lists a GPU's MIG instances in its place. Only the GPU has a meter, which they share by
 * their multiprocessors. Returns Slurm's number for the next. */
static unsigned list_parts(const struct nvml *nvml, const struct gpu *gpu, unsigned number,
                           struct device *device)
{
    unsigned mode = 0, pending, count = 0;
    double total = 0;

    device->nparts = 0;
    if (!gpu->handle || !nvml->mig_mode ||
        nvml->mig_mode(gpu->handle, &mode, &pending) != NVML_SUCCESS ||
        mode != NVML_DEVICE_MIG_ENABLE) {
        device->parts[device->nparts++] = (struct device_part){number, 1};
        return number + 1;
    }
    nvml->mig_count(gpu->handle, &count);
    for (unsigned i = 0; i < count && device->nparts < MAX_DEVICE_PARTS; i++) {
        struct nvml_attributes attributes = {0};
        void *instance;

        if (nvml->mig_handle(gpu->handle, i, &instance) != NVML_SUCCESS)
            continue;
        nvml->attributes(instance, &attributes);
        device->parts[device->nparts] =
            (struct device_part){number++, fmax(1, attributes.multiprocessors)};
        total += device->parts[device->nparts++].share;
    }
    for (size_t i = 0; i < device->nparts; i++)
        device->parts[i].share /= total;
    return number;
}

static struct amount read_energy(const struct nvml *nvml, struct gpu *gpu)
{
    struct gpu before = *gpu;
    int status = gpu->handle ? nvml->energy(gpu->handle, &gpu->millijoules) : -1;

    /* A GPU has used energy since its driver was loaded, so 0 is a meter that does not work. */
    gpu->is_known = status == NVML_SUCCESS && gpu->millijoules > 0;
    if (gpu->meters_module)
        return amount_unavailable(
            "the GPU's energy counter covers its whole module, CPU included (GH200 or the like)");
    if (status == NVML_ERROR_NOT_SUPPORTED || (status == NVML_SUCCESS && !gpu->is_known))
        return amount_unavailable("the GPU has no energy counter (it takes Volta or later)");
    if (gpu->is_known && !nvml->was_read)
        return amount_unavailable("NVML had not yet started");
    if (!gpu->is_known || !before.is_known)
        return amount_unavailable("NVML could not read the GPU");
    if (gpu->millijoules < before.millijoules)
        return amount_unavailable("the GPU's energy counter was reset");
    return amount_of((double)(gpu->millijoules - before.millijoules) / 1000, QUALITY_MEASURED);
}

static void read_nvml(void *self, struct sink *sink)
{
    struct nvml *nvml = self;
    struct device *device = &sink->reading.device;
    unsigned number = 0;

    for (struct gpu *gpu = nvml->gpus; gpu < nvml->gpus + nvml->ngpus; gpu++) {
        *device = (struct device){"gpu", gpu->name, .model = gpu->model ? gpu->model : ""};
        number = list_parts(nvml, gpu, number, device);
        reading_put(&sink->reading, Q_ENERGY_GPU, read_energy(nvml, gpu));
        sink_flush(sink);
    }
    nvml->was_read = true;
}

static const char *library_of(const struct config *config)
{
    return config->agent_nvml_library;
}

const struct source nvml_source = {
    .name = "NVML",
    .scope = SCOPE_DEVICE,
    .quantities = BIT(Q_ENERGY_GPU),
    .is_slow = true,
    .setting = library_of,
    .open = open_nvml,
    .read = read_nvml,
    .close = close_nvml,
};
