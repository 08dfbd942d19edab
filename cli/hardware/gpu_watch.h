/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This machine's GPUs over a stretch of time, for the commands that look at hardware. They are read
 * with the agent's code, in a process of its own, so a driver that hangs holds no command up. */
#ifndef JOBMETER_GPU_WATCH_H
#define JOBMETER_GPU_WATCH_H

#include "common/config.h"
#include "common/gpu/gpus.h"

struct watched_gpu {
    struct device_figures figures; /* its texts are interned */
    const char *file, *evidence;   /* empty if there is none */
    int numa_node;
    bool ran_ours,
        ran_others; /* a descendant of this process computed on it; another process did */
};

struct gpu_watch {
    int fd;             /* -1 if there is no process */
    struct amount lack; /* why count is 0 */
    size_t count;
    struct watched_gpu *gpus;
};

/* Begin to watch those of the driver's numbers. It waits for the first reading, but at most so
 * long; time that is lost makes the figures partial. The process is no child of this one. */
void gpu_watch_start(struct gpu_watch *watch, const struct config *config, uint64_t numbers,
                     double patience);

/* Take the figures, waiting at most so long for them, and end the process. */
void gpu_watch_finish(struct gpu_watch *watch, double patience);

/* Both, for all GPUs and just long enough to see what each gives. */
void gpu_watch_briefly(struct gpu_watch *watch, const struct config *config);

void gpu_watch_release(struct gpu_watch *watch);

#endif
