/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's books, from steps arriving to what their records say. */
#include "t/agent/books_fixture.h"

#include <stdio.h>
#include <string.h>

#include "agent/attribute/by_step.h"

static void a_numbered_step_outranks_the_batch_step_and_that_the_extern_step(void **state)
{
    fake_start(&a, 1, STEP_EXTERN, "0-3");
    set_busy(0, 7, true);
    fake_pass(1);
    fake_start(&b, 1, STEP_BATCH, "0-3");
    fake_pass(2);
    fake_start(&c, 1, 0, "0");
    fake_pass(4);
    fake_end(&c);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 8 * FAKE_FLOPS, "measured");
    assert_amount(fake_step_amount(&b, Q_FLOPS), (16 + 24) * FAKE_FLOPS, "measured");
    assert_amount(fake_step_amount(&c, Q_FLOPS), 8 * FAKE_FLOPS, "measured");
    assert_amount(fake_step_amount(&c, Q_ENERGY), 4 * (5 + 6), "apportioned");
    assert_amount(fake_job_amount(&a, Q_ENERGY), 7 * (20 + 24), "measured");
    assert_amount(fake_job_amount(&a, Q_CORE_TIME), 7 * 4, "measured");
    assert_amount(fake_job_amount(&a, Q_MEM_OTHERS_BYTES), 0, "measured");
}

static void a_cpu_is_programmed_only_while_a_job_holds_it(void **state)
{
    fake_start(&a, 1, 0, "1");
    assert_true(fake.programmed[2] && fake.programmed[3] && !fake.programmed[4]);
    fake_end(&a);
    assert_false(fake.programmed[2]);
}

static void a_job_sees_the_others_traffic_on_its_own_sockets_only(void **state)
{
    fake_start(&a, 1, 0, "0");
    fake_start(&b, 2, 0, "1-5");
    set_busy(0, 11, true);
    fake_pass(10);
    assert_amount(fake_step_amount(&a, Q_MEM_BYTES), 2 * 15e9, "apportioned");
    assert_amount(fake_step_amount(&a, Q_MEM_OTHERS_BYTES), 6 * 15e9, "apportioned");
}

static void traffic_that_a_job_causes_on_another_socket_is_its_own(void **state)
{
    fake_start(&a, 1, 0, "0");
    fake_start(&b, 2, 0, "4-7");
    set_busy(0, 0, true);
    set_busy(8, 8, true);
    fake.remote[0] = 0.8;
    fake_pass(10);
    assert_amount(fake_step_amount(&a, Q_MEM_BYTES), 15e9, "apportioned");
    assert_amount(fake_step_amount(&b, Q_MEM_BYTES), 15e9, "apportioned");
}

static void steps_on_one_cpu_share_its_counts_which_stay_measured_for_their_job(void **state)
{
    fake_start(&a, 1, 0, "0");
    fake_start(&b, 1, 1, "0");
    set_busy(0, 1, true);
    fake_pass(1);
    assert_amount(fake_step_amount(&a, Q_FLOPS), FAKE_FLOPS, "estimated");
    assert_amount(fake_job_amount(&a, Q_FLOPS), 2 * FAKE_FLOPS, "measured");
    fake_start(&c, 2, STEP_BATCH, "0");
    fake_pass(3);
    assert_amount(fake_job_amount(&a, Q_FLOPS), 6 * FAKE_FLOPS, "estimated");
}

static void a_meter_that_stops_also_loses_the_interval_in_which_it_did(void **state)
{
    fake_start(&a, 1, STEP_BATCH, "0-3");
    fake_pass(6);
    assert_amount(fake_step_amount(&a, Q_ENERGY), 4 * 5 * 6, "measured");
    fake_pass(1);
    fake.has_stuck_meter = true;
    fake_pass(2.8);
    fake_step_amount(&a, Q_ENERGY);
    fake_pass(0.2);
    assert_amount(fake_step_amount(&a, Q_ENERGY), 4 * 5 * 6, "partial");
    assert_float_equal(fake_step_amount(&a, Q_ENERGY_PACKAGE).coverage, 0.6, 1e-6);

    /* Nor is it known when it moved again. */
    fake_pass(1);
    fake.has_stuck_meter = false;
    fake_pass(1);
    fake_step_amount(&a, Q_ENERGY);
    fake_pass(8);
    assert_amount(fake_step_amount(&a, Q_ENERGY), 4 * 5 * 14, "partial");
    assert_float_equal(fake_step_amount(&a, Q_ENERGY_PACKAGE).coverage, 0.7, 1e-6);
}

