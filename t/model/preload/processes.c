/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libc's calls on processes: binding to modelled CPUs, and CPU time that includes pretended work.
 */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "t/model/node/tasks.h"
#include "t/model/preload/preload.h"

struct node *node;
char sysroot[PATH_MAX];

pid_t observer;
static bool in_slurmstepd;
__thread bool entered;
static __thread sigset_t held_signals;
static __thread int held_errno;
static __thread cpu_set_t thread_cpus; /* of a thread, not the first, that has bound itself */

void enter(void)
{
    sigset_t all;

    held_errno = errno;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &held_signals);
    entered = true;
    node_lock(node);
}

void leave(void)
{
    node_unlock(node);
    entered = false;
    pthread_sigmask(SIG_SETMASK, &held_signals, NULL);
    errno = held_errno;
}

static void poll_self(void)
{
    struct task *task;

    if (!node)
        return;
    enter();
    if ((task = task_of(node, 0)))
        task_poll(node, task);
    leave();
}

__attribute__((constructor)) static void start(void)
{
    const char *folder = getenv("JOBMETER_SYSROOT");
    int saved = errno;

    if (folder && realpath(folder, sysroot) && (node = node_attach(sysroot))) {
        in_slurmstepd = strstr(program_invocation_short_name, "slurmstepd");
        poll_self();
        pthread_atfork(NULL, NULL, poll_self);
        atexit(poll_self);
    }
    errno = saved;
}

void become_observer(void)
{
    struct task *self;

    if (observer == getpid() || !(self = task_of(node, 0)))
        return;
    observer = getpid();
    self->observer = true;
    for (int slot = 0; slot < MAX_TASKS; slot++)
        if (node->alive[slot] && node->tasks[slot].parent.serial == self->serial)
            node->tasks[slot].counted = true;
    clock_follow();
}

static bool is_other_thread(pid_t pid)
{
    return gettid() != getpid() && (pid == 0 || pid == gettid());
}

static int bind_task(pid_t pid, const cpu_set_t *cpus)
{
    struct task *task = task_of(node, pid);

    if (!task)
        return ESRCH;
    task_poll(node, task);
    task->cpus = *cpus;
    return 0;
}

static int fail_with(int error)
{
    if (error)
        errno = error;
    return error ? -1 : 0;
}

EXPORT int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *wanted)
{
    cpu_set_t cpus;
    int error = 0;

    if (!node)
        return REAL(sched_setaffinity)(pid, size, wanted);
    CPU_ZERO(&cpus);
    enter();
    for (int cpu = 0; cpu < node->ncpus; cpu++)
        if (CPU_ISSET_S(cpu, size, wanted) && node_cpu_online(node, cpu))
            CPU_SET(cpu, &cpus);
    if (CPU_COUNT(&cpus) == 0)
        error = EINVAL;
    else if (is_other_thread(pid))
        thread_cpus = cpus;
    else
        error = bind_task(pid, &cpus);
    leave();
    return fail_with(error);
}

EXPORT int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpus)
{
    bool has_own = is_other_thread(pid) && CPU_COUNT(&thread_cpus) > 0;
    struct task *task;

    if (!node)
        return REAL(sched_getaffinity)(pid, size, cpus);
    if (size * CHAR_BIT < (size_t)node->ncpus)
        return fail_with(EINVAL);
    memset(cpus, 0, size);
    enter();
    task = task_of(node, is_other_thread(pid) ? 0 : pid);
    for (int cpu = 0; task && cpu < node->ncpus; cpu++)
        if (CPU_ISSET(cpu, has_own ? &thread_cpus : &task->cpus) && node_cpu_online(node, cpu))
            CPU_SET_S(cpu, size, cpus);
    leave();
    return fail_with(task ? 0 : ESRCH);
}

