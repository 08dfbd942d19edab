/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/series_sheet.h"

#include <math.h>

#include "report/render/emit.h"

#define NCOLUMNS 9

static const char *const names[NCOLUMNS] = {"node", "device", "quantity", "unit",   "start",
                                            "end",  "amount", "rate",     "counted"};

struct writer {
    const struct layout *layout;
    struct emitter json;
};

/* The texts fill the first columns, and the numbers the rest. */
static void put_point(struct writer *writer, const char *const *texts, size_t ntexts,
                      const double *numbers)
{
    static const struct layout csv = {.csv = true};
    struct emitter *json = &writer->json;

    if (writer->layout->json) {
        emit_break(json);
        emit_open(json, NULL, '{');
    }
    for (size_t i = 0; i < NCOLUMNS; i++) {
        if (!writer->layout->json)
            put_delimited(json->out, &csv,
                          i < ntexts ? texts[i] : format_field(SCRATCH, numbers[i - ntexts]),
                          i + 1 == NCOLUMNS);
        else if (i < ntexts)
            emit_text(json, names[i], texts[i]);
        else
            emit_number(json, names[i], numbers[i - ntexts]);
    }
    if (writer->layout->json)
        emit_close(json, '}');
    else
        fputc('\n', json->out);
}

static void put_series(const char *node, const struct series *series, int64_t start_ms, void *arg)
{
    for (uint32_t i = 0; i < series->npoints; i++) {
        int64_t from_ms = start_ms + series_start_ms(series, i);
        int64_t to_ms = start_ms + series->spans[i].end_ms;

        for (size_t t = 0; t < series->ntracks; t++) {
            const struct series_track *track = &series->tracks[t];
            const struct quantity_info *info = &quantities[track->quantity];
            struct series_point point = track->points[i];
            double amount = point.counted > 0 ? point.amount : NAN;
            double seconds = (double)(to_ms - from_ms) / 1000 * point.counted;

            put_point(
                arg,
                (const char *[]){node, track->device ? track->device : "", info->name, info->unit},
                4,
                (double[]){(double)from_ms / 1000, (double)to_ms / 1000, amount,
                           info->is_max ? NAN : amount / seconds, point.counted});
        }
    }
}

int series_write(FILE *out, const struct layout *layout, const struct profile *profile,
                 struct error *error)
{
    struct writer writer = {layout, {.out = out}};

    if (layout->json) {
        emit_open(&writer.json, NULL, '{');
        emit_text(&writer.json, "id", profile->id);
        emit_open(&writer.json, "series", '[');
    } else {
        put_point(&writer, names, NCOLUMNS, NULL);
    }
    if (profile_each_series(profile, put_series, &writer, error) < 0)
        return -1;
    if (layout->json) {
        emit_close(&writer.json, ']');
        emit_end(&writer.json);
    }
    return 0;
}
