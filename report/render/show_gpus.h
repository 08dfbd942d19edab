/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of "jobmeter show" that has a line for each GPU. Each writes nothing for a job without.
 */
#ifndef JOBMETER_SHOW_GPUS_H
#define JOBMETER_SHOW_GPUS_H

#include "report/render/show.h"

int show_gpus_text(FILE *out, const struct show_options *options, struct wording *wording,
                   struct error *error);
int show_gpus_html(FILE *out, const struct layout *layout, struct wording *wording,
                   struct error *error);
void show_gpus_json(struct emitter *json, const struct profile *profile);

#endif
