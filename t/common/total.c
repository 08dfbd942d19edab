/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of quantities, and the rules by which amounts add up. */
#include <math.h>
#include <stdio.h>

#include "common/total.h"
#include "t/unit.h"

static void every_row_has_a_number_and_a_name_of_its_own(void **state)
{
    /* Stored formats hold these numbers. */
    static const char *const permanent[] = {
        "cpu_time",        "memory_peak",      "instructions", "cycles",         "flops",
        "flops_dp",        "flops_sp",         "flops_scalar", "mem_bytes",      "mem_read_bytes",
        "mem_write_bytes", "mem_others_bytes", "energy",       "energy_package", "energy_dram",
        "energy_gpu",      "core_time",        "agent_time"};
    int rates = 0;

    for (int q = 0; q < NQUANTITIES; q++) {
        const struct quantity_info *row = &quantities[q];

        assert_in_range(row->number, 0, QUANTITY_NUMBERS - 1);
        assert_int_equal(quantity_with_number(row->number), q);
        assert_int_equal(quantity_find(row->name), q);
        assert_true(row->unit && row->help && !row->rate_name == !row->rate_label &&
                    !row->energy_domain == !row->energy_label);
        rates += quantity_has_rate(q);
    }
    for (unsigned number = 0; number < sizeof permanent / sizeof *permanent; number++)
        assert_string_equal(quantities[quantity_with_number(number)].name, permanent[number]);
    assert_in_range(rates, 1, 21); /* the table "live" has 3 bits for each, in one integer */
}

static struct amount sum_of(struct amount a, struct amount b, bool is_max)
{
    struct tally tally = {0};

    tally_add(&tally, &a, 3, is_max);
    tally_add(&tally, &b, 1, is_max);
    return tally_result(&tally);
}

static void a_lost_part_makes_the_sum_partial(void **state)
{
    struct amount sum = sum_of(amount_of(5, QUALITY_SCALED), amount_unavailable("why"), false);

    assert_true(sum.value == 5 && sum.coverage == 0.75);
    assert_int_equal(sum.quality, QUALITY_PARTIAL);
    assert_int_equal(sum.job_quality, QUALITY_PARTIAL);
    assert_string_equal(sum.reason, "why");
}

static void a_part_that_does_not_apply_takes_nothing_from_the_sum(void **state)
{
    struct amount none = amount_not_applicable("no GPU"), lost = amount_unavailable("why");
    struct amount sum = sum_of(none, amount_of(5, QUALITY_MEASURED), false);

    assert_true(sum.value == 5 && sum.coverage == 1 && sum.quality == QUALITY_MEASURED);
    assert_null(sum.reason);
    assert_true(sum_of(none, none, false).does_not_apply);
    assert_string_equal(sum_of(none, none, false).reason, "no GPU");
    assert_false(sum_of(none, lost, false).does_not_apply);
    assert_string_equal(sum_of(none, lost, false).reason, "why");
}

static void estimated_ranks_between_apportioned_and_partial_and_moves_no_number(void **state)
{
    struct amount estimate = amount_of(1, QUALITY_ESTIMATED);

    assert_int_equal(sum_of(estimate, amount_of(1, QUALITY_APPORTIONED), false).quality,
                     QUALITY_ESTIMATED);
    assert_int_equal(sum_of(estimate, amount_unavailable("why"), false).quality, QUALITY_PARTIAL);
    assert_true(quality_number(QUALITY_PARTIAL) == 3 && quality_number(QUALITY_UNAVAILABLE) == 4);
}

static void a_zero_from_a_small_part_does_not_stand_for_the_whole(void **state)
{
    struct amount zero = amount_of(0, QUALITY_MEASURED), unknown = amount_unavailable("why");

    assert_int_equal(sum_of(unknown, zero, false).quality, QUALITY_UNAVAILABLE);
    assert_string_equal(sum_of(unknown, zero, false).reason, "why");
    assert_int_equal(sum_of(zero, unknown, false).quality, QUALITY_PARTIAL);
}

static void a_sum_of_nothing_known_is_not_zero(void **state)
{
    struct amount sum = sum_of(amount_unavailable("first"), amount_unavailable("second"), false);

    assert_int_equal(sum.quality, QUALITY_UNAVAILABLE);
    assert_string_equal(sum.reason, "first");
    assert_int_equal(tally_result(&(struct tally){0}).quality, QUALITY_UNAVAILABLE);
    assert_int_equal(amount_of(-1, QUALITY_MEASURED).quality, QUALITY_UNAVAILABLE);
    assert_int_equal(amount_of(NAN, QUALITY_MEASURED).quality, QUALITY_UNAVAILABLE);
}

