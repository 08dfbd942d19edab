/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an NVIDIA card is: its model, its peaks, and the GPUs that Slurm can make of it. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/gpu/nvidia.h"

#define MIG_ENABLED 1
#define MIG_MINORS "/proc/driver/nvidia-caps/mig-minors"

static void find_model(const struct nvml *nvml, struct card *card, const char *name,
                       const char *site_dir)
{
    char by_name[NVML_NAME_SIZE + 8], by_capability[48] = "", by_architecture[32] = "";
    struct error ignored; /* jobmeter doctor reports a faulty file */
    unsigned architecture;
    int major, minor;

    snprintf(by_name, sizeof by_name, "name %s", name);
    if (NVML(nvml, capability, card->handle, &major, &minor) == NVML_SUCCESS)
        snprintf(by_capability, sizeof by_capability, "capability %d.%d", major, minor);
    if (NVML(nvml, architecture, card->handle, &architecture) == NVML_SUCCESS)
        snprintf(by_architecture, sizeof by_architecture, "architecture %u", architecture);
    gpu_model_find(site_dir, (const char *[]){by_name, by_capability, by_architecture, NULL},
                   &card->model, &ignored);
}

/* 0 if not known. */
static double top_hertz(const struct nvml *nvml, const struct card *card, int clock)
{
    unsigned mhz = 0;

    if (NVML(nvml, max_clock, card->handle, clock, &mhz) != NVML_SUCCESS &&
        NVML(nvml, clock, card->handle, clock, &mhz) != NVML_SUCCESS)
        return 0;
    return mhz * 1e6;
}

static int numa_node(const struct nvml *nvml, const struct card *card)
{
    struct nvml_pci pci;
    char text[16];

    if (NVML(nvml, pci, card->handle, &pci) != NVML_SUCCESS ||
        file_read(text, sizeof text, "%s/sys/bus/pci/devices/%04x:%02x:%02x.0/numa_node",
                  file_sysroot(), pci.domain, pci.bus, pci.device) < 0)
        return -1;
    return (int)strtol(text, NULL, 10);
}

static void set_flop_peaks(const struct gpu_model *model, struct unit *unit, double hertz)
{
    struct device_peaks *peaks = &unit->gpu.peaks;
    double cycles = unit->multiprocessors * hertz;

    peaks->flops_dp = fmax(model->fp64, model->dfma) * cycles;
    peaks->flops_sp = model->fp32 * cycles;
    peaks->flops_tensor = model->hmma * model->hmma_clock * cycles;
}

static void describe_whole(const struct nvml *nvml, struct card *card, const char *site_dir)
{
    struct unit *unit = &card->units[0];
    struct gpu *gpu = &unit->gpu;
    char name[NVML_NAME_SIZE] = "";
    unsigned minor, cores, bits, c2c = 0;
    double used;

    NVML(nvml, name, card->handle, name, sizeof name - 1);
    gpu->model = intern(name);
    find_model(nvml, card, name, site_dir);
    gpu->evidence = card->model.evidence;
    gpu->meter.numa_node = numa_node(nvml, card);
    if (NVML(nvml, minor, card->handle, &minor) == NVML_SUCCESS) {
        card->minor = unit->identity.minors[0] = (int)minor;
        snprintf(gpu->file, sizeof gpu->file, "/dev/nvidia%u", minor);
    }
    card->is_module = NVML(nvml, c2c_mode, card->handle, &c2c) == NVML_SUCCESS && c2c;
    if (card->model.cores_per_sm > 0 && NVML(nvml, cores, card->handle, &cores) == NVML_SUCCESS)
        unit->multiprocessors = cores / card->model.cores_per_sm;
    set_flop_peaks(&card->model, unit, top_hertz(nvml, card, NVML_CLOCK_SM));
    /* Memory moves data twice in a cycle. */
    if (NVML(nvml, bus_width, card->handle, &bits) == NVML_SUCCESS)
        gpu->peaks.bandwidth = bits / 8.0 * 2 * top_hertz(nvml, card, NVML_CLOCK_MEMORY);
    nvml_memory(nvml, card->handle, &used, &gpu->peaks.memory);
}

/* The minor number of the file in /dev/nvidia-caps that admits to an instance, or -1. */
static int access_minor(int card_minor, unsigned gpu_instance, unsigned compute_instance)
{
    char path[PATH_MAX], wanted[64], line[96];
    int minor = -1;
    FILE *file;

    snprintf(path, sizeof path, "%s" MIG_MINORS, file_sysroot());
    snprintf(wanted, sizeof wanted, "gpu%d/gi%u/ci%u/access ", card_minor, gpu_instance,
             compute_instance);
    if (!(file = fopen(path, "re")))
        return -1;
    while (minor < 0 && fgets(line, sizeof line, file))
        if (strncmp(line, wanted, strlen(wanted)) == 0)
            minor = (int)strtol(line + strlen(wanted), NULL, 10);
    fclose(file);
    return minor;
}

