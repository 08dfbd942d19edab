/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes of a step that the kernel killed for want of memory, from its memory cgroup. */
#include <stdlib.h>
#include <string.h>

#include "agent/sources/source.h"
#include "common/file.h"

struct kills {
    const char *file;
    double count;
    bool is_known;
};

static void add_kills(const char *folder, void *arg)
{
    static const char key[] = "\noom_kill ";
    struct kills *kills = arg;
    char text[256];
    const char *line;

    if (file_read(text, sizeof text, "%s/%s", folder, kills->file) == 0 &&
        (line = strstr(text, key))) {
        kills->count += (double)strtoull(line + strlen(key), NULL, 10);
        kills->is_known = true;
    }
}

/* Version 2 counts a kill in every cgroup above the victim, and version 1 only in its own. */
static void read_oom(void *self, struct sink *sink)
{
    const struct cgroup *cgroup = &((const struct step_tasks *)self)->cgroup;
    struct kills kills = {.file = "memory.events"};

    if (cgroup->folders[CGROUP_UNIFIED])
        add_kills(cgroup->folders[CGROUP_UNIFIED], &kills);
    kills.file = "memory.oom_control";
    if (!kills.is_known && cgroup->folders[CGROUP_MEMORY])
        cgroup_walk(cgroup->folders[CGROUP_MEMORY], add_kills, &kills);
    reading_put(&sink->reading, Q_OOM_KILLS,
                kills.is_known ? amount_of(kills.count, QUALITY_MEASURED)
                               : amount_unavailable("only a memory cgroup tells it"));
}

const struct source oom_source = {
    .name = "oom", .scope = SCOPE_STEP, .quantities = BIT(Q_OOM_KILLS), .read = read_oom};
