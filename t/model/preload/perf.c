/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf_event_open and the descriptors that it returns. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "t/model/node/tasks.h"
#include "t/model/preload/event.h"

#define MAX_GROUP 64
#define STREAK 8 /* opens in a row that a flaky miscount hits or spares */

static struct pmu pmus[MAX_PMUS];
static int npmus;
static int core_events;                        /* that this process has open */
static struct context *contexts[MAX_CPUS + 1]; /* by CPU, from -1 */

static const struct pmu *find_pmu(unsigned type)
{
    bool core = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_RAW;

    if (npmus == 0)
        npmus = pmus_list(node, pmus);
    for (int i = 0; i < npmus; i++)
        if (core ? pmus[i].kind == PMU_CORE : pmus[i].type == type)
            return &pmus[i];
    return NULL;
}

/* The raw code of a generic hardware event; 0 if it has none. */
static uint64_t generic_config(uint64_t generic)
{
    static const uint64_t codes[PERF_COUNT_HW_MAX][4] = {
        /* Intel, AMD, A64FX, Neoverse */
        [PERF_COUNT_HW_CPU_CYCLES] = {0x3c, 0x76, 0x11, 0x11},
        [PERF_COUNT_HW_INSTRUCTIONS] = {0xc0, 0xc0, 0x08, 0x08},
        [PERF_COUNT_HW_CACHE_MISSES] = {0x412e, 0x964, 0x03, 0x03},
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = {0xc4, 0xc2, 0x12, 0x21},
        [PERF_COUNT_HW_BRANCH_MISSES] = {0xc5, 0xc3, 0x10, 0x22},
        [PERF_COUNT_HW_REF_CPU_CYCLES] = {0x300},
    };
    const struct chip *chip = node_chip(node);
    int column = chip_is_intel(chip) ? 0 : chip_is_amd(chip) ? 1 : chip->kind == A64FX ? 2 : 3;

    return generic < PERF_COUNT_HW_MAX ? codes[generic][column] : 0;
}

static void update_context(struct context *context)
{
    for (struct event *leader = context->leaders; leader; leader = leader->next_leader)
        group_update(leader);
}

static uint64_t value_of(const struct event *event)
{
    static uint64_t garbage;

    if (event->pmu->kind == PMU_PHANTOM)
        return garbage -= 0x7654321;
    if (event->value < 0)
        return -(uint64_t)fmod(-event->value, 0x1p64);
    return (uint64_t)fmod(event->value + 1e-3, 0x1p64);
}

static ssize_t read_event(struct device *device, int fd, void *buffer, size_t size, off_t offset)
{
    struct event *event = (struct event *)device;
    uint64_t format = event->attr.read_format;
    bool group = format & PERF_FORMAT_GROUP;
    struct event *first = group ? event->leader : event;
    uint64_t words[3 + 2 * MAX_GROUP];
    size_t count = 1;

    group_update(event->leader);
    if (event->leader->attr.pinned && event->leader->enabled && event->leader->share == 0)
        return 0;
    words[0] = group ? 0 : value_of(event);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[count++] = (uint64_t)(first->time_enabled * 1e9);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[count++] = (uint64_t)(first->time_running * 1e9);
    for (struct event *member = first; member; member = member->next_member) {
        if (group) {
            words[0]++;
            words[count++] = value_of(member);
        }
        if (format & PERF_FORMAT_ID)
            words[count++] = member->id;
        /* A CPU that goes offline breaks its groups up. */
        if (!group || event_is_unplugged(member))
            break;
    }
    if (size < count * sizeof(*words))
        return -ENOSPC;
    memcpy(buffer, words, count * sizeof(*words));
    return (ssize_t)(count * sizeof(*words));
}

static int control_event(struct device *device, unsigned long request, unsigned long argument)
{
    struct event *event = (struct event *)device;
    bool group = argument & PERF_IOC_FLAG_GROUP;

    if (request == PERF_EVENT_IOC_ID) {
        *(uint64_t *)argument = event->id;
        return 0;
    }
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE &&
        request != PERF_EVENT_IOC_RESET)
        return -ENOTTY;
    update_context(event->context);
    for (struct event *each = group ? event->leader : event; each;
         each = group ? each->next_member : NULL) {
        if (request == PERF_EVENT_IOC_RESET)
            each->value = 0;
        else
            each->enabled = request == PERF_EVENT_IOC_ENABLE;
    }
    context_schedule(event->context);
    return 0;
}

