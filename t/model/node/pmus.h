/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The PMUs that a node's kernel offers, and what their events count. */
#ifndef MODEL_PMUS_H
#define MODEL_PMUS_H

#include "t/model/node/node.h"

#define MAX_PMUS (16 * MAX_DOMAINS)
#define EVERY_DOMAIN (-1)

enum pmu_kind {
    PMU_SOFTWARE,
    PMU_CORE,
    PMU_MSR,
    PMU_POWER,
    PMU_IMC,
    PMU_IMC_FREE,
    PMU_PHANTOM,
    PMU_DF,
    PMU_UMC,
    PMU_SCF,
    PMU_UCF,
    PMU_CMN,
};

struct pmu {
    char name[40];
    unsigned type;
    enum pmu_kind kind;
    int domain; /* the one that it serves, or EVERY_DOMAIN */
    int unit;   /* among its domain's memory units */
    int counters;
};

/* Returns how many there are. */
int pmus_list(const struct node *node, struct pmu pmus[MAX_PMUS]);

/* What a core counter looks at. */
struct view {
    const struct work *work;
    double seconds; /* that the counter has been on a CPU, busy or not */
    int domain;
    bool kernel;   /* kernel mode is counted */
    bool miscount; /* the "instructions" switch applies */
};

/* Each gives an event's total since the node was made. An event that does not exist stays 0. */
double count_core(const struct node *node, const struct view *view, uint64_t config,
                  uint64_t config1);
double count_memory(const struct node *node, enum pmu_kind kind, int domain, int unit,
                    uint64_t config, uint64_t config1);

enum meter {
    METER_PACKAGE,
    METER_DRAM,
    METER_CORES,    /* lies within the package */
    METER_PLATFORM, /* covers all others */
};

double meter_joules(const struct node *node, enum meter meter, int domain);
double meter_unit(const struct node *node, enum meter meter);

/* That unit as powercap rounds it. */
double powercap_nanojoules(const struct node *node, enum meter meter);

/* The meter's 32-bit register. */
uint32_t meter_register(const struct node *node, enum meter meter, int domain);

/* Whether the event can exceed 15 a cycle on an AMD core, and so needs two counters. */
bool needs_pair(const struct chip *chip, uint64_t config);

/* Whether that general counter stays at 0 when it is to count user mode alone. */
bool misses_user_mode(const struct chip *chip, int counter);

#endif
