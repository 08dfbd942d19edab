/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/jobs/step_gpus.h"

#include "agent/attribute/by_device.h"
#include "agent/host/list.h"

static uint64_t parse_gpus(const char *list)
{
    hwloc_bitmap_t numbers = list[0] ? hwloc_bitmap_alloc() : NULL;
    uint64_t gpus = 0;

    if (numbers && list_parse(list, numbers) == 0) {
        for (unsigned number = 0; number < MAX_GPUS; number++)
            gpus |= (uint64_t)hwloc_bitmap_isset(numbers, number) << number;
    }
    hwloc_bitmap_free(numbers);
    return gpus;
}

void step_take_gpus(const struct node *node, struct step *step, const struct request *request)
{
    step->gpus = parse_gpus(request->gpus);
    step->job->gpus |= step->gpus;
    step->gpu_parts = request->gpu_parts;
    if (request->gpu_hold == (step->gpus ? GPU_HOLD_PART : GPU_HOLD_UNKNOWN))
        step->gpu_hold = (enum gpu_hold)request->gpu_hold;
    if (step->gpus)
        memcpy(devices_files(node), request->gpu_files, sizeof request->gpu_files);
}

void extern_learn_gpus(struct step *extern_step, const struct step *step, double now)
{
    struct amount lack = amount_unavailable(UNKNOWN_GPUS_REASON);
    uint64_t gpus = step->job->gpus;
    bool was_unknown = extern_step->gpu_hold == GPU_HOLD_UNKNOWN;

    for (int q = 0; was_unknown && gpus && q < NQUANTITIES; q++) {
        if (quantities[q].scope == SCOPE_DEVICE)
            tally_add_interval(&extern_step->tallies[q], &lack,
                               (now - extern_step->started_at) * (double)count_bits(gpus), false);
    }
    if (!extern_step->gpus)
        extern_step->gpus_from = now;
    extern_step->gpus = gpus;
    if (was_unknown ||
        (step->gpu_hold == GPU_HOLD_PART && step->gpu_parts > extern_step->gpu_parts)) {
        extern_step->gpu_hold = step->gpu_hold;
        extern_step->gpu_parts = step->gpu_parts;
    }
}

void gpu_files_pack(const struct node *node, struct buffer *out)
{
    const struct gpu_file *files = devices_files(node);

    for (int number = 0; number < MAX_GPUS; number++) {
        if (files[number].major == 0)
            continue;
        put_integer(out, number);
        put_integer(out, files[number].major);
        put_integer(out, files[number].minor);
        put_integer(out, files[number].access_minors[0]);
        put_integer(out, files[number].access_minors[1]);
    }
}

void gpu_files_unpack(const struct node *node, struct bytes in)
{
    int64_t number, major, minor, access[2];

    while (take_integer(&in, &number) && take_integer(&in, &major) && take_integer(&in, &minor) &&
           take_integer(&in, &access[0]) && take_integer(&in, &access[1])) {
        if (number >= 0 && number < MAX_GPUS)
            devices_files(node)[number] = (struct gpu_file){
                (uint16_t)major, (uint16_t)minor, {(uint16_t)access[0], (uint16_t)access[1]}};
    }
}