static void link_event(struct event *event, struct event *leader)
{
    struct event **link = leader ? &leader->next_member : &event->context->leaders;

    while (*link)
        link = leader ? &(*link)->next_member : &(*link)->next_leader;
    *link = event;
    event->leader = leader ? leader : event;
    event->next_member = NULL;
}

/* The members of a leader that goes become groups of their own. */
static void unlink_event(struct event *event)
{
    bool leads = event->leader == event;
    struct event **link = leads ? &event->context->leaders : &event->leader->next_member;

    while (*link != event)
        link = leads ? &(*link)->next_leader : &(*link)->next_member;
    *link = leads ? event->next_leader : event->next_member;
    for (struct event *member = event->next_member, *next; leads && member; member = next) {
        next = member->next_member;
        link_event(member, NULL);
    }
}

static void release_context(struct context *context)
{
    struct context **link = &contexts[context->cpu + 1];

    if (context->leaders) {
        context_schedule(context);
        return;
    }
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    free(context);
}

static void close_event(struct device *device)
{
    struct event *event = (struct event *)device;

    core_events -= event->pmu->kind == PMU_CORE;
    update_context(event->context);
    unlink_event(event);
    release_context(event->context);
    free(event);
}

static struct context *get_context(const struct context *wanted, clockid_t thread_clock)
{
    struct context **head = &contexts[wanted->cpu + 1];
    struct context *context;

    for (context = *head; context; context = context->next)
        if (context->pmu == wanted->pmu && context->task.serial == wanted->task.serial &&
            context->leaders->thread_clock == thread_clock)
            return context;
    if (!(context = malloc(sizeof(*context))))
        return NULL;
    *context = *wanted;
    context->next = *head;
    return *head = context;
}

static int check_permission(const struct perf_event_attr *attr, pid_t pid)
{
    long long paranoid = node->switches.paranoid;

    if (!node->switches.unprivileged)
        return 0;
    if (paranoid >= 3 || (paranoid >= 2 && !attr->exclude_kernel) || (paranoid >= 1 && pid == -1))
        return -EACCES;
    return 0;
}

static bool has_meter(uint64_t config)
{
    const struct chip *chip = node_chip(node);

    return config == 2 || (config == 3 && chip_is_intel(chip)) ||
           (config == 5 && chip->kind >= SPR && chip->kind <= GNR);
}

/* An event outside the cores counts for a whole domain, on that domain's one CPU. */
static int place_uncore(const struct perf_event_attr *attr, pid_t pid, struct context *place)
{
    const struct pmu *pmu = place->pmu;
    int domain;

    if (pid != -1 || (pmu->kind == PMU_POWER && !has_meter(attr->config)))
        return -EINVAL;
    if (pmu->kind == PMU_IMC && !(node_chip(node)->channels >> pmu->unit & 1))
        return -ENOENT;
    domain = node->cpus[place->cpu].domain;
    if (pmu->domain != EVERY_DOMAIN && pmu->domain != domain && pmu->kind != PMU_CMN)
        return -EINVAL;
    place->cpu = node_domain_cpu(node, pmu->domain == EVERY_DOMAIN ? domain : pmu->domain);
    return 0;
}

static int place_event(struct event *event, pid_t pid, struct context *place)
{
    const struct perf_event_attr *attr = &event->attr;
    enum pmu_kind kind = event->pmu->kind;
    bool self = pid == 0 || pid == getpid() || pid == gettid();
    struct task *task;

    if (place->cpu < -1 || place->cpu >= node->ncpus || (pid == -1 && place->cpu == -1))
        return -EINVAL;
    if (place->cpu >= 0 && !node_cpu_online(node, place->cpu))
        return -ENODEV;
    if (kind > PMU_CORE && (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                            attr->exclude_idle || attr->exclude_host || attr->exclude_guest))
        return -EINVAL;
    if (kind > PMU_MSR)
        return place_uncore(attr, pid, place);
    if (pid == -1)
        return 0;
    if (!(task = task_of(node, self ? 0 : pid)))
        return -ESRCH;
    event->children_only = self && attr->enable_on_exec;
    if (self && !attr->inherit)
        pthread_getcpuclockid(pthread_self(), &event->thread_clock);
    else if (!event->children_only)
        task->counted = true;
    task_poll(node, task);
    place->task = task_ref(node, task);
    return 0;
}

