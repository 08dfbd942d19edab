/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Short texts that recur, such as reasons and names, each kept once for the life of the process.
 * So a struct can point to one and still be copied freely, and equal texts are equal pointers. */
#ifndef JOBMETER_INTERN_H
#define JOBMETER_INTERN_H

#define INTERN_SIZE 160
#define INTERN_MAX_TEXTS 24576

/* The lasting copy of a text, cut to INTERN_SIZE - 1 bytes and with '?' for any byte that is not
 * printable ASCII. NULL once INTERN_MAX_TEXTS different ones are kept. Thread-safe. */
const char *intern(const char *text);

#endif
