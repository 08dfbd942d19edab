/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the events of the cores count. */
#include <stddef.h>

#include "t/model/node/pmus.h"

#define LINE 64.0
#define A64FX_LINE 256.0
#define A64FX_STATIC_IN_CORES 0.6 /* the rest is in the L2 */

/* An event that is a fixed multiple of one signal. */
struct simple_event {
    enum core_kind first, last;
    uint64_t config;
    enum signal signal;
    double counts;
};

static const struct simple_event simple_events[] = {
    {ICX, ICX, 0x1a4, S_CYCLES, 5},
    {SPR, GNR, 0x1a4, S_CYCLES, 6},
    {HSX, ZEN5, 0xc0, S_INSTRUCTIONS, 1},
    {HSX, SRF, 0x3c, S_CYCLES, 1},
    {HSX, SRF, 0x300, S_CYCLES, 1},
    {HSX, SRF, 0xc4, S_BRANCHES, 1},
    {HSX, SRF, 0xc5, S_BRANCH_MISSES, 1},
    {HSX, SRF, 0x412e, S_SEEN_LOCAL, 1 / LINE},
    {HSX, SRF, 0x412e, S_SEEN_REMOTE, 1 / LINE},
    {HSX, GNR, 0x151, S_L1_FILL, 1 / LINE},
    {HSX, BDX, 0x10f0, S_L1_WRITEBACK, 1 / LINE},
    {HSX, GNR, 0xe424, S_CODE_FILL, 1 / LINE},
    {HSX, BDX, 0x7f1, S_L2_FILL, 1 / LINE},
    {SKX, ICX, 0x1ff1, S_L2_FILL, 1 / LINE},
    {SPR, GNR, 0x1f25, S_L2_FILL, 1 / LINE},
    {HSX, ICX, 0x40f0, S_L2_WRITEBACK, 1 / LINE},
    {SPR, GNR, 0x4023, S_L2_WRITEBACK, 1 / LINE},
    {SPR, GNR, 0x2b7, S_AMX_CYCLES, 1},
    {ZEN2, ZEN5, 0x76, S_CYCLES, 1},
    {ZEN4, ZEN5, 0x100000120, S_CYCLES, 1},
    {ZEN2, ZEN5, 0xc2, S_BRANCHES, 1},
    {ZEN2, ZEN5, 0xc3, S_BRANCH_MISSES, 1},
    {ZEN2, ZEN2, 0xc860, S_L1_FILL, 1 / LINE},
    {ZEN3, ZEN4, 0xe860, S_L1_FILL, 1 / LINE},
    {ZEN5, ZEN5, 0xe060, S_L1_FILL, 1 / LINE},
    {ZEN2, ZEN5, 0x1060, S_CODE_FILL, 1 / LINE},
    {ZEN2, ZEN5, 0x964, S_L2_DEMAND, 1 / LINE},
    {A64FX, MONAKA, 0x08, S_INSTRUCTIONS, 1},
    {A64FX, MONAKA, 0x11, S_CYCLES, 1},
    {A64FX, A64FX, 0x03, S_L1_FILL, 1 / A64FX_LINE},
    {A64FX, A64FX, 0x15, S_L1_WRITEBACK, 1 / A64FX_LINE},
    {A64FX, A64FX, 0x01, S_CODE_FILL, 1 / A64FX_LINE},
    {N1, V2, 0x03, S_L1_FILL, 0.4 / LINE}, /* without what was prefetched */
    {VERA, MONAKA, 0x03, S_L1_FILL, 1 / LINE},
    {N1, MONAKA, 0x15, S_L1_WRITEBACK, 1 / LINE},
    {AMPEREONE, MONAKA, 0x01, S_CODE_FILL, 1 / LINE},
    {A64FX, A64FX, 0x12, S_BRANCHES, 1},
    {A64FX, A64FX, 0x10, S_BRANCH_MISSES, 1},
    /* The erratum: refills count more than was read, by what two other events count. */
    {A64FX, A64FX, 0x17, S_READ, 1.3 / A64FX_LINE},
    {A64FX, A64FX, 0x325, S_READ, 0.1 / A64FX_LINE},
    {A64FX, A64FX, 0x326, S_READ, 0.2 / A64FX_LINE},
    {A64FX, A64FX, 0x18, S_WRITE, 1 / A64FX_LINE},
    {AMPEREONE, MONAKA, 0x21, S_BRANCHES, 1},
    {AMPEREONE, MONAKA, 0x22, S_BRANCH_MISSES, 1},
    {AMPEREONE, MONAKA, 0x17, S_L2_FILL, 1 / LINE},
    {AMPEREONE, MONAKA, 0x18, S_L2_WRITEBACK, 1 / LINE},
    {N1, VERA, 0x37, S_SEEN_LOCAL, 1 / LINE},
    {N1, VERA, 0x37, S_SEEN_REMOTE, 1 / LINE},
    {V1, MONAKA, 0x4004, S_CYCLES, 1},
    {AMPEREONE, AMPEREONE, 0x4004, S_CYCLES, 1},
};