static int check_leader(const struct event *event, const struct event *leader,
                        const struct context *place)
{
    int members = 0;

    if (!leader || leader->device.read != read_event || leader->leader != leader ||
        event->attr.pinned || leader->context->cpu != place->cpu ||
        leader->context->task.serial != place->task.serial)
        return -EINVAL;
    for (const struct event *member = leader; member; member = member->next_member, members++)
        if (member->pmu != event->pmu && member->pmu->kind != PMU_SOFTWARE &&
            event->pmu->kind != PMU_SOFTWARE && member->pmu->kind != PMU_MSR &&
            event->pmu->kind != PMU_MSR)
            return -EINVAL;
    return members < MAX_GROUP ? 0 : -E2BIG;
}

/* A group that a software event leads moves to the PMU of its first hardware event. */
static int move_group(struct event *leader, const struct context *place)
{
    struct context *old = leader->context;
    struct context *new = get_context(place, leader->thread_clock);
    struct event *members = leader->next_member;

    if (!new)
        return -ENOMEM;
    leader->next_member = NULL;
    unlink_event(leader);
    release_context(old);
    leader->context = new;
    leader->next_leader = NULL;
    link_event(leader, NULL);
    leader->next_member = members;
    for (struct event *member = members; member; member = member->next_member)
        member->context = new;
    return 0;
}

static int join(struct event *event, int leader_fd, const struct context *place)
{
    struct event *leader = (struct event *)device_of(leader_fd);
    int result;

    if (leader_fd != -1 && (result = check_leader(event, leader, place)) < 0)
        return result;
    if (leader && event->pmu->kind == PMU_CORE && leader->context->pmu != event->pmu &&
        (result = move_group(leader, place)) < 0)
        return result;
    event->context = leader ? leader->context : get_context(place, event->thread_clock);
    if (!event->context)
        return -ENOMEM;
    update_context(event->context);
    link_event(event, leader);
    return 0;
}

static int start_event(struct event *event, unsigned long flags)
{
    static uint64_t last_id;
    int cpu = event->context->cpu;
    int fd, result;

    /* The first hardware event makes the kernel set buffers up, and the last frees them. */
    if (event->pmu->kind == PMU_CORE && core_events++ == 0 && !node_has_watchdog(node))
        node->reservations++;
    event->id = ++last_id;
    event->enabled = !event->attr.disabled || event->attr.enable_on_exec;
    event->unplugs = cpu >= 0 ? node->cpus[cpu].unplugs : 0;
    if (event->config == generic_config(PERF_COUNT_HW_INSTRUCTIONS))
        event->miscounts = !node->switches.flaky || node->opens++ / STREAK % 2;
    event_rebase(event);
    context_schedule(event->context);
    if (!group_fits(event->leader))
        return -EINVAL;
    if ((fd = eventfd(0, flags & PERF_FLAG_FD_CLOEXEC ? EFD_CLOEXEC : 0)) < 0)
        return -errno;
    if ((result = device_attach(fd, &event->device)) < 0)
        close(fd);
    return result < 0 ? result : fd;
}

/* Clocks are modelled, so that they include pretended work. Other software events are real. */
static bool is_modelled(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config == PERF_COUNT_SW_CPU_CLOCK ||
               attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_DUMMY;
    return attr->type != PERF_TYPE_TRACEPOINT && attr->type != PERF_TYPE_BREAKPOINT;
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd,
              unsigned long flags)
{
    struct event draft = {
        .device = {.read = read_event, .ioctl = control_event, .close = close_event},
        .pmu = find_pmu(attr->type),
        .config = attr->type == PERF_TYPE_HARDWARE ? generic_config(attr->config) : attr->config,
    };
    struct context place = {.pmu = draft.pmu, .cpu = cpu};
    struct event *event;
    int result;

    if (!is_modelled(attr))
        return PERF_NOT_MODELLED;
    memcpy(&draft.attr, attr, PERF_ATTR_SIZE_VER1);
    become_observer();
    if ((result = check_permission(attr, pid)) < 0)
        return result;
    /* As on a host with cgroup v1, there are no events for cgroups. */
    if (!draft.pmu || flags & PERF_FLAG_PID_CGROUP ||
        (attr->type == PERF_TYPE_HARDWARE && draft.config == 0))
        return -ENOENT;
    if ((result = place_event(&draft, pid, &place)) < 0)
        return result;
    if (!(event = malloc(sizeof(*event))))
        return -ENOMEM;
    *event = draft;
    if ((result = join(event, leader_fd, &place)) < 0)
        free(event);
    else if ((result = start_event(event, flags)) < 0)
        close_event(&event->device);
    return result;
}
