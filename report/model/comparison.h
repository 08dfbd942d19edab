/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two jobs or steps side by side: what changed, and what else differed between them. */
#ifndef JOBMETER_COMPARISON_H
#define JOBMETER_COMPARISON_H

#include "report/model/profile.h"

#define MAX_NOTES 7
#define COMPARISON_NOTE_SIZE 1200

/* Set the first two, or with the fields that a user named all three, and leave the rest zero. */
struct comparison {
    const struct profile *a, *b;
    struct metric_list fields;

    bool has_labels; /* fields that a user named keep their names */
    bool scopes_differ;
    char notes[MAX_NOTES][COMPARISON_NOTE_SIZE];
    size_t nnotes;
};

/* Take the notes. Without fields, choose the usual ones and those of the jobs' groups. */
void comparison_make(struct comparison *comparison);

/* What people call the field at that index. */
const char *comparison_label(const struct comparison *comparison, size_t index);

/* B over A, or NAN where that would mislead. */
double comparison_ratio(const struct comparison *comparison, const struct metric *metric);

#endif
