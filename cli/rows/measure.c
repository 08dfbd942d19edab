/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/rows/measure.h"

#include <math.h>
#include <stdio.h>

#define COVERAGE_TOLERANCE 0.01

void amount_divide(struct amount *amount, double divisor)
{
    if (amount->quality == QUALITY_UNAVAILABLE)
        return;
    if (divisor > 0)
        amount->value /= divisor;
    else
        *amount = amount_unavailable("there was nothing to divide by");
}

bool coverages_match(double a, double b)
{
    return !(fabs(a - b) > COVERAGE_TOLERANCE);
}

void amount_divide_by(struct amount *amount, const struct amount *divisor)
{
    amount_weaken(amount, divisor->quality, divisor->reason);
    if (amount->quality == QUALITY_UNAVAILABLE)
        return;
    if (!coverages_match(amount->coverage, divisor->coverage))
        *amount = amount_unavailable("its two quantities cover different parts of the job");
    amount_divide(amount, divisor->value);
}

double share_within(int64_t row_start_ms, int64_t row_end_ms, int64_t start_ms, int64_t end_ms)
{
    if (row_end_ms <= row_start_ms)
        return row_start_ms >= start_ms && row_start_ms < end_ms;
    double from = fmax((double)row_start_ms, (double)start_ms);
    double to = fmin((double)row_end_ms, (double)end_ms);
    return fmax(0, to - from) / ((double)row_end_ms - (double)row_start_ms);
}

void amount_take_share(struct amount *amount, enum quantity quantity, double share)
{
    if (share >= 1 || quantities[quantity].is_max)
        return;
    amount->value *= share;
    amount_weaken(amount, QUALITY_APPORTIONED, NULL);
}

size_t row_extras(const struct row *row, struct extra extras[ROW_MAX_EXTRAS])
{
    json_t *all = *row->extras ? json_loads(row->extras, 0, NULL) : NULL, *json;
    const char *name;
    size_t count = 0;
    json_object_foreach (all, name, json) {
        if (count < ROW_MAX_EXTRAS && quantity_find(name) < 0 &&
            amount_from_json(&extras[count].amount, json, NULL) == 0)
            count += (extras[count].name = intern(name)) != NULL;
    }
    json_decref(all);
    return count;
}
