/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AMD's GPUs, from the files that Linux's amdgpu driver has in sysfs. No file stays open.
 *
 * A card has one energy meter. Its GPUs are the card itself, its two dies (MI250), or its compute
 * partitions (MI300). Dies have metrics of their own: they share the card's idle power equally, and
 * the rest by their busy time. Partitions have none, and get equal parts of the energy. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/gpu/amd_metrics.h"
#include "common/gpu/driver.h"
#include "common/gpu/models.h"

#define FIRST_RENDER_MINOR 128
#define RENDER_MINORS 256
#define DEVICE_FOLDER "%s/sys/class/drm/renderD%d/device"
#define POLL_SECONDS 1.0
#define SUM_PER_BUSY_SECOND 1e5
#define WRAP 4294967296.0

/* Some meters are frozen or count in another unit. One is believed if it is within this factor of
 * the power that was sampled, over at least so long. */
#define POWER_FACTOR 3
#define LEAST_CHECK_SECONDS 0.5

#define COUNTED (BIT(Q_GPU_BUSY_TIME) | BIT(Q_GPU_CAPPED_TIME) | BIT(Q_GPU_MEMORY_PEAK))

struct amd_gpu {
    struct gpu gpu;
    struct gpu_identity identity;
    struct gpu_model model;
    char folder[PATH_MAX];
    char serial[64];
    bool is_partition; /* one of several */
    bool is_followed;

    const char *lack; /* of the last sample */
    struct amd_metrics last;
    double sampled_at;
    double busy_seconds; /* since the last reading */
    struct gpu_counts counts;

    /* Of the card, in its first GPU. */
    double joules, metered_at;
    double least_watts, most_watts; /* sampled since then; NAN unless it was followed throughout */
    bool is_distrusted;
};

struct amd {
    double poll_at;
    size_t count;
    struct amd_gpu gpus[MAX_GPUS];
};

static void read_word(char *text, size_t size, const char *folder, const char *name)
{
    if (file_read(text, size, "%s/%s", folder, name) < 0)
        text[0] = '\0';
    text[strcspn(text, "\n")] = '\0';
}

static double read_number(const char *folder, const char *name)
{
    char text[32], *end;

    read_word(text, sizeof text, folder, name);
    double number = strtod(text, &end);

    return end == text || !isfinite(number) ? NAN : number;
}

static bool find_folder(int minor, char folder[PATH_MAX])
{
    char link[PATH_MAX];

    snprintf(link, sizeof link, DEVICE_FOLDER, file_sysroot(), minor);
    return realpath(link, folder);
}

static bool is_amd_gpu(const char *folder)
{
    char path[PATH_MAX + 16];

    snprintf(path, sizeof path, "%s/gpu_metrics", folder);
    return read_number(folder, "vendor") == 0x1002 && access(path, F_OK) == 0;
}

bool gpus_in_sysfs(void)
{
    char pattern[PATH_MAX];
    glob_t found = {0};
    bool any = false;

    snprintf(pattern, sizeof pattern, "%s/sys/class/drm/renderD*/device", file_sysroot());
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !any; i++)
        any = is_amd_gpu(found.gl_pathv[i]);
    globfree(&found);
    return any;
}

/* Of its file /dev/dri/cardN, or -1. */
static int card_minor(const char *folder)
{
    char pattern[PATH_MAX + 16];
    glob_t found = {0};
    int minor = -1;

    snprintf(pattern, sizeof pattern, "%s/drm/card[0-9]*", folder);
    if (glob(pattern, 0, NULL, &found) == 0)
        minor = (int)strtol(strrchr(found.gl_pathv[0], '/') + strlen("/card"), NULL, 10);
    globfree(&found);
    return minor;
}

static int count_partitions(const struct amd_gpu *first)
{
    char mode[16];

    read_word(mode, sizeof mode, first->folder, "current_compute_partition");
    if (strcmp(mode, "CPX") == 0)
        return first->gpu.meter.includes_cpu ? 6 : 8;
    return strcmp(mode, "QPX") == 0   ? 4
           : strcmp(mode, "TPX") == 0 ? 3
           : strcmp(mode, "DPX") == 0 ? 2
                                      : 1;
}

