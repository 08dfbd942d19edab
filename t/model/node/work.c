/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/model/node/work.h"

#include <math.h>
#include <string.h>

#define DYNAMIC_CORE_WATTS 7.0
#define DRAM_JOULES_PER_BYTE 1.3e-10

static const struct profile profiles[] = {
    {"dgemm", .ipc = 2.8, .scalar = 0.02, .vector = 0.85, .bandwidth = 0.08, .written = 0.2},
    {"stream", .ipc = 0.35, .bandwidth = 0.95, .written = 0.25},
    {"scalar", .ipc = 2.0, .scalar = 0.7, .bandwidth = 0.02, .written = 0.3},
    {"mixed", .ipc = 1.9, .every_width = 0.2, .bandwidth = 0.3, .written = 0.35},
};

const struct profile *profile_find(const char *name)
{
    for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++)
        if (strcmp(profiles[i].name, name) == 0)
            return &profiles[i];
    return NULL;
}

int work_lanes(const struct chip *chip, enum width width, enum precision precision)
{
    int bits = 64 << width;

    if (width == SCALAR)
        return 1;
    if (width == SVE)
        bits = chip_has_sve(chip) ? chip->vector_bits : 0;
    else if (bits > (chip_is_arm(chip) ? 128 : chip->vector_bits))
        bits = 0;
    return bits / (precision == DOUBLE ? 64 : 32);
}

static enum width widest(const struct chip *chip)
{
    int width = SVE;

    while (work_lanes(chip, width, DOUBLE) == 0)
        width--;
    return width;
}

/* No two widths get the same number of instructions, so no two wrong weights cancel. */
static void add_every_width(struct work *rate, const struct chip *chip, double flops)
{
    struct work mix = {0};

    for (int width = 0; width < NWIDTHS; width++)
        for (int precision = DOUBLE; precision <= SINGLE; precision++)
            mix.of[S_FLOP_OF(width, precision)] =
                work_lanes(chip, width, precision) * (13 - 2 * width - precision);
    work_add(rate, &mix, flops / (work_flops(&mix, DOUBLE) + work_flops(&mix, SINGLE)));
}

static void set_traffic(struct work *rate, const struct profile *profile, double bytes, bool l3)
{
    double read = bytes * (1 - profile->written);
    double seen = read * (1 - profile->missed);

    rate->of[S_READ] = read;
    rate->of[S_WRITE] = bytes - read;
    rate->of[S_REMOTE_READ] = read * profile->remote;
    rate->of[S_REMOTE_WRITE] = (bytes - read) * profile->remote;
    rate->of[S_SEEN_LOCAL] = seen * (1 - profile->remote);
    rate->of[S_SEEN_REMOTE] = seen * profile->remote;
    rate->of[S_PREFETCHED] = seen * profile->prefetched;
    rate->of[S_L2_FILL] = (l3 ? 1.25 : 1) * read;
    rate->of[S_L2_WRITEBACK] = (l3 ? 1.125 : 1) * (bytes - read);
    rate->of[S_L1_FILL] = rate->of[S_L2_FILL] + 0.5 * rate->of[S_INSTRUCTIONS];
    rate->of[S_L1_WRITEBACK] = rate->of[S_L2_WRITEBACK] + 0.2 * rate->of[S_INSTRUCTIONS];
    rate->of[S_CODE_FILL] = 0.03 * rate->of[S_INSTRUCTIONS];
    rate->of[S_L2_DEMAND] = 0.6 * rate->of[S_L2_FILL];
}

struct work work_of_profile(const struct chip *chip, const struct profile *profile)
{
    double peak = chip->peak * chip->hz;
    double bytes = profile->bandwidth * chip->bandwidth;
    struct work rate = {0};

    rate.of[S_SECONDS] = 1;
    rate.of[S_CYCLES] = chip->hz;
    rate.of[S_INSTRUCTIONS] = profile->ipc * chip->hz;
    rate.of[S_BRANCHES] = 0.11 * rate.of[S_INSTRUCTIONS];
    rate.of[S_BRANCH_MISSES] = 0.013 * rate.of[S_BRANCHES];
    rate.of[S_FLOP_OF(SCALAR, DOUBLE)] = profile->scalar * chip->hz;
    /* A triad does two operations for each 32 bytes that it moves, write-allocate included. */
    rate.of[S_FLOP_OF(widest(chip), DOUBLE)] = profile->vector * peak + bytes / 16;
    if (profile->scalar > 0 && profile->vector == 0)
        rate.of[S_FLOP_OF(widest(chip), DOUBLE)] = 0;
    add_every_width(&rate, chip, profile->every_width * peak);
    rate.of[S_AMX_CYCLES] = profile->amx * chip->hz;
    rate.of[S_HALF_INSTRUCTIONS] = profile->half * chip->hz;
    set_traffic(&rate, profile, bytes, chip->kind != A64FX);
    return rate;
}

void work_set_power(struct work *rate, const struct chip *chip, double factor)
{
    double bytes = rate->of[S_READ] + rate->of[S_WRITE];
    double flops = work_flops(rate, DOUBLE) + work_flops(rate, SINGLE) / 2;
    double activity = 0.25 + 0.20 * pow(rate->of[S_INSTRUCTIONS] / chip->hz / 3, 0.7) +
                      0.55 * pow(flops / chip->hz / chip->peak, 0.8) +
                      0.25 * pow(bytes / chip->bandwidth, 1.2);

    rate->of[S_CORE_JOULES] = DYNAMIC_CORE_WATTS * activity * factor;
    rate->of[S_DRAM_JOULES] = DRAM_JOULES_PER_BYTE * (bytes + 0.2 * rate->of[S_WRITE]);
}

struct work work_rate(const struct chip *chip, const struct profile *profile)
{
    struct work rate = work_of_profile(chip, profile);

    work_set_power(&rate, chip, profile->power_factor > 0 ? profile->power_factor : 1);
    return rate;
}

void work_add(struct work *sum, const struct work *part, double times)
{
    for (int i = 0; i < NSIGNALS; i++)
        sum->of[i] += part->of[i] * times;
}

double work_flops(const struct work *work, enum precision precision)
{
    double flops = 0;

    for (int width = 0; width < NWIDTHS; width++)
        flops += work->of[S_FLOP_OF(width, precision)];
    return flops;
}

/* A product of two BF16 tiles has 16 x 16 x 32 multiply-adds, and takes 16 cycles. */
double work_other_flops(const struct work *work)
{
    return 2.0 * 16 * 32 * work->of[S_AMX_CYCLES] + 512.0 / 16 * work->of[S_HALF_INSTRUCTIONS];
}
