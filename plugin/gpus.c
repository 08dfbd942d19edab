/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/gpus.h"

#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>

/* /dev/nvidiactl and the like, which gres.conf may list beside a GPU's own file. */
#define NVIDIA_FIRST_CONTROL_MINOR 254

/* These are slurmstepd's own. A SPANK plugin is built for one release, within which the layout of
 * the configuration holds. Without a job, gres_g_get_devices lists the files of all resources. */
extern slurm_conf_t slurm_conf __attribute__((weak));
extern void *gres_g_get_devices(void *job, bool is_job, uint16_t bind_type, char *bind, int task,
                                void *step) __attribute__((weak));

/* How Slurm's gres_device_t begins, from 22.05 to 26.05. */
struct slurm_device {
    int index;
    int is_allocated;
    uint32_t major, minor;
};

#pragma weak slurm_list_iterator_create
#pragma weak slurm_list_next
#pragma weak slurm_list_destroy

static bool is_resource(const char *name)
{
    return &slurm_conf && slurm_conf.gres_plugins && strstr(slurm_conf.gres_plugins, name);
}

static bool is_gpu_major(uint32_t major)
{
    return major == NVIDIA_MAJOR || major == DRM_MAJOR;
}

/* Each resource numbers its devices from 0, and a GPU's files follow one another. No file is listed
 * twice, so of a card's MIG instances only the first has the card's own. */
static void take_device(const struct slurm_device *device, const struct slurm_device *last,
                        struct gpu_file files[PROTOCOL_MAX_GPUS])
{
    struct gpu_file *file = &files[device->index];
    bool goes_on = last && last->index == device->index;

    if (!goes_on && file->major == 0)
        *file = (struct gpu_file){0};
    if (file->major == 0 && is_gpu_major(device->major)) {
        file->major = (uint16_t)device->major;
        file->minor = (uint16_t)device->minor;
    } else if (!is_gpu_major(device->major) && (goes_on || file->major == 0) &&
               file->access_minors[1] == 0) {
        file->access_minors[file->access_minors[0] != 0] = (uint16_t)device->minor;
        if (file->major == 0 && last && last->index + 1 == device->index &&
            last->major == device->major && file[-1].major == NVIDIA_MAJOR) {
            file->major = NVIDIA_MAJOR;
            file->minor = GPU_MINOR_UNKNOWN;
        }
    }
}

/* Returns whether the node has any GPU's file. */
static bool find_files(struct request *request)
{
    void *list = gres_g_get_devices && slurm_list_iterator_create
                     ? gres_g_get_devices(NULL, true, 0, NULL, 0, NULL)
                     : NULL;
    const struct slurm_device *device, *last = NULL;
    bool any = false;

    if (!list)
        return false;
    for (void *iterator = slurm_list_iterator_create(list); (device = slurm_list_next(iterator));) {
        if (device->index < 0 || device->index >= PROTOCOL_MAX_GPUS ||
            (device->major == NVIDIA_MAJOR && device->minor >= NVIDIA_FIRST_CONTROL_MINOR))
            continue;
        take_device(device, last, request->gpu_files);
        any |= is_gpu_major(device->major);
        last = device;
    }
    slurm_list_destroy(list); /* with its iterator */
    return any;
}

static uint32_t number_in(spank_t spank, const char *name)
{
    char text[16];

    if (spank_getenv(spank, name, text, sizeof text) != ESPANK_SUCCESS)
        return 0;
    return (uint32_t)strtoul(text, NULL, 10);
}

/* Take the variable for the step's GPUs if it lists that many. */
static bool take_gpus(spank_t spank, const char *name, uint32_t count, struct request *request)
{
    uint32_t listed = 1;

    if (spank_getenv(spank, name, request->gpus, sizeof request->gpus) != ESPANK_SUCCESS)
        request->gpus[0] = '\0';
    for (const char *next = request->gpus; *next; next++)
        listed += *next == ',';
    if (listed != count)
        request->gpus[0] = '\0';
    return request->gpus[0];
}

/* Where GPUs are a resource, slurmstepd has just overwritten or removed SLURM_GPUS_ON_NODE, and
 * with it one of the two lists. Slurm 22.05 leaves a forged list in place when the step has no GPU.
 * From 23.11, the step that mpirun starts has the job's list, as the batch step does. */
static void read_environment(spank_t spank, struct request *request)
{
    bool whole_job =
        request->step_id == SLURM_BATCH_SCRIPT || request->step_id == SLURM_INTERACTIVE_STEP;
    uint32_t count = number_in(spank, "SLURM_GPUS_ON_NODE");

    if (whole_job || !take_gpus(spank, "SLURM_STEP_GPUS", count, request))
        take_gpus(spank, "SLURM_JOB_GPUS", count, request);
    if (is_resource("shard"))
        request->gpu_parts = number_in(spank, "SLURM_SHARDS_ON_NODE");
    if (is_resource("mps") && request->gpu_parts == 0)
        request->gpu_parts = number_in(spank, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
}

void gpus_describe(spank_t spank, const struct job_facts *facts, struct request *request)
{
    if (!is_resource("gpu"))
        return;
    if (request->step_id != SLURM_EXTERN_CONT) {
        read_environment(spank, request);
    } else if (facts) {
        memcpy(request->gpus, facts->gpus, sizeof request->gpus - 1);
        request->gpu_parts = facts->gpu_parts;
    } else if (find_files(request)) {
        request->gpu_hold = GPU_HOLD_UNKNOWN;
    }
    if (!request->gpus[0])
        return;
    find_files(request);
    request->gpu_hold = request->gpu_parts > 0 ? GPU_HOLD_PART : GPU_HOLD_WHOLE;
}
