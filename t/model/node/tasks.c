/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/model/node/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_ANCESTORS 64

struct process {
    pid_t pid;
    pid_t parent;
    unsigned long long started;
};

static bool read_process(pid_t pid, struct process *process)
{
    char text[1024];
    char *field;
    ssize_t size;
    int fd;

    snprintf(text, sizeof(text), "/proc/%d/stat", pid);
    if ((fd = open(text, O_RDONLY | O_CLOEXEC)) < 0)
        return false;
    size = read(fd, text, sizeof(text) - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    process->pid = pid;
    field = strrchr(text, ')');
    for (int number = 3; field && (field = strchr(field + 1, ' ')); number++) {
        if (number == 4)
            process->parent = (pid_t)strtol(field, NULL, 10);
        if (number == 22) {
            process->started = strtoull(field, NULL, 10);
            return true;
        }
    }
    return false;
}

static struct task *find(struct node *node, const struct process *process)
{
    for (int slot = 0; slot < MAX_TASKS; slot++)
        if (node->pids[slot] == process->pid && node->tasks[slot].started == process->started)
            return &node->tasks[slot];
    return NULL;
}

static struct task *find_ancestor(struct node *node, struct process process)
{
    struct task *task = NULL;

    for (int i = 0; !task && i < MAX_ANCESTORS && read_process(process.parent, &process); i++)
        task = find(node, &process);
    return task;
}

/* Slots are taken in turn, so that a process stays known for long after its end. */
static struct task *take_slot(struct node *node, const struct process *process)
{
    for (int i = 0; i < MAX_TASKS; i++) {
        unsigned serial = ++node->task_serial;
        unsigned slot = serial % MAX_TASKS;

        if (node->alive[slot] && (kill(node->pids[slot], 0) == 0 || errno != ESRCH))
            continue;
        node->pids[slot] = process->pid;
        node->alive[slot] = true;
        node->tasks[slot] = (struct task){.serial = serial, .started = process->started};
        return &node->tasks[slot];
    }
    return NULL;
}

struct task *task_of(struct node *node, pid_t pid)
{
    struct process process;
    struct task *task, *parent;

    if (!read_process(pid ? pid : getpid(), &process))
        return NULL;
    if ((task = find(node, &process)))
        return task;
    parent = find_ancestor(node, process);
    if (!(task = take_slot(node, &process)))
        return NULL;
    if (parent) {
        task->parent = task_ref(node, parent);
        task->cpus = parent->cpus;
        task->counted = parent->counted || parent->observer;
    } else {
        for (int cpu = 0; cpu < node->ncpus; cpu++)
            if (node->cpus[cpu].present)
                CPU_SET(cpu, &task->cpus);
    }
    return task;
}

struct task_ref task_ref(const struct node *node, const struct task *task)
{
    return (struct task_ref){(int)(task - node->tasks), task->serial};
}

struct task *task_get(struct node *node, struct task_ref ref)
{
    struct task *task = &node->tasks[ref.slot];

    return ref.serial && task->serial == ref.serial ? task : NULL;
}

void task_credit(struct node *node, struct task *task, const struct work *rate, double seconds,
                 bool pretended)
{
    double cpu_seconds = pretended ? rate->of[S_SECONDS] * seconds : 0;

    if (task) {
        work_add(&task->own, rate, seconds);
        task->own_pretended += cpu_seconds;
    }
    for (; task; task = task_get(node, task->parent)) {
        work_add(&task->tree, rate, seconds);
        task->tree_pretended += cpu_seconds;
    }
}

static int list_cpus(const struct node *node, const struct task *task, int cpus[MAX_CPUS])
{
    int count = 0;

    for (int cpu = 0; cpu < node->ncpus; cpu++)
        if (CPU_ISSET(cpu, &task->cpus) && node_cpu_online(node, cpu))
            cpus[count++] = cpu;
    return count;
}

static void book_real_time(struct node *node, struct task *task, double seconds)
{
    int cpus[MAX_CPUS];
    int count;

    if (seconds <= 0)
        return;
    task->own_real += seconds;
    for (struct task *above = task; above; above = task_get(node, above->parent))
        above->tree_real += seconds;
    if (task->workload)
        return;
    count = list_cpus(node, task, cpus);
    for (int i = 0; i < count; i++)
        node_credit(node, cpus[i], &node->scalar_rate, seconds / count);
    task_credit(node, task, &node->scalar_rate, seconds, false);
}

void task_poll(struct node *node, struct task *task)
{
    long slot = task - node->tasks;
    struct timespec used;
    clockid_t clock;

    if (!task->counted)
        return;
    if (clock_getcpuclockid(node->pids[slot], &clock) != 0 || clock_gettime(clock, &used) < 0)
        node->alive[slot] = false;
    else
        book_real_time(node, task,
                       (double)used.tv_sec + (double)used.tv_nsec * 1e-9 - task->own_real);
}

void tasks_poll(struct node *node)
{
    for (int slot = 0; slot < MAX_TASKS; slot++)
        if (node->alive[slot])
            task_poll(node, &node->tasks[slot]);
}

struct task *task_find(struct node *node, pid_t pid)
{
    struct task *task = NULL;

    for (int slot = 0; slot < MAX_TASKS; slot++)
        if (node->pids[slot] == pid && (!task || node->tasks[slot].serial > task->serial))
            task = &node->tasks[slot];
    return task;
}

double task_reaped(struct node *node, pid_t pid, double real_seconds)
{
    struct task *task = task_find(node, pid);

    if (!task)
        return 0;
    node->alive[task - node->tasks] = false;
    node->pids[task - node->tasks] = 0;
    if (task->counted)
        book_real_time(node, task, real_seconds - task->tree_real);

    struct task *waiter;
    double pretended = task->own_pretended + task->waited_pretended;
    if (pretended > 0 && (waiter = task_of(node, 0)))
        waiter->waited_pretended += pretended;
    return pretended;
}

void task_halt(struct node *node, const struct task *task)
{
    for (int i = 0; i < node->nactivities; i++)
        if (node->activities[i].task.serial == task->serial)
            node->activities[i].lease = fmin(node->activities[i].lease, node->now);
}

/* The tasks of the same step that have the same CPUs as this one, and its place among them. */
static int count_peers(struct node *node, struct task *task, int *rank)
{
    const cpu_set_t *cpus = &task->cpus;
    int peers = 0;

    while (task && !task->launched)
        task = task_get(node, task->parent);
    *rank = 0;
    if (!task || !CPU_EQUAL(&task->cpus, cpus))
        return 1;
    for (int slot = 0; slot < MAX_TASKS; slot++) {
        const struct task *peer = &node->tasks[slot];

        if (peer->parent.serial == task->parent.serial && CPU_EQUAL(&peer->cpus, cpus)) {
            peers++;
            *rank += peer->serial < task->serial;
        }
    }
    return peers;
}

int task_share(struct node *node, struct task *task, int cpus[MAX_CPUS])
{
    int all = list_cpus(node, task, cpus);
    int rank;
    int peers = count_peers(node, task, &rank);
    int first = rank * all / peers;
    int count = (rank + 1) * all / peers - first;

    if (count == 0 && all > 0)
        count = 1;
    memmove(cpus, cpus + first, count * sizeof(*cpus));
    return count;
}