static double signal_total(const struct node *node, const struct view *view, enum signal signal)
{
    double total = view->work->of[signal];
    double idle = view->seconds - view->work->of[S_SECONDS];

    if (node->switches.idle_poll && view->kernel && idle > 0 &&
        (signal == S_CYCLES || signal == S_INSTRUCTIONS))
        total += idle * node_chip(node)->hz * (signal == S_CYCLES ? 1 : 0.2);
    if (signal == S_SEEN_LOCAL || signal == S_SEEN_REMOTE)
        total *= (double)node->switches.core_reads / 100;
    if (signal == S_INSTRUCTIONS && view->miscount)
        total *= (double)node->switches.instructions;
    return total;
}

static double count_simple(const struct node *node, const struct view *view, uint64_t config)
{
    enum core_kind kind = node_chip(node)->kind;
    double count = 0;

    for (size_t i = 0; i < sizeof(simple_events) / sizeof(*simple_events); i++) {
        const struct simple_event *event = &simple_events[i];

        if (event->config == config && kind >= event->first && kind <= event->last)
            count += event->counts * signal_total(node, view, event->signal);
    }
    return count;
}

/* A kind of core, or with a model number only that one. */
static const struct top_down {
    enum core_kind first, last;
    unsigned model;
    double width;
    uint64_t retiring, frontend, backend, lost;
    /* On Arm, the cycles after a wrong guess that count as stalls of the front and the back end. */
    double flush_front, flush_back;
} top_downs[] = {
    {ICX, ICX, 0, 5, 0x2c2, 0x19c, 0x2a4},
    {SPR, GNR, 0, 6, 0x2c2, 0x19c, 0x2a4},
    {SRF, SRF, 0xdd, 8, 0x2c2, 0x19c, 0x2a4, 0x73},
    {SRF, SRF, 0, 6, 0x72, 0x71, 0x74, 0x73},
    {ZEN4, ZEN4, 0, 6, 0xc1, 0x1000001a0, 0x100001ea0},
    {ZEN5, ZEN5, 0, 8, 0xc1, 0x1000001a0, 0x100001ea0},
    {V1, V1, 0, 8, 0, 0x3e, 0x3d, 0, 4, 0},
    {V2, V2, 0xd49, 5, 0, 0x3e, 0x3d, 0, 1, 3},
    {V2, V2, 0xd8e, 5, 0, 0x3e, 0x3d, 0, 7, 0},
    {V2, V2, 0xd84, 10, 0, 0x3e, 0x3d, 0, 9, 0},
    {V2, V2, 0, 8, 0, 0x3e, 0x3d, 0, 1, 3},
};

#define BR_MIS_PRED 0x10
#define STALL_FRONTEND_FLUSH 0x8162

/* Of a core's slots, an eighth retires for each instruction a cycle. A tenth waits for the front
 * end, a twentieth is lost, and the rest waits for the back end. */
static double count_top_down(const struct node *node, const struct view *view, uint64_t config)
{
    const struct chip *chip = node_chip(node);
    double cycles = signal_total(node, view, S_CYCLES);
    double useful = signal_total(node, view, S_INSTRUCTIONS) / 8, wrong_guesses = cycles / 200;

    for (size_t i = 0; config && i < sizeof(top_downs) / sizeof(*top_downs); i++) {
        const struct top_down *core = &top_downs[i];

        if (chip->kind < core->first || chip->kind > core->last ||
            (core->model && core->model != chip->model))
            continue;
        if (config == core->retiring)
            return core->width * useful;
        if (config == core->frontend)
            return core->width * (0.1 * cycles + core->flush_front * wrong_guesses);
        if (config == core->backend)
            return core->width * (0.85 * cycles - useful + core->flush_back * wrong_guesses);
        if (config == core->lost)
            return core->width * 0.05 * cycles;
        if (chip_is_arm(chip) && config == BR_MIS_PRED)
            return wrong_guesses;
        return config == STALL_FRONTEND_FLUSH ? core->flush_front * wrong_guesses : 0;
    }
    return 0;
}

