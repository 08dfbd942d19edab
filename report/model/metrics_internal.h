/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What metrics.c, metrics_groups.c and metrics_search.c share. */
#ifndef JOBMETER_METRICS_INTERNAL_H
#define JOBMETER_METRICS_INTERNAL_H

#include "libcounters/base.h"
#include "report/model/metrics.h"

struct metrics {
    struct source *source;
    double co2_per_kwh, pue;
    struct arena arena;
    struct metric *first, **end;
    struct metric *unlisted; /* job fields, and NAME_quality and its like */
    size_t count;
    bool has_groups, source_failed;
    struct error failure;

    const char *rules_path;
    bool tried_rules;
    struct rules *rules;
    struct error rules_failure;
};

/* These make copies that last as long as the table, or return NULL. A metric goes to the head of
 * the list, unless that is NULL. */
const char *metrics_keep_text(struct metrics *metrics, const char *text);
struct metric *metrics_keep(struct metrics *metrics, struct metric **list, struct metric metric);

/* The list's metric of that name, in any letter case, or NULL. */
struct metric *metrics_named(struct metric *list, const char *name);

/* The table's metric of that name, prepared. If there is none, an extra is added. */
struct metric *metrics_named_or_new(struct metrics *metrics, const char *name, const char *unit,
                                    const char *help);

/* Compile a metric, which may be NULL, and all that it rests on. Returns it. What cannot be
 * compiled has no inputs, and no value. */
struct metric *metrics_prepare(struct metrics *metrics, struct metric *metric);

/* Run the query, which may be NULL, with the table as the visitor's argument. Once the source has
 * failed, so does every later call. */
int metrics_ask_source(struct metrics *metrics, const struct query *query, row_visitor *visit,
                       struct error *error);

#endif
