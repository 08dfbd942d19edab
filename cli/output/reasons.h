/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why values are partial or unavailable: the lines of a legend that follow its marks. */
#ifndef JOBMETER_REASONS_H
#define JOBMETER_REASONS_H

#include <stdio.h>

#include "common/total.h"

#define MAX_REASONS 16

/* All zero is empty. */
struct reasons {
    size_t count;
    struct {
        const char *heading;
        char text[REASON_SIZE];
    } items[MAX_REASONS];
};

/* Keep the first reason of each heading, which must outlast the list. A whole value has none. */
void reasons_note(struct reasons *reasons, const char *heading, enum quality quality,
                  const char *text);

/* A line for each reason, with the headings that share it. */
void reasons_print(const struct reasons *reasons, FILE *out);

#endif