static void shares_within_a_job_stay_measured_for_the_job(void **state)
{
    struct amount meter = amount_of(4, QUALITY_MEASURED);
    struct amount share = amount_share(&meter, 2, false, true), sum = sum_of(share, share, false);

    assert_true(sum.value == 4);
    assert_int_equal(sum.quality, QUALITY_APPORTIONED);
    assert_int_equal(sum.job_quality, QUALITY_MEASURED);
    assert_true(sum_of(share, amount_of(3, QUALITY_MEASURED), true).value == 3);
}

static void add_interval(struct tally *tally, struct amount amount, double seconds)
{
    tally_add_interval(tally, &amount, seconds, false);
}

static void a_counter_may_miss_a_moment_and_says_mainly_why_it_missed_more(void **state)
{
    struct tally tally = {0};

    add_interval(&tally, amount_unavailable("a moment"), 0.001);
    assert_int_equal(tally_result(&tally).quality, QUALITY_UNAVAILABLE);
    add_interval(&tally, amount_of(5, QUALITY_MEASURED), 30);
    assert_int_equal(tally_result(&tally).quality, QUALITY_MEASURED);
    add_interval(&tally, amount_unavailable("a long time"), 10);
    add_interval(&tally, amount_unavailable("a moment"), 0.001);
    struct amount amount = tally_result(&tally);

    assert_int_equal(amount.quality, QUALITY_PARTIAL);
    assert_string_equal(amount.reason, "a long time");
    assert_true(amount.value == 5 && amount.coverage > 0.749 && amount.coverage < 0.751);
}

/* The energy of two nodes, of which the first has 100 J of package, 10 of memory and 50 of GPU. */
static struct amounts two_nodes(struct amount dram, struct amount gpu)
{
    struct amounts node, result;
    struct total total;

    total_init(&total, BIT(Q_ENERGY));
    amounts_init(&node, "not counted");
    node.of[Q_ENERGY_PACKAGE] = amount_of(100, QUALITY_MEASURED);
    node.of[Q_ENERGY_DRAM] = amount_of(10, QUALITY_MEASURED);
    node.of[Q_ENERGY_GPU] = amount_of(50, QUALITY_MEASURED);
    total_add(&total, &node, 1);
    node.of[Q_ENERGY_DRAM] = dram;
    node.of[Q_ENERGY_GPU] = gpu;
    total_add(&total, &node, 1);
    total_result(&total, &result);
    return result;
}

static void energy_is_as_whole_as_its_domains(void **state)
{
    struct amount no_gpu = amount_not_applicable("no GPU");
    struct amounts job = two_nodes(amount_of(10, QUALITY_MEASURED), no_gpu);

    assert_true(job.of[Q_ENERGY].value == 270 && job.of[Q_ENERGY].quality == QUALITY_MEASURED);
    assert_int_equal(job.of[Q_ENERGY_GPU].quality, QUALITY_MEASURED);
    job = two_nodes(amount_unavailable("EIO"), no_gpu);
    assert_true(job.of[Q_ENERGY].value == 260 && job.of[Q_ENERGY].quality == QUALITY_PARTIAL);
    assert_string_equal(job.of[Q_ENERGY].reason, "EIO");
    /* Half of the DRAM's 20 J is missing, which is not a sixth of the energy. */
    assert_true(fabs(job.of[Q_ENERGY].value / job.of[Q_ENERGY].coverage - 270) < 1e-9);
}

static void equal_texts_are_kept_once_and_as_ascii(void **state)
{
    char text[2 * INTERN_SIZE];

    snprintf(text, sizeof text, "%0*d", 2 * INTERN_SIZE - 1, 0);
    assert_ptr_equal(intern(text), intern(text + 1));
    assert_ptr_not_equal(intern("a"), intern("b"));
    assert_string_equal(intern("cut in \xc3\n"), "cut in ??");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_has_a_number_and_a_name_of_its_own),
        cmocka_unit_test(a_lost_part_makes_the_sum_partial),
        cmocka_unit_test(a_part_that_does_not_apply_takes_nothing_from_the_sum),
        cmocka_unit_test(estimated_ranks_between_apportioned_and_partial_and_moves_no_number),
        cmocka_unit_test(a_zero_from_a_small_part_does_not_stand_for_the_whole),
        cmocka_unit_test(a_sum_of_nothing_known_is_not_zero),
        cmocka_unit_test(shares_within_a_job_stay_measured_for_the_job),
        cmocka_unit_test(a_counter_may_miss_a_moment_and_says_mainly_why_it_missed_more),
        cmocka_unit_test(energy_is_as_whole_as_its_domains),
        cmocka_unit_test(equal_texts_are_kept_once_and_as_ascii),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
