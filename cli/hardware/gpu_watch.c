/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The process sends an empty object once it has its first reading. When the other end stops
 * writing, it sends an object for each GPU, or else one that says why there is none, and ends. */
#include "cli/hardware/gpu_watch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/descriptors.h"
#include "common/file.h"
#include "common/total.h"

#define PACKET_SIZE 16384
#define READ_SECONDS 10
#define LOOK_SECONDS 0.5 /* for processes */
#define HANG_SECONDS 60
#define MAX_PROCESSES 256
#define MAX_ANCESTORS 256

#define BRIEF_SECONDS 0.25
#define BRIEF_PATIENCE 10

#define FIGURES (GPU_WORK | BIT(Q_ENERGY_GPU) | BIT(Q_GPU_TIME))

struct watcher {
    int fd;
    pid_t owner;
    double began, patience;
    struct gpus *gpus;
    struct gpu_request request;
    size_t count;
    struct gpu_sum {
        struct gpu gpu;
        double read_at;
        struct tally of[NQUANTITIES];
        bool ran_ours, ran_others;
    } sums[MAX_GPUS];
};

static void add_reading(const struct gpu *gpu, void *arg)
{
    struct watcher *watcher = arg;
    struct gpu_sum *sum = watcher->sums;
    double now = steady_seconds();

    while (sum < watcher->sums + watcher->count && strcmp(sum->gpu.name, gpu->name) != 0)
        sum++;
    if (gpu->number < 0 || !(watcher->request.wanted >> gpu->number & 1) ||
        sum == watcher->sums + MAX_GPUS)
        return;
    if (sum == watcher->sums + watcher->count) {
        watcher->count++;
        sum->read_at = fmin(now, watcher->began + watcher->patience);
    }
    sum->gpu = *gpu;
    sum->gpu.of[Q_GPU_TIME] = amount_of(now - sum->read_at, QUALITY_MEASURED);
    if (gpu->meter.includes_cpu)
        sum->gpu.of[Q_ENERGY_GPU] = amount_unavailable("the GPU's meter covers the CPU too");
    for (bit_set left = now > sum->read_at ? gpu->set | BIT(Q_GPU_TIME) : 0; left; left &= left - 1)
        tally_add_interval(&sum->of[first_bit(left)], &sum->gpu.of[first_bit(left)],
                           now - sum->read_at, quantities[first_bit(left)].is_max);
    sum->read_at = now;
}

/* 1 if it descends from that process, 0 if not, and -1 if it cannot be seen. */
static int descends_from(int pid, pid_t ancestor)
{
    char text[512];

    for (int depth = 0; pid > 1 && pid != ancestor && depth < MAX_ANCESTORS; depth++) {
        const char *name_end =
            file_read(text, sizeof text, "/proc/%d/stat", pid) < 0 ? NULL : strrchr(text, ')');

        if (!name_end || strlen(name_end) < strlen(") S 1"))
            return -1;
        pid = (int)strtol(name_end + strlen(") S "), NULL, 10);
    }
    return pid == ancestor;
}

static void look_for_processes(struct watcher *watcher)
{
    int pids[MAX_PROCESSES];

    for (struct gpu_sum *sum = watcher->sums; sum < watcher->sums + watcher->count; sum++) {
        for (int i = gpus_processes(watcher->gpus, &sum->gpu, pids, MAX_PROCESSES); i-- > 0;) {
            int kinship = descends_from(pids[i], watcher->owner);

            sum->ran_ours |= kinship == 1;
            sum->ran_others |= kinship == 0;
        }
    }
}

static void send_json(int fd, json_t *json)
{
    char text[PACKET_SIZE];
    size_t size = json_dumpb(json, text, sizeof text, JSON_COMPACT);

    if (size <= sizeof text)
        send(fd, text, size, MSG_NOSIGNAL);
    json_decref(json);
}

static void send_sum(int fd, const struct gpu_sum *sum)
{
    const struct gpu *gpu = &sum->gpu;
    struct device_figures figures = {"gpu", gpu->name, gpu->model ? gpu->model : "",
                                     .peaks = gpu->peaks};

    for (bit_set left = FIGURES; left; left &= left - 1)
        figures.amounts.of[first_bit(left)] = tally_result(&sum->of[first_bit(left)]);
    send_json(fd, json_pack("{so, ss, ss, si, sb, sb}", "device", device_to_json(&figures, FIGURES),
                            "file", gpu->file, "evidence", gpu->evidence ? gpu->evidence : "",
                            "numa_node", gpu->meter.numa_node, "ours", sum->ran_ours, "others",
                            sum->ran_others));
}

static int follow(struct watcher *watcher, struct amount *lack)
{
    struct pollfd link = {watcher->fd, POLLIN, 0};
    double read_at = steady_seconds(), looked_at = read_at - LOOK_SECONDS / 2;

    if (gpus_read(watcher->gpus, &watcher->request, add_reading, watcher, lack) < 0)
        return -1;
    send_json(watcher->fd, json_object());
    for (bool ends = false; !ends;) {
        alarm(HANG_SECONDS);
        ends = poll(&link, 1, (int)ceil(1000 * fmin(gpus_poll(watcher->gpus), LOOK_SECONDS))) > 0;
        double now = steady_seconds();

        if (now - looked_at >= LOOK_SECONDS || ends) {
            look_for_processes(watcher);
            looked_at = now;
        }
        if (now - read_at < READ_SECONDS && !ends)
            continue;
        if (gpus_read(watcher->gpus, &watcher->request, add_reading, watcher, lack) < 0)
            return -1;
        read_at = now;
    }
    return 0;
}

