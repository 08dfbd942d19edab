/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report of "jobmeter compare". */
#ifndef JOBMETER_COMPARE_H
#define JOBMETER_COMPARE_H

#include "report/model/comparison.h"
#include "report/render/layout.h"

/* As a table, CSV or JSON. CSV has no place for the notes. */
int comparison_write(FILE *out, const struct layout *layout, const struct comparison *comparison,
                     struct error *error);

#endif
