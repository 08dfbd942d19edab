/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report of "jobmeter show": on a screen, as a page or as JSON. */
#ifndef JOBMETER_SHOW_H
#define JOBMETER_SHOW_H

#include "report/render/emit.h"
#include "report/render/wording.h"

struct show_options {
    struct layout layout;             /* json, html or neither */
    const struct metric_list *fields; /* unless it is empty, they replace the usual figures */
    bool all_steps, all_nodes;
};

/* Reads from the profile's source what else that form needs, before it writes anything. */
int show_write(FILE *out, const struct show_options *options, struct profile *profile,
               struct error *error);

/* The members of a JSON object that say which job it is, and give its figures and those fields. */
void emit_profile(struct emitter *json, const struct profile *profile,
                  const struct metric_list *fields);

/* The three forms, for show_write(). */
int show_text(FILE *out, const struct show_options *options, struct wording *wording,
              struct error *error);
int show_html(FILE *out, struct wording *wording, struct error *error);
void show_json(FILE *out, const struct profile *profile, const struct judgement *judgement,
               const struct metric_list *fields);

#endif
