/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/series_pack.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define SECTION_SPANS 1
#define SECTION_TRACK 2

#define LEVEL_BITS 12
#define LEVEL_MAX ((1U << LEVEL_BITS) - 1)
#define GROUP_POINTS 8 /* so that a group has as many bytes as each of its points has bits */
#define ALL_COUNTED 255

__extension__ typedef unsigned __int128 group_bits;

_Static_assert(SERIES_MAX_POINTS % GROUP_POINTS == 0, "arrays of points hold whole groups");

/* Amounts are packed as rates, so that a short point keeps as many digits as a long one. */
static double point_scale(const struct series *series, enum quantity quantity, uint32_t point)
{
    return quantities[quantity].is_max
               ? 1
               : (double)(series->spans[point].end_ms - series_start_ms(series, point));
}

static void pack_spans(const struct series *series, struct buffer *out)
{
    int64_t before_ms = 0;

    put_integer(out, series->npoints);
    for (uint32_t i = 0; i < series->npoints; i++) {
        int64_t length_ms = series->spans[i].end_ms - series_start_ms(series, i);

        put_integer(out, 2 * (length_ms - before_ms) + series->spans[i].at_edge);
        before_ms = length_ms;
    }
}

/* The shorter way from one level to the next, round the ends if need be: 0, -1, 1, -2 and so on
 * become 0, 1, 2, 3. */
static unsigned change_between(unsigned from, unsigned to)
{
    unsigned rise = (to - from) & LEVEL_MAX;

    return rise <= LEVEL_MAX / 2 ? 2 * rise : 2 * (LEVEL_MAX - rise) + 1;
}

static unsigned level_after(unsigned from, unsigned change)
{
    return (change % 2 ? from - change / 2 - 1 : from + change / 2) & LEVEL_MAX;
}

static void pack_group(const unsigned changes[GROUP_POINTS], struct buffer *out)
{
    group_bits bits = 0;
    unsigned width = 0;

    for (int i = 0; i < GROUP_POINTS; i++)
        while (changes[i] >> width)
            width++;
    for (int i = GROUP_POINTS; i-- > 0;)
        bits = bits << width | changes[i];
    put_unsigned(out, width, 1);
    for (; width > 0; width--, bits >>= 8)
        put_unsigned(out, (unsigned char)bits, 1);
}

static void pack_levels(const struct series *series, const struct series_track *track,
                        struct buffer *out)
{
    double rates[SERIES_MAX_POINTS], highest = 0;
    unsigned changes[SERIES_MAX_POINTS] = {0}, before = 0;

    for (uint32_t i = 0; i < series->npoints; i++) {
        rates[i] = track->points[i].amount / point_scale(series, track->quantity, i);
        highest = fmax(highest, rates[i]);
    }
    for (uint32_t i = 0; highest > 0 && i < series->npoints; i++) {
        unsigned level = (unsigned)lround(sqrt(rates[i] / highest) * LEVEL_MAX);

        changes[i] = change_between(before, level);
        before = level;
    }
    for (uint32_t i = 0; i < series->npoints; i += GROUP_POINTS)
        pack_group(&changes[i], out);
}

static unsigned counted_level(const struct series_point *point)
{
    return (unsigned)lroundf(point->counted * ALL_COUNTED);
}

static void pack_track(const struct series *series, const struct series_track *track,
                       struct buffer *out)
{
    put_integer(out, quantities[track->quantity].number);
    put_string(out, track->device ? track->device : "");
    put_real(out, track->total);
    pack_levels(series, track, out);
    for (uint32_t first = 0, next = 1; first < series->npoints; next++) {
        unsigned counted = counted_level(&track->points[first]);

        if (next < series->npoints && counted_level(&track->points[next]) == counted)
            continue;
        put_integer(out, next - first);
        put_unsigned(out, counted, 1);
        first = next;
    }
}

static void put_section(struct buffer *out, int type, struct buffer *section)
{
    put_integer(out, type);
    put_sized(out, (struct bytes){section->data, section->size});
    out->failed |= section->failed;
    section->size = 0;
}

