/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/records/gpu_timeline.h"

#include <math.h>

static const enum quantity tracked[DEVICE_TRACKS] = {
    Q_GPU_BUSY_TIME, Q_GPU_MEMORY_PEAK, Q_GPU_MEM_BYTES, Q_GPU_FLOPS, Q_ENERGY_GPU,
};

void gpu_timeline_take(struct step *step, bool is_left_out)
{
    for (struct step_device *own = step->devices; own < step->devices + step->ndevices; own++) {
        for (size_t i = 0; i < DEVICE_TRACKS; i++) {
            const struct tally *tally = &own->tallies[tracked[i]];
            struct drawn *drawn = &own->drawn[i];
            double before = quantities[tracked[i]].is_max ? 0 : drawn->value;

            own->growth[i] = (struct drawn){tally->value - before, tally->weight - drawn->weight,
                                            tally->missed - drawn->missed};
            if (is_left_out || step->policy.is_unmeasured)
                own->growth[i].weight = 0;
            *drawn = (struct drawn){tally->value, tally->weight, tally->missed};
        }
    }
}

void gpu_timeline_put(const struct step *step, double share)
{
    for (const struct step_device *own = step->devices;
         share > 0 && own < step->devices + step->ndevices; own++) {
        for (size_t i = 0; i < DEVICE_TRACKS; i++) {
            const struct drawn *growth = &own->growth[i];
            double counted = growth->weight > 0 ? 1 - growth->missed / growth->weight : 0;

            if (counted >= NEGLIGIBLE)
                series_put(&step->job->series, tracked[i], own->name,
                           growth->value * (quantities[tracked[i]].is_max ? 1 : share), counted);
        }
    }
}
