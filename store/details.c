/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/details.h"

#include <math.h>

#include "store/store.h"

#define MORE 0x80
#define LARGEST 0x1p127

/* A day on a few GPUs has more than 2^64 operations. */
__extension__ typedef unsigned __int128 wide;

_Static_assert(QUANTITY_NUMBERS <= 64, "struct details has a bit for each");

static double scale_of(enum quantity quantity)
{
    return quantities[quantity].is_integer ? 1 : 1e6;
}

double details_round(enum quantity quantity, double value)
{
    return round(value * scale_of(quantity)) / scale_of(quantity);
}

static unsigned char *put_number(unsigned char *at, wide number)
{
    for (; number >= MORE; number >>= 7)
        *at++ = (unsigned char)(number | MORE);
    *at++ = (unsigned char)number;
    return at;
}

/* The bytes must end with a number's last. A double has all the bits that a number was made of. */
static inline double take_number(const unsigned char **at)
{
    double number = 0, weight = 1;

    for (; **at >= MORE; weight *= MORE)
        number += weight * (*(*at)++ - MORE);
    return number + weight * *(*at)++;
}

size_t details_pack(const struct amount of[NQUANTITIES], unsigned char packed[DETAILS_SIZE])
{
    struct details details;
    unsigned char *at;

    details.present = 0;
    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        double stored = round(of[q].value * scale_of(q));

        if (quantity_has_column(q) || !amount_has_value(&of[q]) || !(stored > 0))
            continue;
        details.present |= UINT64_C(1) << quantities[q].number;
        details.stored[quantities[q].number] = fmin(stored, LARGEST);
    }
    if (!details.present)
        return 0;
    at = put_number(packed, details.present >> COLUMN_QUANTITIES);
    for (uint64_t left = details.present; left; left &= left - 1)
        at = put_number(at, (wide)details.stored[first_bit(left)]);
    return (size_t)(at - packed);
}

bool details_unpack(const unsigned char *packed, size_t size, struct details *details)
{
    const unsigned char *end;
    double present;

    details->present = 0;
    if (size == 0)
        return true;
    end = packed + size;
    if (end[-1] >= MORE || !((present = take_number(&packed)) < 0x1p53))
        return false;
    details->present = (uint64_t)present << COLUMN_QUANTITIES;
    for (uint64_t left = details->present; left; left &= left - 1) {
        if (packed == end ||
            !((details->stored[first_bit(left)] = take_number(&packed)) <= LARGEST))
            return false;
    }
    return packed == end;
}

double details_value(const struct details *details, enum quantity quantity)
{
    unsigned number = quantities[quantity].number;

    return details->present >> number & 1 ? details->stored[number] / scale_of(quantity) : 0;
}
