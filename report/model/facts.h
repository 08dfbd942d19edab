/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows of the table of metrics that no formula can give. Only metrics.c and figures.c use this.
 */
#ifndef JOBMETER_FACTS_H
#define JOBMETER_FACTS_H

#include "report/model/figures.h"

#define FACT_MAX_INPUTS 5

/* The number of the fact of that name, what it needs, and the metrics that are its inputs. */
size_t fact_find(const char *name, struct needs *needs, const char **inputs);

/* A fact that is a name leaves its text in the cell. */
struct amount fact_compute(const struct figures *figures, size_t fact, const struct amount *inputs,
                           struct cell *cell);

/* Whether the metric, which may be NULL, is the allocation's seconds, core-seconds or GPU-seconds.
 */
bool fact_is_time(const struct metric *metric);

/* What is known without counting; unavailable if it is NAN. */
struct amount fact_known(const struct figures *figures, double value);

#endif
