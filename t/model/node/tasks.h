/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The real processes on a modelled node: which modelled CPUs they may use, and what they did. */
#ifndef MODEL_TASKS_H
#define MODEL_TASKS_H

#include "t/model/node/node.h"

/* The task of a process (0: the caller), entered if it is new. NULL if there is no such process. */
struct task *task_of(struct node *node, pid_t pid);

/* The latest task with that id, or NULL; it enters none. */
struct task *task_find(struct node *node, pid_t pid);

struct task_ref task_ref(const struct node *node, const struct task *task);

/* NULL once the slot has been reused. */
struct task *task_get(struct node *node, struct task_ref ref);

/* Book work to a task, which may be NULL, and to its ancestors' trees. Pretended work is that of
 * an activity, which takes no real CPU time. */
void task_credit(struct node *node, struct task *task, const struct work *rate, double seconds,
                 bool pretended);

/* Turn the real CPU time that one task, or every counted one, has used into scalar work. */
void task_poll(struct node *node, struct task *task);
void tasks_poll(struct node *node);

/* A process has been waited for, and its tree used that much real CPU time. Books what polling
 * missed, and returns its pretended CPU time with that of those it waited for in turn. */
double task_reaped(struct node *node, pid_t pid, double real_seconds);

/* End the leases of a task's activities: they stand still until it renews them. */
void task_halt(struct node *node, const struct task *task);

/* The CPUs on which a task's threads should run. Where Slurm gave several tasks the same CPUs,
 * each gets its part, as the kernel's scheduler would arrange. Returns how many there are. */
int task_share(struct node *node, struct task *task, int cpus[MAX_CPUS]);

#endif
