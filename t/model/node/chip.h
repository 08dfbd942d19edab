/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPUs that can be modelled, described from their vendors' documents and never from archs/. */
#ifndef MODEL_CHIP_H
#define MODEL_CHIP_H

#include <stdbool.h>

/* Within a vendor, from old to new. */
enum core_kind {
    HSX,
    BDX,
    SKX,
    CLX,
    ICX,
    SPR,
    GNR,
    SRF,
    ZEN2,
    ZEN3,
    ZEN4,
    ZEN5,
    A64FX,
    AMPEREONE,
    N1,
    V1,
    V2,
    VERA,
    MONAKA,
};

/* The PMU that sees the memory of an Arm system other than A64FX. */
enum mesh {
    MESH_NONE,
    MESH_SCF,
    MESH_UCF,
    MESH_CMN_HNF,
    MESH_CMN_HNS,
};

struct chip {
    const char *name;
    const char *brand;
    enum core_kind kind;
    unsigned family; /* on Arm, the implementer */
    unsigned model;  /* on Arm, the part */
    unsigned stepping;
    int threads; /* of a core, by default */
    double hz;
    int peak;          /* double-precision FLOP per cycle and core */
    int vector_bits;   /* of the widest vectors */
    unsigned channels; /* bit n: a socket's memory unit n has a device behind it */
    double bandwidth;  /* bytes a second that each core gets when all of them stream */
    enum mesh mesh;
    bool needs_new_kernel; /* Linux 6.1 has no powercap for it */
    bool has_hbm; /* which amd_umc does not count, and Genoa's fabric events only in part */
};

extern const struct chip chips[];
extern const int nchips;

/* The index of the chip with that name, or -1. */
int chip_find(const char *name);

bool chip_is_intel(const struct chip *chip);
bool chip_is_amd(const struct chip *chip);
bool chip_is_arm(const struct chip *chip);
bool chip_has_sve(const struct chip *chip);
bool chip_meters_dram(const struct chip *chip);

int chip_general_counters(const struct chip *chip, bool smt);
int chip_fixed_counters(const struct chip *chip);

/* Joules for one count of the RAPL registers. */
double chip_package_unit(const struct chip *chip);
double chip_dram_unit(const struct chip *chip);

#endif
