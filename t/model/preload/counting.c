/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a perf event's value and times follow the node. */
#include <math.h>
#include <time.h>

#include "t/model/node/tasks.h"
#include "t/model/preload/event.h"

#define PERF_JOULE 0x1p32
#define RAPL_TIMER_WATTS 200
#define MULTIPLEXING_ERROR 0.004

bool event_is_unplugged(const struct event *event)
{
    int cpu = event->context->cpu;

    return cpu >= 0 && node->cpus[cpu].unplugs != event->unplugs;
}

/* What the processes that an event follows have done. False once they are forgotten. */
static bool task_work(const struct event *event, struct work *work, int *domain)
{
    struct task *task = task_get(node, event->context->task);
    struct timespec used;
    int cpu = 0;

    if (!task)
        return false;
    while (cpu < node->ncpus - 1 && !CPU_ISSET(cpu, &task->cpus))
        cpu++;
    *domain = node->cpus[cpu].domain;
    *work = (struct work){0};
    /* A task that is followed CPU by CPU is seen on its first. */
    if (event->context->cpu >= 0 && event->context->cpu != cpu)
        return true;
    if (event->thread_clock) {
        if (clock_gettime(event->thread_clock, &used) < 0)
            return false;
        work_add(work, &node->scalar_rate, (double)used.tv_sec + (double)used.tv_nsec * 1e-9);
        return true;
    }
    *work = event->attr.inherit ? task->tree : task->own;
    if (event->children_only)
        work_add(work, &task->own, -1);
    return true;
}

static enum meter meter_of(const struct event *event)
{
    return event->config == 1   ? METER_CORES
           : event->config == 2 ? METER_PACKAGE
           : event->config == 3 ? METER_DRAM
                                : METER_PLATFORM;
}

/* The kernel reads the register on the reader's own CPU if that is in the same package, although
 * each die has its own. Here the reader is always on the first die. */
static double count_energy(const struct event *event, int domain)
{
    enum core_kind kind = node_chip(node)->kind;
    enum meter meter = meter_of(event);
    double unit = meter_unit(node, meter);

    domain -= node->domains[domain].die_id;
    /* The TPMI driver lets the count step back when the register wraps. */
    if (kind == GNR || kind == SRF)
        return meter_register(node, meter, domain) * unit * PERF_JOULE;
    return floor(meter_joules(node, meter, domain) / unit) * unit * PERF_JOULE;
}

static double count_modes(const struct event *event, const struct view *view)
{
    struct view user = *view;
    double count = count_core(node, view, event->config, event->attr.config1);

    user.kernel = false;
    return count - (event->attr.exclude_user
                        ? count_core(node, &user, event->config, event->attr.config1)
                        : 0);
}

static double count_of(const struct event *event, const struct view *view)
{
    const struct work *work = view->work;
    bool always = event->config == 0 || node->switches.idle_poll;

    switch (event->pmu->kind) {
    case PMU_SOFTWARE:
        return event->config == PERF_COUNT_SW_DUMMY ? 0 : view->seconds * 1e9;
    case PMU_CORE:
        return count_modes(event, view);
    case PMU_MSR:
        return always ? view->seconds * node_chip(node)->hz : work->of[S_CYCLES];
    case PMU_POWER:
        return count_energy(event, view->domain);
    default:
        return count_memory(node, event->pmu->kind, view->domain, event->pmu->unit, event->config,
                            event->attr.config1);
    }
}

/* The totals of its event and of its time, as if it had counted from the start. */
static void observe(const struct event *event, double *count, double *time)
{
    struct view view = {.kernel = !event->attr.exclude_kernel, .miscount = event->miscounts};
    struct work work;

    *count = event->seen_count;
    *time = event->seen_time;
    if (event_is_unplugged(event))
        return;
    if (event->context->task.serial) {
        if (!task_work(event, &work, &view.domain))
            return;
        view.work = &work;
        view.seconds = work.of[S_SECONDS];
    } else {
        view.work = &node->cpus[event->context->cpu].done;
        view.domain = node->cpus[event->context->cpu].domain;
        view.seconds = node->now;
    }
    *count = count_of(event, &view);
    *time = view.seconds;
}

void event_rebase(struct event *event)
{
    double count, time;

    observe(event, &count, &time);
    event->seen_count = count;
    event->seen_time = time;
}

/* The RAPL driver takes a signed 32-bit difference, at each read and on a timer that is sized
 * for 200 W. Above that, each period without a read loses the register's whole range. */
static double lost_to_wraps(const struct event *event, double count, double seconds)
{
    double range = 0x1p32 * meter_unit(node, meter_of(event)) * PERF_JOULE;
    double period = 0x1p31 * meter_unit(node, METER_PACKAGE) / RAPL_TIMER_WATTS;

    return seconds > period && count / seconds * period > range / 2
               ? floor(seconds / period) * range
               : 0;
}

static void event_update(struct event *event, double share, bool counts)
{
    double count = -event->seen_count, seconds = -event->seen_time;

    event_rebase(event);
    count += event->seen_count;
    seconds += event->seen_time;
    if (!counts)
        return;
    if (event->pmu->kind == PMU_POWER)
        count -= lost_to_wraps(event, count, seconds);
    else if (count < 0) /* a switch has just stopped the event */
        count = 0;
    /* The slices in which an event counts are not quite typical of the whole. */
    if (share < 1)
        count *= 1 + MULTIPLEXING_ERROR * sin((double)event->id * 2.4);
    event->value += count * fmax(0, share - event->blind_share);
    event->time_enabled += seconds;
    event->time_running += seconds * share;
}

void group_update(struct event *leader)
{
    if (leader->context->hog != node->switches.hog ||
        leader->context->watchdog != node_has_watchdog(node))
        context_schedule(leader->context);
    for (struct event *event = leader; event; event = event->next_member)
        event_update(event, leader->share, leader->enabled && event->enabled);
}