static void a_core_that_another_job_holds_too_counts_in_full_in_the_coverage(void **state)
{
    struct request first = {0}, second = {0};

    fake_start(&first, 1, 0, "0");
    for (int second_of_run = 0; second_of_run < 10; second_of_run++) {
        fake.has_stuck_meter = second_of_run >= 5;
        if (second_of_run == 5)
            fake_start(&second, 2, 0, "0");
        fake_pass(1);
        fake_step_amount(&first, Q_ENERGY_PACKAGE);
    }
    assert_near(fake_step_amount(&first, Q_ENERGY_PACKAGE).coverage, 0.4, 0.01);
}

static void a_record_tells_how_much_of_its_cores_went_to_other_jobs(void **state)
{
    struct step *first = fake_start(&a, 1, 0, "0"), *other;
    struct record record;

    fake_start(&b, 1, 1, "0");
    fake_pass(4);
    other = fake_start(&c, 2, 0, "0");
    fake_pass(6);
    assert_amount(fake_step_amount(&a, Q_CORE_TIME), 4 / 2.0 + 6 / 3.0, "measured");
    fill_record(fake.node, first, &record);
    assert_near(record.shared_time, 6 / 2.0 - 6 / 3.0, 1e-6);
    assert_near(other->shared_time, 6 - 6 / 3.0, 1e-6);
}

static void a_step_that_opts_out_frees_its_counters_and_keeps_its_energy(void **state)
{
    strcpy(b.options, "off");
    fake_start(&a, 1, STEP_EXTERN, "0-3");
    fake_start(&b, 1, STEP_BATCH, "0-3");
    fake_start(&c, 2, STEP_BATCH, "4");
    set_busy(0, 9, true);
    fake_pass(1);
    assert_true(!fake.programmed[0] && fake.programmed[8]);
    assert_amount(fake_job_amount(&b, Q_FLOPS), 0, "unavailable");
    assert_amount(fake_job_amount(&b, Q_ENERGY), 20 + 24, "measured");
    assert_amount(fake_job_amount(&c, Q_FLOPS), 2 * FAKE_FLOPS, "measured");
}

static void
a_neighbour_is_not_charged_for_a_step_that_opts_out_before_its_cpu_time_is_read(void **state)
{
    snprintf(a.options, sizeof a.options, "off");
    fake_start(&a, 1, 0, "0");
    fake_start(&b, 2, 0, "1");
    set_busy(0, 3, true);
    fake_pass(1);
    double bytes = fake_step_amount(&b, Q_MEM_BYTES).value;

    assert_near(bytes, fake.metered[METER_MEM] / 2, 0.05);
}

static void a_steps_own_group_gives_extras_and_its_batch_step_the_counters_back(void **state)
{
    struct record record;

    strcpy(b.options, "mem");
    fake_start(&a, 1, STEP_BATCH, "0");
    struct step *step = fake_start(&b, 1, 0, "0");

    set_busy(0, 0, true);
    fake_pass(1);
    fake_end(&b);
    fake_pass(2);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 2 * FAKE_FLOPS, "measured");
    fill_record(fake.node, step, &record);
    assert_string_equal(record.group, "MEM");
    assert_int_equal(record.amounts.of[Q_FLOPS].quality, QUALITY_UNAVAILABLE);
    assert_string_equal(record.amounts.extras[0].name, "l3_misses");
    assert_amount(record.amounts.extras[0].amount, FAKE_FLOPS, "measured");
}

static void a_job_that_writes_the_counters_gets_them_and_its_neighbour_stays_measured(void **state)
{
    fake_start(&a, 1, 0, "0-1");
    fake_start(&b, 2, 0, "2");
    set_busy(0, 5, true);
    fake_pass(1);
    attribute_all(fake.node, steady_seconds());
    fake_pass(1);
    yield_to_profiler(1, 0, fake.node);
    fake_pass(2);
    assert_true(!fake.programmed[0] && !fake.programmed[3] && fake.programmed[4]);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 4 * FAKE_FLOPS, "partial");
    assert_near(fake_step_amount(&a, Q_FLOPS).coverage, 0.25, 1e-6);
    assert_int_equal(fake_step_amount(&a, Q_ENERGY).quality, QUALITY_APPORTIONED);
    assert_amount(fake_step_amount(&b, Q_FLOPS), 8 * FAKE_FLOPS, "measured");
}

