/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/hooks/pid_namespace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/host/processes.h"

#define MAX_LEVELS 33 /* the kernel's limit */

/* A process's ids, from the agent's namespace down to its own. */
struct ids {
    int levels;
    pid_t at[MAX_LEVELS];
};

/* The line follows the process's groups, which may be thousands. */
static struct ids read_ids(pid_t pid)
{
    struct ids ids = {0};
    char path[32], *line = NULL;
    size_t size = 0;

    snprintf(path, sizeof(path), "/proc/%d/status", (int)pid);
    FILE *file = pid > 0 ? fopen(path, "re") : NULL;

    if (!file)
        return ids;
    while (ids.levels == 0 && getline(&line, &size, file) > 0) {
        if (strncmp(line, "NSpid:", strlen("NSpid:")) != 0)
            continue;
        for (char *rest = line + strlen("NSpid:"); *rest == '\t' && ids.levels < MAX_LEVELS;)
            ids.at[ids.levels++] = (pid_t)strtol(rest, &rest, 10);
    }
    free(line);
    fclose(file);
    return ids;
}

static bool is_known_as(const struct ids *ids, int levels, pid_t pid)
{
    return levels > 0 && ids->levels >= levels && ids->at[levels - 1] == pid;
}

/* Under contain_spank, a child of slurmstepd runs the hooks of the tasks. */
static pid_t find_stepd(pid_t sender, const struct ids *ids, pid_t own_id)
{
    struct process process;

    if (is_known_as(ids, ids->levels, own_id))
        return sender;
    if (process_read(&process, sender) < 0)
        return 0;
    struct ids parents = read_ids(process.parent);

    return is_known_as(&parents, ids->levels, own_id) ? process.parent : 0;
}

static void find_tasks(struct request *request, int levels)
{
    pid_t children[PROTOCOL_MAX_TASKS], found[PROTOCOL_MAX_TASKS] = {0};
    size_t count = request->type == REQUEST_START
                       ? process_children(request->stepd_pid, children, PROTOCOL_MAX_TASKS)
                       : 0;

    for (size_t child = 0; child < count; child++) {
        struct ids ids = read_ids(children[child]);

        for (size_t task = 0; task < request->ntasks && task < PROTOCOL_MAX_TASKS; task++) {
            if (is_known_as(&ids, levels, request->pids[task]))
                found[task] = children[child];
        }
    }
    memcpy(request->pids, found, sizeof(request->pids));
}

void pid_namespace_translate(struct request *request, pid_t sender)
{
    static uint64_t own;

    if (!own)
        own = protocol_pid_namespace();
    if (request->stepd_pid == 0 ||
        (request->pid_namespace ? request->pid_namespace == own : sender == request->stepd_pid))
        return;
    struct ids ids = read_ids(sender);

    if (ids.levels == 1)
        return;
    request->stepd_pid = find_stepd(sender, &ids, request->stepd_pid);
    find_tasks(request, ids.levels);
}
