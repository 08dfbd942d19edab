/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Time series through merging and packing. */
#include <math.h>

#include "common/series_pack.h"
#include "t/unit.h"

static struct series repacked(const struct series *series)
{
    struct packed_series sent = {{"c", "n1", 42, 1000, 1767225600000}}, received;
    struct series copy = {0};
    json_t *json;

    series_pack(series, &sent.packed);
    json = series_to_json(&sent);
    assert_int_equal(series_from_json(&received, json, NULL), 0);
    assert_int_equal(
        series_unpack(&copy, (struct bytes){received.packed.data, received.packed.size}), 0);
    json_decref(json);
    free(sent.packed.data);
    free(received.packed.data);
    return copy;
}

static void any_series_keeps_its_totals_times_and_gaps(void **state)
{
    unsigned short seed[3] = {1, 2, 3};

    for (int round = 0; round < 200; round++) {
        double sum = 0, highest = 0, counted_ms = 0, copied = 0, copied_ms = 0;
        struct series series = {0}, copy;

        for (long n = 1 + nrand48(seed) % 700; n > 0; n--) {
            int64_t ms = 1 + nrand48(seed) % 5 * (nrand48(seed) % 20000);
            double amount = exp(30 * erand48(seed));

            assert_int_equal(
                series_append(&series, series_length_ms(&series) + ms, nrand48(seed) % 9 == 0), 0);
            series_put(&series, Q_MEMORY_PEAK, NULL, amount, 1);
            highest = fmax(highest, amount);
            if (sum == 0 || nrand48(seed) % 9) {
                series_put(&series, Q_ENERGY_GPU, "3", amount, 1);
                sum += amount;
                counted_ms += (double)ms;
            }
            series_settle(&series, 1000);
        }
        copy = repacked(&series);
        const struct series_track *track = series_find(&copy, Q_ENERGY_GPU, "3");

        assert_in_range(copy.npoints, 1, SERIES_MAX_POINTS);
        assert_null(series_find(&copy, Q_ENERGY_GPU, NULL));
        assert_true(track->total == sum &&
                    series_find(&copy, Q_MEMORY_PEAK, NULL)->total == highest);
        for (uint32_t i = 0; i < copy.npoints; i++) {
            assert_int_equal(copy.spans[i].end_ms, series.spans[i].end_ms);
            assert_int_equal(copy.spans[i].at_edge, series.spans[i].at_edge);
            copied += track->points[i].amount;
            copied_ms += track->points[i].counted *
                         (double)(copy.spans[i].end_ms - series_start_ms(&copy, i));
        }
        assert_true(fabs(copied - sum) <= 1e-6 * sum);
        assert_true(fabs(copied_ms - counted_ms) <= 0.002 * (double)series_length_ms(&copy));
        series_release(&series);
        series_release(&copy);
    }
}

static void a_long_series_keeps_a_steps_edge_and_a_gap(void **state)
{
    struct series series = {0}, copy;

    for (int64_t i = 1; i <= 8640; i++) {
        series_append(&series, i * 10000, i == 1001);
        if (i <= 5003 || i > 5009)
            series_put(&series, Q_FLOPS, NULL, i <= 1001 ? 0 : 1e12, 1);
        series_settle(&series, 1000);
    }
    copy = repacked(&series);
    for (uint32_t i = 0; i < copy.npoints; i++) {
        struct series_point point = copy.tracks[0].points[i];
        int64_t from = series_start_ms(&copy, i), until = copy.spans[i].end_ms;
        bool in_gap = from >= 50030000 && until <= 50090000;

        assert_true(point.counted == !in_gap);
        assert_true(fabs(point.amount / (double)(until - from) -
                         (in_gap || until <= 10010000 ? 0 : 1e8)) < 1e5);
        assert_in_range(until - from, 1, 3 * 86400000 / SERIES_MAX_POINTS);
    }
    series_release(&series);
    series_release(&copy);
}

static void any_level_follows_any_other_and_a_steady_track_is_short(void **state)
{
    unsigned short seed[3] = {4, 5, 6};

    for (long spread = 1; spread <= 4096; spread *= 2) {
        struct series series = {0}, copy;
        struct buffer packed = {0};

        for (int i = 0; i < SERIES_MAX_POINTS - 3; i++) {
            long level = 4095 - (i == 7 ? 0 : nrand48(seed) % spread);

            series_append(&series, 1000 * (i + 1), false);
            series_put(&series, Q_FLOPS, NULL, (double)(level * level), 1);
        }
        copy = repacked(&series);
        for (uint32_t i = 0; i < series.npoints; i++)
            assert_int_equal(lround(sqrt(copy.tracks[0].points[i].amount)),
                             lround(sqrt(series.tracks[0].points[i].amount)));
        series_pack(&series, &packed);
        assert_in_range(packed.size, 1, 190 + 16 * fmin(12, 1 + log2((double)spread)));
        free(packed.data);
        series_release(&series);
        series_release(&copy);
    }
}

static void a_later_releases_tracks_and_sections_cost_none_of_the_rest(void **state)
{
    struct series series = {0}, copy = {0};
    struct buffer packed = {0};

    series_append(&series, 1000, false);
    series_put(&series, Q_FLOPS, NULL, 7, 1);
    series_pack(&series, &packed);
    put_integer(&packed, 2);
    put_sized(&packed, (struct bytes){(const unsigned char *)"\x7e anything", 10});
    put_integer(&packed, 99);
    put_sized(&packed, (struct bytes){(const unsigned char *)"news", 4});
    assert_int_equal(series_unpack(&copy, (struct bytes){packed.data, packed.size}), 0);
    assert_true(copy.ntracks == 1 && copy.tracks[0].points[0].amount == 7);
    series_release(&copy);
    assert_int_equal(series_unpack(&copy, (struct bytes){packed.data, packed.size - 1}), -1);
    series_release(&copy);
    series_release(&series);
    free(packed.data);
}

/* Points of 1 s over 2.5 s: 8 CPU seconds as 1 : 3 with the last point missing, and no other track.
 */
static void format_1_is_read(void **state)
{
    struct series series = {0};
    struct buffer packed = {0};

    put_unsigned(&packed, 1000, 4);
    put_unsigned(&packed, 3, 4);
    put_unsigned(&packed, 2500, 8);
    put_real(&packed, 8);
    put_unsigned(&packed, 0xffff00030001, 6);
    for (int track = 1; track < 6; track++)
        put_real(&packed, NAN);
    assert_int_equal(series_unpack(&series, (struct bytes){packed.data, packed.size}), 0);
    assert_true(series.ntracks == 1 && series.tracks[0].quantity == Q_CPU_TIME);
    assert_true(series.spans[1].end_ms == 2000 && series_length_ms(&series) == 2500);
    assert_true(series.tracks[0].points[0].amount == 2 && series.tracks[0].points[1].amount == 6);
    assert_true(series.tracks[0].points[1].counted == 1 && series.tracks[0].points[2].counted == 0);
    series_release(&series);
    free(packed.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_series_keeps_its_totals_times_and_gaps),
        cmocka_unit_test(a_long_series_keeps_a_steps_edge_and_a_gap),
        cmocka_unit_test(any_level_follows_any_other_and_a_steady_track_is_short),
        cmocka_unit_test(a_later_releases_tracks_and_sections_cost_none_of_the_rest),
        cmocka_unit_test(format_1_is_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
