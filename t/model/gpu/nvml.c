/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for libnvidia-ml on modelled GPUs. Each call burns the CPU time that it took on a real
 * H200. An open card is a shared lock on its file gpus/open.N, which keeps "model-gpu reset" out.
 * The structs are written from NVIDIA's header, and not taken from jobmeter's. */
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "t/model/gpu/cards.h"

#define API __attribute__((visibility("default"))) int

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    VERSION_MISMATCH = 18,
    ARGUMENT_VERSION_MISMATCH = 25,
};

static struct device {
    int card, unit; /* the unit is -1 for the card itself */
    int fd;         /* of the card; 0 while it is not open */
} devices[MAX_CARDS][1 + MAX_UNITS];

static struct cards *cards;
static int loaded_driver;
static bool is_started;

static double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

/* What a call saw, at its start. */
static struct {
    struct card card;
    struct row row;
} seen;

static int enter(const char *name, const struct device *device, double ms)
{
    double until = cpu_ms() + ms;

    while (cards && *(volatile bool *)&cards->hangs)
        usleep(10000);
    if (!cards || !is_started || (device && !devices[device->card][0].fd))
        return UNINITIALIZED;
    if (cards->refuses[0] && strstr(name, cards->refuses))
        return NOT_SUPPORTED;
    if (device) {
        cards_lock(cards);
        seen.card = cards->cards[device->card];
        seen.row = cards_row(cards, device->card, device->unit);
        cards_unlock();
    }
    while (!cards->is_quick && cpu_ms() < until)
        ;
    return device && seen.card.is_lost ? GPU_IS_LOST : SUCCESS;
}

#define ENTER(device, ms)                                                                          \
    do {                                                                                           \
        int status = enter(__func__, device, ms);                                                  \
        if (status != SUCCESS)                                                                     \
            return status;                                                                         \
    } while (0)

API nvmlInit_v2(void)
{
    if (!cards && (cards = cards_attach(cards_folder(), false)))
        loaded_driver = cards->driver;
    if (!cards)
        return DRIVER_NOT_LOADED;
    cards->starts++;
    if (cards->has_no_driver)
        return DRIVER_NOT_LOADED;
    if (cards->mismatches || cards->driver != loaded_driver)
        return VERSION_MISMATCH;
    is_started = true;
    return enter(__func__, NULL, 16);
}

API nvmlShutdown(void)
{
    ENTER(NULL, 0.5);
    for (int i = 0; i < MAX_CARDS; i++) {
        if (devices[i][0].fd)
            close(devices[i][0].fd);
        devices[i][0].fd = 0;
    }
    is_started = false;
    return SUCCESS;
}

__attribute__((destructor)) static void unload(void)
{
    cards_detach(cards);
}

API nvmlDeviceGetCount_v2(unsigned *count)
{
    ENTER(NULL, 0);
    *count = cards->count;
    return SUCCESS;
}

API nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **device)
{
    char path[PATH_MAX];

    ENTER(NULL, 0);
    if (index >= (unsigned)cards->count)
        return INVALID_ARGUMENT;
    if (cards->cards[index].is_lost)
        return GPU_IS_LOST;
    *device = &devices[index][0];
    if (!(*device)->fd) {
        snprintf(path, sizeof path, "%s/gpus/open.%u", cards_folder(), index);
        **device = (struct device){(int)index, -1, open(path, O_RDONLY | O_CLOEXEC)};
        flock((*device)->fd, LOCK_SH);
        cards->cards[index].opens++;
    }
    return SUCCESS;
}

API nvmlDeviceGetName(const struct device *device, char *name, unsigned size)
{
    static const char *const names[] = {"NVIDIA H200", "NVIDIA A100-SXM4-80GB",
                                        "NVIDIA GH200 480GB"};

    ENTER(device, 0);
    snprintf(name, size, "%s%s", names[cards->kind], device->unit >= 0 ? " MIG" : "");
    return SUCCESS;
}

API nvmlDeviceGetMinorNumber(const struct device *device, unsigned *minor)
{
    ENTER(device, 0);
    *minor = seen.card.minor;
    return SUCCESS;
}