/* It keeps out of the terminal's signals, and keeps no pipe of the command open. */
static _Noreturn void be_watcher(struct watcher *watcher, const char *library)
{
    struct amount lack;
    sigset_t none;

    setsid();
    watcher->fd = dup2(watcher->fd, STDERR_FILENO + 1);
    close_after(watcher->fd);
    for (int fd = 0, null = open("/dev/null", O_RDWR); fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(HANG_SECONDS);
    if (!(watcher->gpus = gpus_open(library, &lack)) || follow(watcher, &lack) < 0) {
        send_json(watcher->fd, json_pack("{so}", "lack", amount_to_json(&lack)));
        _exit(EXIT_FAILURE);
    }
    gpus_close(watcher->gpus);
    for (size_t i = 0; i < watcher->count; i++)
        send_sum(watcher->fd, &watcher->sums[i]);
    _exit(EXIT_SUCCESS);
}

static void take_gpu(struct gpu_watch *watch, json_t *json)
{
    struct watched_gpu *more = reallocarray(watch->gpus, watch->count + 1, sizeof *more), *gpu;
    int ours, others;
    json_t *device;

    if (!more)
        return;
    watch->gpus = more;
    gpu = &more[watch->count];
    if (json_unpack(json, "{so, ss, ss, si, sb, sb}", "device", &device, "file", &gpu->file,
                    "evidence", &gpu->evidence, "numa_node", &gpu->numa_node, "ours", &ours,
                    "others", &others) < 0 ||
        device_from_json(&gpu->figures, device, NULL) < 0)
        return;
    gpu->ran_ours = ours;
    gpu->ran_others = others;
    gpu->figures.kind = "gpu";
    watch->count += (gpu->figures.name = intern(gpu->figures.name)) &&
                    (gpu->figures.model = intern(gpu->figures.model)) &&
                    (gpu->file = intern(gpu->file)) && (gpu->evidence = intern(gpu->evidence));
}

/* Returns whether a packet came in time. */
static bool take_packet(struct gpu_watch *watch, double seconds)
{
    struct pollfd link = {watch->fd, POLLIN, 0};
    char text[PACKET_SIZE];
    ssize_t size =
        poll(&link, 1, (int)(1000 * seconds)) > 0 ? recv(watch->fd, text, sizeof text, 0) : -1;
    json_t *json = size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;

    if (json_object_get(json, "lack"))
        amount_from_json(&watch->lack, json_object_get(json, "lack"), NULL);
    else if (json_object_get(json, "device"))
        take_gpu(watch, json);
    json_decref(json);
    return size > 0;
}

/* Loading a library does not yet touch its driver. */
static bool can_load(const char *library)
{
    void *handle = library[0] ? dlopen(library, RTLD_LAZY | RTLD_LOCAL) : NULL;

    return handle && dlclose(handle) == 0;
}

void gpu_watch_start(struct gpu_watch *watch, const struct config *config, uint64_t numbers,
                     double patience)
{
    pid_t owner = getpid(), pid;
    double began = steady_seconds();
    int fds[2];

    *watch = (struct gpu_watch){-1, .lack = amount_not_applicable("no GPU or no driver was found")};
    if (!numbers || !(can_load(config->agent_nvml_library) || gpus_in_sysfs()))
        return;
    watch->lack = amount_unavailable("the GPUs' driver does not answer");
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
        return;
    if ((pid = fork()) == 0) {
        struct watcher *watcher = calloc(1, sizeof *watcher);

        if (!watcher || fork() != 0)
            _exit(EXIT_SUCCESS);
        watcher->fd = fds[1];
        watcher->owner = owner;
        watcher->began = began;
        watcher->patience = patience;
        watcher->request = (struct gpu_request){numbers, numbers, .since = began + patience};
        snprintf(watcher->request.site_dir, sizeof watcher->request.site_dir, "%s",
                 config->counters_site_dir);
        be_watcher(watcher, config->agent_nvml_library);
    }
    close(fds[1]);
    watch->fd = fds[0];
    if (pid > 0)
        waitpid(pid, NULL, 0);
    take_packet(watch, patience);
}

void gpu_watch_finish(struct gpu_watch *watch, double patience)
{
    if (watch->fd < 0)
        return;
    shutdown(watch->fd, SHUT_WR);
    while (take_packet(watch, patience))
        ;
    close(watch->fd);
    watch->fd = -1;
}

void gpu_watch_briefly(struct gpu_watch *watch, const struct config *config)
{
    gpu_watch_start(watch, config, UINT64_MAX, BRIEF_PATIENCE);
    if (watch->fd >= 0)
        take_packet(watch, BRIEF_SECONDS);
    gpu_watch_finish(watch, 1);
}

void gpu_watch_release(struct gpu_watch *watch)
{
    if (watch->fd > 0)
        close(watch->fd);
    free(watch->gpus);
}
