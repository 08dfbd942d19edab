/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each vendor's file gives to gpus.c, and what they share. */
#ifndef JOBMETER_GPU_DRIVER_H
#define JOBMETER_GPU_DRIVER_H

#include "common/gpu/gpus.h"
#include "common/total.h"

/* As in gpus.h. Only "processes" may be NULL. */
struct gpu_driver {
    void *(*open)(const char *library, struct amount *lack);
    void (*close)(void *self);
    int (*read)(void *self, const struct gpu_request *request, gpu_visit *visit, void *arg,
                struct amount *lack);
    double (*poll)(void *self);
    int (*processes)(void *self, const struct gpu *gpu, int pids[], int room);
};

extern const struct gpu_driver nvidia_driver, amd_driver;

/* How a driver knows a GPU. */
struct gpu_identity {
    unsigned order; /* among all of the driver's GPUs */
    unsigned major;
    int minors[2]; /* of its device files, either of which Slurm may have; -1 for none */
    bool is_instance;
    int access_minor; /* of an instance: the file that admits to it; -1 if not known */
};

/* Slurm's number for it, or -1. */
int gpu_number(const struct gpu_request *request, const struct gpu_identity *identity);

static inline bool gpu_is_in(uint64_t set, int number)
{
    return number >= 0 && (set >> number & 1);
}

/* What a followed GPU has counted since its last reading. All zero is empty. */
struct gpu_counts {
    struct tally of[NQUANTITIES];
};

void gpu_count(struct gpu_counts *counts, enum quantity quantity, double value,
               enum quality quality, double seconds);
void gpu_miss(struct gpu_counts *counts, bit_set set, const char *reason, double seconds);

/* Move the counts of GPU_WORK into the reading. Where none has arrived yet, the value is 0. */
void gpu_take_counts(struct gpu_counts *counts, struct gpu *gpu);

#endif
