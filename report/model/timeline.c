/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/timeline.h"

#include <math.h>
#include <string.h>

#include "report/model/metrics.h"

/* With more than this share of its nodes' time missing, a bin would show a false dip. */
#define MOST_MISSING 0.02

#define NOTABLE_BYTES 1e6 /* a second */

/* The table calls these details, since most jobs have none. */
#define DRAWN_OF_GPUS                                                                              \
    (BIT(Q_GPU_BUSY_TIME) | BIT(Q_GPU_MEMORY_PEAK) | BIT(Q_GPU_MEM_BYTES) | BIT(Q_GPU_FLOPS))

size_t timeline_quantities(enum quantity drawn[NQUANTITIES])
{
    const bit_set sets[] = {standard_quantities(), DRAWN_OF_GPUS,
                            further_quantities() | TIMELINE_DETAILS};
    size_t count = 0;
    for (size_t i = 0; i < sizeof(sets) / sizeof(*sets); i++)
        for (bit_set left = sets[i] & quantities_with_rates(); left; left &= left - 1)
            drawn[count++] = first_bit(left);
    return count;
}

char *timeline_format(char out[FORMAT_SIZE], enum quantity quantity, double rate)
{
    const char *unit = quantities[quantity].unit;
    if (quantities[quantity].is_max)
        return format_value(out, rate, strcmp(unit, "B") == 0 ? FORM_MEMORY : FORM_SI, unit);
    if (strcmp(unit, "s") == 0)
        return format_fixed(out, rate, rate >= 99.95 ? 0 : rate >= 0.095 || rate == 0 ? 1 : 3);
    return format_si(out, rate,
                     strcmp(unit, "J") == 0 ? "W"
                                            : format_append(SCRATCH, FORMAT_SIZE, "%s/s", unit));
}

static int64_t even_edge_ms(const struct timeline *timeline, size_t edge)
{
    int64_t length_ms = timeline->edges_ms[timeline->nbins] - timeline->edges_ms[0];
    return timeline->edges_ms[0] + length_ms * (int64_t)edge / (int64_t)timeline->nbins;
}

void timeline_init(struct timeline *timeline, size_t nbins, int64_t start_ms, int64_t end_ms)
{
    timeline->nbins = nbins;
    timeline->origin_ms = timeline->edges_ms[0] = start_ms;
    timeline->edges_ms[nbins] =
        end_ms - start_ms > (int64_t)nbins ? end_ms : start_ms + (int64_t)nbins;
    for (size_t edge = 1; edge < nbins; edge++)
        timeline->edges_ms[edge] = even_edge_ms(timeline, edge);
}

/* An edge moves once and by under half a bin, so the bins stay in order and none gets thin. */
void timeline_add_edge(struct timeline *timeline, int64_t time_ms)
{
    int64_t *edges = timeline->edges_ms;
    double bin_ms = (double)(edges[timeline->nbins] - edges[0]) / (double)timeline->nbins;
    double nearest = round((double)(time_ms - edges[0]) / bin_ms);
    size_t edge = nearest > 0 && nearest < (double)timeline->nbins ? (size_t)nearest : 0;

    if (edge > 0 && edges[edge] == even_edge_ms(timeline, edge) &&
        (double)(time_ms - edges[edge - 1]) > bin_ms / 4 &&
        (double)(edges[edge + 1] - time_ms) > bin_ms / 4)
        edges[edge] = time_ms;
}

static double overlap_ms(const struct timeline *timeline, size_t bin, int64_t from, int64_t to)
{
    from = from > timeline->edges_ms[bin] ? from : timeline->edges_ms[bin];
    to = to < timeline->edges_ms[bin + 1] ? to : timeline->edges_ms[bin + 1];
    return to > from ? (double)(to - from) : 0;
}

/* What a point of a series and a bin have in common. */
struct part {
    uint32_t point, bin;
    double ms, share; /* of the point */
};

static size_t find_parts(const struct timeline *timeline, const struct series *series,
                         int64_t start_ms, struct part *parts)
{
    size_t count = 0;
    for (uint32_t point = 0, bin = 0; point < series->npoints && bin < timeline->nbins;) {
        int64_t from = start_ms + series_start_ms(series, point),
                to = start_ms + series->spans[point].end_ms;
        double ms = overlap_ms(timeline, bin, from, to);
        if (ms > 0)
            parts[count++] = (struct part){point, bin, ms, ms / (double)(to - from)};
        if (timeline->edges_ms[bin + 1] > to)
            point++;
        else
            bin++;
    }
    return count;
}

