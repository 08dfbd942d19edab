/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report of "jobmeter summary --waste": what jobs held and did not use. */
#ifndef JOBMETER_WASTE_SHEET_H
#define JOBMETER_WASTE_SHEET_H

#include "report/model/waste.h"
#include "report/render/sheet.h"

int waste_ranking_write(FILE *out, const struct layout *layout, const struct waste_ranking *ranking,
                        struct error *error);

/* For a summary that ranks its lines by waste: the columns of a line, and what explains them. */
void sheet_waste(struct sheet *sheet, const struct waste *waste, scope_set scopes, bool with_cores,
                 bool with_gpus);
void sheet_waste_legend(const struct sheet *sheet);

#endif
