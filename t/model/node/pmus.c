/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/model/node/pmus.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>

#define FIRST_DYNAMIC_TYPE 8
#define NO_NUMBER (-1)

struct list {
    struct pmu *pmus;
    int count;
};

static struct pmu *add(struct list *list, enum pmu_kind kind, const char *name, int number)
{
    struct pmu *pmu = &list->pmus[list->count];

    *pmu = (struct pmu){
        .type = FIRST_DYNAMIC_TYPE + list->count++,
        .kind = kind,
        .domain = EVERY_DOMAIN,
        .unit = number,
        .counters = 4,
    };
    if (number == NO_NUMBER)
        snprintf(pmu->name, sizeof(pmu->name), "%s", name);
    else
        snprintf(pmu->name, sizeof(pmu->name), "%s_%d", name, number);
    return pmu;
}

static void add_intel_memory(struct list *list, const struct node *node)
{
    const struct chip *chip = node_chip(node);
    bool generic = node->switches.generic_names || (node->switches.old_kernel && chip->kind >= GNR);
    const char *name = generic ? "uncore_type_6" : "uncore_imc";
    int units = chip->kind <= BDX ? 8 : chip->kind == ICX ? 12 : __builtin_popcount(chip->channels);

    for (int unit = 0; unit < units; unit++)
        add(list, PMU_IMC, name, unit);
    if (node->switches.phantom)
        add(list, PMU_PHANTOM, name, units);
    for (int unit = 0; unit < 4 && (chip->kind == ICX || chip->kind == SPR); unit++)
        add(list, PMU_IMC_FREE, "uncore_imc_free_running", unit);
}

static void add_amd_memory(struct list *list, const struct node *node)
{
    const struct chip *chip = node_chip(node);
    int units = __builtin_popcount(chip->channels);

    add(list, PMU_DF, "amd_df", NO_NUMBER)->counters = chip->kind >= ZEN4 ? DF_COUNTERS : 4;
    if (chip->kind < ZEN4 || node->switches.old_kernel || chip->has_hbm)
        return;
    for (int number = 0; number < units * node->ndomains; number++) {
        struct pmu *pmu = add(list, PMU_UMC, "amd_umc", number);

        pmu->domain = number / units;
        pmu->unit = number % units;
    }
}

static void add_mesh(struct list *list, const struct node *node)
{
    enum mesh mesh = node_chip(node)->mesh;

    if (mesh == MESH_NONE || (mesh != MESH_CMN_HNF && node->switches.old_kernel))
        return;
    for (int domain = 0; domain < node->ndomains; domain++) {
        struct pmu *pmu = mesh == MESH_SCF   ? add(list, PMU_SCF, "nvidia_scf_pmu", domain)
                          : mesh == MESH_UCF ? add(list, PMU_UCF, "nvidia_ucf_pmu", domain)
                                             : add(list, PMU_CMN, "arm_cmn", domain);

        pmu->domain = domain;
    }
}

static bool has_power_pmu(const struct node *node)
{
    enum core_kind kind = node_chip(node)->kind;

    return !node->switches.no_power_pmu &&
           !(node->switches.old_kernel && (kind == GNR || kind == SRF));
}

int pmus_list(const struct node *node, struct pmu pmus[MAX_PMUS])
{
    const struct chip *chip = node_chip(node);
    struct list list = {pmus, 0};
    struct pmu *core;

    add(&list, PMU_SOFTWARE, "software", NO_NUMBER)->type = PERF_TYPE_SOFTWARE;
    if (node->switches.no_perf)
        return list.count;
    if (chip_is_arm(chip)) {
        core = add(&list, PMU_CORE, "armv8_pmuv3", 0);
    } else {
        core = add(&list, PMU_CORE, "cpu", NO_NUMBER);
        core->type = PERF_TYPE_RAW;
        add(&list, PMU_MSR, "msr", NO_NUMBER);
        if (has_power_pmu(node))
            add(&list, PMU_POWER, "power", NO_NUMBER);
    }
    core->counters = chip_general_counters(chip, node_has_smt(node));
    if (node->switches.no_uncore)
        return list.count;
    if (chip_is_intel(chip))
        add_intel_memory(&list, node);
    else if (chip_is_amd(chip))
        add_amd_memory(&list, node);
    else
        add_mesh(&list, node);
    return list.count;
}

double meter_joules(const struct node *node, enum meter meter, int domain)
{
    const struct domain *own = &node->domains[domain];
    bool dead = node->switches.dead_energy;
    /* No meter starts at 0, and one that counts in 2^-16 J is soon due to wrap. */
    double start = 60000 + 1000 * domain + 100 * meter;
    double package = dead ? own->stuck_package : own->package_joules;
    double dram = dead ? own->stuck_dram : own->dram_joules;

    switch (meter) {
    case METER_PACKAGE:
        return start + package;
    case METER_DRAM:
        return start + dram;
    case METER_CORES:
        return start + 0.7 * package;
    default:
        return start + 1.3 * node->ndomains * (package + dram);
    }
}

double meter_unit(const struct node *node, enum meter meter)
{
    const struct chip *chip = node_chip(node);

    if (meter == METER_PLATFORM && chip->kind == SPR)
        return 1;
    return meter == METER_DRAM ? chip_dram_unit(chip) : chip_package_unit(chip);
}

double powercap_nanojoules(const struct node *node, enum meter meter)
{
    if (meter == METER_DRAM && node_chip(node)->kind <= ICX)
        return 15300;
    return floor(meter_unit(node, meter) * 1e9);
}

uint32_t meter_register(const struct node *node, enum meter meter, int domain)
{
    return (uint32_t)(uint64_t)floor(meter_joules(node, meter, domain) / meter_unit(node, meter));
}