static void traffic_is_left_out_while_a_job_writes_msrs_and_counted_again_afterwards(void **state)
{
    fake_start(&a, 1, 0, "0");
    fake_start(&b, 2, 0, "1-3");
    fake_start(&c, 3, 0, "4-7");
    set_busy(2, 15, true);
    fake_pass(1);
    double per_second = fake_step_amount(&b, Q_MEM_BYTES).value;

    yield_to_profiler(0, 0, fake.node);
    fake.miscount[0] = 5;
    fake_pass(1);
    attribute_all(fake.node, steady_seconds());
    assert_true(fake.miscount[0] == 5); /* the job's own measurement is left alone */
    fake_pass(1);
    fake.miscount[0] = -1;
    fake_end(&a);
    fake_pass(1);
    attribute_all(fake.node, steady_seconds());
    fake_pass(1);
    assert_amount(fake_step_amount(&b, Q_MEM_BYTES), 2 * per_second, "partial");
    assert_near(fake_step_amount(&b, Q_MEM_BYTES).coverage, 0.4, 1e-6);
    assert_int_equal(fake_step_amount(&b, Q_ENERGY).quality, QUALITY_APPORTIONED);
    assert_amount(fake_step_amount(&c, Q_MEM_BYTES), 5 * 8 * 1.5e9, "measured");
}

static void msr_writes_on_a_free_cpu_cost_its_socket_one_interval(void **state)
{
    yield_to_profiler(0, 0, fake.node);
    fake.miscount[0] = -1;
    fake_pass(1);
    fake_start(&a, 1, 0, "0-3");
    set_busy(0, 7, true);
    fake_pass(1);
    assert_amount(fake_step_amount(&a, Q_MEM_BYTES), 8 * 1.5e9, "measured");
}

static void a_burst_of_steps_leaves_a_neighbours_cpus_alone(void **state)
{
    fake_start(&a, 1, 0, "1-7");
    fake.cpu_reads = 0;
    for (uint32_t i = 0; i < 40; i++) {
        fake_start(&b, 2, i, "0");
        fake_pass(0.002);
        fake_end(&b);
    }
    assert_int_equal(fake.cpu_reads, 40 * 2);
    assert_amount(fake_step_amount(&b, Q_ENERGY), 0.002 * 5, "apportioned");
}

static void a_start_that_is_served_late_leaves_a_marked_gap(void **state)
{
    a.deadline_ns = protocol_now_ns();
    fake_pass(1);
    fake_start(&a, 1, 0, "0");
    set_busy(0, 0, true);
    fake_pass(3);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 3 * FAKE_FLOPS, "partial");
    assert_near(fake_step_amount(&a, Q_FLOPS).coverage, 0.75, 1e-6);
}

/* The step may have been resumed at any time in the 0.5 s since the last look. */
static void a_count_is_withheld_while_a_late_look_leaves_its_coverage_in_doubt(void **state)
{
    a.deadline_ns = protocol_now_ns();
    fake_pass(2);
    struct step *step = fake_start(&a, 1, 0, "0");

    by_step_switch(step, steady_seconds());
    fake_pass(5);
    step->use.checked_at = steady_seconds();
    set_busy(0, 0, true);
    fake_pass(0.5);
    attribute_all(fake.node, steady_seconds());
    by_step_switch(step, steady_seconds());
    fake_pass(0.2);
    assert_int_equal(fake_step_amount(&a, Q_FLOPS).quality, QUALITY_UNAVAILABLE);
    fake_pass(7.8);
    assert_int_equal(fake_step_amount(&a, Q_FLOPS).quality, QUALITY_PARTIAL);
    assert_near(fake_step_amount(&a, Q_FLOPS).coverage, 0.8, 1e-6);
}