/* Pretended work takes no CPU from anyone, and a busy machine would starve it at idle priority. */
EXPORT int sched_setscheduler(pid_t pid, int policy, const struct sched_param *parameters)
{
    struct task *task;

    if (!node || policy != SCHED_IDLE)
        return REAL(sched_setscheduler)(pid, policy, parameters);
    enter();
    if ((task = task_of(node, pid)))
        task->is_idle_priority = true;
    leave();
    return fail_with(task ? 0 : ESRCH);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void add_user_time(struct rusage *usage, double seconds)
{
    seconds += seconds_of(usage->ru_utime);
    usage->ru_utime.tv_sec = (time_t)seconds;
    usage->ru_utime.tv_usec = (suseconds_t)(fmod(seconds, 1) * 1e6);
}

EXPORT pid_t wait4(pid_t wanted, int *status, int options, struct rusage *usage)
{
    struct rusage used;
    int how;
    pid_t pid = REAL(wait4)(wanted, &how, options, &used);

    if (pid <= 0)
        return pid;
    if (node && (WIFEXITED(how) || WIFSIGNALED(how))) {
        double real = seconds_of(used.ru_utime) + seconds_of(used.ru_stime);
        const struct task *task;

        enter();
        task = task_find(node, pid);
        add_user_time(&used, task_reaped(node, pid, real));
        if (task && task->launched)
            step_task_reaped(task);
        leave();
    }
    if (status)
        *status = how;
    if (usage)
        *usage = used;
    return pid;
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
    return wait4(pid, status, options, NULL);
}

EXPORT int getrusage(__rusage_who_t who, struct rusage *usage)
{
    int result = REAL(getrusage)(who, usage);
    struct task *self;

    if (result < 0 || !node || who != RUSAGE_CHILDREN)
        return result;
    enter();
    if ((self = task_of(node, 0)))
        add_user_time(usage, self->waited_pretended);
    leave();
    return 0;
}

/* All of a step's tasks must be known before the first of them asks for its share of CPUs. */
EXPORT pid_t fork(void)
{
    pid_t child = REAL(fork)();

    if (child > 0 && in_slurmstepd) {
        enter();
        task_of(node, child);
        leave();
    }
    return child;
}

/* Work ends at the moment when slurmstepd stops or kills it, and not while it holds the lock. */
EXPORT int kill(pid_t pid, int signal)
{
    const struct task *task;
    int error;

    if (!in_slurmstepd || entered || pid <= 0 ||
        (signal != SIGSTOP && signal != SIGTSTP && signal != SIGTERM && signal != SIGKILL))
        return REAL(kill)(pid, signal);
    enter();
    if ((task = task_find(node, pid)))
        task_halt(node, task);
    error = REAL(kill)(pid, signal) < 0 ? errno : 0;
    leave();
    return fail_with(error);
}

static void mark_launched(char *const environment[])
{
    struct task *self;

    enter();
    if ((self = task_of(node, 0)))
        step_task_launched(self, environment);
    leave();
}

/* A job brings the environment of the host that submitted it, but lives on this node. */
EXPORT int execve(const char *path, char *const argv[], char *const environment[])
{
    static const char *const names[] = {
        "LD_PRELOAD=",       "JOBMETER_SYSROOT=", "JOBMETER_KERNELS=",
        "HWLOC_THISSYSTEM=", "HWLOC_XMLFILE=",
    };
    enum {
        NNAMES = sizeof(names) / sizeof(*names)
    };
    size_t count = 0, kept = 0;

    if (!environment || !in_slurmstepd)
        return REAL(execve)(path, argv, environment);
    mark_launched(environment);
    while (environment[count])
        count++;

    char *changed[count + NNAMES + 1];

    for (size_t i = 0; i < count; i++) {
        size_t name = 0;

        while (name < NNAMES && strncmp(environment[i], names[name], strlen(names[name])) != 0)
            name++;
        if (name == NNAMES)
            changed[kept++] = environment[i];
    }
    for (size_t name = 0; name < NNAMES; name++)
        for (char **own = environ; own && *own; own++)
            if (strncmp(*own, names[name], strlen(names[name])) == 0) {
                changed[kept++] = *own;
                break;
            }
    changed[kept] = NULL;
    return REAL(execve)(path, argv, changed);
}
