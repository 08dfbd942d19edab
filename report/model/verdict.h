/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the rules make of a job's figures. */
#ifndef JOBMETER_VERDICT_H
#define JOBMETER_VERDICT_H

#include "report/model/figures.h"
#include "report/model/rules.h"

#define VERDICT_TEXT_SIZE (2 * RULE_TEXT_SIZE)

struct verdict {
    struct figures figures;                 /* that were judged */
    const struct rule *findings[RULES_MAX]; /* that hold, each name once; the first leads */
    size_t nfindings;
    const struct rule *unchecked[RULES_MAX]; /* that might hold, but lack a figure */
    size_t nunchecked;
    const struct metric *lacking; /* what the first of those lacks */
};

/* A figure that is partial or unavailable leaves its rule unchecked. One that does not apply makes
 * its condition false. The figures are of a row. */
void verdict_judge(struct verdict *verdict, const struct rules *rules,
                   const struct figures *figures);

/* Whether each condition is known to hold. */
bool verdict_case_holds(const struct rule_case *when, const struct figures *figures);

/* A text with its {figures} filled in. Returns out. */
char *verdict_expand(char out[VERDICT_TEXT_SIZE], const char *text, const struct figures *figures,
                     unsigned *seen);

/* Why there are no findings, in a sentence or two. Returns out. */
char *verdict_why_none(char out[VERDICT_TEXT_SIZE], const struct verdict *verdict);

/* The metric "verdict": the name of the first rule of the figures' table that holds. */
struct amount verdict_as_figure(const struct figures *figures, const char **name);

#endif
