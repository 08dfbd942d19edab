/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/sources/step_usage.h"

#include <math.h>

#include "agent/sources/source.h"

/* One look at the threads' states stands for no more time than this. */
#define MAX_LOOK_SECONDS 60.0

/* A step this short may have had no scan. It is left out of its job's estimates. */
#define SHORT_STEP_SECONDS 1.0

void step_usage_take_survivors(struct step_tasks *tasks, const struct task_usage *found)
{
    struct step_io *io = &tasks->io;

    io->ended_orphans.read += fmax(0, io->last.orphans.read - found->orphans.read);
    io->ended_orphans.written += fmax(0, io->last.orphans.written - found->orphans.written);
    io->last.orphans = found->orphans;
    io->last.descendants = found->descendants;
}

void step_usage_take_scan(struct step_tasks *tasks, const struct task_usage *found, double seconds,
                          bool is_suspended)
{
    struct step_threads *threads = &tasks->threads;
    const struct thread_times *times = &found->times;
    double weight = fmin(seconds, MAX_LOOK_SECONDS);

    step_usage_take_survivors(tasks, found);
    tasks->io.last = *found;
    tasks->io.is_read = true;
    if (tasks->is_extern)
        tasks->io.last.reaped = (struct io_bytes){0};
    if (!found->has_threads || !(seconds > 0))
        return;
    threads->sum.run += times->run;
    threads->sum.cpu_wait += times->cpu_wait;
    threads->sum.busiest += times->busiest;
    threads->seconds += weight;
    /* A frozen thread is in state D too. */
    if (!is_suspended)
        threads->stalled += weight * times->io_wait / fmax(seconds, times->run + times->io_wait);
}

void step_usage_take_rest(struct step_tasks *tasks, double seconds)
{
    if (tasks->io.last.has_threads)
        tasks->threads.seconds += fmin(seconds, MAX_LOOK_SECONDS);
}

/* The extern step's slurmstepd reaps nothing of the user's, and its threads have ended by now. */
void step_usage_take_end(struct step_tasks *tasks)
{
    struct step_io *io = &tasks->io;
    struct io_bytes reaped;

    io->is_read = true;
    if (tasks->is_extern)
        return;
    io->has_survivors = family_has_survivors(&tasks->family) || io->last.orphans.read > 0;
    if (!family_stepd_lives(&tasks->family) || reaped_bytes(tasks->family.stepd, &reaped) < 0) {
        io->last.lacks_bytes = true;
        return;
    }
    io->last.reaped = reaped;
    io->last.descendants = (struct io_bytes){0};
    io->last.lacks_bytes = false;
}

struct amount step_threads_lack(const struct step_tasks *tasks)
{
    if (tasks->elapsed < SHORT_STEP_SECONDS)
        return amount_not_applicable("the step was too short for a sample of its threads");
    if (tasks->is_extern)
        return amount_not_applicable("nothing ran in the extern step");
    return amount_unavailable("no sample of /proc/PID/schedstat has found the step's threads");
}
