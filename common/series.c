/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Two points with an edge between them merge as if they were so many times longer. */
#define STEP_EDGE_COST 8
#define GAP_EDGE_COST 64

void series_release(struct series *series)
{
    for (size_t t = 0; t < series->ntracks; t++)
        free(series->tracks[t].points);
    free(series->tracks);
    free(series->spans);
    *series = (struct series){0};
}

const struct series_track *series_find(const struct series *series, enum quantity quantity,
                                       const char *device)
{
    for (size_t t = 0; t < series->ntracks; t++) {
        const struct series_track *track = &series->tracks[t];

        if (track->quantity == quantity &&
            (track->device && device ? strcmp(track->device, device) == 0
                                     : track->device == device))
            return track;
    }
    return NULL;
}

static int64_t point_ms(const struct series *series, uint32_t point)
{
    return series->spans[point].end_ms - series_start_ms(series, point);
}

/* Merge a point with the next. */
static void merge(struct series *series, uint32_t point)
{
    float first_ms = (float)point_ms(series, point), second_ms = (float)point_ms(series, point + 1);
    size_t after = --series->npoints - point;

    for (size_t t = 0; t < series->ntracks; t++) {
        struct series_point *pair = &series->tracks[t].points[point];

        pair[1].amount = quantities[series->tracks[t].quantity].is_max
                             ? fmaxf(pair[0].amount, pair[1].amount)
                             : pair[0].amount + pair[1].amount;
        if (pair[0].counted != pair[1].counted)
            pair[1].counted =
                (pair[0].counted * first_ms + pair[1].counted * second_ms) / (first_ms + second_ms);
        memmove(pair, pair + 1, after * sizeof *pair);
    }
    memmove(&series->spans[point], &series->spans[point + 1], after * sizeof *series->spans);
}

static bool gap_edge_follows(const struct series *series, uint32_t point)
{
    for (size_t t = 0; t < series->ntracks; t++) {
        const struct series_point *pair = &series->tracks[t].points[point];

        if (fabsf(pair[0].counted - pair[1].counted) > 0.5F)
            return true;
    }
    return false;
}

static void merge_cheapest(struct series *series)
{
    int64_t least = INT64_MAX;
    uint32_t best = 0;

    for (uint32_t point = 0; point + 1 < series->npoints; point++) {
        int64_t cost = series->spans[point + 1].end_ms - series_start_ms(series, point);

        if (cost >= least)
            continue;
        if (gap_edge_follows(series, point))
            cost *= GAP_EDGE_COST;
        else if (series->spans[point].at_edge)
            cost *= STEP_EDGE_COST;
        if (cost < least) {
            least = cost;
            best = point;
        }
    }
    merge(series, best);
}

static int make_room(struct series *series)
{
    uint32_t room = series->room ? 2 * series->room : 4;
    struct series_span *spans = reallocarray(series->spans, room, sizeof *spans);

    if (!spans)
        return -1;
    series->spans = spans;
    for (size_t t = 0; t < series->ntracks; t++) {
        struct series_point *points = reallocarray(series->tracks[t].points, room, sizeof *points);

        if (!points)
            return -1;
        series->tracks[t].points = points;
    }
    series->room = room;
    return 0;
}

int series_append(struct series *series, int64_t end_ms, bool at_edge)
{
    int64_t start_ms = series_length_ms(series);

    if (end_ms > SERIES_MAX_MS)
        return -1;
    if (series->npoints == SERIES_MAX_POINTS)
        merge_cheapest(series);
    else if (series->npoints == series->room && make_room(series) < 0)
        return -1;
    for (size_t t = 0; t < series->ntracks; t++)
        series->tracks[t].points[series->npoints] = (struct series_point){0};
    series->spans[series->npoints++] =
        (struct series_span){end_ms > start_ms ? end_ms : start_ms + 1, at_edge};
    return 0;
}

static struct series_track *add_track(struct series *series, enum quantity quantity,
                                      const char *device)
{
    struct series_track track = {.quantity = quantity}, *tracks;

    if (series->ntracks == SERIES_MAX_TRACKS || (device && !(track.device = intern(device))) ||
        !(tracks = reallocarray(series->tracks, series->ntracks + 1, sizeof *tracks)))
        return NULL;
    series->tracks = tracks;
    if (!(track.points = calloc(series->room, sizeof *track.points)))
        return NULL;
    tracks[series->ntracks] = track;
    return &tracks[series->ntracks++];
}

int series_put(struct series *series, enum quantity quantity, const char *device, double amount,
               double counted)
{
    struct series_track *track = (struct series_track *)series_find(series, quantity, device);
    struct series_point *point;

    if (series->npoints == 0 || !(amount >= 0 && amount <= AMOUNT_MAX) ||
        (!track && !(track = add_track(series, quantity, device))))
        return -1;
    point = &track->points[series->npoints - 1];
    point->counted = (float)fmin(1, fmax(0, counted));
    if (quantities[quantity].is_max) {
        point->amount = fmaxf(point->amount, (float)amount);
        track->total = fmax(track->total, amount);
    } else {
        point->amount += (float)amount;
        track->total += amount;
    }
    return 0;
}

void series_settle(struct series *series, int64_t least_ms)
{
    uint32_t last = series->npoints - 1;

    if (series->npoints < 2)
        return;
    bool is_short = point_ms(series, last) < least_ms;

    if (series->spans[last - 1].at_edge ? is_short && series->spans[last].at_edge
                                        : is_short || point_ms(series, last - 1) < least_ms)
        merge(series, last - 1);
}
