/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The body of a digest: some jobs' sums over a window, and those that left most unused. */
#ifndef JOBMETER_DIGEST_H
#define JOBMETER_DIGEST_H

#include <stdio.h>

#include "report/model/summary.h"

/* Returns the number of jobs, or -1. Without any, it writes nothing. */
int64_t digest_write(FILE *out, struct metrics *metrics, const struct query *jobs,
                     enum summary_key key, int64_t now, struct error *error);

#endif