API nvmlDeviceGetCudaComputeCapability(const struct device *device, int *major, int *minor)
{
    ENTER(device, 0);
    *major = cards->kind == A100 ? 8 : 9;
    *minor = 0;
    return SUCCESS;
}

API nvmlDeviceGetNumGpuCores(const struct device *device, unsigned *cores)
{
    ENTER(device, 0);
    *cores = 128 * MULTIPROCESSORS;
    return SUCCESS;
}

API nvmlDeviceGetMemoryBusWidth(const struct device *device, unsigned *bits)
{
    ENTER(device, 0);
    *bits = BUS_BITS;
    return SUCCESS;
}

API nvmlDeviceGetClockInfo(const struct device *device, int type, unsigned *mhz)
{
    ENTER(device, 0.06);
    *mhz = type == 2 ? MEMORY_MHZ : (unsigned)seen.row.mhz;
    return SUCCESS;
}

API nvmlDeviceGetMaxClockInfo(const struct device *device, int type, unsigned *mhz)
{
    ENTER(device, 0.06);
    *mhz = type == 2 ? MEMORY_MHZ : TOP_MHZ;
    return SUCCESS;
}

API nvmlDeviceGetC2cModeInfoV(const struct device *device, unsigned *enabled)
{
    ENTER(device, 0);
    *enabled = 1;
    return cards->kind == GH200 ? SUCCESS : NOT_SUPPORTED;
}

API nvmlDeviceGetTotalEnergyConsumption(const struct device *device, unsigned long long *mj)
{
    ENTER(device, 4);
    *mj = (unsigned long long)(seen.card.metered * 1000);
    return SUCCESS;
}

API nvmlDeviceGetPowerUsage(const struct device *device, unsigned *milliwatts)
{
    ENTER(device, 0.06);
    *milliwatts = (unsigned)(seen.row.watts * 1000);
    return SUCCESS;
}

struct field {
    unsigned id, scope;
    long long time, latency;
    int type, status;
    unsigned long long value;
};

API nvmlDeviceGetFieldValues(const struct device *device, int count, struct field *fields)
{
    ENTER(device, 0.06);
    for (struct field *field = fields; field < fields + count; field++) {
        field->status = field->id == 186 ? SUCCESS : NOT_SUPPORTED;
        field->type = 1;
        field->value = (unsigned)((seen.row.watts + (field->scope == 1 ? MODULE_WATTS : 0)) * 1000);
    }
    return SUCCESS;
}

API nvmlDeviceGetUtilizationRates(const struct device *device, unsigned rates[2])
{
    ENTER(device, 0.06);
    rates[0] = rates[1] = (unsigned)seen.row.utilization;
    return seen.card.nunits ? NOT_SUPPORTED : SUCCESS;
}

API nvmlDeviceGetCurrentClocksEventReasons(const struct device *device, unsigned long long *set)
{
    ENTER(device, 0.06);
    *set = (unsigned long long)seen.row.reasons;
    return SUCCESS;
}

struct memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

API nvmlDeviceGetMemoryInfo_v2(const struct device *device, struct memory *memory)
{
    ENTER(device, 0.15);
    if (memory->version != (sizeof *memory | 2 << 24))
        return ARGUMENT_VERSION_MISMATCH;
    memory->total =
        MEMORY_BYTES * (device->unit < 0 ? 1 : unit_memory_share(&seen.card, device->unit));
    memory->reserved = RESERVED_BYTES;
    memory->used = (unsigned long long)seen.row.memory;
    memory->free = memory->total - memory->reserved - memory->used;
    return SUCCESS;
}

struct process {
    unsigned pid;
    unsigned long long memory;
    unsigned instances[2];
};

API nvmlDeviceGetComputeRunningProcesses_v3(const struct device *device, unsigned *count,
                                            struct process *processes)
{
    unsigned room = *count;

    ENTER(device, 0.2);
    *count = 0;
    for (const struct run *run = cards->runs; run < cards->runs + MAX_RUNS; run++) {
        if (run->pid && run->card == device->card &&
            (device->unit < 0 || run->unit == device->unit) && (*count)++ < room)
            *processes++ = (struct process){run->pid, (unsigned long long)run->memory};
    }
    return *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}

