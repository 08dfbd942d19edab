/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/quantity.h"

#include <string.h>

const struct quantity_info quantities[NQUANTITIES] = {
#define X(id, name, ...) {name, __VA_ARGS__},
    QUANTITIES(X)
#undef X
};

int quantity_find(const char *name)
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantities[q].name[0] == name[0] && strcmp(quantities[q].name, name) == 0)
            return q;
    return -1;
}

int quantity_with_number(unsigned number)
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantities[q].number == number)
            return q;
    return -1;
}

/* Unrolled, these loops become constants. */
bit_set energy_domains(void)
{
    bit_set set = 0;

#pragma GCC unroll 64
    for (int q = 0; q < NQUANTITIES; q++)
        set |= quantities[q].energy_domain ? BIT(q) : 0;
    return set;
}

bit_set quantities_with_rates(void)
{
    bit_set set = 0;

#pragma GCC unroll 64
    for (int q = 0; q < NQUANTITIES; q++)
        set |= quantity_has_rate(q) ? BIT(q) : 0;
    return set;
}

bit_set quantities_with_counters(void)
{
    bit_set set = energy_domains();

#pragma GCC unroll 64
    for (int q = 0; q < NQUANTITIES; q++)
        set |= quantities[q].counter_name ? BIT(q) : 0;
    return set;
}
