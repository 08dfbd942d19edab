/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one user's jobs used, and what would save most, as parts of a page that page.css styles. */
#ifndef JOBMETER_OWN_USE_H
#define JOBMETER_OWN_USE_H

#include "report/model/savings.h"
#include "report/model/summary.h"
#include "report/render/layout.h"

/* The figures of a line of "jobmeter summary" as tiles, with their legend. */
void html_put_usage(FILE *out, struct metrics *metrics, const struct usage *usage);

/* That many of the best. The layout links each one's example, as under the heading "Job". */
void html_put_savings(FILE *out, const struct layout *layout, const struct savings *savings,
                      size_t most);

#endif
