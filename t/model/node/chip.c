/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/model/node/chip.h"

#include <strings.h>

/* clang-format off */
const struct chip chips[] = {
    {"hsx", "Intel(R) Xeon(R) CPU E5-2698 v3",  HSX, 6, 0x3f, 2, 2, 2.3e9, 16, 256, 0x033, 3.3e9},
    {"bdx", "Intel(R) Xeon(R) CPU E5-2683 v4",  BDX, 6, 0x4f, 1, 2, 2.1e9, 16, 256, 0x033, 3.8e9},
    {"skx", "Intel(R) Xeon(R) Gold 6130 CPU",   SKX, 6, 0x55, 4, 2, 2.1e9, 32, 512, 0x03f, 6.0e9},
    {"clx", "Intel(R) Xeon(R) Gold 6242 CPU",   CLX, 6, 0x55, 7, 2, 2.8e9, 32, 512, 0x03f, 6.5e9},
    {"icx", "Intel(R) Xeon(R) Gold 6326 CPU",   ICX, 6, 0x6a, 6, 1, 2.9e9, 32, 512, 0x6db, 9.5e9},
    {"spr", "Intel(R) Xeon(R) Gold 6426Y",      SPR, 6, 0x8f, 8, 1, 2.5e9, 32, 512, 0x0ff, 11e9},
    {"emr", "INTEL(R) XEON(R) GOLD 6526Y",      SPR, 6, 0xcf, 2, 1, 2.8e9, 32, 512, 0x0ff, 12e9,
     .needs_new_kernel = true},
    {"gnr", "Intel(R) Xeon(R) 6515P",           GNR, 6, 0xad, 1, 1, 2.3e9, 32, 512, 0xfff, 14e9,
     .needs_new_kernel = true},
    {"srf", "Intel(R) Xeon(R) 6710E",           SRF, 6, 0xaf, 3, 1, 2.4e9,  8, 256, 0x0ff, 5.0e9,
     .needs_new_kernel = true},
    {"cwf", "Intel(R) Xeon(R) 6 with E-cores",  SRF, 6, 0xdd, 0, 1, 2.2e9, 16, 256, 0xfff, 5.0e9,
     .needs_new_kernel = true},
    {"zen2", "AMD EPYC 7302 16-Core Processor", ZEN2, 0x17, 0x31, 0, 1, 3.0e9, 16, 256, 0x0ff, 9e9},
    {"zen3", "AMD EPYC 7313 16-Core Processor", ZEN3, 0x19, 0x01, 1, 1, 3.0e9, 16, 256, 0x0ff, 9.5e9},
    {"zen4", "AMD EPYC 9124 16-Core Processor", ZEN4, 0x19, 0x11, 1, 1, 3.0e9, 16, 512, 0xfff, 12e9},
    {"mi300a", "AMD Instinct MI300A Accelerator", ZEN4, 0x19, 0x90, 1, 1, 3.7e9, 16, 512, 0xfff, 12e9,
     .has_hbm = true},
    {"zen5", "AMD EPYC 9135 16-Core Processor", ZEN5, 0x1a, 0x02, 1, 1, 3.6e9, 32, 512, 0xfff, 14e9,
     .needs_new_kernel = true},
    {"zen6", "AMD EPYC 16-Core Processor",      ZEN5, 0x1a, 0x50, 0, 1, 3.6e9, 32, 512, 0xfff, 14e9,
     .needs_new_kernel = true},
    {"a64fx",     "", A64FX, 0x46, 0x001, 0, 1, 2.0e9, 32, 512, 1, 17e9},
    {"n1",        "", N1,    0x41, 0xd0c, 1, 1, 2.5e9,  8, 128, 1, 5e9},
    {"v1",        "", V1,    0x41, 0xd40, 1, 1, 2.6e9, 16, 256, 1, 8e9},
    {"v2",        "", V2,    0x41, 0xd4f, 0, 1, 2.8e9, 16, 128, 1, 9e9},
    {"n2",        "", V2,    0x41, 0xd49, 0, 1, 3.0e9,  8, 128, 1, 5e9},
    {"n3",        "", V2,    0x41, 0xd8e, 0, 1, 3.0e9,  8, 128, 1, 5e9},
    {"v3",        "", V2,    0x41, 0xd84, 0, 1, 3.3e9, 16, 128, 1, 9e9},
    {"ampereone", "", AMPEREONE, 0xc0, 0xac3, 0, 1, 3.0e9, 8, 128, 1, 5e9},
    {"monaka",    "", MONAKA, 0x46, 0x003, 0, 1, 2.1e9, 16, 256, 1, 5e9},
    {"vera",      "", VERA,  0x4e, 0x010, 0, 2, 3.0e9, 24, 128, 1, 13e9, MESH_UCF},
    {"grace",     "", V2,    0x41, 0xd4f, 0, 1, 3.1e9, 16, 128, 1, 12e9, MESH_SCF},
    {"graviton2", "", N1,    0x41, 0xd0c, 1, 1, 2.5e9,  8, 128, 1, 5e9,  MESH_CMN_HNF},
    {"graviton3", "", V1,    0x41, 0xd40, 1, 1, 2.6e9, 16, 256, 1, 8e9,  MESH_CMN_HNF},
    {"graviton4", "", V2,    0x41, 0xd4f, 1, 1, 2.8e9, 16, 128, 1, 9e9,  MESH_CMN_HNS},
};
/* clang-format on */

const int nchips = sizeof(chips) / sizeof(*chips);

int chip_find(const char *name)
{
    for (int i = 0; i < nchips; i++)
        if (strcasecmp(chips[i].name, name) == 0)
            return i;
    return -1;
}

bool chip_is_intel(const struct chip *chip)
{
    return chip->kind <= SRF;
}

bool chip_is_amd(const struct chip *chip)
{
    return chip->kind >= ZEN2 && chip->kind <= ZEN5;
}

bool chip_is_arm(const struct chip *chip)
{
    return chip->kind >= A64FX;
}

bool chip_has_sve(const struct chip *chip)
{
    return chip->kind == A64FX || chip->kind >= V1;
}

bool chip_meters_dram(const struct chip *chip)
{
    return chip_is_intel(chip) || chip->kind == A64FX;
}

int chip_general_counters(const struct chip *chip, bool smt)
{
    if (chip->kind <= CLX)
        return smt ? 4 : 8;
    return chip_is_intel(chip) || chip->kind == A64FX ? 8 : 6;
}

int chip_fixed_counters(const struct chip *chip)
{
    if (!chip_is_intel(chip))
        return 0;
    return chip->kind >= ICX && chip->kind <= GNR ? 4 : 3;
}

double chip_package_unit(const struct chip *chip)
{
    return chip_is_amd(chip) ? 0x1p-16 : 0x1p-14;
}

double chip_dram_unit(const struct chip *chip)
{
    return chip->kind <= ICX ? 0x1p-16 : chip_package_unit(chip);
}