API nvmlDeviceGetMigMode(const struct device *device, unsigned *current, unsigned *pending)
{
    ENTER(device, 0);
    *current = *pending = seen.card.nunits > 0;
    return SUCCESS;
}

API nvmlDeviceGetMaxMigDeviceCount(const struct device *device, unsigned *count)
{
    ENTER(device, 0);
    *count = MAX_UNITS;
    return SUCCESS;
}

API nvmlDeviceGetMigDeviceHandleByIndex(const struct device *device, unsigned index,
                                        struct device **instance)
{
    ENTER(device, 0);
    if (index >= (unsigned)seen.card.nunits)
        return NOT_FOUND;
    *instance = &devices[device->card][1 + index];
    **instance = (struct device){device->card, (int)index};
    return SUCCESS;
}

/* The multiprocessors are the first member of the attributes. */
API nvmlDeviceGetAttributes_v2(const struct device *device, unsigned *attributes)
{
    ENTER(device, 0);
    if (device->unit < 0)
        return NOT_SUPPORTED;
    *attributes = seen.card.multiprocessors[device->unit];
    return SUCCESS;
}

API nvmlDeviceGetGpuInstanceId(const struct device *device, unsigned *id)
{
    ENTER(device, 0);
    *id = INSTANCE_ID(device->unit);
    return SUCCESS;
}

API nvmlDeviceGetComputeInstanceId(const struct device *device, unsigned *id)
{
    ENTER(device, 0);
    *id = 0;
    return SUCCESS;
}

API nvmlGpmSampleAlloc(struct sums **sample)
{
    ENTER(NULL, 0);
    *sample = calloc(1, sizeof **sample);
    return SUCCESS;
}

API nvmlGpmSampleFree(struct sums *sample)
{
    free(sample);
    return SUCCESS;
}

API nvmlGpmSampleGet(const struct device *device, struct sums *sample)
{
    if (cards && cards->stalls) {
        cards->stalls = false;
        usleep(700000);
    }
    ENTER(device, 0.35);
    *sample = seen.card.sums[0];
    return cards->kind == A100 || seen.card.nunits ? NOT_SUPPORTED : SUCCESS;
}

API nvmlGpmMigSampleGet(const struct device *device, unsigned id, struct sums *sample)
{
    ENTER(device, 0.35);
    for (int unit = 0; unit < seen.card.nunits; unit++) {
        if (INSTANCE_ID(unit) == (int)id) {
            *sample = seen.card.sums[unit];
            return cards->kind == A100 ? NOT_SUPPORTED : SUCCESS;
        }
    }
    return INVALID_ARGUMENT;
}

struct metrics {
    unsigned version, count;
    const struct sums *first, *second;
    struct {
        unsigned id;
        int status;
        double value;
        char *texts[3];
    } of[];
};

API nvmlGpmMetricsGet(struct metrics *metrics)
{
    static const unsigned ids[NMETRICS] = {
        [GRAPHICS] = 1, [SM] = 2,    [DFMA] = 6,     [HMMA] = 7,     [DRAM] = 10,
        [FP64] = 11,    [FP32] = 12, [PCIE_TX] = 20, [PCIE_RX] = 21,
    };
    const struct sums *first = metrics->first, *second = metrics->second;
    double seconds = second->seconds - first->seconds;

    ENTER(NULL, 0);
    if (metrics->version != 1)
        return ARGUMENT_VERSION_MISMATCH;
    for (unsigned i = 0; i < metrics->count; i++) {
        unsigned id = metrics->of[i].id;
        int m = 0;

        while (m < NMETRICS && ids[m] != id)
            m++;
        metrics->of[i].status = m < NMETRICS || id == 60 || id == 61 ? SUCCESS : NOT_SUPPORTED;
        metrics->of[i].value =
            m == NMETRICS ? 0
                          : (second->of[m] - first->of[m]) /
                                (m < FIRST_OF_CYCLES ? seconds : second->cycles - first->cycles);
        /* So close together, samples gave this on an idle H200. */
        if (m == DRAM && (cards->gives_nan || seconds < 0.1))
            metrics->of[i].value = cards->gives_nan ? NAN : 7.6;
    }
    return SUCCESS;
}
