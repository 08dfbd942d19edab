/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/delivery/peaks.h"

#include "common/file.h"

static const char *const peak_names[] = {"peak_flops_dp", "peak_flops_sp", "peak_bandwidth"};
#define NPEAKS (sizeof peak_names / sizeof *peak_names)

static bool are_for(const json_t *peaks, const json_t *hardware)
{
    for (size_t i = 0; i < NPEAKS; i++)
        if (!(json_number_value(json_object_get(peaks, peak_names[i])) > 0))
            return false;
    return json_equal(json_object_get(peaks, "cpu"), json_object_get(hardware, "cpu")) &&
           json_equal(json_object_get(peaks, "cores"), json_object_get(hardware, "cores"));
}

void peaks_apply(json_t *report, const char *state_dir)
{
    json_t *hardware = json_object_get(report, "hardware"), *peaks;
    char text[2048];

    if (file_read(text, sizeof(text), "%s/peaks.json", state_dir) < 0)
        return;
    if (are_for(peaks = json_loads(text, 0, NULL), hardware)) {
        for (size_t i = 0; i < NPEAKS; i++)
            json_object_set(hardware, peak_names[i], json_object_get(peaks, peak_names[i]));
        json_object_set_new(hardware, "peaks_measured", json_true());
    }
    json_decref(peaks);
}