static struct amd_gpu *add_gpu(struct amd *self, int minor, const char *folder,
                               const char *site_dir)
{
    struct amd_gpu *gpu = &self->gpus[self->count];
    char key[32], name[96];
    double id = read_number(folder, "device"), numa_node = read_number(folder, "numa_node");
    struct error ignored; /* jobmeter doctor reports a faulty file */

    *gpu = (struct amd_gpu){
        .identity = {(unsigned)self->count, DRM_MAJOR, {minor, card_minor(folder)}}};
    snprintf(gpu->folder, sizeof gpu->folder, "%s", folder);
    snprintf(key, sizeof key, "pci 1002:%04x", id >= 0 && id <= 0xffff ? (unsigned)id : 0);
    gpu_model_find(site_dir, (const char *[]){key, NULL}, &gpu->model, &ignored);
    read_word(gpu->serial, sizeof gpu->serial, folder, "serial_number");
    read_word(name, sizeof name, folder, "product_name");
    gpu->gpu = (struct gpu){
        .model = gpu->model.title ? gpu->model.title : intern(name[0] ? name : "AMD GPU"),
        .meter.numa_node = fabs(numa_node) < INT_MAX ? (int)numa_node : -1,
        .peaks.memory = fmax(0, read_number(folder, "mem_info_vram_total")),
        .meter.card = (int)self->count,
        .meter.includes_cpu = gpu->model.includes_cpu > 0,
    };
    snprintf(gpu->gpu.name, sizeof gpu->gpu.name, "%d", (int)self->count++);
    snprintf(gpu->gpu.file, sizeof gpu->gpu.file, "/dev/dri/renderD%d", minor);
    return gpu;
}

static double count_on_card(const struct amd *self, int card)
{
    double count = 0;

    for (size_t i = 0; i < self->count; i++)
        count += self->gpus[i].gpu.meter.card == card;
    return count;
}

static void join_other_die(struct amd *self, struct amd_gpu *die)
{
    for (const struct amd_gpu *other = self->gpus; other < die; other++) {
        if (other->model.title == die->model.title && strcmp(other->serial, die->serial) == 0 &&
            count_on_card(self, other->gpu.meter.card) < die->model.dies) {
            die->gpu.meter.card = other->gpu.meter.card;
            return;
        }
    }
}

/* A card's further partitions have the render nodes that follow its own. */
static void list_gpus(struct amd *self, const char *site_dir)
{
    struct amd_gpu *first = NULL;
    char folder[PATH_MAX];
    int partitions = 0;

    self->count = 0;
    for (int minor = FIRST_RENDER_MINOR;
         minor < FIRST_RENDER_MINOR + RENDER_MINORS && self->count < MAX_GPUS; minor++) {
        if (!find_folder(minor, folder))
            continue;
        if (first && partitions > 1) {
            struct amd_gpu *partition = add_gpu(self, minor, first->folder, site_dir);

            partition->identity.minors[1] = -1;
            partition->gpu.meter.card = first->gpu.meter.card;
            partition->is_partition = first->is_partition = true;
            partition->gpu.peaks.memory = first->gpu.peaks.memory = 0;
            partitions--;
        } else if (is_amd_gpu(folder) && !(first && strcmp(folder, first->folder) == 0)) {
            first = add_gpu(self, minor, folder, site_dir);
            partitions = count_partitions(first);
            join_other_die(self, first);
        }
    }
}

static const char *read_metrics(const struct amd_gpu *gpu, struct amd_metrics *metrics)
{
    unsigned char bytes[AMD_METRICS_SIZE];
    char path[PATH_MAX + 16];

    snprintf(path, sizeof path, "%s/gpu_metrics", gpu->folder);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, bytes, sizeof bytes);
    const char *lack = amd_metrics_parse(bytes, size < 0 ? 0 : (size_t)size, metrics);

    if (fd >= 0)
        close(fd);
    return size < 0 ? "the GPU's gpu_metrics could not be read, as during a reset" : lack;
}

static double growth(double before, double after)
{
    return after >= before ? after - before : after - before + WRAP;
}

