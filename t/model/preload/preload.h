/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The library that stands in for a modelled node's kernel, inside each process that loads it. */
#ifndef MODEL_PRELOAD_H
#define MODEL_PRELOAD_H

#include <dlfcn.h>
#include <linux/perf_event.h>

#include "t/model/node/node.h"

/* The node that $JOBMETER_SYSROOT names. While it is NULL, every call goes straight to libc. */
extern struct node *node;
extern char sysroot[];

#define EXPORT __attribute__((visibility("default")))

/* libc's own function of that name. */
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static __typeof__(name) *real;                                                             \
        real ? real : (real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name));                        \
    })

/* Take the node's lock with signals held off, since a handler may well call waitpid. */
void enter(void);
void leave(void);
extern __thread bool entered;

/* This process reads counters: its children's CPU time is work, and it may skip time. */
void become_observer(void);
extern pid_t observer; /* once it has, its id */

/* Have the main thread's steady clocks follow modelled time from now on. */
void clock_follow(void);

time_t wall_clock_offset(void);

/* slurmstepd starts one of a step's tasks, or has waited for it. Both need the lock. */
void step_task_launched(struct task *task, char *const environment[]);
void step_task_reaped(const struct task *task);

/* What stands behind a descriptor. The methods are called with the node locked, may be NULL,
 * and return a negative errno on failure. An offset of -1 is the descriptor's own. */
struct device {
    ssize_t (*read)(struct device *device, int fd, void *buffer, size_t size, off_t offset);
    ssize_t (*write)(struct device *device, int fd, const void *buffer, size_t size, off_t offset);
    int (*ioctl)(struct device *device, unsigned long request, unsigned long argument);
    void (*close)(struct device *device);
};

/* Both need the lock. */
int device_attach(int fd, struct device *device);
struct device *device_of(int fd);

/* perf_event_open, which returns a negative errno, or PERF_NOT_MODELLED. */
#define PERF_NOT_MODELLED (-100000)
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd,
              unsigned long flags);

/* A file below the sysroot has just been opened as fd. Each attaches a device if the path is one
 * of its own, and returns 0 or a negative errno. */
int msr_opened(int fd, const char *path);
int meter_opened(int fd, const char *path);

/* /proc/PID/stat has just been opened as fd: add the process's pretended CPU time to it. */
int process_stat_opened(int fd, pid_t pid);

#endif
