/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/host/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/host/link.h"
#include "common/file.h"

/* The driver's set-up of a hardware event. Unlike a tracepoint on the system call, a kprobe there
 * costs other calls nothing. */
#ifdef __aarch64__
#define SETUP_FUNCTION "armv8pmu_set_event_filter"
#else
#define SETUP_FUNCTION "x86_pmu_hw_config"
#endif
#define PROBE_NAME "jobmeter/event_setup"

/* LIKWID prefers msr_safe. That module's msr_batch takes ioctls, which inotify does not see. */
static const char *const msr_devices[] = {"msr", "msr_safe"};
#define NDEVICES (sizeof(msr_devices) / sizeof(*msr_devices))

struct watched_cpu {
    struct watch *watch;
    struct event *event;
    struct perf_event_mmap_page *ring; /* a header page and a data page */
    int msr_watches[NDEVICES];
    bool muted;
};

struct watch {
    watch_callback *callback;
    void *arg;
    struct error perf_problem;
    char tracefs[PATH_MAX / 2];
    bool probe_defined;
    struct event *inotify;
    bool misses_msrs; /* a device is there, but not watched */
    size_t page_size;
    int ncpus;
    struct watched_cpu cpus[];
};

/* Never truncate this file: that would delete everybody's probes. */
static int write_probes(const struct watch *watch, const char *line)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/kprobe_events", watch->tracefs);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

    if (fd < 0)
        return -1;
    int error = write(fd, line, strlen(line)) < 0 ? errno : 0;

    close(fd);
    errno = error;
    return error ? -1 : 0;
}

static long probe_id(const struct watch *watch)
{
    char text[32];

    if (file_read(text, sizeof(text), "%s/events/" PROBE_NAME "/id", watch->tracefs) < 0)
        return -1;
    return strtol(text, NULL, 10);
}

/* An agent that was killed has left its probe, which serves again. */
static long define_probe(struct watch *watch, const char *sysroot)
{
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    int error = ENOENT;

    for (size_t i = 0; i < sizeof(places) / sizeof(*places) && error == ENOENT; i++) {
        snprintf(watch->tracefs, sizeof(watch->tracefs), "%s%s", sysroot, places[i]);
        watch->probe_defined = probe_id(watch) >= 0 ||
                               write_probes(watch, "p:" PROBE_NAME " " SETUP_FUNCTION "\n") == 0;
        if (watch->probe_defined)
            return probe_id(watch);
        error = errno;
    }
    return fail(&watch->perf_problem, "cannot set a kprobe on " SETUP_FUNCTION ": %s (%s)",
                strerror(error),
                error == ENOENT ? "is tracefs mounted at /sys/kernel/tracing?"
                                : "it takes root, and a kernel that is not locked down");
}

static void take_samples(evutil_socket_t fd, short what, void *arg)
{
    struct watched_cpu *cpu = arg;
    struct watch *watch = cpu->watch;
    const char *data = (const char *)cpu->ring + watch->page_size;
    uint64_t head = __atomic_load_n(&cpu->ring->data_head, __ATOMIC_ACQUIRE);
    struct perf_event_header header;
    uint32_t last_pid = 0;

    (void)fd, (void)what;
    /* Records are made of 8-byte words, and no word wraps around the ring. */
    for (uint64_t tail = cpu->ring->data_tail; tail < head; tail += header.size) {
        uint32_t pid;

        memcpy(&header, data + tail % watch->page_size, sizeof(header));
        memcpy(&pid, data + (tail + sizeof(header)) % watch->page_size, sizeof(pid));
        if (header.size == 0)
            break;
        if (header.type != PERF_RECORD_SAMPLE || !pid || pid == last_pid || (pid_t)pid == getpid())
            continue;
        last_pid = pid;
        watch->callback((int)(cpu - watch->cpus), (pid_t)pid, watch->arg);
    }
    __atomic_store_n(&cpu->ring->data_tail, head, __ATOMIC_RELEASE);
}

static int attach_probe(struct watch *watch, struct event_base *base, int number, long id)
{
    struct watched_cpu *cpu = &watch->cpus[number];
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .size = sizeof(attr),
                                   .config = (uint64_t)id,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_TID,
                                   .wakeup_events = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attr, -1, number, -1, PERF_FLAG_FD_CLOEXEC);
    char filter[64];

    if (fd < 0)
        return -1;
    if (!(cpu->event = event_new(base, fd, EV_READ | EV_PERSIST, take_samples, cpu))) {
        close(fd);
        return -1;
    }
    snprintf(filter, sizeof(filter), "common_pid != %d", (int)getpid());
    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter);
    void *ring = mmap(NULL, 2 * watch->page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (ring == MAP_FAILED)
        return -1;
    cpu->ring = ring;
    return event_add(cpu->event, NULL);
}