static void
more_cycles_than_a_steps_cpu_time_can_hold_are_those_of_one_that_seemed_suspended(void **state)
{
    struct step *stopped = fake_start(&a, 1, 0, "0");

    fake_start(&b, 2, 0, "0");
    by_step_switch(stopped, steady_seconds());
    set_busy(0, 0, true);
    fake_pass(2);
    b.cpu_time_us = 20000;
    step_stop(fake.node, first_step(fake.node->jobs), &b);
    assert_amount(fake_step_amount(&b, Q_FLOPS), 2 * FAKE_FLOPS, "estimated");
}

static void a_late_look_at_a_change_of_turns_makes_small_counts_estimates(void **state)
{
    struct step *first = fake_start(&a, 1, 0, "0"), *second = fake_start(&b, 2, 0, "0");

    by_step_switch(second, steady_seconds());
    fake_pass(5);
    first->use.checked_at = second->use.checked_at = steady_seconds();
    set_busy(0, 0, true);
    fake_pass(0.03);
    first->use.is_switching = second->use.is_switching = true;
    attribute_all(fake.node, steady_seconds());
    by_step_switch(first, steady_seconds());
    by_step_switch(second, steady_seconds());
    fake_pass(5);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 0.03 * FAKE_FLOPS, "estimated");
    assert_amount(fake_step_amount(&b, Q_FLOPS), 5 * FAKE_FLOPS, "apportioned");
}

static void an_end_that_is_served_late_takes_nothing_of_the_next_jobs_work(void **state)
{
    struct step *step = fake_start(&a, 1, 0, "0");

    set_busy(0, 0, true);
    fake_pass(10);
    attribute_all(fake.node, steady_seconds());
    a.elapsed_ns = 10000000000;
    a.deadline_ns = protocol_now_ns() + 150000000;
    fake_pass(5);
    fake_end(&a);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 10 * FAKE_FLOPS, "partial");
    assert_near(step->elapsed, 10, 1e-6);
}

static void reconfigure(bool enabled)
{
    struct error error;

    fake.config.agent_enabled = enabled;
    assert_int_equal(node_reconfigure(fake.node, &fake.config, &error), 0);
}

static void a_reload_loses_nothing_and_the_off_switch_frees_every_counter(void **state)
{
    fake_start(&a, 1, 0, "0");
    set_busy(0, 0, true);
    fake_pass(1);
    reconfigure(true);
    fake_pass(1);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 2 * FAKE_FLOPS, "measured");
    reconfigure(false);
    assert_true(fake_start(&b, 2, 0, "1")->is_unrecorded);
    assert_false(fake.programmed[0] || fake.programmed[2]);
    fake_pass(5);
    reconfigure(true);
    fake_pass(3);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 5 * FAKE_FLOPS, "partial");
    assert_near(fake_step_amount(&a, Q_FLOPS).coverage, 0.5, 1e-6);
}

static void an_extern_step_on_the_wrong_cpus_is_moved_to_those_of_its_job(void **state)
{
    fake_start(&a, 1, STEP_EXTERN, "0");
    fake_start(&b, 1, STEP_BATCH, "2");
    assert_false(fake.programmed[0]);
    fake_end(&b);
    assert_true(fake.programmed[4]);
}

static void a_requeued_job_starts_afresh(void **state)
{
    struct job *first = fake_start(&a, 1, 0, "0")->job;

    fake_end(&a);
    fake_pass(1);
    assert_ptr_equal(fake_start(&b, 1, 1, "0")->job, first);
    fake_end(&b);
    fake_pass(1);
    assert_ptr_not_equal(fake_start(&c, 1, 0, "0")->job, first);
}

static void sample_for(int seconds)
{
    for (int i = 0; i < seconds; i += 10) {
        fake_pass(10);
        attribute_all(fake.node, steady_seconds());
    }
}

static void work_on_cpus_that_no_step_holds_is_not_charged_to_the_neighbours(void **state)
{
    set_busy(2, 7, true);
    sample_for(20);
    fake_start(&a, 1, 0, "0");
    set_busy(0, 1, true);
    sample_for(100);
    assert_near(fake_step_amount(&a, Q_ENERGY).value, 100 * (5 + 6), 0.1);
    assert_near(fake_step_amount(&a, Q_MEM_BYTES).value, 100 * 2 * 1.5e9, 0.1);
}

