/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's GPUs, through common/gpu/. Each round's request is a struct gpu_request. */
#include <string.h>

#include "agent/sources/source.h"

/* The setting of a node whose GPUs need no library, and that is not to load one. */
#define NO_LIBRARY "-"

static void *open_gpus(const struct target *target, struct amount *lack)
{
    return gpus_open(strcmp(target->setting, NO_LIBRARY) == 0 ? "" : target->setting, lack);
}

static void close_gpus(void *self)
{
    gpus_close(self);
}

static void pass_on(const struct gpu *gpu, void *arg)
{
    struct sink *sink = arg;

    sink->reading.device = (struct device){"gpu",      gpu->name,   gpu->model ? gpu->model : "",
                                           gpu->peaks, gpu->number, gpu->meter};
    for (bit_set left = gpu->set; left; left &= left - 1)
        reading_put(&sink->reading, first_bit(left), gpu->of[first_bit(left)]);
    sink_flush(sink);
}

static void read_gpus(void *self, struct sink *sink)
{
    sink->has_failed = gpus_read(self, sink->request, pass_on, sink, &sink->lack) < 0;
}

static double poll_gpus(void *self)
{
    return gpus_poll(self);
}

static const char *library_of(const struct config *config)
{
    if (!config->agent_nvml_library[0] && (gpus_in_sysfs() || gpus_amd_on_bus()))
        return NO_LIBRARY;
    return config->agent_nvml_library;
}

const struct source gpus_source = {
    .name = "GPUs",
    .scope = SCOPE_DEVICE,
    .quantities = BIT(Q_ENERGY_GPU) | GPU_WORK,
    .is_slow = true,
    .setting = library_of,
    .open = open_gpus,
    .read = read_gpus,
    .poll = poll_gpus,
    .close = close_gpus,
};
