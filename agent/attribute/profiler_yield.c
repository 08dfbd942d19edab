/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/profiler_yield.h"

#include <stdio.h>
#include <sys/stat.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_socket.h"
#include "agent/attribute/cpu_owners.h"
#include "common/clock.h"

#define MAX_DEPTH 64

static struct step *step_of_process(const struct node *node, struct process process)
{
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        for (struct step *step = first_step(node->jobs); step; step = step->next) {
            const struct family *family = &step->tasks.family;

            if (step->is_placed && (family->stepd == process.parent ||
                                    (family->session && family->session == process.session)))
                return step;
        }
        if (process.parent <= 1 || process_read(&process, process.parent) < 0)
            break;
    }
    return NULL;
}

static void yield(struct node *node, struct step *step, bool wrote_msrs)
{
    step->wrote_msrs |= wrote_msrs;
    if (step->is_profiled)
        return;
    step->is_profiled = true;
    if (wrote_msrs)
        step->distrust = "the job wrote to the core counters itself (LIKWID or the like)";
    attribute_all(node, steady_seconds());
    step->distrust = NULL;
    cpus_program(node, step);
    log_debug("job %u uses the core counters itself", step->origin.job_id);
}

/* A process outside every step may be a job's all the same: its user's login, or a daemon that it
 * started. One of any other user, such as an admin's perf, takes nothing from the job. */
static bool may_belong_to(const struct step *step, pid_t pid)
{
    char path[32];
    struct stat status;
    struct cgroup cgroup;

    snprintf(path, sizeof(path), "/proc/%d", (int)pid);
    if (pid == 0 || stat(path, &status) < 0)
        return true;
    if (step->origin.uid != 0)
        return status.st_uid == step->origin.uid;
    cgroup_find(&cgroup, pid);
    bool in_a_step = cgroup.folders[CGROUP_UNIFIED] || cgroup.folders[CGROUP_FREEZER];

    cgroup_release(&cgroup);
    return in_a_step;
}

struct notice {
    struct node *node;
    pid_t pid; /* 0 for a write to MSRs, whose writer is not known */
};

static void yield_if_its_own(struct step *step, void *arg)
{
    const struct notice *notice = arg;

    if (may_belong_to(step, notice->pid))
        yield(notice->node, step, notice->pid == 0);
}

void yield_to_profiler(int cpu, pid_t pid, void *arg)
{
    struct node *node = arg;
    struct process process;
    struct step *step = process_read(&process, pid) == 0 ? step_of_process(node, process) : NULL;

    if (step) {
        yield(node, step, false);
        return;
    }
    for (size_t s = 0; pid == 0 && s < node->hardware->ndomains; s++) {
        if (hwloc_bitmap_isset(node->hardware->domains[s].cpuset, (unsigned)cpu))
            sockets_note_msr_write(node, s);
    }
    cpus_each_top_owner(node, cpu, yield_if_its_own, &(struct notice){node, pid});
}
