/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report of "jobmeter top". */
#ifndef JOBMETER_TOP_H
#define JOBMETER_TOP_H

#include "report/model/live.h"
#include "report/render/layout.h"

/* The totals and the first count items. With one_line, JSON has no breaks. */
int top_write(FILE *out, const struct layout *layout, const struct live *live, size_t count,
              bool one_line, struct error *error);

/* About how many lines GPUs add around the table. */
size_t top_lines_for_gpus(const struct live *live);

#endif
