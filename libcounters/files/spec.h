/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The small languages within a file's values: events, bit formats, metrics and limits. */
#ifndef COUNTERS_SPEC_H
#define COUNTERS_SPEC_H

#include "libcounters/base.h"

#define MAX_FIELDS 8
#define MAX_VARIANTS 32
#define METRIC_SIZE 200
#define NO_FIXED_COUNTER (-1)

/* What a formula under [limits] may use. */
static const char *const limit_names[] = {"time", "cycles"};

/* What a core event counts in. */
enum mode {
    MODE_USER,
    MODE_BOTH,
    MODE_KERNEL,
};

struct field {
    char name[32];
    uint64_t value;
};

/* "PMU word...", where a word is field=number, a trait, or the name of an event in sysfs. A field
 * with several numbers (event=5,6) makes variants, whose counts add up. */
struct spec {
    char pmu[WORD_SIZE];
    char alias[WORD_SIZE];
    size_t nfields;
    struct field fields[MAX_FIELDS];
    size_t nvariants;
    struct traits {
        int fixed;      /* the fixed counter that can count it */
        bool pair;      /* takes two counters */
        bool low;       /* only counters 0 to 3 can count it */
        bool user;      /* the kernel never causes it */
        enum mode mode; /* chosen by the plan, not by a file */
        uint64_t wrap;  /* joules after which the hardware's register wraps */
        uint64_t watts; /* the most that it meters for minutes on end */
    } traits;
};

int spec_parse(struct spec *spec, const char *text, size_t variant, struct counters_error *error);

/* False if the spec has no such field. */
bool spec_field(const struct spec *spec, const char *name, uint64_t *value);

/* Spread a value over the bits of a format such as "config:0-7,32-35". False if it does not fit. */
bool spec_place(uint64_t config[3], const char *format, uint64_t value);

/* Split "FORMULA [UNIT]" into text, and return the unit, which lies within text. */
const char *spec_split_metric(const char *value, char text[METRIC_SIZE]);

#endif
