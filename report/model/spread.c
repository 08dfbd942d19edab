/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/spread.h"

#include <math.h>
#include <stdlib.h>

#define DEVIATION_PER_MAD 1.4826 /* for a normal distribution */
#define OUTLYING_DEVIATIONS 4

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double sort_for_median(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct spread spread_of(double *values, size_t count)
{
    struct spread spread = {NAN, NAN, NAN, NAN, 0};
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            values[spread.count++] = values[i];
    if (spread.count == 0)
        return spread;
    spread.median = sort_for_median(values, spread.count);
    spread.least = values[0];
    spread.most = values[spread.count - 1];
    for (size_t i = 0; i < spread.count; i++)
        values[i] = fabs(values[i] - spread.median);
    spread.deviation = DEVIATION_PER_MAD * sort_for_median(values, spread.count);
    return spread;
}

/* Of two, each is held against the other, and there is no scatter to go by. */
double spread_usual(const struct spread *spread, double value)
{
    return spread->count == 2 ? 2 * spread->median - value : spread->median;
}

double spread_excess(const struct spread *spread, double value, double least_share)
{
    double usual = spread_usual(spread, value);
    double scatter = spread->count == 2 ? 0 : OUTLYING_DEVIATIONS * spread->deviation;
    if (!(usual > 0 && fabs(value - usual) > fmax(scatter, least_share * usual)))
        return 0;
    return value / usual - 1;
}