void series_pack(const struct series *series, struct buffer *out)
{
    struct buffer section = {0};

    put_unsigned(out, 0, 4);
    put_integer(out, FORMAT_VERSION);
    pack_spans(series, &section);
    put_section(out, SECTION_SPANS, &section);
    for (size_t t = 0; t < series->ntracks; t++) {
        pack_track(series, &series->tracks[t], &section);
        put_section(out, SECTION_TRACK, &section);
    }
    free(section.data);
}

static int unpack_spans(struct series *series, struct bytes in)
{
    int64_t count, change, length_ms = 0;

    if (series->npoints > 0 || !take_integer(&in, &count) || count < 0 || count > SERIES_MAX_POINTS)
        return -1;
    while (count-- > 0) {
        if (!take_integer(&in, &change) || change < -4 * SERIES_MAX_MS ||
            change > 4 * SERIES_MAX_MS || (length_ms += (change - (change & 1)) / 2) < 1 ||
            series_append(series, series_length_ms(series) + length_ms, change & 1) < 0)
            return -1;
    }
    return 0;
}

/* Make a track of points whose amounts are in proportion to the weights. */
static int fill_track(struct series *series, enum quantity quantity, const char *device,
                      double total, const double *weights, const float *counted)
{
    struct series_track *track;
    double scale = 0;

    if (series_find(series, quantity, device) || series_put(series, quantity, device, total, 0) < 0)
        return -1;
    track = &series->tracks[series->ntracks - 1];
    for (uint32_t i = 0; i < series->npoints && !quantities[quantity].is_max; i++)
        scale += weights[i];
    for (uint32_t i = 0; i < series->npoints && quantities[quantity].is_max; i++)
        scale = weights[i] > scale ? weights[i] : scale;
    scale = scale > 0 ? total / scale : 0;
    for (uint32_t i = 0; i < series->npoints; i++)
        track->points[i] = (struct series_point){(float)(weights[i] * scale), counted[i]};
    return 0;
}

static bool unpack_levels(struct bytes *in, uint32_t npoints, unsigned levels[SERIES_MAX_POINTS])
{
    unsigned level = 0;

    for (uint32_t first = 0; first < npoints; first += GROUP_POINTS) {
        const unsigned char *bytes;
        group_bits bits = 0;
        uint64_t width;

        if (!take_unsigned(in, &width, 1) || width > LEVEL_BITS || !(bytes = take_bytes(in, width)))
            return false;
        for (uint64_t i = width; i-- > 0;)
            bits = bits << 8 | bytes[i];
        for (uint32_t i = first; i < first + GROUP_POINTS; i++, bits >>= width)
            levels[i] = level = level_after(level, (unsigned)bits & ((1U << width) - 1));
    }
    return true;
}

static int unpack_track(struct series *series, struct bytes in)
{
    double weights[SERIES_MAX_POINTS] = {0}, total;
    float counted[SERIES_MAX_POINTS] = {0};
    unsigned levels[SERIES_MAX_POINTS] = {0};
    const char *device;
    int64_t number, run;
    uint64_t bits;
    int quantity;

    if (!take_integer(&in, &number))
        return -1;
    if (number < 0 || number >= QUANTITY_NUMBERS ||
        (quantity = quantity_with_number((unsigned)number)) < 0)
        return 0;
    if (!(device = take_string(&in)) || !(device = intern(device)) || !take_real(&in, &total) ||
        !unpack_levels(&in, series->npoints, levels))
        return -1;
    for (uint32_t i = 0; i < series->npoints; i++)
        weights[i] =
            (double)(levels[i] * levels[i]) * point_scale(series, (enum quantity)quantity, i);
    for (uint32_t i = 0; i < series->npoints;) {
        if (!take_integer(&in, &run) || run < 1 || run > series->npoints - i ||
            !take_unsigned(&in, &bits, 1))
            return -1;
        while (run-- > 0)
            counted[i++] = (float)bits / ALL_COUNTED;
    }
    return fill_track(series, (enum quantity)quantity, *device ? device : NULL, total, weights,
                      counted);
}

/* A track of format 1 is its sum, a real that is NAN if nothing was counted, and otherwise two
 * bytes for each point: its weight, or 0xffff if it was not counted. */
