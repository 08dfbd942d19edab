/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BMC's power reading, by DCMI. FreeIPMI is opened when it is needed, so that a node without a
 * BMC need not have it. Only the kernel's driver is used: FreeIPMI's own probe I/O ports. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "agent/sources/node_files.h"
#include "agent/sources/power_meter.h"

/* From FreeIPMI's headers. */
#define LIBRARY "libfreeipmi.so.17"
#define DRIVER_OPENIPMI 7
#define MODE_POWER_STATISTICS 1

static struct {
    void *(*ctx_create)(void);
    int (*open_inband)(void *ctx, int driver, int disable_auto_probe, uint16_t address,
                       uint8_t spacing, const char *device, unsigned workarounds, unsigned flags);
    void *(*obj_create)(void *template);
    int (*obj_get)(void *obj, const char *field, uint64_t *value);
    int (*get_power_reading)(void *ctx, uint8_t mode, uint8_t attributes, void *reply);
    void *ctx, *reply;
} ipmi;

static void take_path(const char *path, void *device)
{
    snprintf(device, PATH_MAX, "%s", path);
}

static bool find_device(char device[PATH_MAX])
{
    return node_glob("/dev/ipmi0", take_path, device) ||
           node_glob("/dev/ipmi/0", take_path, device) ||
           node_glob("/dev/ipmidev/0", take_path, device);
}

static bool has_bmc(void)
{
    char device[PATH_MAX];

    return find_device(device);
}

/* Returns NULL, or what is wrong. */
static const char *connect_to_bmc(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW), *template;
    char device[PATH_MAX];

    if (!library || !(*(void **)&ipmi.ctx_create = dlsym(library, "ipmi_ctx_create")) ||
        !(*(void **)&ipmi.open_inband = dlsym(library, "ipmi_ctx_open_inband")) ||
        !(*(void **)&ipmi.obj_create = dlsym(library, "fiid_obj_create")) ||
        !(*(void **)&ipmi.obj_get = dlsym(library, "fiid_obj_get")) ||
        !(*(void **)&ipmi.get_power_reading = dlsym(library, "ipmi_cmd_dcmi_get_power_reading")) ||
        !(template = dlsym(library, "tmpl_cmd_dcmi_get_power_reading_rs")))
        return "the node has a BMC, but not FreeIPMI's " LIBRARY " to ask it with";
    if (!find_device(device) || !(ipmi.ctx = ipmi.ctx_create()) ||
        ipmi.open_inband(ipmi.ctx, DRIVER_OPENIPMI, 1, 0, 0, device, 0, 0) < 0 ||
        !(ipmi.reply = ipmi.obj_create(template)))
        return "the BMC's device cannot be opened";
    return NULL;
}

/* The reply's mean is over a window that the vendor chose, of up to a month. */
static struct amount read_bmc(void)
{
    const char *problem = ipmi.reply ? NULL : connect_to_bmc();
    uint64_t watts, is_active;

    if (problem)
        return amount_unavailable(problem);
    if (ipmi.get_power_reading(ipmi.ctx, MODE_POWER_STATISTICS, 0, ipmi.reply) < 0 ||
        ipmi.obj_get(ipmi.reply, "current_power", &watts) <= 0 ||
        ipmi.obj_get(ipmi.reply, "power_reading_state.power_measurement", &is_active) <= 0)
        return amount_unavailable("the BMC gives no DCMI power reading");
    if (!is_active)
        return amount_unavailable("the BMC says that its power measurement is not active");
    return amount_of((double)watts, QUALITY_MEASURED);
}

const struct power_meter ipmi_meter = {"IPMI", has_bmc, false, read_bmc};
