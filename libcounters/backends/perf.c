/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters through the kernel's perf_event, encoded as its sysfs files say. */
#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libcounters/backends/backend.h"
#include "libcounters/sysfs.h"

#define HYBRID_TYPE_SHIFT 32

static const struct refusal denied_task = {
    .reason = "no permission to count a process (kernel.perf_event_paranoid, or a container)",
    .fix = "sysctl kernel.perf_event_paranoid=2; in a container, allow perf_event_open",
    .telling = true,
};
static const struct refusal denied_cpu = {
    .reason = "no permission to count a whole CPU or socket (kernel.perf_event_paranoid)",
    .fix = "run as root, or sysctl kernel.perf_event_paranoid=0",
    .telling = true,
};
static const struct refusal rejected = {
    .reason = "the kernel has no counter for this event",
    .fix = "in a virtual machine, turn its PMU on; on a new CPU, use a newer kernel",
    .absent = true,
};
static const struct refusal no_cgroup = {
    .reason = "the kernel cannot count this cgroup",
    .absent = true,
};
static const struct refusal no_perf = {
    .reason = "this kernel has no perf_event",
    .fix = "use a kernel built with CONFIG_PERF_EVENTS",
};
static const struct refusal busy = {
    .reason = "another program holds the counters for itself",
    .fix = "stop that profiler, or unload its driver",
    .telling = true,
};
static const struct refusal lopsided = {
    .reason = "the kernel does not tell which socket each counter is on: one has several, and "
              "another none",
    .fix = "use a newer kernel",
    .telling = true,
};
static const struct refusal confuses_dies = {
    .reason = "the kernel reads the meter of whichever die of the package the reader runs on",
    .fix = "modprobe intel_rapl_msr, and keep powercap among the backends",
};
static const struct refusal no_task = {.reason = "the process had already ended"};
static const struct refusal unreadable = {.reason = "the kernel failed to read the counter"};

static const struct refusal *explain(int error, const struct slot *slot)
{
    unsigned flags = slot->target.flags;
    switch (error) {
    case EACCES:
    case EPERM:
        return (flags & TARGET_TASK) && slot->batch->pmu->core ? &denied_task : &denied_cpu;
    case EMFILE:
    case ENFILE:
        return &refusal_no_descriptors;
    case ENODEV:
        return flags & TARGET_TASK ? &rejected : &refusal_offline;
    case ENOMEM:
        return &refusal_no_memory;
    case ENOSYS:
        return &no_perf;
    case EBUSY:
        return &busy;
    case ESRCH:
        return &no_task;
    case EIO:
        return &unreadable;
    default:
        return (flags & TARGET_CGROUP) && error != EINVAL ? &no_cgroup : &rejected;
    }
}

/* The driver sends any other CPU to the one that owns the unit, so to open on more CPUs than the
 * mask names would multiply the count. */
static void add_units(struct pmu *pmu, const char *name)
{
    const struct counters_node *node = pmu->context->node;
    const char *folder =
        arena_printf(&pmu->context->arena, "%s" PMU_FOLDER "/%s", node->hardware.sysroot, name);
    long long type = sysfs_integer(-1, "%s/type", folder);
    if (type < 0)
        return;
    if (!pmu->units)
        pmu->folder = folder;
    struct unit unit = {.type = (uint32_t)type};
    if (pmu->scope != SCOPE_DOMAIN) {
        if (!pmu->units)
            pmu_add_unit(pmu, unit);
        return;
    }
    char mask[4096];
    sysfs_text(mask, sizeof(mask), "%s/cpumask", folder);
    const char *ranges = mask;
    for (uint64_t cpu, last; next_range(&ranges, &cpu, &last);) {
        for (; cpu <= last && cpu < (uint64_t)node->hardware.cpu_limit; cpu++) {
            unit.cpu = (int)cpu;
            unit.domain = counters_node_domain_of(node, unit.cpu);
            if (unit.domain >= 0)
                pmu_add_unit(pmu, unit);
        }
    }
}

