/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --sort: jobs' text waits in a temporary file, and only their keys take memory. */
#ifndef JOBMETER_SORTER_H
#define JOBMETER_SORTER_H

#include "report/render/column.h"

/* From a list of fields, each with "-" before it for the largest first. The line's columns
 * and the folder for the file must outlast it. */
struct sorter *sorter_create(const char *list, const struct columns *line, const char *folder,
                             struct error *error);
void sorter_destroy(struct sorter *sorter);

const struct columns *sorter_keys(const struct sorter *sorter);

/* Begin the text of a job, with the keys of these figures. Returns where to write it, or NULL. */
FILE *sorter_add(struct sorter *sorter, const struct figures *figures,
                 const struct cell_style *style, struct error *error);

/* Jobs that lack a key come last, and equal ones stay in the order they came. */
int sorter_print(struct sorter *sorter, FILE *out, const char *separator, struct error *error);

#endif
