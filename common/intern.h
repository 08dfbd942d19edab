/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Short texts that recur, such as reasons and names, each kept once for the life of the process.
 * So a struct can point to one and still be copied freely, and equal texts are equal pointers. */
#ifndef JOBMETER_INTERN_H
#define JOBMETER_INTERN_H

#define INTERN_SIZE 160
#define INTERN_MAX_TEXTS 24576

/* Put '?' for each byte that is not printable ASCII, so that JSON can hold the text even if it is
 * not UTF-8, or was cut within a character. Returns the text. */
char *make_ascii(char *text);

/* The lasting copy of a text, cut to INTERN_SIZE - 1 bytes and then
 * as make_ascii() leaves it. NULL once INTERN_MAX_TEXTS different ones are kept. Thread-safe. */
const char *intern(const char *text);

#endif