static void a_step_on_cores_that_the_node_lacks_has_no_counts(void **state)
{
    fake_start(&a, 1, 0, "20-23");
    fake_pass(1);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 0, "unavailable");
    assert_amount(fake_step_amount(&a, Q_ENERGY), 0, "unavailable");
}

static void what_a_changed_group_counts_anew_is_partial(void **state)
{
    strcpy(a.options, "mem");
    fake_start(&a, 1, 0, "0");
    set_busy(0, 0, true);
    fake_pass(3);
    fake.groups_swapped = true;
    reconfigure(true);
    fake_pass(1);
    assert_amount(fake_step_amount(&a, Q_FLOPS), FAKE_FLOPS, "partial");
    assert_near(fake_step_amount(&a, Q_FLOPS).coverage, 0.25, 1e-6);
    assert_amount(fake_step_amount(&a, Q_CYCLES), 8e9, "measured");
}

static void groups_that_jobs_once_asked_for_keep_no_later_job_from_its_own(void **state)
{
    strcpy(a.options, "mem");
    const struct step *first = fake_start(&a, 1, 0, "1");

    for (uint32_t i = 0; i < 200; i++) {
        snprintf(b.options, sizeof(b.options), "#%u", i);
        struct step *step = fake_start(&b, 2, i, "0");

        assert_string_equal(step->plan->groups, b.options);
        fake_end(&b);
        step_destroy(fake.node->jobs, step);
    }
    assert_string_equal(first->plan->groups, "MEM");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_numbered_step_outranks_the_batch_step_and_that_the_extern_step),
        FAKE_TEST(a_cpu_is_programmed_only_while_a_job_holds_it),
        FAKE_TEST(a_job_sees_the_others_traffic_on_its_own_sockets_only),
        FAKE_TEST(traffic_that_a_job_causes_on_another_socket_is_its_own),
        FAKE_TEST(steps_on_one_cpu_share_its_counts_which_stay_measured_for_their_job),
        FAKE_TEST(a_meter_that_stops_also_loses_the_interval_in_which_it_did),
        FAKE_TEST(a_core_that_another_job_holds_too_counts_in_full_in_the_coverage),
        FAKE_TEST(a_record_tells_how_much_of_its_cores_went_to_other_jobs),
        FAKE_TEST(a_step_that_opts_out_frees_its_counters_and_keeps_its_energy),
        FAKE_TEST(a_neighbour_is_not_charged_for_a_step_that_opts_out_before_its_cpu_time_is_read),
        FAKE_TEST(a_steps_own_group_gives_extras_and_its_batch_step_the_counters_back),
        FAKE_TEST(a_job_that_writes_the_counters_gets_them_and_its_neighbour_stays_measured),
        FAKE_TEST(traffic_is_left_out_while_a_job_writes_msrs_and_counted_again_afterwards),
        FAKE_TEST(msr_writes_on_a_free_cpu_cost_its_socket_one_interval),
        FAKE_TEST(a_burst_of_steps_leaves_a_neighbours_cpus_alone),
        FAKE_TEST(a_start_that_is_served_late_leaves_a_marked_gap),
        FAKE_TEST(a_count_is_withheld_while_a_late_look_leaves_its_coverage_in_doubt),
        FAKE_TEST(
            more_cycles_than_a_steps_cpu_time_can_hold_are_those_of_one_that_seemed_suspended),
        FAKE_TEST(a_late_look_at_a_change_of_turns_makes_small_counts_estimates),
        FAKE_TEST(an_end_that_is_served_late_takes_nothing_of_the_next_jobs_work),
        FAKE_TEST(a_reload_loses_nothing_and_the_off_switch_frees_every_counter),
        FAKE_TEST(an_extern_step_on_the_wrong_cpus_is_moved_to_those_of_its_job),
        FAKE_TEST(a_requeued_job_starts_afresh),
        FAKE_TEST(work_on_cpus_that_no_step_holds_is_not_charged_to_the_neighbours),
        FAKE_TEST(a_step_on_cores_that_the_node_lacks_has_no_counts),
        FAKE_TEST(what_a_changed_group_counts_anew_is_partial),
        FAKE_TEST(groups_that_jobs_once_asked_for_keep_no_later_job_from_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
