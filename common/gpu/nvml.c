/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/gpu/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "common/gpu/driver.h"

#define INIT_NO_ATTACH 2
#define MEMORY_V2 (sizeof(struct nvml_memory_v2) | 2U << 24)

const char *nvml_load(struct nvml *nvml, const char *library)
{
    if (!(nvml->library = dlopen(library, RTLD_NOW | RTLD_LOCAL)))
        return "NVML is not on this node, or nvml_library in jobmeter.conf does not name it";
#define X(member, symbol, parameters) *(void **)&nvml->member = dlsym(nvml->library, symbol);
    NVML_CALLS(X)
#undef X
    if (nvml->init && nvml->shutdown && nvml->count && nvml->handle)
        return NULL;
    return "nvml_library in jobmeter.conf names a library that is not NVML";
}

const char *nvml_start(const struct nvml *nvml)
{
    int status = NVML(nvml, init_with_flags, INIT_NO_ATTACH);

    if (status != NVML_SUCCESS && status != NVML_VERSION_MISMATCH)
        status = nvml->init();
    if (status == NVML_VERSION_MISMATCH)
        return "NVML and the loaded NVIDIA driver are of different versions; load the new driver";
    return status == NVML_SUCCESS ? NULL : "NVML did not start; is the NVIDIA driver loaded?";
}

void nvml_unload(struct nvml *nvml)
{
    if (nvml->library)
        dlclose(nvml->library);
    *nvml = (struct nvml){0};
}

const char *nvml_reason(int status, const char *if_lacking)
{
    if (nvml_lacks(status))
        return if_lacking;
    if (status == NVML_GPU_IS_LOST)
        return "the GPU has fallen off the bus";
    if (status == NVML_RESET_REQUIRED)
        return "the GPU needs a reset";
    if (status == NVML_NO_PERMISSION)
        return "NVML does not let this user read it";
    return "NVML could not read the GPU";
}

int nvml_memory(const struct nvml *nvml, void *device, double *used, double *size)
{
    struct nvml_memory_v2 memory = {.version = MEMORY_V2};
    struct nvml_memory old = {0};
    int status = NVML(nvml, memory_v2, device, &memory);

    if (status != NVML_SUCCESS && (status = NVML(nvml, memory, device, &old)) == NVML_SUCCESS)
        memory = (struct nvml_memory_v2){.total = old.total, .used = old.used};
    *used = (double)memory.used;
    *size = (double)memory.total;
    return status;
}