/* The kernel's own events. Each kind of core of a hybrid CPU counts them apart. */
static void add_generic_units(struct pmu *pmu)
{
    const struct counters_node *node = pmu->context->node;
    if (!node->hardware.hybrid) {
        pmu_add_unit(pmu, (struct unit){.type = PERF_TYPE_HARDWARE});
        return;
    }
    for (const char *const *name = node->core_pmus; *name; name++) {
        const char *root = node->hardware.sysroot;
        char cpus[1024];
        sysfs_text(cpus, sizeof(cpus), "%s" PMU_FOLDER "/%s/cpus", root, *name);
        uint64_t type = (uint64_t)sysfs_integer(0, "%s" PMU_FOLDER "/%s/type", root, *name);
        pmu_add_unit(pmu, (struct unit){.type = PERF_TYPE_HARDWARE,
                                        .config = type << HYBRID_TYPE_SHIFT,
                                        .cpus = arena_printf(&pmu->context->arena, "%s", cpus)});
    }
}

/* Older arm-cmn drivers name whichever CPU probed a mesh, be it on another socket. */
static bool is_lopsided(const struct pmu *pmu)
{
    bool none = false;
    bool several = false;
    for (size_t domain = 0; domain < pmu->context->node->hardware.ndomains; domain++) {
        size_t count = 0;
        for (const struct unit *unit = pmu->units; unit; unit = unit->next)
            count += unit->domain == (int)domain;
        none |= count == 0;
        several |= count > 1;
    }
    return pmu->scope == SCOPE_DOMAIN && none && several;
}

static bool has_two_in_a_package(const struct pmu *pmu)
{
    const struct counters_domain *domains = pmu->context->node->hardware.domains;
    for (const struct unit *unit = pmu->units; unit; unit = unit->next)
        for (const struct unit *other = unit->next; other; other = other->next)
            if (domains[unit->domain].package == domains[other->domain].package)
                return true;
    return false;
}

static const struct refusal *perf_attach(struct pmu *pmu)
{
    const char *const list = pmu->declared ? pmu_text(pmu, "sysfs") : pmu->name;
    if (!list)
        return NULL;
    if (strcasecmp(list, "generic") == 0) {
        add_generic_units(pmu);
        return NULL;
    }
    const char *patterns = list;
    for (char pattern[WORD_SIZE]; !pmu->units && next_word(&patterns, ", \t", pattern);)
        for (const char *const *name = pmu->context->node->pmus; *name; name++)
            if (name_matches(pattern, *name, NULL))
                add_units(pmu, *name);
    if (pmu_flag(pmu, "one_per_package") && has_two_in_a_package(pmu))
        return &confuses_dies;
    if (pmu->units)
        return is_lopsided(pmu) ? &lopsided : NULL;
    if (pmu->core)
        return pmu_missing(pmu, "hardware counters for this CPU");
    int length = (int)strcspn(list, ", \t");
    return pmu_missing(pmu, arena_printf(&pmu->context->arena, "PMU named %.*s", length, list));
}

static bool sysfs_format(const struct pmu *pmu, const char *field, char format[WORD_SIZE])
{
    return pmu->folder && sysfs_text(format, WORD_SIZE, "%s/format/%s", pmu->folder, field);
}

static const struct refusal *no_alias(const struct pmu *pmu, const char *alias)
{
    const char *reason =
        arena_printf(&pmu->context->arena, "the kernel offers no event %s/%s",
                     pmu->folder ? strrchr(pmu->folder, '/') + 1 : pmu->name, alias);
    return refusal_create(pmu->context, (struct refusal){.reason = reason, .absent = true});
}

/* An event that the kernel names, as "event=0x02", with the worth of a count beside it. */
static const struct refusal *encode_alias(struct event *event, const char *alias)
{
    struct pmu *pmu = event->pmu;
    char text[256] = "pmu ";
    char *fields = text + strlen(text);
    bool found = pmu->folder && sysfs_text(fields, sizeof(text) - strlen(text), "%s/events/%s",
                                           pmu->folder, alias);
    for (char *comma; (comma = strchr(fields, ','));)
        *comma = ' ';
    struct spec spec;
    if (!found || spec_parse(&spec, text, 0, NULL) < 0 || spec.alias[0])
        return no_alias(pmu, alias);
    if (sysfs_text(text, sizeof(text), "%s/events/%s.scale", pmu->folder, alias))
        event->scale = parse_real(text, NULL);
    return event->scale > 0 ? event_place_fields(event, &spec, sysfs_format) : &unreadable;
}

