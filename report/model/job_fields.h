/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Slurm and the nodes say of a job or a step, under sacct's names and in sacct's forms. */
#ifndef JOBMETER_JOB_FIELDS_H
#define JOBMETER_JOB_FIELDS_H

#include "report/model/source.h"

#define CELL_SIZE 192
#define UNITS_AUTO 0 /* else 1 for K, 2 for M and so on */

/* How a field gets its value from a row, and shows it. */
enum field_style {
    AS_SACCT_ONLY, /* known, so that prefixes mean what they do in sacct, but not kept */
    AS_TEXT,
    AS_TIME,
    AS_ID,
    AS_RAW_ID,
    AS_STEP,
    AS_STATE,
    AS_EXIT,
    /* From here on, numbers. */
    AS_INTEGER,
    AS_RAW_CPU_TIME,
    AS_RAW_TIMELIMIT,
    AS_ALLOCATED,
    AS_MEMORY,
    /* From here on, times in seconds. */
    AS_SECONDS,
    AS_DURATION,
    AS_CPU_TIME,
    AS_TIMELIMIT,
    AS_AGE,
    /* From here on, quantities. */
    AS_ENERGY,
    AS_RAW_ENERGY,
    AS_TOTAL_CPU,
};

struct job_field {
    const char *name;
    int width; /* negative: to the left */
    enum field_style style;
    int source;       /* an enum field, or an enum quantity */
    bool jobs_only;   /* sacct leaves it blank for a step */
    const char *help; /* NULL for sacct's own; for AS_SACCT_ONLY, the nearest name that is kept */
};

/* sacct's come first and in its order. The last has no name. */
extern const struct job_field job_fields[];

struct cell_style {
    bool for_programs; /* no marks, and base units unless others are asked for */
    bool no_convert;
    int units;
    const char *time_format;
    int64_t now;
    struct source *source; /* to name a group that Slurm did not; may be NULL */
};

/* A value as text. */
struct cell {
    const char *text; /* in the buffer or in the row; empty if there is none */
    bool is_number;   /* and so must never be cut */
    double number;    /* what to sort by; NAN for text and for nothing */
    char buffer[CELL_SIZE];
};

void cell_clear(struct cell *cell);

/* The field of that name, in any letter case, if it is kept. Else NULL. */
const struct job_field *job_field_find(const char *name);

/* The fields of a row that it reads. */
bit_set job_field_inputs(const struct job_field *field);

/* Fill a clear cell. */
void job_field_read(struct cell *cell, const struct job_field *field, const struct row *row,
                    const struct cell_style *style);

/* As sacct has it: whole if exact, else two decimals, and the unit's letter. */
void format_in_units(char *out, double value, int units, double step);

#endif
