/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for libnvidia-ml. $STANDIN_GPUS describes the devices, separated by commas: each is its
 * steady watts, followed for MIG by a slash and each instance's multiprocessors, as in
 * "100,300/42/14". A device of 0 watts has no energy counter. With $STANDIN_C2C, the devices
 * are on a module with the CPU. While the file $STANDIN_HANG exists, starting and reading hang. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SUCCESS 0
#define UNINITIALIZED 1
#define INVALID_ARGUMENT 2
#define NOT_SUPPORTED 3
#define NOT_FOUND 6
#define DRIVER_NOT_LOADED 9
#define MAX_INSTANCES 7

static struct device {
    double watts;
    unsigned ninstances;
    unsigned multiprocessors[MAX_INSTANCES];
} devices[16];
static unsigned ndevices;
static int users;

static void hang_if_told(void)
{
    const char *path = getenv("STANDIN_HANG");

    while (path && access(path, F_OK) == 0)
        usleep(10000);
}

int nvmlInit_v2(void)
{
    char *text = getenv("STANDIN_GPUS");

    hang_if_told();
    if (!text)
        return DRIVER_NOT_LOADED;
    for (ndevices = 0; *text && ndevices < 16; text += *text == ',') {
        struct device *device = &devices[ndevices++];

        *device = (struct device){.watts = strtod(text, &text)};
        while (*text == '/' && device->ninstances < MAX_INSTANCES)
            device->multiprocessors[device->ninstances++] = strtoul(text + 1, &text, 10);
    }
    users++;
    return SUCCESS;
}

int nvmlShutdown(void)
{
    return users-- > 0 ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = ndevices;
    return users > 0 ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **device)
{
    if (index >= ndevices)
        return INVALID_ARGUMENT;
    *device = &devices[index];
    return SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(struct device *device, unsigned long long *millijoules)
{
    struct timespec now;

    hang_if_told();
    if (users <= 0)
        return UNINITIALIZED;
    if (device->watts == 0)
        return NOT_SUPPORTED;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules = (unsigned long long)(device->watts *
                                        ((double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6));
    return SUCCESS;
}

int nvmlDeviceGetC2cModeInfoV(struct device *device, unsigned *enabled)
{
    if (!getenv("STANDIN_C2C"))
        return NOT_SUPPORTED;
    *enabled = 1;
    return SUCCESS;
}

int nvmlDeviceGetMigMode(struct device *device, unsigned *current, unsigned *pending)
{
    *current = *pending = device->ninstances > 0;
    return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(struct device *device, unsigned *count)
{
    *count = MAX_INSTANCES;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct device *device, unsigned index, unsigned **instance)
{
    if (index >= device->ninstances)
        return NOT_FOUND;
    *instance = &device->multiprocessors[index];
    return SUCCESS;
}

/* The multiprocessors are the first member of the attributes. */
int nvmlDeviceGetAttributes_v2(const unsigned *instance, unsigned *attributes)
{
    *attributes = *instance;
    return SUCCESS;
}
