/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What only a step's processes and threads can tell, with or without a cgroup: the bytes that they
 * read and wrote, and how each thread spent its time. */
#ifndef JOBMETER_TASK_USAGE_H
#define JOBMETER_TASK_USAGE_H

#include "agent/host/processes.h"

struct io_bytes {
    double read;
    double written;
};

/* Seconds, summed over the threads that were there at the end of an interval. */
struct thread_times {
    double run;
    double cpu_wait; /* ready to run, while another thread had the CPU */
    double io_wait;  /* asleep, for those that were then found in uninterruptible sleep */
    double busiest;  /* the longest run of one thread */
};

/* One step, at one scan. The bytes are totals, and include those of children that were reaped. */
struct task_usage {
    struct io_bytes reaped; /* by slurmstepd */
    struct io_bytes descendants;
    struct io_bytes orphans;
    bool lacks_bytes; /* the kernel keeps none, or refuses them */
    struct thread_times times;
    bool has_threads;
};

struct step_process {
    pid_t pid;
    uint64_t birth;
    bool is_orphan;
};

/* Each thread's times at the last scan and at the one under way. All zero is empty. */
struct thread_history {
    struct thread *before, *now;
    size_t nbefore, nnow;
    int naps; /* of this scan */
};

/* The bytes of the children that slurmstepd has waited for. What its own threads moved is left out
 * only while they live, which those that forward the tasks' output do until the tasks have ended.
 */
int reaped_bytes(pid_t stepd, struct io_bytes *bytes);

/* Read one step's processes, which it sorts, for an interval of so many seconds. */
void task_usage_read(struct task_usage *usage, pid_t stepd, struct step_process *processes,
                     size_t count, double seconds, struct thread_history *history);

/* After a scan's last step. The threads of the steps that it skipped are remembered as they were.
 */
typedef bool step_test(pid_t stepd, const void *arg);
void thread_history_turn(struct thread_history *history, step_test *was_skipped, const void *arg);
void thread_history_release(struct thread_history *history);

#endif
