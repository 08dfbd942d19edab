/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/model/node/registers.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "t/model/node/pmus.h"

#define USER (1ULL << 16)
#define KERNEL (1ULL << 17)
#define ENABLE (1ULL << 22)
#define UMC_ENABLE (1ULL << 31)
#define EVENT_BITS 0xfff84ffffULL /* all but the modes, the interrupt and the enable */
#define MERGE 0xf004000ffULL
#define WATCHDOG_AMD 0x530076
#define WATCHDOG_INTEL 0xb0
#define COUNTER_RANGE 0x1p48
#define COUNTERS_PER_UMC 4

static int general_counters(const struct node *node)
{
    return chip_general_counters(node_chip(node), node_has_smt(node));
}

static int df_counters(const struct node *node)
{
    return node_chip(node)->kind >= ZEN4 ? DF_COUNTERS : 4;
}

static bool has_perfmon_v2(const struct node *node)
{
    return node_chip(node)->kind == ZEN4 || node_chip(node)->kind == ZEN5;
}

static void advance_counter(struct counter *counter, double total, double share)
{
    counter->value += fmax(0, total - counter->seen) * share;
    counter->value = fmod(counter->value, COUNTER_RANGE);
    counter->seen = total;
}

static double core_total(const struct node *node, const struct cpu *cpu, uint64_t config,
                         bool kernel)
{
    struct view view = {&cpu->done, node->now, cpu->domain, kernel, true};
    unsigned code = config & 0xff;

    return count_core(node, &view, config, cpu->offcore[code == 0xbb || code == 0x2b]);
}

static double general_share(const struct node *node, const struct cpu *cpu, int index)
{
    uint64_t control = cpu->general[index].control;
    bool gated = chip_is_intel(node_chip(node)) || has_perfmon_v2(node);

    if (!(control & ENABLE) || !(control & USER) || (gated && !(cpu->global_control >> index & 1)))
        return 0;
    if (!(control & KERNEL) && misses_user_mode(node_chip(node), index))
        return 0;
    /* Without Merge on the odd counter, what exceeds 15 a cycle is lost. */
    if (needs_pair(node_chip(node), control) &&
        (index % 2 || (cpu->general[index + 1].control & MERGE) != MERGE))
        return 0.5;
    return 1;
}

static void advance_core(const struct node *node, struct cpu *cpu, bool counting)
{
    static const uint64_t fixed_events[FIXED_COUNTERS] = {0xc0, 0x3c, 0x300, 0x400};

    for (int i = 0; i < general_counters(node); i++) {
        uint64_t control = cpu->general[i].control;
        /* Event 0 stands for a fixed counter in perf, and is no event in a register. */
        uint64_t config = control & 0xff ? control & EVENT_BITS : 0;

        advance_counter(&cpu->general[i], core_total(node, cpu, config, control & KERNEL),
                        counting ? general_share(node, cpu, i) : 0);
    }
    for (int i = 0; i < chip_fixed_counters(node_chip(node)); i++) {
        uint64_t control = cpu->fixed_control >> 4 * i;

        advance_counter(&cpu->fixed[i], core_total(node, cpu, fixed_events[i], control & 1),
                        counting && control & 2 && cpu->global_control >> (32 + i) & 1);
    }
}

static void advance_memory(struct node *node, int domain, bool counting)
{
    for (int i = 0; i < df_counters(node); i++) {
        struct counter *counter = &node->domains[domain].df[i];

        advance_counter(counter,
                        count_memory(node, PMU_DF, domain, 0, counter->control & ~ENABLE, 0),
                        counting && counter->control & ENABLE);
    }
    for (int i = 0; i < UMC_COUNTERS && has_perfmon_v2(node); i++) {
        struct counter *counter = &node->domains[domain].umc[i];
        uint64_t config = counter->control & ~UMC_ENABLE;

        advance_counter(counter,
                        count_memory(node, PMU_UMC, domain, i / COUNTERS_PER_UMC, config, 0),
                        counting && counter->control & UMC_ENABLE);
    }
}

