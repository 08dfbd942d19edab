/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/host/processes.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

#define PF_KTHREAD 0x00200000

int process_read(struct process *process, pid_t pid)
{
    char text[1024];
    const char *fields;
    double ticks[4];
    unsigned flags;

    /* The name, in parentheses, is the user's and may hold anything. */
    if (pid <= 0 || file_read(text, sizeof(text), "/proc/%d/stat", (int)pid) < 0 ||
        !(fields = strrchr(text, ')')) ||
        sscanf(fields,
               ") %c %d %*s %d %*s %*s %u %*s %*s %*s %*s %lf %lf %lf %lf %*s %*s %*s %*s %" SCNu64,
               &process->state, &process->parent, &process->session, &flags, &ticks[0], &ticks[1],
               &ticks[2], &ticks[3], &process->birth) != 9)
        return -1;
    double hz = (double)sysconf(_SC_CLK_TCK);

    process->pid = pid;
    process->inode = 0;
    process->kernel = flags & PF_KTHREAD;
    process->own = (struct process_times){ticks[0] / hz, ticks[1] / hz};
    process->reaped = (struct process_times){ticks[2] / hz, ticks[3] / hz};
    return 0;
}

double process_anonymous_bytes(pid_t pid)
{
    char text[160];
    double resident, shared;

    if (file_read(text, sizeof(text), "/proc/%d/statm", (int)pid) < 0 ||
        sscanf(text, "%*s %lf %lf", &resident, &shared) != 2)
        return 0;
    return (resident - shared) * (double)sysconf(_SC_PAGESIZE);
}

double process_age(const struct process *process)
{
    return clock_seconds(CLOCK_BOOTTIME) - (double)process->birth / (double)sysconf(_SC_CLK_TCK);
}

size_t process_children(pid_t pid, pid_t *children, size_t room)
{
    char path[64], word[16];
    size_t count = 0;

    snprintf(path, sizeof(path), "/proc/%d/task/%d/children", (int)pid, (int)pid);
    FILE *file = pid > 0 ? fopen(path, "re") : NULL;

    if (!file)
        return 0;
    while (count < room && fscanf(file, "%15s", word) == 1)
        children[count++] = (pid_t)strtol(word, NULL, 10);
    fclose(file);
    return count;
}

void family_init(struct family *family, pid_t stepd, pid_t first_task)
{
    struct process process = {0};

    process_read(&process, stepd);
    *family = (struct family){.stepd = stepd,
                              .stepd_birth = process.birth,
                              .session = process.session == getsid(0) ? 0 : process.session,
                              .first_task = first_task};
}

bool family_stepd_lives(const struct family *family)
{
    struct process stepd;

    return process_read(&stepd, family->stepd) == 0 && stepd.state != 'Z' &&
           stepd.birth == family->stepd_birth;
}

bool family_is_stopped(const struct family *family)
{
    struct process task;
    pid_t oldest;

    if (process_read(&task, family->first_task) < 0 &&
        (process_children(family->stepd, &oldest, 1) == 0 || process_read(&task, oldest) < 0))
        return false;
    return task.state == 'T';
}

bool family_is_asleep(const struct family *family)
{
    struct process process;

    return !family->awake || (process_read(&process, family->awake) == 0 && process.state == 'T');
}

void family_read_reaped(struct family *family)
{
    struct process stepd;

    if (process_read(&stepd, family->stepd) == 0 && stepd.birth == family->stepd_birth)
        family->descendants = stepd.reaped;
}

/* Slurm makes the tasks one process group, in which background commands stay. Signal 0 sends
 * nothing. */
bool family_has_survivors(const struct family *family)
{
    return family->orphans.user + family->orphans.system > 0 ||
           (family->first_task > 1 && (kill(-family->first_task, 0) == 0 || errno == EPERM));
}
