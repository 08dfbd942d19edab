/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An NVIDIA card and its GPUs, for the files that read them: nvidia.c decides which cards are open,
 * nvidia_describe.c says what a card is, and nvidia_sample.c counts what it does. */
#ifndef JOBMETER_NVIDIA_H
#define JOBMETER_NVIDIA_H

#include "common/gpu/driver.h"
#include "common/gpu/models.h"
#include "common/gpu/nvml.h"

#define MAX_INSTANCES 8

/* One of GPM's samples, with the card's running sums when it was taken. */
struct gpm_sample {
    void *data;
    double at; /* 0 if it holds none */
    double cycles;
    double unclocked;
    double taken_by; /* later than at, by as long as the process was held up */
};

/* The whole card, or a MIG instance. */
struct unit {
    struct gpu gpu;
    struct gpu_identity identity;
    void *handle;
    unsigned index; /* of an instance's handle */
    unsigned gpu_instance;
    double multiprocessors; /* 0 if not known */
    const char *no_gpm;     /* if set, why GPM is not asked */

    struct gpm_sample older, newer, spare;
    double last_window[NQUANTITIES]; /* what was counted from older to newer */
    double last_length;              /* of that window; 0 before the first */
    double counted_until;            /* by GPM */
    struct gpu_counts counts;
};

struct card {
    unsigned index;
    void *handle; /* NULL while it is not open */
    int status;   /* of the last attempt to open it */
    int minor;    /* -1 if not known */
    bool is_followed;
    bool is_due; /* it is part of the reading under way */
    struct gpu_model model;
    bool is_module;  /* its meter also covers a CPU */
    bool is_divided; /* it is in MIG mode, with instances or without */
    size_t nunits;
    struct unit *units;

    double joules, metered_at; /* the meter's last reading; metered_at is 0 before the first */
    struct tally own_energy;   /* of a module's GPU, from its power */

    /* As of the last sample. */
    double sampled_at;
    unsigned ticks; /* since the last reading */
    double hertz, watts;
    int cap_status;
    bool is_capped;
    double cycles;    /* of the multiprocessors' clock, summed */
    double unclocked; /* seconds in which that could not be read */
};

/* Fill in an open card's model and units afresh. Fails only for want of memory. */
int card_describe(const struct nvml *nvml, struct card *card, const char *site_dir);

/* Give its units their handles again after NVML was restarted. Fails if it is not the same card. */
int card_reattach(const struct nvml *nvml, struct card *card);

/* Begin, or go on, to sample an open card, whose work is wanted from that time on. */
void card_follow(const struct nvml *nvml, struct card *card, double since);

/* Give up its samples, before NVML is shut down or its units are replaced. */
void card_unfollow(const struct nvml *nvml, struct card *card);

/* Sample a followed card: what is due at this tick, or everything, for a reading. */
void card_tick(const struct nvml *nvml, struct card *card);
void card_sample(const struct nvml *nvml, struct card *card);

/* Give each unit's gpu what it counted since the last reading. */
void card_read(const struct nvml *nvml, struct card *card);

#endif