/* Bring the counters up to date; or, after their events have changed, only note the new totals. */
static void advance(struct node *node, int cpu, uint32_t address, bool counting)
{
    if (address >= 0xc0010240 && address < 0xc0010900)
        advance_memory(node, node->cpus[cpu].domain, counting);
    else
        advance_core(node, &node->cpus[cpu], counting);
}

/* Where a writable register is kept: one of the two, or neither. */
struct place {
    uint64_t *control;
    double *value;
};

static bool within(uint32_t address, uint32_t first, int count)
{
    return address >= first && address - first < (uint32_t)count;
}

static struct place find_intel(const struct node *node, struct cpu *cpu, uint32_t address)
{
    int general = general_counters(node);

    if (within(address, 0x186, general))
        return (struct place){.control = &cpu->general[address - 0x186].control};
    if (within(address, 0xc1, general) || within(address, 0x4c1, general))
        return (struct place){.value = &cpu->general[(address & 0xff) - 0xc1].value};
    if (within(address, 0x309, chip_fixed_counters(node_chip(node))))
        return (struct place){.value = &cpu->fixed[address - 0x309].value};
    if (within(address, 0x1a6, 2))
        return (struct place){.control = &cpu->offcore[address - 0x1a6]};
    if (address == 0x38d || address == 0x38f)
        return (struct place){address == 0x38d ? &cpu->fixed_control : &cpu->global_control, NULL};
    return (struct place){0};
}

static struct place find_amd(struct node *node, struct cpu *cpu, uint32_t address)
{
    struct domain *domain = &node->domains[cpu->domain];
    struct counter *counter = NULL;

    if (address == 0xc0000301 && has_perfmon_v2(node))
        return (struct place){.control = &cpu->global_control};
    if (within(address, 0xc0010200, 2 * general_counters(node)))
        counter = &cpu->general[(address - 0xc0010200) / 2];
    else if (within(address, 0xc0010240, 2 * df_counters(node)))
        counter = &domain->df[(address - 0xc0010240) / 2];
    else if (within(address, 0xc0010800, 2 * UMC_COUNTERS) && has_perfmon_v2(node))
        counter = &domain->umc[(address - 0xc0010800) / 2];
    if (!counter)
        return (struct place){0};
    return address % 2 ? (struct place){.value = &counter->value}
                       : (struct place){.control = &counter->control};
}

static struct place find(struct node *node, int cpu, uint32_t address)
{
    return chip_is_intel(node_chip(node)) ? find_intel(node, &node->cpus[cpu], address)
                                          : find_amd(node, &node->cpus[cpu], address);
}

bool register_is_control(struct node *node, int cpu, uint32_t address)
{
    return find(node, cpu, address).control != NULL;
}

static int read_intel_only(const struct node *node, const struct cpu *cpu, uint32_t address,
                           uint64_t *value)
{
    enum core_kind kind = node_chip(node)->kind;

    if (address == 0x606)
        *value = 0xa0e03;
    else if (address == 0x611 || address == 0x619)
        *value = meter_register(node, address == 0x611 ? METER_PACKAGE : METER_DRAM, cpu->domain);
    else if (address == 0x64d && kind >= SPR && kind <= GNR)
        *value = meter_register(node, METER_PLATFORM, 0);
    else if (address == 0x639 || address == 0x38e || address == 0x390)
        *value = 0;
    else
        return -EIO;
    return 0;
}

static int read_amd_only(const struct node *node, const struct cpu *cpu, uint32_t address,
                         uint64_t *value)
{
    double unit = meter_unit(node, METER_PACKAGE);
    uint64_t width = has_perfmon_v2(node) ? UINT64_MAX : UINT32_MAX;

    if (address == 0xc0010299)
        *value = 0xa1003;
    else if (address == 0xc001029b)
        *value = (uint64_t)(meter_joules(node, METER_PACKAGE, cpu->domain) / unit) & width;
    else if (address == 0xc001029a)
        *value = (uint64_t)((cpu->done.of[S_CORE_JOULES] + STATIC_PACKAGE_WATTS / 2 * node->now) /
                            unit) &
                 width;
    else if ((address == 0xc0000300 || address == 0xc0000302) && has_perfmon_v2(node))
        *value = 0;
    else
        return -EIO;
    return 0;
}