static const struct refusal *perf_encode(struct event *event, const struct spec *spec)
{
    const struct refusal *refusal = spec->alias[0] ? encode_alias(event, spec->alias) : NULL;
    if (refusal)
        return refusal;
    /* The energy drivers' 64-bit counts step back by this much when they miss a wrap. */
    event->modulus = (uint64_t)fmin((double)event->traits.wrap / event->scale, 0x1p62);
    return event_place_fields(event, spec, sysfs_format);
}

static int open_event(const struct slot *slot, size_t index, int leader)
{
    const struct event *event = slot->batch->events[index];
    const struct target *target = &slot->target;
    /* Only user mode, so that a CPU that idles by polling does not look busy. Nothing is pinned,
     * so that a job's own pinned events always win. */
    bool user_only = slot->batch->pmu->core && event->traits.mode == MODE_USER;
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = slot->unit->type,
        .config = event->config[0] | slot->unit->config,
        .config1 = event->config[1],
        .config2 = event->config[2],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0 ? !(target->flags & TARGET_AT_ONCE) : slot_is_off_duty(slot, index),
        .enable_on_exec = leader < 0 && (target->flags & COUNTERS_ON_EXEC),
        .inherit = (target->flags & COUNTERS_INHERIT) != 0,
        .exclude_user = event->traits.mode == MODE_KERNEL,
        .exclude_kernel = user_only,
        .exclude_hv = user_only,
    };
    unsigned long flags = PERF_FLAG_FD_CLOEXEC;
    if (target->flags & TARGET_CGROUP)
        flags |= PERF_FLAG_PID_CGROUP;
    int id = target->flags & (TARGET_TASK | TARGET_CGROUP) ? target->id : -1;
    return (int)syscall(SYS_perf_event_open, &attr, id, target->cpu, leader, flags);
}

static void perf_close(struct slot *slot)
{
    for (size_t i = slot->nopen; i-- > 0;)
        close(slot->fds[i]);
}

static void perf_open(struct slot *slot)
{
    for (size_t i = 0; i < slot->batch->nevents; i++) {
        int fd = open_event(slot, i, slot->nopen ? slot->fds[0] : -1);
        if (fd < 0)
            slot->failures[i] = explain(errno, slot);
        else
            slot->fds[slot->nopen++] = fd;
    }
    if (slot->nopen == 0 ||
        (slot->target.flags & (COUNTERS_ON_EXEC | TARGET_AT_ONCE | TARGET_NEVER)))
        return;
    if (ioctl(slot->fds[0], PERF_EVENT_IOC_ENABLE, 0) < 0) {
        slot_close(slot);
        slot_fail(slot, &unreadable);
    }
}

static const struct refusal *perf_read(struct slot *slot, struct sample *sample)
{
    size_t size = offsetof(struct sample, counts) + slot->nopen * sizeof(sample->counts[0]);
    ssize_t length = read(slot->fds[0], sample, size);
    /* While a child is being made or ends, its copy of the group is briefly incomplete. */
    for (int tries = 0; length < 0 && errno == ECHILD && tries < 500; tries++) {
        usleep(1000);
        length = read(slot->fds[0], sample, size);
    }
    if (length <= 0)
        return &unreadable;
    if ((size_t)length < size)
        return &refusal_offline; /* which breaks a group up */

    /* The kernel knows nothing of the events that did not open. */
    for (size_t to = slot->batch->nevents, from = slot->nopen; to > from;) {
        to--;
        sample->counts[to] = slot->failures[to] ? 0 : sample->counts[--from];
    }
    return NULL;
}

static void perf_toggle(struct slot *slot, size_t event, bool on)
{
    size_t place = 0;
    for (size_t i = 0; i < event; i++)
        place += !slot->failures[i];
    if (!slot->failures[event] && place > 0)
        ioctl(slot->fds[place], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

const struct backend perf_backend = {
    .name = "perf_event",
    .schedules = true,
    .attach = perf_attach,
    .encode = perf_encode,
    .open = perf_open,
    .read = perf_read,
    .close = perf_close,
    .toggle = perf_toggle,
};
