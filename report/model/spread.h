/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What stands out: a node among its siblings, a task in its array. Pure arithmetic. */
#ifndef JOBMETER_SPREAD_H
#define JOBMETER_SPREAD_H

#include <stddef.h>

/* All NAN if there were no values. */
struct spread {
    double least, median, most;
    double deviation; /* like the standard deviation, but from the median: outliers leave it be */
    size_t count;
};

/* Leaves out NANs, and overwrites the values. */
struct spread spread_of(double *values, size_t count);

/* What the others have, for one of the values. */
double spread_usual(const struct spread *spread, double value);

/* How far one of the values lies from the rest, as a share of the usual value: above 0 if it is
 * larger. 0 if that is within least_share, or within the scatter of the rest. */
double spread_excess(const struct spread *spread, double value, double least_share);

#endif
