/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file is little-endian. It begins with its size in two bytes, and its revision in two more. A
 * field of all ones is not supported. */
#include "common/gpu/amd_metrics.h"

#include <math.h>
#include <stdint.h>

#define JOULES_PER_COUNT (1.0 / 65536)
#define SELF_DESCRIBING 9

static const struct layout {
    unsigned revision;
    size_t size;
    size_t watts, busy_percent, energy, busy_sum;
    size_t ticks; /* 0 for none; the capped ticks begin after it */
} layouts[] = {
    {3, 120, 22, 16, 24, 80, 0},   {4, 288, 10, 12, 24, 56, 0},   {5, 360, 10, 12, 88, 120, 0},
    {6, 1664, 10, 12, 16, 68, 32}, {7, 2208, 10, 12, 24, 76, 40}, {8, 3872, 10, 12, 24, 76, 40},
};

/* Of revision 1.9. */
enum attribute {
    ID_WATTS = 3,
    ID_BUSY_PERCENT = 4,
    ID_ENERGY = 7,
    ID_TICKS = 9,
    ID_BUSY_SUM = 20,
};

static uint64_t integer_at(const unsigned char *bytes, size_t width)
{
    uint64_t value = 0;

    while (width-- > 0)
        value = value << 8 | bytes[width];
    return value;
}

static double field_at(const unsigned char *bytes, size_t width)
{
    uint64_t value = integer_at(bytes, width);

    return value == UINT64_MAX >> (64 - 8 * width) ? NAN : (double)value;
}

static void take_attribute(struct amd_metrics *metrics, unsigned id, double value)
{
    if (id == ID_WATTS)
        metrics->watts = value;
    else if (id == ID_BUSY_PERCENT)
        metrics->busy_percent = value;
    else if (id == ID_ENERGY)
        metrics->joules = value * JOULES_PER_COUNT;
    else if (id == ID_BUSY_SUM)
        metrics->busy_sum = value;
    else if (id == ID_TICKS)
        metrics->ticks = value;
    else if (id > ID_TICKS && id <= ID_TICKS + AMD_CAPS)
        metrics->capped_ticks[id - ID_TICKS - 1] = value;
}

/* A count, and then for each attribute a tag and its values. Returns whether all of them fit. */
static int take_attributes(const unsigned char *bytes, size_t size, struct amd_metrics *metrics)
{
    size_t at = 8;

    if (size < at)
        return 0;
    for (uint64_t left = integer_at(bytes + 4, 4); left > 0; left--) {
        if (size - at < 8)
            return 0;
        uint64_t tag = integer_at(bytes + at, 8), type = tag >> 20 & 0xf;
        size_t count = tag & 0x3ff, width = (size_t)1 << (type / 2);

        at += 8;
        if (type > 7 || size - at < count * width)
            return 0;
        if (count > 0)
            take_attribute(metrics, tag >> 10 & 0x3ff, field_at(bytes + at, width));
        at += count * width;
    }
    return 1;
}

static void take_layout(const unsigned char *bytes, const struct layout *layout,
                        struct amd_metrics *metrics)
{
    take_attribute(metrics, ID_WATTS, field_at(bytes + layout->watts, 2));
    take_attribute(metrics, ID_BUSY_PERCENT, field_at(bytes + layout->busy_percent, 2));
    take_attribute(metrics, ID_ENERGY, field_at(bytes + layout->energy, 8));
    take_attribute(metrics, ID_BUSY_SUM, field_at(bytes + layout->busy_sum, 4));
    for (size_t i = 0; layout->ticks && i <= AMD_CAPS; i++)
        take_attribute(metrics, ID_TICKS + (unsigned)i, field_at(bytes + layout->ticks + 4 * i, 4));
}

const char *amd_metrics_parse(const unsigned char *bytes, size_t size, struct amd_metrics *metrics)
{
    static const struct amd_metrics none = {NAN, NAN, NAN, NAN, NAN, {NAN, NAN, NAN, NAN, NAN}};
    const char *damaged = "the GPU's gpu_metrics is cut short";

    *metrics = none;
    if (size < 4)
        return damaged;
    if (bytes[2] == 1 && bytes[3] == SELF_DESCRIBING) {
        if (take_attributes(bytes, size, metrics))
            return NULL;
        *metrics = none;
        return damaged;
    }
    for (size_t i = 0; bytes[2] == 1 && i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].revision != bytes[3])
            continue;
        if (size < layouts[i].size)
            return damaged;
        take_layout(bytes, &layouts[i], metrics);
        return NULL;
    }
    return "jobmeter does not know the revision of the GPU's gpu_metrics";
}
