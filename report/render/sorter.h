/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --sort: jobs' text waits in a temporary file, and only their keys take memory. */
#ifndef JOBMETER_SORTER_H
#define JOBMETER_SORTER_H

#include "report/render/column.h"

/* From a list of fields, each with "-" before it for the largest first. The line's columns
 * and the folder for the file must outlast it. Without a folder, the file is in memory. */
struct sorter *sorter_create(const char *list, const struct columns *line, const char *folder,
                             struct error *error);
void sorter_destroy(struct sorter *sorter);

const struct columns *sorter_keys(const struct sorter *sorter);

/* Whether the first field has the largest first. */
bool sorter_descends(const struct sorter *sorter);

/* Begin the text of a job, with the keys of these figures. Returns where to write it, or NULL. */
FILE *sorter_add(struct sorter *sorter, const struct figures *figures,
                 const struct cell_style *style, struct error *error);

/* Jobs that lack a key come last, and equal ones stay in the order they came. */
int sorter_print(struct sorter *sorter, FILE *out, const char *separator, struct error *error);

/* A sorter can also find the first jobs alone, in memory for twice as many and without a file.
 * Offer each job. sorter_keep_first() then returns how many of them there are, and sorter_job()
 * the key of each one's row. */
int sorter_offer(struct sorter *sorter, const struct figures *figures,
                 const struct cell_style *style, size_t most, struct error *error);
size_t sorter_keep_first(struct sorter *sorter, size_t most);
int64_t sorter_job(const struct sorter *sorter, size_t place);

#endif