static void count_or_miss(struct amd_gpu *gpu, enum quantity quantity, double value, double seconds)
{
    if (isnan(value))
        gpu_miss(&gpu->counts, BIT(quantity),
                 gpu->lack ? gpu->lack : "the GPU does not count it, or its counter was reset",
                 seconds);
    else
        gpu_count(&gpu->counts, quantity, value, QUALITY_MEASURED, seconds);
}

static void count_work(struct amd_gpu *gpu, const struct amd_metrics *before, double seconds)
{
    const struct amd_metrics *now = &gpu->last;
    double busy = growth(before->busy_sum, now->busy_sum) / SUM_PER_BUSY_SECOND;
    double ticks = growth(before->ticks, now->ticks), capped = NAN;

    gpu_miss(&gpu->counts, GPU_WORK & ~COUNTED, "AMD's driver does not count it", seconds);
    if (gpu->is_partition) {
        gpu_miss(&gpu->counts, COUNTED, "AMD's driver counts it only for the whole card", seconds);
        return;
    }
    /* Some GPUs leave the sum at 0. */
    if (!(now->busy_sum > 0) && now->busy_percent <= 100)
        busy = now->busy_percent / 100 * seconds;
    if (busy > seconds + POLL_SECONDS)
        busy = NAN;
    for (int i = 0; i < AMD_CAPS; i++)
        capped = fmax(capped, growth(before->capped_ticks[i], now->capped_ticks[i]));
    gpu->busy_seconds += isnan(busy) ? 0 : busy;
    count_or_miss(gpu, Q_GPU_BUSY_TIME, busy, seconds);
    count_or_miss(gpu, Q_GPU_CAPPED_TIME, capped <= ticks ? capped / fmax(1, ticks) * seconds : NAN,
                  seconds);
    count_or_miss(gpu, Q_GPU_MEMORY_PEAK, read_number(gpu->folder, "mem_info_vram_used"), seconds);
}

static void sample(struct amd *self, struct amd_gpu *gpu)
{
    struct amd_gpu *first = &self->gpus[gpu->gpu.meter.card];
    struct amd_metrics before = gpu->last;
    double now = steady_seconds();

    gpu->lack = read_metrics(gpu, &gpu->last);
    if (gpu->is_followed)
        count_work(gpu, &before, now - gpu->sampled_at);
    gpu->sampled_at = now;
    if (gpu->last.watts > 0 && !isnan(first->least_watts)) {
        first->least_watts = fmin(first->least_watts, gpu->last.watts);
        first->most_watts = fmax(first->most_watts, gpu->last.watts);
    }
}

static void follow(struct amd_gpu *gpu, double since)
{
    double lead = fmax(0, gpu->sampled_at - since);

    gpu->is_followed = true;
    if (lead > GPU_LEAD_SECONDS)
        gpu_miss(&gpu->counts, GPU_WORK, "the GPU was read too late", lead);
    else
        count_work(gpu, &gpu->last, lead);
}

static struct amount card_energy(struct amd_gpu *first, const struct gpu_meter *meter)
{
    double seconds = first->sampled_at - first->metered_at;
    struct amount energy = gpu_meter_energy(first->joules, meter, seconds);

    if (first->lack)
        return amount_unavailable(first->lack);
    if (isnan(meter->joules))
        return amount_unavailable("the GPU has no energy counter");
    if (seconds >= LEAST_CHECK_SECONDS && first->most_watts > 0 && meter->joules >= first->joules)
        first->is_distrusted =
            meter->joules - first->joules > POWER_FACTOR * first->most_watts * seconds ||
            meter->joules - first->joules < first->least_watts * seconds / POWER_FACTOR;
    if (first->is_distrusted)
        return amount_unavailable("the GPU's energy counter is at odds with its power");
    return energy;
}