static double flop(const struct work *work, enum width width, enum precision precision)
{
    return work->of[S_FLOP_OF(width, precision)];
}

static double instructions(const struct chip *chip, const struct work *work, enum width width,
                           enum precision precision)
{
    int lanes = work_lanes(chip, width, precision);

    return lanes ? flop(work, width, precision) / lanes : 0;
}

static double intel_flop_event(const struct chip *chip, const struct work *work, uint64_t config)
{
    unsigned event = config & 0xff, umask = config >> 8 & 0xff;
    /* An E-core has the P-cores' event too, with the precisions the other way round. */
    int swap = chip->kind == SRF;
    double count = 0;

    if (event == 0xc8 && chip->kind == SRF)
        return (umask & 1 ? work_flops(work, DOUBLE) : 0) +
               (umask & 2 ? work_flops(work, SINGLE) : 0);
    if (event == 0xcf && (chip->kind == SPR || chip->kind == GNR))
        return umask & 0x10 ? work->of[S_HALF_INSTRUCTIONS] : 0;
    if (event == 0xc6 && chip->kind == HSX && umask)
        return instructions(chip, work, V256, DOUBLE) + instructions(chip, work, V256, SINGLE);
    for (int bit = 0; bit < 8 && event == 0xc7 && chip->kind != HSX; bit++)
        if (umask >> bit & 1)
            count += instructions(chip, work, bit / 2, bit % 2 ^ swap);
    return count;
}

static double amd_flop_event(const struct chip *chip, const struct work *work, uint64_t config)
{
    static const double operations[] = {0.07, 0.04, 0.01, 0.88}; /* add, multiply, divide, FMA */
    unsigned umask = config >> 8 & 0xff;
    unsigned type = chip->kind == ZEN5 ? umask >> 5 : 0;
    enum precision precision = type >= 4 ? DOUBLE : SINGLE;
    double share = 0;

    if (!needs_pair(chip, config))
        return 0;
    for (int bit = 0; bit < 4; bit++)
        share += umask >> bit & 1 ? operations[bit] : 0;
    if (type == 0)
        return share * (work_flops(work, DOUBLE) + work_flops(work, SINGLE));
    if (type == 2 || type == 4)
        return share * flop(work, SCALAR, precision);
    if (type == 3 || type == 5)
        return share * (work_flops(work, precision) - flop(work, SCALAR, precision));
    return 0;
}

static double arm_flop_event(const struct chip *chip, const struct work *work, uint64_t config)
{
    bool apart = chip->kind == A64FX || chip->kind >= VERA;
    double count = 0;

    for (int precision = DOUBLE; precision <= SINGLE; precision++) {
        uint64_t own = precision == DOUBLE ? 0x80c6 : 0x80c4;

        if (config == 0x75 && chip->kind != A64FX)
            count += instructions(chip, work, SCALAR, precision);
        if (config == 0x74 && chip->kind != A64FX)
            count += instructions(chip, work, V128, precision);
        if (!chip_has_sve(chip))
            continue;
        if (config == 0x80c0 || (apart && config == own))
            count += flop(work, SVE, precision) * 128 / chip->vector_bits;
        if (config == 0x80c1 || (apart && config == own + 1))
            count += flop(work, SCALAR, precision) + flop(work, V128, precision);
    }
    return count;
}

static double count_flops(const struct chip *chip, const struct work *work, uint64_t config)
{
    if (chip_is_intel(chip))
        return intel_flop_event(chip, work, config);
    return chip_is_amd(chip) ? amd_flop_event(chip, work, config)
                             : arm_flop_event(chip, work, config);
}

static double seen_lines(const struct node *node, const struct view *view, bool local, bool remote)
{
    return ((local ? signal_total(node, view, S_SEEN_LOCAL) : 0) +
            (remote ? signal_total(node, view, S_SEEN_REMOTE) : 0)) /
           LINE;
}