static int unpack_track_of_format_1(struct series *series, enum quantity quantity, struct bytes *in)
{
    double weights[SERIES_MAX_POINTS] = {0}, total;
    float counted[SERIES_MAX_POINTS] = {0};
    uint64_t weight;

    if (!take_real(in, &total))
        return -1;
    if (isnan(total))
        return 0;
    for (uint32_t i = 0; i < series->npoints; i++) {
        if (!take_unsigned(in, &weight, 2))
            return -1;
        counted[i] = weight != 0xffff ? 1.0F : 0;
        weights[i] = weight != 0xffff ? (double)weight : 0;
    }
    return fill_track(series, quantity, NULL, total, weights, counted);
}

/* After the points' length come their number (4 bytes), the series' length (8) and six tracks. */
static int unpack_format_1(struct series *series, uint64_t point_ms, struct bytes in)
{
    static const enum quantity tracks[] = {Q_CPU_TIME, Q_FLOPS,        Q_MEM_BYTES,
                                           Q_ENERGY,   Q_INSTRUCTIONS, Q_CYCLES};
    uint64_t count, length_ms;

    if (!take_unsigned(&in, &count, 4) || !take_unsigned(&in, &length_ms, 8) ||
        count > SERIES_MAX_POINTS || length_ms > count * point_ms ||
        length_ms + point_ms <= count * point_ms)
        return -1;
    for (uint64_t i = 1; i <= count; i++)
        if (series_append(series, (int64_t)(i < count ? i * point_ms : length_ms), false) < 0)
            return -1;
    for (size_t t = 0; t < sizeof tracks / sizeof *tracks; t++)
        if (unpack_track_of_format_1(series, tracks[t], &in) < 0)
            return -1;
    return in.size == 0 ? 0 : -1;
}

int series_unpack(struct series *series, struct bytes packed)
{
    struct bytes section;
    int64_t format, type;
    uint64_t point_ms;

    if (!take_unsigned(&packed, &point_ms, 4))
        return -1;
    if (point_ms > 0)
        return unpack_format_1(series, point_ms, packed);
    if (!take_integer(&packed, &format) || format != FORMAT_VERSION)
        return -1;
    while (packed.size > 0) {
        if (!take_integer(&packed, &type) || !take_sized(&packed, &section) ||
            (type == SECTION_SPANS && unpack_spans(series, section) < 0) ||
            (type == SECTION_TRACK && unpack_track(series, section) < 0))
            return -1;
    }
    return 0;
}

#define BASE64 sodium_base64_VARIANT_ORIGINAL

json_t *series_to_json(const struct packed_series *series)
{
    size_t length = sodium_base64_encoded_len(series->packed.size, BASE64) - 1;
    char *text = series->packed.failed ? NULL : malloc(length + 1);
    json_t *json = text ? origin_to_json(&series->origin) : NULL;

    if (json)
        sodium_bin2base64(text, length + 1, series->packed.data, series->packed.size, BASE64);
    if (json && (json_object_set_new(json, "revision", json_integer(series->revision)) < 0 ||
                 json_object_set_new(json, "points", json_stringn(text, length)) < 0)) {
        json_decref(json);
        json = NULL;
    }
    free(text);
    return json;
}

static bool decode(struct buffer *packed, const char *text, size_t length)
{
    struct series series = {0};
    bool is_valid;

    is_valid = length < sodium_base64_encoded_len(SERIES_MAX_PACKED, BASE64) &&
               buffer_reserve(packed, length) &&
               sodium_base642bin(packed->data, length, text, length, " \t\r\n", &packed->size, NULL,
                                 BASE64) == 0 &&
               series_unpack(&series, (struct bytes){packed->data, packed->size}) == 0;
    series_release(&series);
    return is_valid;
}

int series_from_json(struct packed_series *series, const json_t *json, struct error *error)
{
    const char *text;
    size_t length;
    json_int_t revision;
    json_error_t why;

    if (origin_from_json(&series->origin, json, error) < 0)
        return -1;
    if (json_unpack_ex((json_t *)json, &why, 0, "{s:I, s:s%}", "revision", &revision, "points",
                       &text, &length) < 0)
        return fail(error, "%s", why.text);
    if (revision < 0 || revision > UINT32_MAX)
        return fail(error, "revision is out of range");
    series->revision = (uint32_t)revision;
    series->packed = (struct buffer){0};
    if (decode(&series->packed, text, length))
        return 0;
    free(series->packed.data);
    return fail(error, "points is not a packed time series");
}
