/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc says of processes, for steps that have no cgroup to ask. */
#ifndef JOBMETER_PROCESSES_H
#define JOBMETER_PROCESSES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_times {
    double user;
    double system;
};

struct process {
    pid_t pid;
    pid_t parent;
    pid_t session;
    char state;
    bool kernel;
    uint64_t birth; /* tells it from a later process with its id */
    ino_t inode;    /* of its folder in /proc; set only by a scan of all processes */
    struct process_times own;
    struct process_times reaped; /* of the children that it has waited for */
};

/* Fails for a process that is gone. */
int process_read(struct process *process, pid_t pid);

/* Its resident bytes that no file or shared segment backs; 0 if it is gone. */
double process_anonymous_bytes(pid_t pid);

/* Seconds since it started. */
double process_age(const struct process *process);

/* A step's processes: all that descend from its slurmstepd, and orphans that have stayed in
 * slurmstepd's session or, for a task with a terminal, in the first task's. Plain data. */
struct family {
    pid_t stepd;
    uint64_t stepd_birth;
    pid_t session; /* slurmstepd's; 0 if it has none of its own */
    pid_t first_task;
    pid_t awake; /* the one with most CPU time of those that were not stopped; or 0 */
    double awake_time;

    struct process_times descendants;
    struct process_times orphans;       /* that live */
    struct process_times ended_orphans; /* as last seen: an orphan takes its time with it */
    double most_anonymous;              /* bytes of all its processes at one scan */
    bool missed_survivors;              /* some outlived the tasks, and no scan came in time */
};

/* The children of a process's first thread, oldest first. Returns how many were put in the list. */
size_t process_children(pid_t pid, pid_t *children, size_t room);

void family_init(struct family *family, pid_t stepd, pid_t first_task);
bool family_stepd_lives(const struct family *family);

/* Whether its first task is stopped by a signal, or after that one's end the oldest that is left.
 */
bool family_is_stopped(const struct family *family);

/* Whether the last scan saw none of its processes awake, or the busiest has been stopped since. */
bool family_is_asleep(const struct family *family);

/* Once the tasks have ended, take their time from slurmstepd's own entry in /proc. */
void family_read_reaped(struct family *family);

/* Whether any of its processes may have outlived the tasks. */
bool family_has_survivors(const struct family *family);

#endif