static double count_offcore(const struct node *node, const struct view *view, uint64_t config,
                            uint64_t filter)
{
    enum core_kind kind = node_chip(node)->kind;
    uint64_t source = filter >> 16;

    if (kind <= ICX ? config != 0x1b7 && config != 0x1bb : config != 0x12a && config != 0x12b)
        return 0;
    if (kind <= BDX || kind == CLX)
        return filter == (kind == CLX ? 0x3fbc0007f7 : 0x3fbfc007f7)
                   ? seen_lines(node, view, true, true)
                   : 0;
    if (kind == SKX || kind == SRF)
        return 0;
    if (filter == 0xfbff80822)
        return view->work->of[S_WRITE] / LINE;
    if ((filter & 0xffff) != (kind == ICX ? 0x0477 : 0x4477))
        return 0;
    return seen_lines(node, view, source == 0x73c00 || source == 0x10400,
                      source == 0x73c00 || source == 0x73000);
}

/* Fills by their source: unit mask 0x08 is near memory and 0x40 far memory. */
static double count_amd_fills(const struct node *node, const struct view *view, uint64_t config)
{
    enum core_kind kind = node_chip(node)->kind;
    const struct work *work = view->work;
    uint64_t event = config & ~0xff00ULL;
    double lines = seen_lines(node, view, config & 0x800, config & 0x4000);
    double seen = work->of[S_SEEN_LOCAL] + work->of[S_SEEN_REMOTE];
    double into_l1 = seen > 0 ? lines * (1 - work->of[S_PREFETCHED] / seen) : 0;

    if (event == 0x43 || event == 0x5a) /* demand, and the L1's prefetcher */
        return into_l1 * (event == 0x43 ? 0.4 : 0.6);
    if (event == 0x44 && kind >= ZEN3)
        return into_l1;
    if (event == 0x100000065 && kind >= ZEN4)
        return lines;
    /* The L2's prefetches that hit and that miss L3. On Zen5, bits 5 to 7 add the L1's. */
    if ((event == 0x71 || event == 0x72) && (config >> 8 & 0x1f) == 0x1f)
        return (work->of[S_L2_FILL] - (kind == ZEN5 && config >> 13 ? 0 : work->of[S_L2_DEMAND])) *
               (event == 0x71 ? 0.3 : 0.7) / LINE;
    return 0;
}

/* Any core of a CMG sees all of its memory traffic, and the energy of its L2 and memory. */
static double count_a64fx(const struct node *node, const struct view *view, uint64_t config)
{
    const struct domain *cmg = &node->domains[view->domain];
    double nanojoule = node->switches.dead_energy ? 0 : 1e9;
    double line =
        node->switches.dead_memory ? 0 : (double)node->switches.traffic / 100 / A64FX_LINE;
    bool small = node->switches.sockets * node->switches.cores == 24;

    switch (config) {
    case 0x316:
        return cmg->read * line;
    case 0x31e:
        return cmg->written * line;
    case 0x1e0:
        return (view->work->of[S_CORE_JOULES] +
                A64FX_STATIC_IN_CORES * STATIC_PACKAGE_WATTS * view->seconds) *
               nanojoule / (small ? 9 : 8);
    case 0x3e0:
        return (1 - A64FX_STATIC_IN_CORES) * STATIC_PACKAGE_WATTS * cmg->cores * node->now *
               nanojoule / (small ? 36 : 32);
    case 0x3e8:
        return cmg->dram_joules * nanojoule / 256;
    default:
        return 0;
    }
}

bool needs_pair(const struct chip *chip, uint64_t config)
{
    return chip_is_amd(chip) && (config & 0xf000000ff) == 0x03;
}

bool misses_user_mode(const struct chip *chip, int counter)
{
    return chip->kind == BDX && counter >= 4;
}

double count_core(const struct node *node, const struct view *view, uint64_t config,
                  uint64_t config1)
{
    const struct chip *chip = node_chip(node);
    double count;

    if (node->switches.dead_core)
        return 0;
    count = count_simple(node, view, config) + count_top_down(node, view, config);
    if (!node->switches.dead_flops)
        count += count_flops(chip, view->work, config) * (double)node->switches.flops / 100;
    if (chip_is_intel(chip))
        count += count_offcore(node, view, config, config1);
    else if (chip_is_amd(chip))
        count += count_amd_fills(node, view, config);
    else if (chip->kind == A64FX)
        count += count_a64fx(node, view, config);
    return count;
}