static void visit_card(struct amd *self, struct amd_gpu *first, gpu_visit *visit, void *arg)
{
    struct gpu_meter meter = {first->gpu.meter.card, NAN, 1, .watts = NAN};
    double count = count_on_card(self, meter.card), busy = 0;

    /* A card's second die reads 0 for both. */
    for (const struct amd_gpu *gpu = first; gpu < self->gpus + self->count; gpu++) {
        if (gpu->gpu.meter.card != meter.card)
            continue;
        meter.joules = fmax(meter.joules, gpu->last.joules > 0 ? gpu->last.joules : NAN);
        meter.watts = fmax(meter.watts, gpu->last.watts > 0 ? gpu->last.watts : NAN);
        busy += gpu->busy_seconds;
    }
    bool is_new = first->metered_at == 0 && !isnan(meter.joules);
    struct amount all =
        is_new ? amount_unavailable("the GPU had not yet been read") : card_energy(first, &meter);
    double idle =
        fmin(all.value, first->model.idle_watts * (first->sampled_at - first->metered_at));

    for (struct amd_gpu *gpu = first; gpu < self->gpus + self->count; gpu++) {
        if (gpu->gpu.meter.card != meter.card)
            continue;
        double part = busy > 0 ? gpu->busy_seconds / busy : 1 / count;

        gpu->gpu.set = BIT(Q_ENERGY_GPU);
        gpu->gpu.meter.is_new = is_new;
        gpu->gpu.of[Q_ENERGY_GPU] =
            amount_share(&all, idle / count + (all.value - idle) * part, count == 1, count == 1);
        /* Only a known model's meter is believed over time in which it was not checked. */
        gpu->gpu.meter.joules = first->model.title && !first->is_distrusted ? meter.joules : NAN;
        gpu->gpu.meter.share = 1 / count;
        gpu->gpu.meter.watts = meter.watts;
        if (gpu->is_followed)
            gpu_take_counts(&gpu->counts, &gpu->gpu);
        gpu->busy_seconds = 0;
        visit(&gpu->gpu, arg);
    }
    first->joules = meter.joules;
    first->metered_at = first->sampled_at;
    first->least_watts = first->most_watts = meter.watts;
}

static bool card_is_in(const struct amd *self, int card, uint64_t numbers)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->gpus[i].gpu.meter.card == card && gpu_is_in(numbers, self->gpus[i].gpu.number))
            return true;
    return false;
}

static int read_amd(void *arg, const struct gpu_request *request, gpu_visit *visit, void *visit_arg,
                    struct amount *lack)
{
    struct amd *self = arg;
    bool is_idle = isinf(self->poll_at);
    uint64_t due = 0;

    /* Partitions may have changed while no job ran. */
    if (is_idle)
        list_gpus(self, request->site_dir);
    if (self->count == 0) {
        *lack = amount_unavailable("the GPUs have gone from sysfs");
        return -1;
    }
    for (size_t i = 0; i < self->count; i++)
        self->gpus[i].gpu.number = gpu_number(request, &self->gpus[i].identity);
    for (struct amd_gpu *gpu = self->gpus; gpu < self->gpus + self->count; gpu++) {
        bool is_wanted = card_is_in(self, gpu->gpu.meter.card, request->wanted);

        if (!is_wanted && !gpu->is_followed && !request->wants_all && !is_idle)
            continue;
        due |= UINT64_C(1) << gpu->gpu.meter.card;
        sample(self, gpu);
        if (is_wanted && !gpu->is_followed)
            follow(gpu, request->since);
    }
    for (; due; due &= due - 1)
        visit_card(self, &self->gpus[first_bit(due)], visit, visit_arg);
    self->poll_at = INFINITY;
    for (struct amd_gpu *gpu = self->gpus; gpu < self->gpus + self->count; gpu++) {
        if ((gpu->is_followed = card_is_in(self, gpu->gpu.meter.card, request->kept)))
            self->poll_at = steady_seconds() + POLL_SECONDS;
        else
            gpu->least_watts = gpu->most_watts = NAN;
    }
    return 0;
}

static double poll_amd(void *arg)
{
    struct amd *self = arg;
    double now = steady_seconds();

    if (now < self->poll_at)
        return self->poll_at - now;
    for (struct amd_gpu *gpu = self->gpus; gpu < self->gpus + self->count; gpu++)
        if (gpu->is_followed)
            sample(self, gpu);
    self->poll_at = now + POLL_SECONDS;
    return POLL_SECONDS;
}

static void *open_amd(const char *library, struct amount *lack)
{
    struct amd *self = calloc(1, sizeof *self);

    (void)library;
    if (self)
        self->poll_at = INFINITY;
    else
        *lack = amount_unavailable("there is no memory to read the GPUs");
    return self;
}

const struct gpu_driver amd_driver = {open_amd, free, read_amd, poll_amd, NULL};
