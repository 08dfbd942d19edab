/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A packed series of any format. One that unpacks must have sound points, and survive packing. */
#include <math.h>

#include "common/series_pack.h"

static void check(bool holds)
{
    if (!holds)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct series series = {0}, again = {0};
    struct buffer packed = {0};

    if (series_unpack(&series, (struct bytes){data, size}) == 0) {
        series_pack(&series, &packed);
        check(series_unpack(&again, (struct bytes){packed.data, packed.size}) == 0);
        check(again.ntracks == series.ntracks &&
              series_length_ms(&again) == series_length_ms(&series));
    }
    for (size_t t = 0; t < again.ntracks; t++) {
        check(again.tracks[t].total == series.tracks[t].total);
        for (uint32_t i = 0; i < again.npoints; i++) {
            const struct series_point *point = &series.tracks[t].points[i];

            check(isfinite(point->amount) && point->amount >= 0 && point->counted <= 1);
        }
    }
    free(packed.data);
    series_release(&series);
    series_release(&again);
    return 0;
}
