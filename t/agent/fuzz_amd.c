/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two of AMD's GPUs in sysfs, and a site's file for their kind. The input is also read as one
 * gpu_metrics, so that a sanitizer sees a read past its end. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/gpu/amd_metrics.h"
#include "common/gpu/driver.h"
#include "t/input_files.h"

#define FILES(gpu)                                                                                 \
    gpu "vendor", gpu "device", gpu "numa_node", gpu "serial_number", gpu "product_name",          \
        gpu "current_compute_partition", gpu "mem_info_vram_total", gpu "mem_info_vram_used",      \
        gpu "gpu_metrics"

static const char *const paths[] = {"gpus/site.ini", FILES("sys/class/drm/renderD128/device/"),
                                    FILES("sys/class/drm/renderD129/device/"), NULL};

static void check(const struct gpu *gpu, void *arg)
{
    for (bit_set left = gpu->set; left; left &= left - 1) {
        const struct amount *amount = &gpu->of[first_bit(left)];

        if (amount_has_value(amount) && (!isfinite(amount->value) || amount->value < 0))
            abort();
    }
    if (!isfinite(gpu->peaks.memory))
        abort();
}

static void read_gpus(void *driver)
{
    struct gpu_request request = {UINT64_MAX, UINT64_MAX, .since = steady_seconds()};
    struct amount lack;

    snprintf(request.site_dir, sizeof request.site_dir, "%s", input_folder());
    amd_driver.read(driver, &request, check, NULL, &lack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct amd_metrics metrics;
    struct amount lack;
    void *driver = amd_driver.open("", &lack);

    amd_metrics_parse(data, size, &metrics);
    input_files_play(data, size, paths, read_gpus, driver);
    amd_driver.close(driver);
    return 0;
}
