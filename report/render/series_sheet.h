/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report of "jobmeter show --series": a job's time series as its nodes sent them. */
#ifndef JOBMETER_SERIES_SHEET_H
#define JOBMETER_SERIES_SHEET_H

#include "report/model/profile.h"
#include "report/render/layout.h"

/* A line for each point of each quantity, node and device: as JSON if the layout says so, and
 * else as CSV. Lines are written as they are read. */
int series_write(FILE *out, const struct layout *layout, const struct profile *profile,
                 struct error *error);

#endif