static int read_only(const struct node *node, const struct cpu *cpu, uint32_t address,
                     uint64_t *value)
{
    bool always = address == 0x10 || node->switches.idle_poll;

    if (address == 0x10 || address == 0xe7 || address == 0xe8) { /* TSC, MPERF and APERF */
        *value =
            (uint64_t)(1e12 + (always ? node->now * node_chip(node)->hz : cpu->done.of[S_CYCLES]));
        return 0;
    }
    return chip_is_intel(node_chip(node)) ? read_intel_only(node, cpu, address, value)
                                          : read_amd_only(node, cpu, address, value);
}

int register_read(struct node *node, int cpu, uint32_t address, uint64_t *value)
{
    struct place place = find(node, cpu, address);

    if (address == node->switches.eio)
        return -EIO;
    if (place.control) {
        *value = *place.control;
    } else if (place.value) {
        advance(node, cpu, address, true);
        *value = (uint64_t)*place.value;
    } else {
        return read_only(node, &node->cpus[cpu], address, value);
    }
    return 0;
}

int register_write(struct node *node, int cpu, uint32_t address, uint64_t value)
{
    struct place place = find(node, cpu, address);
    bool clears_status = address == 0x390 || address == 0xc0000302;

    if (address == node->switches.eio)
        return -EIO;
    if (!place.control && !place.value)
        return clears_status ? register_read(node, cpu, address, &value) : -EIO;
    advance(node, cpu, address, true);
    if (place.control)
        *place.control = value;
    else
        *place.value = (double)(value & ((1ULL << 48) - 1));
    advance(node, cpu, address, false);
    return 0;
}

void registers_boot(struct node *node, int id)
{
    const struct chip *chip = node_chip(node);
    struct cpu *cpu = &node->cpus[id];

    /* Counters that nobody has zeroed are about to wrap. */
    for (int i = 0; i < GENERAL_COUNTERS; i++)
        cpu->general[i].value = COUNTER_RANGE - 1e6;
    for (int i = 0; i < FIXED_COUNTERS; i++)
        cpu->fixed[i].value = COUNTER_RANGE - 1e6;
    if (chip_is_intel(chip) && !node->switches.no_perf)
        cpu->global_control = ((1ULL << chip_fixed_counters(chip)) - 1) << 32 |
                              ((1ULL << general_counters(node)) - 1);
    if (node_has_watchdog(node) && chip_is_intel(chip)) {
        cpu->fixed_control = WATCHDOG_INTEL;
    } else if (node_has_watchdog(node)) {
        cpu->general[0].control = WATCHDOG_AMD;
        cpu->global_control = 1;
    }
}

static uint32_t signature(const struct chip *chip)
{
    unsigned family = chip->family < 15 ? chip->family : 15;

    return (chip->family - family) << 20 | (chip->model >> 4) << 16 | family << 8 |
           (chip->model & 15) << 4 | chip->stepping;
}

void cpuid_read(const struct node *node, uint32_t leaf, uint32_t words[4])
{
    const struct chip *chip = node_chip(node);
    bool intel = chip_is_intel(chip);
    unsigned general = general_counters(node);

    memset(words, 0, 4 * sizeof(*words));
    if (leaf == 0) {
        words[0] = intel ? 0x1b : 0x10;
        memcpy(&words[1], intel ? "GenuntelineI" : "AuthcAMDenti", 3 * sizeof(*words));
    } else if (leaf == 1) {
        words[0] = signature(chip);
    } else if (leaf == 0xa && intel) {
        words[0] = 48 << 16 | general << 8 | (chip->kind <= BDX ? 3 : chip->kind <= CLX ? 4 : 5);
        words[3] = 48 << 5 | chip_fixed_counters(chip);
    } else if (leaf == 0x80000000) {
        words[0] = intel ? 0x80000008 : has_perfmon_v2(node) ? 0x80000028 : 0x80000020;
    } else if (leaf == 0x80000001 && !intel) {
        words[2] = 3 << 23; /* the core's and the fabric's counter extensions */
    } else if (leaf == 0x80000022 && has_perfmon_v2(node)) {
        words[0] = 1;
        words[1] = UMC_COUNTERS << 16 | DF_COUNTERS << 10 | general;
        words[2] = chip->channels;
    }
}
