/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's CPU time: from its cgroup; or else from /proc while it runs, and from slurmstepd's
 * getrusage once it has ended. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sources/source.h"

/* /proc counts in hundredths of a second, so less than this is rounding. */
#define LEAST_ORPHAN_SECONDS 0.05

static double total_of(struct process_times times)
{
    return times.user + times.system;
}

/* The descendants' time, which getrusage knows better once they have ended, and the orphans'. */
static struct amount without_cgroup(const struct step_tasks *tasks, double descendants,
                                    double orphans)
{
    struct amount amount = amount_of(descendants + orphans, QUALITY_MEASURED);

    if (tasks->end.any_killed)
        amount_weaken(&amount, QUALITY_PARTIAL,
                      "a task was killed, and without a cgroup the last seconds of its children "
                      "are lost");
    if (total_of(tasks->family.ended_orphans) > LEAST_ORPHAN_SECONDS ||
        tasks->family.missed_survivors)
        amount_weaken(&amount, QUALITY_PARTIAL,
                      "without a cgroup, the last seconds of a process that outlived its parent "
                      "are lost");
    return amount;
}

static struct amount number_after(const char *text, const char *key, double seconds_each)
{
    const char *found = strstr(text, key);

    if (!found)
        return amount_unavailable("the step's cgroup does not tell it");
    return amount_of((double)strtoull(found + strlen(key), NULL, 10) * seconds_each,
                     QUALITY_MEASURED);
}

static void read_cpu_time(void *self, struct sink *sink)
{
    struct step_tasks *tasks = self;
    const struct family *family = &tasks->family;
    char text[128];

    if (cgroup_read_times(&tasks->cgroup, text, sizeof text) == 0) {
        reading_put(&sink->reading, Q_CPU_TIME,
                    tasks->cgroup.folders[CGROUP_UNIFIED] ? number_after(text, "usage_usec ", 1e-6)
                                                          : number_after(text, "", 1e-9));
    } else if (!tasks->cgroup.gave_times) {
        reading_put(&sink->reading, Q_CPU_TIME,
                    without_cgroup(tasks, fmax(total_of(family->descendants), tasks->end.cpu_time),
                                   total_of(family->orphans) + total_of(family->ended_orphans)));
    }
}

const struct source cpu_time_source = {
    .name = "cpu_time", .scope = SCOPE_STEP, .quantities = BIT(Q_CPU_TIME), .read = read_cpu_time};
