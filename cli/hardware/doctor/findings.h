/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What doctor found, for a person or as JSON. */
#ifndef JOBMETER_FINDINGS_H
#define JOBMETER_FINDINGS_H

#include <stdio.h>

#include "common/log.h"
#include "report/render/emit.h"

#define FINDING_SIZE 2048

enum severity {
    FINDING_OK,
    FINDING_NOTE,    /* nothing to mend, or nothing that can be told from here */
    FINDING_WARNING, /* jobs are measured, but less well than they could be */
    FINDING_FAULT,   /* jobs go unmeasured, numbers are wrong, or Slurm is at risk */
    NSEVERITIES
};

/* Each finding is printed as it comes. Set out and json, and leave the rest zero. */
struct findings {
    FILE *out;
    bool json;
    struct emitter emitter;
    const char *part;
    unsigned counts[NSEVERITIES];
};

/* Start a part: "hardware". The name is not copied. */
void findings_begin(struct findings *findings, const char *part);

/* The text says what is so; then, after a newline, what to do about it. */
void finding(struct findings *findings, enum severity severity, const char *topic,
             const char *format, ...) PRINTF_LIKE(4, 5);

/* Print the totals. Returns the exit status, which is a failure after a fault. */
int findings_end(struct findings *findings);

#endif
