/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers as text, in any locale the same, and fast enough for millions of rows.
 * Each function returns out. A value that is not finite becomes "-". */
#ifndef JOBMETER_FORMAT_H
#define JOBMETER_FORMAT_H

#include <stdint.h>

#include "common/amount.h"

#define FORMAT_SIZE 48

/* Room that lasts to the end of the block: printf("%s", format_si(SCRATCH, watts, "W")). */
#define SCRATCH ((char[FORMAT_SIZE]){""})

/* With leading zeros up to that many digits. Unlike the rest, it returns the end of its text. */
char *write_digits(char *at, uint64_t value, int at_least);

char *format_integer(char out[FORMAT_SIZE], int64_t value);

/* With that many decimals, at most 9. */
char *format_fixed(char out[FORMAT_SIZE], double value, int decimals);

/* For programs, valid in JSON: "35000000000", "2.004", "1.5e-07". Keeps at least nine
 * significant digits, and every digit of a whole number. */
char *format_number(char out[FORMAT_SIZE], double value);

/* The same for CSV and -P, where no value is an empty field. */
char *format_field(char out[FORMAT_SIZE], double value);

/* Three significant digits and no prefix: "0.0123", "1.50", "1234". */
char *format_plain(char out[FORMAT_SIZE], double value);

/* Three significant digits in steps of 1000: "35.0 GFLOP/s". With the unit "": "35.0G". From
 * 1000 kg on, grams are tonnes. */
char *format_si(char out[FORMAT_SIZE], double value, const char *unit);

/* A size of memory, in steps of 1024: "1.50 GiB". Traffic and bandwidth are SI. */
char *format_memory(char out[FORMAT_SIZE], double bytes);

/* A share of one: "42%", "4.2%", "<0.1%". */
char *format_percent(char out[FORMAT_SIZE], double share);

/* The same, but a gap never rounds to 100%. */
char *format_coverage(char out[FORMAT_SIZE], double share);

/* As Slurm prints it: "[D-]HH:MM:SS". */
char *format_duration(char out[FORMAT_SIZE], int64_t seconds);

/* For people: "12.0 ms", "2.00 s", "5 min 3 s", "2 h 5 min", "3 d 4 h". */
char *format_seconds(char out[FORMAT_SIZE], double seconds);

/* How long ago, to the second: "0 s", "12 s", "5 min 3 s". */
char *format_age(char out[FORMAT_SIZE], double seconds);

/* The ending of a noun after that count: printf("%d job%s", count, PLURAL_S(count)). */
#define PLURAL_S(count) ((count) == 1 ? "" : "s")

/* How people see a value. */
enum form {
    FORM_SI,    /* with a prefix; a time, whose unit is "s", as format_seconds() has it */
    FORM_PLAIN, /* without */
    FORM_ANY,   /* whichever of those suits its size */
    FORM_COUNT, /* whole, or a mean with one decimal */
    FORM_SHARE,
    FORM_MEMORY,
    FORM_NAME, /* text, not a number */
};

/* With its unit. */
char *format_value(char out[FORMAT_SIZE], double value, enum form form, const char *unit);

/* Add to the text in a buffer of that size, as much as fits. */
char *format_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* What follows a value: "" if measured, "~" scaled, "*" apportioned, "^" estimated, "!" partial.
 * What is unavailable is "-" alone. */
const char *quality_mark(enum quality quality);

/* Add the mark to formatted text, or replace it by "-" if unavailable. Sets the quality's bit,
 * 1 << quality, in *seen, which may be NULL. */
char *format_marked(char text[FORMAT_SIZE], enum quality quality, unsigned *seen);

#endif
