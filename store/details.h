/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The column "details": the values of the quantities that have no column of their own. SQLite
 * spends a byte on each column of each row, even a NULL, and eight on each fraction.
 *
 * It is a list of numbers, each in groups of seven bits, lowest first; a byte's top bit says that
 * another follows. The first has the bit n - COLUMN_QUANTITIES for each permanent number n whose
 * value follows. Values of 0 are left out, and all but those of integers are in millionths. */
#ifndef JOBMETER_STORE_DETAILS_H
#define JOBMETER_STORE_DETAILS_H

#include "common/amount.h"
#include "common/quantity.h"

#define DETAILS_SIZE (19 * (1 + QUANTITY_NUMBERS)) /* 19 bytes hold 128 bits */

/* The value as it comes back. */
double details_round(enum quantity quantity, double value);

/* Returns the size, which is 0 if there is no value but 0. */
size_t details_pack(const struct amount of[NQUANTITIES], unsigned char packed[DETAILS_SIZE]);

struct details {
    uint64_t present;                /* a bit for each permanent number */
    double stored[QUANTITY_NUMBERS]; /* of those */
};

/* False if the bytes are damaged. */
bool details_unpack(const unsigned char *packed, size_t size, struct details *details);
double details_value(const struct details *details, enum quantity quantity);

#endif
