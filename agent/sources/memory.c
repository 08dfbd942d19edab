/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's peak memory: from its cgroup, or else from slurmstepd's getrusage once it has ended. */
#include <stdlib.h>

#include "agent/sources/source.h"

/* So much more memory than the largest process has may be libraries that the others share. */
#define SHARED_BYTES 32e6

static struct amount without_cgroup(const struct step_tasks *tasks)
{
    struct amount amount = amount_of(tasks->end.max_resident, QUALITY_MEASURED);

    if (!tasks->end.is_final)
        return amount_unavailable("without a memory cgroup it is known only when the step ends");
    if (tasks->end.ntasks > 1 || tasks->family.most_resident > 1.1 * amount.value + SHARED_BYTES)
        amount_weaken(&amount, QUALITY_PARTIAL,
                      "without a memory cgroup it is the peak of the largest process alone");
    return amount;
}

static void read_memory(void *self, struct sink *sink)
{
    struct step_tasks *tasks = self;
    struct cgroup *cgroup = &tasks->cgroup;
    char text[32];

    if (cgroup_read_file(cgroup, CGROUP_UNIFIED, "memory.peak", text, sizeof(text)) ||
        cgroup_read_file(cgroup, CGROUP_MEMORY, "memory.max_usage_in_bytes", text, sizeof(text))) {
        cgroup->gave_memory = true;
        reading_put(&sink->reading, Q_MEMORY_PEAK, amount_of(strtod(text, NULL), QUALITY_MEASURED));
    } else if (!cgroup->gave_memory) {
        reading_put(&sink->reading, Q_MEMORY_PEAK, without_cgroup(tasks));
    }
}

const struct source memory_source = {
    .name = "memory", .scope = SCOPE_STEP, .quantities = BIT(Q_MEMORY_PEAK), .read = read_memory};