/* The unit begins as a copy of the whole card's. */
static void describe_instance(const struct nvml *nvml, const struct card *card, struct unit *unit,
                              unsigned index)
{
    struct nvml_attributes attributes = {0};
    struct gpu *gpu = &unit->gpu;
    char name[NVML_NAME_SIZE] = "";
    double used, card_memory = gpu->peaks.memory;
    unsigned compute_instance;

    snprintf(gpu->name, sizeof gpu->name, "%u.%u", card->index % MAX_GPUS, index % 100);
    if (NVML(nvml, name, unit->handle, name, sizeof name - 1) == NVML_SUCCESS)
        gpu->model = intern(name);
    NVML(nvml, attributes, unit->handle, &attributes);
    unit->multiprocessors = attributes.multiprocessors;
    set_flop_peaks(&card->model, unit, top_hertz(nvml, card, NVML_CLOCK_SM));
    /* An instance has whole eighths of the memory, and as many of its channels. */
    nvml_memory(nvml, unit->handle, &used, &gpu->peaks.memory);
    gpu->peaks.bandwidth *= card_memory > 0 ? round(8 * gpu->peaks.memory / card_memory) / 8 : 0;
    unit->index = index;
    unit->identity.is_instance = true;
    if (NVML(nvml, gpu_instance, unit->handle, &unit->gpu_instance) != NVML_SUCCESS)
        unit->no_gpm = "NVML does not say which MIG instance this is";
    else if (NVML(nvml, compute_instance, unit->handle, &compute_instance) == NVML_SUCCESS)
        unit->identity.access_minor =
            access_minor(card->minor, unit->gpu_instance, compute_instance);
}

/* Only the card has a meter, which its instances share by their multiprocessors. */
static void share_card(struct card *card)
{
    struct unit *end = card->units + card->nunits;
    double total = 0;

    for (const struct unit *unit = card->units; unit < end; unit++)
        total += fmax(1, unit->multiprocessors);
    for (struct unit *unit = card->units; unit < end; unit++) {
        unit->gpu.meter.share = fmax(1, unit->multiprocessors) / total;
        for (const struct unit *other = card->units; other < end; other++)
            if (other != unit && other->gpu_instance == unit->gpu_instance && !unit->no_gpm)
                unit->no_gpm = "NVML counts the compute instances of a MIG instance only together";
    }
}

static void list_instances(const struct nvml *nvml, struct card *card)
{
    struct unit whole = card->units[0];
    unsigned count = 0;
    size_t found = 0;

    NVML(nvml, mig_count, card->handle, &count);
    for (unsigned i = 0; i < count && found < MAX_INSTANCES; i++) {
        void *handle;

        if (NVML(nvml, mig_handle, card->handle, i, &handle) != NVML_SUCCESS)
            continue;
        card->units[found] = whole;
        card->units[found].handle = handle;
        describe_instance(nvml, card, &card->units[found++], i);
    }
    card->nunits = found > 0 ? found : 1;
    share_card(card);
}

int card_reattach(const struct nvml *nvml, struct card *card)
{
    unsigned minor;

    if (NVML(nvml, minor, card->handle, &minor) == NVML_SUCCESS && (int)minor != card->minor)
        return -1;
    for (struct unit *unit = card->units; unit < card->units + card->nunits; unit++) {
        unit->handle = card->handle;
        if (unit->identity.is_instance &&
            NVML(nvml, mig_handle, card->handle, unit->index, &unit->handle) != NVML_SUCCESS)
            return -1;
    }
    return 0;
}

int card_describe(const struct nvml *nvml, struct card *card, const char *site_dir)
{
    unsigned mode = 0, pending;

    card->is_divided = card->handle &&
                       NVML(nvml, mig_mode, card->handle, &mode, &pending) == NVML_SUCCESS &&
                       mode == MIG_ENABLED;
    free(card->units);
    card->nunits = 0;
    if (!(card->units = calloc(card->is_divided ? MAX_INSTANCES : 1, sizeof *card->units)))
        return -1;
    struct unit *unit = &card->units[card->nunits++];

    unit->handle = card->handle;
    unit->identity = (struct gpu_identity){0, NVIDIA_MAJOR, {card->minor, -1}, false, -1};
    unit->gpu = (struct gpu){.model = "", .meter = {(int)card->index, .share = 1, .numa_node = -1}};
    snprintf(unit->gpu.name, sizeof unit->gpu.name, "%u", card->index);
    if (card->handle)
        describe_whole(nvml, card, site_dir);
    if (card->is_divided)
        list_instances(nvml, card);
    return 0;
}
