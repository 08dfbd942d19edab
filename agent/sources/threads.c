/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How long a step's threads waited for a CPU, and how long the busiest ran. The kernel forgets both
 * when a thread ends, so they are estimates: the threads that the scans saw stand for all of the
 * step's CPU time. */
#include "agent/sources/source.h"

/* Below this share of a step's CPU time, those that were seen cannot stand for the rest. */
#define LEAST_SEEN_SHARE 0.25

/* A step may use this much unseen, as a script does for its short commands. */
#define UNSEEN_SECONDS 1.0
#define UNSEEN_CPUS 0.02

static struct amount scaled_to_step(const struct step_tasks *tasks, double seen_value)
{
    double run = tasks->threads.sum.run;

    if (!tasks->threads.seconds)
        return step_threads_lack(tasks);
    if (run > 0 && run >= LEAST_SEEN_SHARE * tasks->cpu_time)
        return amount_of(seen_value * tasks->cpu_time / run, QUALITY_ESTIMATED);
    struct amount amount = amount_of(seen_value, QUALITY_ESTIMATED);

    if (tasks->cpu_time > UNSEEN_SECONDS + UNSEEN_CPUS * tasks->elapsed)
        amount_limit(&amount, run / tasks->cpu_time,
                     "most of the work was done by threads that ended before a sample saw them");
    return amount;
}

static void read_threads(void *self, struct sink *sink)
{
    const struct step_tasks *tasks = self;

    reading_put(&sink->reading, Q_CPU_WAIT_TIME,
                scaled_to_step(tasks, tasks->threads.sum.cpu_wait));
    reading_put(&sink->reading, Q_MAX_THREAD_TIME,
                scaled_to_step(tasks, tasks->threads.sum.busiest));
}

const struct source threads_source = {.name = "threads",
                                      .scope = SCOPE_STEP,
                                      .quantities = BIT(Q_CPU_WAIT_TIME) | BIT(Q_MAX_THREAD_TIME),
                                      .read = read_threads};
