/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report of "jobmeter advise". */
#ifndef JOBMETER_ADVICE_SHEET_H
#define JOBMETER_ADVICE_SHEET_H

#include "report/model/advice.h"
#include "report/render/layout.h"

/* As JSON, or as lines for a batch script, each a comment or an #SBATCH line, which HTML has in
 * <pre>. Fails, and writes nothing, if no run is fit to rest on. */
int advice_write(FILE *out, const struct layout *layout, const struct history *history,
                 struct error *error);

#endif
