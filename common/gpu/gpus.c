/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/gpu/driver.h"

/* A card that is switched on draws more than the least, and none draws the most. A meter can be a
 * tick behind. */
#define LEAST_WATTS 1
#define MOST_WATTS 10000
#define TICK_SECONDS 1.0

#define FLOP_PARTS (BIT(Q_GPU_FLOPS_DP) | BIT(Q_GPU_FLOPS_SP) | BIT(Q_GPU_FLOPS_TENSOR))

#define PCI_FOLDER "/sys/bus/pci/devices"
#define PCI_NVIDIA "0x10de"
#define PCI_AMD "0x1002"
#define PCI_DISPLAY "0x03"
#define PCI_DISPLAY_WITHOUT_OUTPUT "0x0380" /* Instinct, up to MI250 */
#define PCI_ACCELERATOR "0x12"              /* from MI300 on */

struct gpus {
    const struct gpu_driver *driver;
    void *self;
};

static bool pci_file_starts(const char *device, const char *file, const char *start)
{
    char text[16];

    if (file_read(text, sizeof text, "%s" PCI_FOLDER "/%s/%s", file_sysroot(), device, file) < 0)
        return false;
    return strncmp(text, start, strlen(start)) == 0;
}

static unsigned count_on_bus(const char *vendor, const char *class)
{
    char path[PATH_MAX];
    unsigned count = 0;
    DIR *dir;

    snprintf(path, sizeof path, "%s" PCI_FOLDER, file_sysroot());
    if (!(dir = opendir(path)))
        return 0;
    for (const struct dirent *entry; (entry = readdir(dir));)
        count += pci_file_starts(entry->d_name, "vendor", vendor) &&
                 pci_file_starts(entry->d_name, "class", class);
    closedir(dir);
    return count;
}

unsigned gpus_nvidia_on_bus(void)
{
    return count_on_bus(PCI_NVIDIA, PCI_DISPLAY);
}

bool gpus_amd_on_bus(void)
{
    return count_on_bus(PCI_AMD, PCI_DISPLAY_WITHOUT_OUTPUT) +
               count_on_bus(PCI_AMD, PCI_ACCELERATOR) >
           0;
}

struct gpus *gpus_open(const char *nvml_library, struct amount *lack)
{
    struct gpus *gpus = calloc(1, sizeof *gpus);

    *lack = amount_unavailable("there is no memory to read the GPUs");
    if (!gpus)
        return NULL;
    gpus->driver = &nvidia_driver;
    if (!(gpus->self = gpus->driver->open(nvml_library, lack)) && gpus_in_sysfs()) {
        gpus->driver = &amd_driver;
        gpus->self = gpus->driver->open("", lack);
    }
    if (gpus->self)
        return gpus;
    if (lack->does_not_apply && gpus_amd_on_bus())
        *lack = amount_unavailable("the driver amdgpu has not brought the node's GPUs up");
    free(gpus);
    return NULL;
}

void gpus_close(struct gpus *gpus)
{
    if (gpus)
        gpus->driver->close(gpus->self);
    free(gpus);
}

int gpus_read(struct gpus *gpus, const struct gpu_request *request, gpu_visit *visit, void *arg,
              struct amount *lack)
{
    return gpus->driver->read(gpus->self, request, visit, arg, lack);
}

double gpus_poll(struct gpus *gpus)
{
    return gpus->driver->poll(gpus->self);
}

int gpus_processes(struct gpus *gpus, const struct gpu *gpu, int pids[], int room)
{
    return gpus->driver->processes ? gpus->driver->processes(gpus->self, gpu, pids, room) : -1;
}

struct amount gpu_meter_energy(double joules_before, const struct gpu_meter *meter, double seconds)
{
    double joules = meter->joules - joules_before;

    if (isnan(joules))
        return amount_unavailable("the GPU's energy counter could not be read");
    if (joules < 0 || joules > MOST_WATTS * (seconds + TICK_SECONDS))
        return amount_unavailable("the GPU's energy counter was reset");
    if (joules < LEAST_WATTS * (seconds - TICK_SECONDS))
        return amount_unavailable("the GPU's energy counter stood still, or was reset");
    return amount_of(joules * meter->share,
                     meter->share < 1 ? QUALITY_APPORTIONED : QUALITY_MEASURED);
}

static bool is_file_of(const struct gpu_file *file, const struct gpu_identity *identity)
{
    bool is_card = file->minor == identity->minors[0] || file->minor == identity->minors[1] ||
                   (identity->is_instance && file->minor == GPU_MINOR_UNKNOWN);

    if (file->major != identity->major || !is_card)
        return false;
    return !identity->is_instance ||
           (identity->access_minor >= 0 && (file->access_minors[0] == identity->access_minor ||
                                            file->access_minors[1] == identity->access_minor));
}

int gpu_number(const struct gpu_request *request, const struct gpu_identity *identity)
{
    bool any_file = false;

    for (int number = 0; number < MAX_GPUS; number++) {
        if (is_file_of(&request->files[number], identity))
            return number;
        any_file |= request->files[number].major != 0;
    }
    return any_file || identity->order >= MAX_GPUS ? -1 : (int)identity->order;
}

void gpu_count(struct gpu_counts *counts, enum quantity quantity, double value,
               enum quality quality, double seconds)
{
    struct amount amount = amount_of(value, quality);

    tally_add_interval(&counts->of[quantity], &amount, seconds, quantities[quantity].is_max);
}

void gpu_miss(struct gpu_counts *counts, bit_set set, const char *reason, double seconds)
{
    struct amount lack = amount_unavailable(reason);

    for (; set; set &= set - 1)
        tally_add_interval(&counts->of[first_bit(set)], &lack, seconds, false);
}

void gpu_take_counts(struct gpu_counts *counts, struct gpu *gpu)
{
    struct tally flops = {0};

    for (bit_set left = GPU_WORK; left; left &= left - 1) {
        unsigned q = first_bit(left);

        gpu->of[q] = tally_is_empty(&counts->of[q]) ? amount_of(0, QUALITY_MEASURED)
                                                    : tally_result(&counts->of[q]);
        if (FLOP_PARTS & BIT(q)) {
            amount_weaken(&gpu->of[q], QUALITY_ESTIMATED, NULL);
            tally_add(&flops, &gpu->of[q], 1, false);
        }
    }
    gpu->of[Q_GPU_FLOPS] = tally_result(&flops);
    gpu->set |= GPU_WORK;
    *counts = (struct gpu_counts){0};
}
