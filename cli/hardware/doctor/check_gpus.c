/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the GPUs can be read, and what each kind gives. */
#include <string.h>

#include "cli/hardware/doctor/checks.h"
#include "cli/hardware/gpu_watch.h"
#include "common/gpu/models.h"
#include "libcounters/base.h"

#define TOPIC "gpus"

static const enum quantity checked[] = {Q_ENERGY_GPU, Q_GPU_BUSY_TIME, Q_GPU_MEMORY_PEAK,
                                        Q_GPU_MEM_BYTES, Q_GPU_FLOPS};

/* Returns whether it lacks one of those that any GPU should give. */
static bool describe(const struct watched_gpu *gpu, char text[FINDING_SIZE])
{
    const struct amount *of = gpu->figures.amounts.of;
    const char *told = NULL;
    bool lacks_basics = false;

    snprintf(text, FINDING_SIZE, "%s",
             gpu->figures.model[0] ? gpu->figures.model : "unknown model");
    for (size_t i = 0, given = 0; i < COUNT_OF(checked); i++)
        if (amount_has_value(&of[checked[i]]))
            format_append(text, FINDING_SIZE, "%s%s", given++ ? ", " : " gives ",
                          quantities[checked[i]].name);
    if (amount_has_value(&of[Q_GPU_FLOPS]))
        format_append(text, FINDING_SIZE, "; its weights rest on %s", gpu->evidence);
    for (size_t i = 0; i < COUNT_OF(checked); i++) {
        const struct amount *amount = &of[checked[i]];

        if (amount_has_value(amount))
            continue;
        lacks_basics |= checked[i] != Q_GPU_MEM_BYTES && checked[i] != Q_GPU_FLOPS;
        if (amount->reason != told)
            format_append(text, FINDING_SIZE, "; no %s: %s", quantities[checked[i]].name,
                          told = amount->reason);
    }
    return lacks_basics;
}

/* Neighbours that are alike share a finding. */
static void report_gpus(struct findings *findings, const struct gpu_watch *watch)
{
    char text[FINDING_SIZE], next[FINDING_SIZE];

    for (size_t first = 0, end; first < watch->count; first = end) {
        bool lacks_basics = describe(&watch->gpus[first], text);

        for (end = first + 1; end < watch->count; end++) {
            describe(&watch->gpus[end], next);
            if (strcmp(text, next) != 0)
                break;
        }
        finding(findings, lacks_basics ? FINDING_WARNING : FINDING_OK, TOPIC, "GPU %s%s%s: %s",
                watch->gpus[first].figures.name, end > first + 1 ? " to " : "",
                end > first + 1 ? watch->gpus[end - 1].figures.name : "", text);
    }
}

void examine_gpus(struct examination *exam)
{
    const struct config *config = exam->config;
    unsigned on_bus = config->agent_nvml_library[0] ? gpus_nvidia_on_bus() : 0;
    struct gpu_watch watch;
    struct gpu_model model;
    struct error error;

    if (gpu_model_find(config->counters_site_dir, (const char *[]){NULL}, &model, &error) < 0)
        finding(&exam->findings, FINDING_WARNING, TOPIC, "a file is left out: %s", error.text);
    gpu_watch_briefly(&watch, config);
    if (watch.count > 0)
        report_gpus(&exam->findings, &watch);
    else if (!watch.lack.does_not_apply)
        finding(&exam->findings, FINDING_WARNING, TOPIC, "the GPUs are not measured: %s",
                watch.lack.reason);
    else if (on_bus > 0)
        finding(&exam->findings, FINDING_WARNING, TOPIC,
                "the node has NVIDIA GPUs, but %s cannot be loaded\n"
                "Install NVIDIA's driver, or correct nvml_library in jobmeter.conf.",
                config->agent_nvml_library);
    gpu_watch_release(&watch);
}
