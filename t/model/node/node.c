/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/model/node/node.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "t/model/node/tasks.h"

#define FRESH_SECONDS 1e-4
#define POLL_SECONDS 1e-3
#define BACKGROUND_BYTES_A_SECOND 5e4 /* a memory controller never rests */

struct node *node_attach(const char *folder)
{
    char path[PATH_MAX];
    void *map;
    int fd;

    snprintf(path, sizeof(path), "%s/" NODE_FILE, folder);
    if ((fd = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return NULL;
    map = mmap(NULL, sizeof(struct node), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return map == MAP_FAILED ? NULL : map;
}

double node_time(const struct node *node)
{
    struct timespec now;

    /* The one steady clock that the preloaded library leaves alone. */
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9 - node->born + node->skipped;
}

const struct chip *node_chip(const struct node *node)
{
    return &chips[node->chip];
}

bool node_cpu_online(const struct node *node, int cpu)
{
    return cpu >= 0 && cpu < node->ncpus && node->cpus[cpu].present &&
           cpu != node->switches.offline;
}

bool node_has_smt(const struct node *node)
{
    return node->switches.threads > 1;
}

bool node_has_watchdog(const struct node *node)
{
    return !node->switches.no_watchdog && !node->switches.no_perf && !chip_is_arm(node_chip(node));
}

int node_domain_cpu(const struct node *node, int domain)
{
    for (int cpu = 0; cpu < node->ncpus; cpu++)
        if (node_cpu_online(node, cpu) && node->cpus[cpu].domain == domain)
            return cpu;
    return -1;
}

int node_die_cpu(const struct node *node, int package_id, int die_id)
{
    for (int cpu = 0; cpu < node->ncpus; cpu++)
        if (node_cpu_online(node, cpu) && node->cpus[cpu].package_id == package_id &&
            node->cpus[cpu].die_id == die_id)
            return cpu;
    return -1;
}

void node_credit(struct node *node, int cpu, const struct work *rate, double seconds)
{
    int index = node->cpus[cpu].domain;
    struct domain *near = &node->domains[index];
    struct domain *far = &node->domains[(index + 1) % node->ndomains];
    double far_read = rate->of[S_REMOTE_READ] * seconds;
    double far_written = rate->of[S_REMOTE_WRITE] * seconds;
    double bytes = (rate->of[S_READ] + rate->of[S_WRITE]) * seconds;
    double far_share = bytes > 0 ? (far_read + far_written) / bytes : 0;

    work_add(&node->cpus[cpu].done, rate, seconds);
    near->read += rate->of[S_READ] * seconds - far_read;
    near->written += rate->of[S_WRITE] * seconds - far_written;
    near->package_joules += rate->of[S_CORE_JOULES] * seconds;
    near->dram_joules += rate->of[S_DRAM_JOULES] * seconds * (1 - far_share);
    far->read += far_read;
    far->written += far_written;
    far->remote_read += far_read;
    far->remote_written += far_written;
    far->dram_joules += rate->of[S_DRAM_JOULES] * seconds * far_share;
}

static bool is_running(const struct node *node, const struct activity *activity)
{
    return activity->task.serial && activity->seconds_left > 0 && activity->lease > node->now;
}

static double speed(const struct node *node, const struct activity *activity)
{
    return activity->idle ? 1 : 1.0 / node->cpus[activity->cpu].load;
}

static void count_loads(struct node *node)
{
    for (int i = 0; i < node->nactivities; i++)
        node->cpus[node->activities[i].cpu].load = 0;
    for (int i = 0; i < node->nactivities; i++)
        if (is_running(node, &node->activities[i]) && !node->activities[i].idle)
            node->cpus[node->activities[i].cpu].load++;
}

/* When the first activity will end; infinity if none runs. */
static double next_end(const struct node *node, bool or_lease)
{
    double end = INFINITY;

    for (int i = 0; i < node->nactivities; i++) {
        const struct activity *activity = &node->activities[i];

        if (!is_running(node, activity))
            continue;
        end = fmin(end, node->now + activity->seconds_left / speed(node, activity));
        if (or_lease)
            end = fmin(end, activity->lease);
    }
    return end;
}

static void run_activity(struct node *node, struct activity *activity, double until)
{
    double seconds = (until - node->now) * speed(node, activity);

    if (seconds > activity->seconds_left - 1e-9)
        seconds = activity->seconds_left;
    activity->seconds_left -= seconds;
    activity->seconds_done += seconds;
    activity->ended = until;
    if (activity->idle)
        return;
    node_credit(node, activity->cpu, &activity->rate, seconds);
    task_credit(node, task_get(node, activity->task), &activity->rate, seconds, true);
    node->domains[node->cpus[activity->cpu].domain].watts +=
        activity->rate.of[S_CORE_JOULES] * speed(node, activity);
}

static void run_domain(const struct node *node, struct domain *domain, double seconds)
{
    bool asleep = node->switches.sleep && domain->watts == 0;
    double watts = STATIC_PACKAGE_WATTS * domain->cores * (asleep ? SLEEPING_SHARE : 1);

    domain->watts += watts;
    domain->recent_watts +=
        (domain->watts - domain->recent_watts) * -expm1(-seconds / SENSOR_SECONDS);
    domain->package_joules += watts * seconds;
    domain->dram_joules += STATIC_DRAM_WATTS * domain->cores * seconds;
    domain->read += BACKGROUND_BYTES_A_SECOND * seconds;
    domain->written += (BACKGROUND_BYTES_A_SECOND / 2 + 1e6 * (double)node->switches.dma) * seconds;
}

/* In pieces, within each of which all rates are constant. */
static void run_until(struct node *node, double time)
{
    while (node->now < time) {
        double until;

        count_loads(node);
        until = fmin(time, next_end(node, true));
        for (int i = 0; i < node->ndomains; i++)
            node->domains[i].watts = 0;
        for (int i = 0; i < node->nactivities; i++)
            if (is_running(node, &node->activities[i]))
                run_activity(node, &node->activities[i], until);
        for (int i = 0; i < node->ndomains; i++)
            run_domain(node, &node->domains[i], until - node->now);
        node->now = until;
    }
}

void node_advance(struct node *node)
{
    run_until(node, node_time(node));
    if (node->now - node->polled > POLL_SECONDS) {
        node->polled = node->now;
        tasks_poll(node);
    }
}

/* A workload whose threads have all ended has yet to notice, and its step to end. */
static bool workload_is_ending(const struct node *node)
{
    unsigned still_runs = 0;

    for (int i = 0; i < node->nactivities; i++) {
        const struct activity *ended = &node->activities[i];

        if (!ended->task.serial || ended->seconds_left > 0 || ended->lease <= node->now)
            continue;
        for (int j = 0; j < node->nactivities && still_runs != ended->task.serial; j++)
            if (node->activities[j].task.serial == ended->task.serial &&
                is_running(node, &node->activities[j]))
                still_runs = ended->task.serial;
        if (still_runs != ended->task.serial)
            return true;
    }
    return false;
}

void node_jump(struct node *node, double seconds)
{
    for (int i = 0; i < node->nactivities; i++)
        node->activities[i].lease += seconds;
    node->skipped += seconds;
    node_advance(node);
}

void node_skip(struct node *node, double deadline)
{
    double end, jump;

    node_advance(node);
    count_loads(node);
    end = next_end(node, false);
    jump = fmin(end, deadline) - node->now;
    if (isinf(end) || jump <= 0 || node->now < node->calm_until || workload_is_ending(node))
        return;
    node_jump(node, jump);
}

void node_lock(struct node *node)
{
    if (pthread_mutex_lock(&node->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&node->lock);
    if (node_time(node) - node->now > FRESH_SECONDS)
        node_advance(node);
}

void node_unlock(struct node *node)
{
    pthread_mutex_unlock(&node->lock);
}
