/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The most memory that a step's processes needed together: their anonymous and shared pages,
 * without the page cache, which the kernel takes back when memory is short.
 *
 * The kernel keeps no such peak. It has one for a cgroup with its cache, and one for the largest
 * process. Each of those, and each sample, gives a lower bound, and the value is the highest. It is
 * measured if that meets the cgroup's peak. Otherwise a higher one may have passed between two
 * samples: it is estimated, and partial if the step was too short for samples to say anything. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sources/source.h"

#define LEAST_SAMPLES 2

/* How far a measured value may be below the cgroup's peak, which has the kernel's own memory too.
 */
#define TOLERANCE 0.02
#define TOLERANCE_BYTES 4e6

/* Tasks that stay below this together are taken to hide no swarm of other processes. */
#define SMALL_BYTES 64e6

static const struct version {
    enum controller controller;
    const char *current, *peak;         /* files */
    const char *anon, *shared, *mapped; /* keys of memory.stat */
} versions[] = {
    {CGROUP_UNIFIED, "memory.current", "memory.peak", "\nanon ", "\nshmem ", "\nfile_mapped "},
    {CGROUP_MEMORY, "memory.usage_in_bytes", "memory.max_usage_in_bytes", "\ntotal_rss ",
     "\ntotal_shmem ", "\ntotal_mapped_file "},
};

static double bytes_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);

    return found ? (double)strtoull(found + strlen(key), NULL, 10) : 0;
}

static bool read_cgroup(const struct version *version, const struct cgroup *cgroup,
                        struct memory_use *use)
{
    char number[32], stat[4096] = "\n";

    if (!cgroup_read_file(cgroup, version->controller, version->current, number, sizeof number) ||
        !cgroup_read_file(cgroup, version->controller, "memory.stat", stat + 1, sizeof stat - 1))
        return false;
    double shared = bytes_after(stat, version->shared);
    double needed = bytes_after(stat, version->anon) + shared;

    use->level = needed;
    use->most_needed = fmax(use->most_needed, needed);
    use->most_other = fmax(use->most_other, bytes_after(number, "") - needed);
    use->most_mapped = fmax(use->most_mapped, bytes_after(stat, version->mapped) - shared);
    /* Version 2 has had it since Linux 5.19. */
    if (cgroup_read_file(cgroup, version->controller, version->peak, number, sizeof number))
        use->cgroup_peak = bytes_after(number, "");
    return true;
}

static struct amount memory_peak(const struct step_tasks *tasks)
{
    const struct memory_use *use = &tasks->memory;
    double largest = fmax(0, tasks->end.max_resident - use->most_mapped);
    double sampled = fmax(use->most_needed, tasks->family.most_anonymous);
    double value = fmax(fmax(sampled, largest), use->cgroup_peak - use->most_other);
    double all_tasks = largest * fmax(1, tasks->end.ntasks);

    if (use->cgroup_peak > 0) {
        double least = (1 - TOLERANCE) * use->cgroup_peak - TOLERANCE_BYTES;

        /* A peak that no process accounts for may be the cache of a file that is gone again. */
        if (value >= least)
            return amount_of(fmin(value, use->cgroup_peak), fmax(sampled, all_tasks) >= least
                                                                ? QUALITY_MEASURED
                                                                : QUALITY_ESTIMATED);
    }
    if (value == 0 && !tasks->end.is_final)
        return amount_unavailable("there has been no sample yet");
    struct amount amount = amount_of(value, QUALITY_ESTIMATED);

    if (use->nsamples < LEAST_SAMPLES && fmax(value, all_tasks) > SMALL_BYTES)
        amount_weaken(
            &amount, QUALITY_PARTIAL,
            tasks->cgroup.gave_memory
                ? "the step was too short to be sampled, and its cgroup has no peak "
                  "without the page cache"
                : "the step was too short to be sampled, and without a memory cgroup only "
                  "its largest process is known");
    return amount;
}

static void read_memory(void *self, struct sink *sink)
{
    struct step_tasks *tasks = self;

    double level = tasks->memory.level;

    tasks->cgroup.gave_memory |= read_cgroup(&versions[0], &tasks->cgroup, &tasks->memory) ||
                                 read_cgroup(&versions[1], &tasks->cgroup, &tasks->memory);
    if (tasks->has_ended)
        tasks->memory.level = level;
    reading_put(&sink->reading, Q_MEMORY_PEAK, memory_peak(tasks));
}

const struct source memory_source = {
    .name = "memory", .scope = SCOPE_STEP, .quantities = BIT(Q_MEMORY_PEAK), .read = read_memory};
