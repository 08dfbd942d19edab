/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A time series as bytes, which the server stores as they come.
 *
 * Numbers are as in common/bytes.h. Format 2 is four zero bytes, the format's number, and sections,
 * each a type, a size and that many bytes. A reader skips a section, or the end of one, that it
 * does not know, and a track whose quantity it does not know.
 *
 *   1 spans   the number of points; for each, twice the amount by which it is longer than the one
 *             before, in milliseconds, plus 1 if it ends at a step's edge
 *   2 track   the quantity's permanent number; the device's name, empty for none; the total, a
 *             real; the points' levels; then runs of points, each a length and how many 255ths of
 *             them were counted
 *
 * A level is the square root of a point's rate as a share of the highest, in 4,095ths. Neighbours
 * are mostly alike, so each is stored as its change from the one before, modulo 4,096 and in
 * zigzag. Eight changes make a group: a byte with the bits that the largest takes, and that many
 * for each.
 *
 * Format 1 starts with its points' common length, which is never zero. */
#ifndef JOBMETER_SERIES_PACK_H
#define JOBMETER_SERIES_PACK_H

#include "common/bytes.h"
#include "common/series.h"

#define SERIES_MAX_PACKED (128 * 1024)

/* Append the packed form to the buffer. */
void series_pack(const struct series *series, struct buffer *out);

/* Reads every format into an empty series, which needs series_release() even after a failure. */
int series_unpack(struct series *series, struct bytes packed);

/* A series on its way to the server. The origin is its key. */
struct packed_series {
    struct origin origin;
    uint32_t revision; /* the higher replaces the lower */
    struct buffer packed;
};

/* The origin, the revision, and the bytes in base64. After series_from_json() has succeeded, the
 * caller frees packed.data. */
json_t *series_to_json(const struct packed_series *series);
int series_from_json(struct packed_series *series, const json_t *json, struct error *error);

#endif
