/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time for which a step was stalled on a CPU, on memory or on I/O, from the pressure files of
 * cgroup v2. It is multiplied by the step's CPUs, so that steps of any size add up to a share of
 * their job's allocation.
 *
 * The kernel does not count a wait for most network file systems as pressure. Samples of the
 * threads' states do show it, and they are all that there is without those files. */
#include <stdlib.h>
#include <string.h>

#include "agent/sources/source.h"

/* The samples prevail over the kernel's figure if they show this share of the time more. */
#define CLEAR_SURPLUS 0.2

static struct amount stall_time(const struct step_tasks *tasks, const char *file)
{
    char text[256];
    const char *total;

    if (!cgroup_read_file(&tasks->cgroup, CGROUP_UNIFIED, file, text, sizeof text))
        return amount_unavailable(tasks->cgroup.folders[CGROUP_UNIFIED]
                                      ? "the kernel keeps no pressure figures; boot it with psi=1"
                                      : "only cgroup v2 tells it");
    if (strncmp(text, "some ", 5) != 0 || !(total = strstr(text, " total=")) ||
        !strchr("0123456789", total[7]) || !total[7])
        return amount_unavailable("the cgroup's pressure file has an unknown layout");
    return amount_of((double)strtoull(total + 7, NULL, 10) * 1e-6 * tasks->ncpus, QUALITY_MEASURED);
}

static struct amount io_stall_time(const struct step_tasks *tasks, struct amount pressure)
{
    const struct step_threads *threads = &tasks->threads;
    double allocated = tasks->elapsed * tasks->ncpus;

    if (!threads->seconds)
        return amount_has_value(&pressure) ? pressure : step_threads_lack(tasks);
    double sampled = threads->stalled / threads->seconds * allocated;

    if (amount_has_value(&pressure) && sampled <= pressure.value + CLEAR_SURPLUS * allocated)
        return pressure;
    return amount_of(sampled, QUALITY_ESTIMATED);
}

static void read_pressure(void *self, struct sink *sink)
{
    struct step_tasks *tasks = self;
    struct amount io = stall_time(tasks, "io.pressure");

    if (tasks->gave_pressure && !amount_has_value(&io))
        return; /* Slurm has removed the cgroup */
    tasks->gave_pressure = amount_has_value(&io);
    reading_put(&sink->reading, Q_IO_STALL_TIME, io_stall_time(tasks, io));
    reading_put(&sink->reading, Q_CPU_STALL_TIME, stall_time(tasks, "cpu.pressure"));
    reading_put(&sink->reading, Q_MEMORY_STALL_TIME, stall_time(tasks, "memory.pressure"));
}

const struct source pressure_source = {
    .name = "pressure",
    .scope = SCOPE_STEP,
    .quantities = BIT(Q_CPU_STALL_TIME) | BIT(Q_MEMORY_STALL_TIME) | BIT(Q_IO_STALL_TIME),
    .read = read_pressure};
