/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's CPU time, and the part of it in the kernel: from its cgroup; or else from /proc while it
 * runs, and from slurmstepd's getrusage once it has ended. That also serves if the cgroup is
 * gone before its last reading. */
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

/* Version 1 splits the time by ticks, so the kernel's part is taken as their share. */
static void read_cgroup_1(const struct cgroup *cgroup, struct amount total, struct reading *reading)
{
    char text[64];

    reading_put(reading, Q_CPU_TIME, total);
    if (!cgroup_read_file(cgroup, CGROUP_CPUACCT, "cpuacct.stat", text, sizeof text))
        return;
    struct amount system = number_after(text, "system ", 1);
    double ticks = number_after(text, "user ", 1).value + system.value;

    system.value *= ticks > 0 ? total.value / ticks : 0;
    reading_put(reading, Q_SYSTEM_TIME, system);
}

static void read_processes(const struct step_tasks *tasks, struct reading *reading)
{
    const struct family *family = &tasks->family;
    struct amount system =
        without_cgroup(tasks, fmax(family->descendants.system, tasks->end.system_time),
                       family->orphans.system + family->ended_orphans.system);

    if (tasks->end.is_told && isnan(tasks->end.system_time))
        amount_weaken(&system, QUALITY_PARTIAL,
                      "the step's plugin is of an earlier release, which does not tell it");
    reading_put(reading, Q_SYSTEM_TIME, system);
    reading_put(reading, Q_CPU_TIME,
                without_cgroup(tasks, fmax(total_of(family->descendants), tasks->end.cpu_time),
                               total_of(family->orphans) + total_of(family->ended_orphans)));
}

static void read_cpu_time(void *self, struct sink *sink)
{
    struct step_tasks *tasks = self;
    char text[128];

    if (cgroup_read_times(&tasks->cgroup, text, sizeof text) < 0) {
        if (!tasks->cgroup.gave_times || (tasks->has_ended && !tasks->cgroup.gave_last_times))
            read_processes(tasks, &sink->reading);
        return;
    }
    tasks->cgroup.gave_last_times = tasks->has_ended;
    if (tasks->cgroup.folders[CGROUP_UNIFIED]) {
        reading_put(&sink->reading, Q_CPU_TIME, number_after(text, "usage_usec ", 1e-6));
        reading_put(&sink->reading, Q_SYSTEM_TIME, number_after(text, "system_usec ", 1e-6));
    } else {
        read_cgroup_1(&tasks->cgroup, number_after(text, "", 1e-9), &sink->reading);
    }
}

const struct source cpu_time_source = {.name = "cpu_time",
                                       .scope = SCOPE_STEP,
                                       .quantities = BIT(Q_CPU_TIME) | BIT(Q_SYSTEM_TIME),
                                       .read = read_cpu_time};
