/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The firmware's power meter, of the driver acpi_power_meter. It is found on the ACPI bus, since
 * some kernels give it no entry under hwmon. */
#include <string.h>

#include "agent/sources/node_files.h"
#include "agent/sources/power_meter.h"
#include "common/file.h"

#define DEVICES "/sys/bus/acpi/devices/ACPI000D:*"

struct found {
    int count;
    bool is_read;
    uint64_t microwatts;
};

/* Grace has several, each for a part of one socket. */
static void visit_meter(const char *folder, void *arg)
{
    struct found *found = arg;
    char text[128];

    if (!folder_has(folder, "power1_average") ||
        (file_read(text, sizeof text, "%s/power1_oem_info", folder) == 0 &&
         strstr(text, "Power Socket")))
        return;
    found->count++;
    found->is_read = read_count(folder, "power1_average", &found->microwatts);
}

static bool has_meter(void)
{
    return node_has(DEVICES);
}

static struct amount read_meter(void)
{
    struct found found = {0};

    if (node_glob(DEVICES "/hwmon/hwmon*", visit_meter, &found) == 0 || found.count == 0)
        node_glob(DEVICES, visit_meter, &found);
    if (found.count != 1)
        return amount_not_applicable("no one ACPI meter covers the whole node");
    if (!found.is_read)
        return amount_unavailable("the ACPI power meter cannot be read");
    return amount_of((double)found.microwatts * 1e-6, QUALITY_MEASURED);
}

const struct power_meter acpi_meter = {"ACPI", has_meter, false, read_meter};