static void watch_perf(struct watch *watch, struct event_base *base,
                       const struct counters_hardware *hardware)
{
    long id = define_probe(watch, hardware->sysroot);

    for (size_t d = 0; id >= 0 && d < hardware->ndomains; d++) {
        for (size_t i = 0; i < hardware->domains[d].ncpus; i++) {
            if (attach_probe(watch, base, hardware->domains[d].cpus[i], id) < 0)
                fail(&watch->perf_problem, "cannot attach to the kprobe on CPU %d: %s",
                     hardware->domains[d].cpus[i], strerror(errno));
        }
    }
}

static bool has_watch(const struct watched_cpu *cpu, int descriptor)
{
    for (size_t d = 0; d < NDEVICES; d++) {
        if (cpu->msr_watches[d] == descriptor)
            return true;
    }
    return false;
}

static void read_msr_writes(struct watch *watch, bool report)
{
    /* A watch on a file, unlike one on a folder, gives events without names. */
    struct inotify_event events[64];
    ssize_t size;

    while ((size = read(event_get_fd(watch->inotify), events, sizeof(events))) > 0) {
        for (size_t i = 0; report && i < (size_t)size / sizeof(*events); i++) {
            for (int cpu = 0; cpu < watch->ncpus; cpu++) {
                if ((events[i].mask & IN_MODIFY) && has_watch(&watch->cpus[cpu], events[i].wd))
                    watch->callback(cpu, 0, watch->arg);
            }
        }
    }
}

static void take_msr_writes(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    read_msr_writes(arg, true);
}

static void watch_msrs(struct watch *watch, struct event_base *base, const char *sysroot)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    bool any = false;

    for (int cpu = 0; fd >= 0 && cpu < watch->ncpus; cpu++) {
        for (size_t d = 0; d < NDEVICES; d++) {
            char path[PATH_MAX];

            snprintf(path, sizeof(path), "%s/dev/cpu/%d/%s", sysroot, cpu, msr_devices[d]);
            int descriptor = inotify_add_watch(fd, path, IN_MODIFY);

            watch->cpus[cpu].msr_watches[d] = descriptor;
            watch->misses_msrs |= descriptor < 0 && errno != ENOENT;
            any |= descriptor >= 0;
        }
    }
    if (any && (watch->inotify = event_new(base, fd, EV_READ | EV_PERSIST, take_msr_writes, watch)))
        event_add(watch->inotify, NULL);
    else if (fd >= 0)
        close(fd);
}

struct watch *watch_create(struct event_base *base, const struct counters_hardware *hardware,
                           watch_callback *callback, void *arg)
{
    struct watch *watch =
        calloc(1, sizeof(*watch) + (size_t)hardware->cpu_limit * sizeof(*watch->cpus));

    if (!watch)
        return NULL;
    watch->callback = callback;
    watch->arg = arg;
    watch->page_size = (size_t)sysconf(_SC_PAGESIZE);
    watch->ncpus = hardware->cpu_limit;
    for (int cpu = 0; cpu < watch->ncpus; cpu++)
        watch->cpus[cpu].watch = watch;
    watch_perf(watch, base, hardware);
    watch_msrs(watch, base, hardware->sysroot);
    return watch;
}

void watch_destroy(struct watch *watch)
{
    if (!watch)
        return;
    for (int cpu = 0; cpu < watch->ncpus; cpu++) {
        if (watch->cpus[cpu].ring)
            munmap(watch->cpus[cpu].ring, 2 * watch->page_size);
        link_close(&watch->cpus[cpu].event);
    }
    link_close(&watch->inotify);
    if (watch->probe_defined)
        write_probes(watch, "-:" PROBE_NAME "\n");
    free(watch);
}

const char *watch_perf_problem(const struct watch *watch)
{
    if (!watch)
        return "the agent uses no core counters here";
    return watch->perf_problem.text[0] ? watch->perf_problem.text : NULL;
}

bool watch_sees_msrs(const struct watch *watch)
{
    return watch && watch->inotify && !watch->misses_msrs;
}

void watch_mute(struct watch *watch, int number, bool muted)
{
    if (!watch || !watch->cpus[number].event || watch->cpus[number].muted == muted)
        return;
    watch->cpus[number].muted = muted;
    ioctl(event_get_fd(watch->cpus[number].event),
          muted ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void watch_forget_msr_writes(struct watch *watch)
{
    if (watch && watch->inotify)
        read_msr_writes(watch, false);
}