static bool is_of_device(const struct series_track *track, const char *device)
{
    return track->device && device ? strcmp(track->device, device) == 0 : track->device == device;
}

static void add_levels(struct track *track, const struct series_point *points,
                       const struct part *part, const struct part *end)
{
    for (; part < end; part++) {
        double level = points[part->point].amount, *highest = &track->amounts[part->bin];

        track->counted_ms[part->bin] += part->ms * points[part->point].counted;
        *highest = level > *highest ? level : *highest;
    }
}

static void add_amounts(struct track *track, const struct series_point *points,
                        const struct part *part, const struct part *end)
{
    for (; part < end; part++) {
        track->counted_ms[part->bin] += part->ms * points[part->point].counted;
        track->amounts[part->bin] += part->share * points[part->point].amount;
    }
}

void timeline_add(struct timeline *timeline, const struct series *series, int64_t start_ms)
{
    struct part parts[SERIES_MAX_POINTS + TIMELINE_MAX_BINS];
    const struct part *end = parts + find_parts(timeline, series, start_ms, parts);

    timeline->nseries++;
    for (const struct part *part = parts; part < end; part++)
        timeline->node_ms[part->bin] += part->ms;
    for (size_t t = 0; t < series->ntracks; t++) {
        const struct series_track *from = &series->tracks[t];
        /* A GPU's energy is all the energy that it has. */
        enum quantity quantity =
            from->device && from->quantity == Q_ENERGY_GPU ? Q_ENERGY : from->quantity;
        struct track *track = &timeline->tracks[quantity];

        if (!is_of_device(from, timeline->device))
            continue;
        timeline->node_tracks |= BIT(quantity);
        if (quantities[quantity].is_max)
            add_levels(track, from->points, parts, end);
        else
            add_amounts(track, from->points, parts, end);
    }
}

void timeline_end_node(struct timeline *timeline, int64_t unknown_ms)
{
    for (size_t bin = 0; bin < timeline->nbins; bin++)
        if (timeline->node_ms[bin] > timeline->covered_ms[bin])
            timeline->covered_ms[bin] = timeline->node_ms[bin];
    for (size_t bin = timeline->nbins; bin > 0 && timeline->edges_ms[bin] > unknown_ms; bin--)
        timeline->node_ms[bin - 1] += overlap_ms(timeline, bin - 1, unknown_ms, INT64_MAX);
    for (; timeline->node_tracks; timeline->node_tracks &= timeline->node_tracks - 1) {
        struct track *track = &timeline->tracks[first_bit(timeline->node_tracks)];
        track->nnodes++;
        /* A fixed count lets the compiler add several at once. Unused bins stay 0. */
        for (size_t bin = 0; bin < TIMELINE_MAX_BINS; bin++)
            track->expected_ms[bin] += timeline->node_ms[bin];
    }
    memset(timeline->node_ms, 0, timeline->nbins * sizeof(double));
}

double timeline_read(const struct timeline *timeline, enum quantity quantity, double *rates)
{
    const struct track *track = &timeline->tracks[quantity];
    double highest = NAN;
    for (size_t bin = 0; bin < timeline->nbins; bin++) {
        double counted_ms = track->counted_ms[bin];
        if (counted_ms == 0 || counted_ms < (1 - MOST_MISSING) * track->expected_ms[bin])
            rates[bin] = NAN;
        else if (quantities[quantity].is_max)
            rates[bin] = track->amounts[bin];
        else
            rates[bin] = 1000 * track->amounts[bin] / timeline->covered_ms[bin];
        highest = fmax(highest, rates[bin]);
    }
    return highest;
}

bool timeline_shows(const struct timeline *timeline, enum quantity quantity)
{
    double rates[TIMELINE_MAX_BINS];

    if (!(TIMELINE_DETAILS & BIT(quantity)))
        return timeline->tracks[quantity].nnodes > 0;
    return timeline_read(timeline, quantity, rates) >= NOTABLE_BYTES;
}
