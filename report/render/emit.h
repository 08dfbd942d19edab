/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JSON, written as it is made: a tree of it would not fit in memory, nor hold a name that is not
 * UTF-8. Each function takes the member's key, or NULL for an item of a list. */
#ifndef JOBMETER_EMIT_H
#define JOBMETER_EMIT_H

#include <stdint.h>
#include <stdio.h>

#include "report/model/figures.h"

/* Set the first or the first two, and leave the rest zero. */
struct emitter {
    FILE *out;
    bool one_line; /* breaks are ignored */
    bool needs_comma, needs_line;
};

/* The bracket is one of {, [, } and ]. */
void emit_open(struct emitter *json, const char *key, char bracket);
void emit_close(struct emitter *json, char bracket);

/* Put the next member or item on a line of its own. */
void emit_break(struct emitter *json);

/* Close the outermost object, and end its line. */
void emit_end(struct emitter *json);

void emit_string(struct emitter *json, const char *key, const char *text);

/* Empty text, and a number that is not finite, are null. */
void emit_text(struct emitter *json, const char *key, const char *text);
void emit_number(struct emitter *json, const char *key, double number);
void emit_flag(struct emitter *json, const char *key, bool flag);

/* {"value", "quality"}, with "reason" and "coverage" where they say something. */
void emit_amount(struct emitter *json, const char *key, const struct amount *amount);

/* The same for a metric, whose value may be a name. with_unit adds "unit". */
void emit_figure(struct emitter *json, const struct figures *figures, const struct metric *metric,
                 bool with_unit);

/* An object of those, with their units, unless the list is NULL or empty. */
void emit_figures(struct emitter *json, const char *key, const struct figures *figures,
                  const struct metric_list *list);

/* The members of an amount that follow its value. Its coverage may be NAN. */
void emit_quality(struct emitter *json, const struct amount *amount);

#endif
