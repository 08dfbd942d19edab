/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The database's packed columns: a row's details, and a roll-up's sums. */
#include <math.h>
#include <stdlib.h>

#include "report/model/rollup.h"
#include "store/details.h"

static void read_details(const uint8_t *data, size_t size)
{
    struct details details;

    if (!details_unpack(data, size, &details))
        return;
    for (int q = 0; q < NQUANTITIES; q++)
        if (!isfinite(details_value(&details, (enum quantity)q)))
            abort();
}

static void read_sum(const uint8_t *data, size_t size)
{
    struct usage usage, total = {0};
    struct figures figures;
    struct row row;

    row_init(&row, ROW_SUM);
    row.sum = (struct bytes){data, size};
    rollup_read(&row, ALL_QUANTITIES, &usage, &(struct findings){0}, NULL);
    if (rollup_read(&row, ALL_QUANTITIES, &usage, NULL, NULL) < 0)
        return;
    usage_merge(&total, &usage, ALL_QUANTITIES);
    usage_merge(&total, &usage, ALL_QUANTITIES);
    figures_of_usage(&figures, NULL, &total);
    usage_clear(&total);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_details(data, size);
    read_sum(data, size);
    return 0;
}
