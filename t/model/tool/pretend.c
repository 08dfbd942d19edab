/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling the node what work is being done, and sleeping while it is. */
#include <err.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "t/model/node/tasks.h"
#include "t/model/tool/tool.h"

#define LEASE_SECONDS 0.5
#define RENEW_SECONDS 0.1
#define FAST_RENEW_SECONDS 0.01
#define CALM_SECONDS 0.3 /* for a step's other tasks to start, and for the step to end */
/* In fast time, nobody is sampling if nothing has been skipped for this long. */
#define PATIENCE_SECONDS(node) ((node)->sampled ? 20 : 1)

int pretend_begin(struct node *node, int cpus[MAX_CPUS])
{
    struct task *self;
    int count;

    node_lock(node);
    if (!(self = task_of(node, 0)))
        errx(1, "the modelled node has too many processes");
    self->workload = true;
    count = task_share(node, self, cpus);
    node_unlock(node);
    return count;
}

struct work thread_rate(const struct node *node, int cpu, const struct work *core)
{
    struct work rate = {0};

    work_add(&rate, core, 1.0 / node->cpus[cpu].siblings);
    rate.of[S_SECONDS] = core->of[S_SECONDS];
    rate.of[S_CYCLES] = core->of[S_CYCLES];
    return rate;
}

static bool is_free(struct node *node, const struct activity *activity)
{
    pid_t pid = node->pids[activity->task.slot];

    return !task_get(node, activity->task) || pid == 0 ||
           (activity->lease < node->now && kill(pid, 0) < 0 && errno == ESRCH);
}

static void start(struct node *node, const struct thread *threads, int count, double seconds,
                  struct activity **own)
{
    struct task_ref self = task_ref(node, task_of(node, 0));
    int slot = 0;

    for (int i = 0; i < count; i++, slot++) {
        while (slot < MAX_ACTIVITIES && !is_free(node, &node->activities[slot]))
            slot++;
        if (slot == MAX_ACTIVITIES)
            errx(1, "the modelled node runs at most %d threads", MAX_ACTIVITIES);
        own[i] = &node->activities[slot];
        *own[i] = (struct activity){
            .task = self,
            .cpu = threads[i].cpu,
            .idle = threads[i].rate.of[S_SECONDS] == 0,
            .rate = threads[i].rate,
            .seconds_left = seconds,
            .ended = node->now,
        };
    }
    if (node->nactivities < slot)
        node->nactivities = slot;
}

static void note_halt(struct node *node, const struct activity *activity)
{
    struct task *task = activity->lease > 0 ? task_get(node, activity->task) : NULL;

    for (; task; task = task_get(node, task->parent))
        task->tree_halted += fmax(0, node->now - activity->lease);
}

/* Returns the most seconds of work that any has left. */
static double renew(struct node *node, struct activity **own, int count)
{
    double left = 0;

    if (count > 0)
        note_halt(node, own[0]);
    for (int i = 0; i < count; i++) {
        own[i]->lease = node->now + LEASE_SECONDS;
        left = fmax(left, own[i]->seconds_left);
    }
    return left;
}

static volatile sig_atomic_t is_told_to_stop;

static void note_stop(int number)
{
    (void)number;
    is_told_to_stop = true;
}

/* Slurm suspends a job with SIGTSTP first. The work ends at that moment, and not with its lease. */
static void stop(struct node *node, struct activity **own, int count)
{
    for (int i = 0; i < count; i++)
        own[i]->lease = node->now;
    is_told_to_stop = false;
    node_unlock(node);
    raise(SIGSTOP);
    node_lock(node);
    node_advance(node);
}

static void wait_for_end(struct node *node, struct activity **own, int count)
{
    double nap = node->switches.fast ? FAST_RENEW_SECONDS : RENEW_SECONDS;
    double skipped = node->skipped, last_skip = node->now;
    double left;

    while ((left = renew(node, own, count)) > 0) {
        node_unlock(node);
        usleep((useconds_t)(fmin(left, nap) * 1e6) + 1);
        node_lock(node);
        node_advance(node);
        if (is_told_to_stop)
            stop(node, own, count);
        if (node->skipped != skipped)
            last_skip = node->now;
        else if (node->switches.fast && node->now - last_skip > PATIENCE_SECONDS(node))
            node_skip(node, INFINITY);
        skipped = node->skipped;
    }
}

double pretend(struct node *node, const struct thread *threads, int count, double seconds,
               struct work *done)
{
    struct activity *own[MAX_CPUS];
    double calm = getenv("SLURM_JOB_ID") ? CALM_SECONDS : 0;
    double began, ended;

    signal(SIGTSTP, note_stop);
    node_lock(node);
    node_advance(node);
    began = ended = node->now;
    node->calm_until = node->now + calm;
    start(node, threads, count, seconds, own);
    wait_for_end(node, own, count);
    for (int i = 0; i < count; i++) {
        work_add(done, &own[i]->rate, own[i]->seconds_done);
        ended = fmax(ended, own[i]->ended);
        own[i]->task.serial = 0;
    }
    while (node->nactivities > 0 && is_free(node, &node->activities[node->nactivities - 1]))
        node->nactivities--;
    node->calm_until = node->now + calm;
    node_unlock(node);
    signal(SIGTSTP, SIG_DFL);
    return ended - began;
}
