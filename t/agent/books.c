/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's books, from steps arriving to what their records say. */
#include "t/agent/near.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sodium.h>

#include "agent/attribute/by_socket.h"
#include "agent/attribute/by_step.h"
#include "agent/jobs/checkpoint.h"
#include "agent/records/live_rates.h"
#include "t/agent/fake_node.h"

#define TWO_SOCKETS "pack:2 core:4 pu:2"

static struct request a, b, c;

static int open_fake_node(void **state)
{
    a = b = c = (struct request){0};
    fake_open(TWO_SOCKETS);
    fake_pass(10);
    attribute_all(fake.node, steady_seconds());
    return 0;
}

static int close_fake_node(void **state)
{
    fake_close();
    return 0;
}

static void set_busy(int first_cpu, int last_cpu, bool busy)
{
    for (int cpu = first_cpu; cpu <= last_cpu; cpu++)
        fake.busy[cpu] = busy;
}

#define assert_amount(result, expected, expected_quality)                                          \
    do {                                                                                           \
        struct amount got = result;                                                                \
        assert_string_equal(quality_name(got.quality), expected_quality);                          \
        assert_near(got.value, expected, 0.01);                                                    \
    } while (0)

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

static void rename_and_add_entries(unsigned char *data, size_t *size);

static void restart(double downtime, void (*spoil)(unsigned char *data, size_t *size))
{
    struct error error;
    struct buffer saved = {0};

    attribute_all(fake.node, steady_seconds());
    checkpoint_save(fake.node, &saved);

    fake_pass(downtime);
    node_destroy(fake.node);
    assert_non_null(fake.node = node_create(&fake.config, fake.base, &error));
    if (spoil)
        spoil(saved.data, &saved.size);
    assert_int_equal(checkpoint_restore(fake.node, (struct bytes){saved.data, saved.size}, &error),
                     spoil && spoil != rename_and_add_entries ? -1 : 0);
    free(saved.data);
}

/* Its series, which began while the extern step was alone, must not be sent after all. */
static void a_job_that_turned_out_to_be_unmeasured_stays_so_after_a_restart(void **state)
{
    fake_start(&a, 1, STEP_EXTERN, "0");
    fake_pass(1);
    fake.config.jobs_measure = false;
    fake_start(&b, 1, STEP_BATCH, "0");
    assert_true(first_job(fake.node->jobs)->is_unmeasured);
    restart(1, NULL);
    assert_true(first_job(fake.node->jobs)->is_unmeasured);
}

static void a_restart_costs_a_marked_gap_and_nothing_that_was_learnt(void **state)
{
    struct live_rates live;

    live_rates_init(&live, fake.node);
    fake_start(&a, 1, STEP_BATCH, "0");
    set_busy(0, 0, true);
    fake_pass(30);
    attribute_all(fake.node, steady_seconds());
    live_rates_sample(&live, fake.node);
    json_t *learnt = sockets_calibration(fake.node);

    restart(10, NULL);
    json_t *kept = sockets_calibration(fake.node);

    assert_true(json_equal(learnt, kept));
    json_decref(learnt);
    json_decref(kept);
    fake_pass(10);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 40 * FAKE_FLOPS, "partial");
    assert_near(fake_step_amount(&a, Q_FLOPS).coverage, 0.8, 1e-6);

    live_rates_sample(&live, fake.node);
    const struct series *series = &first_job(fake.node->jobs)->series;
    const struct series_point *points = series_find(series, Q_FLOPS, NULL)->points;

    assert_int_equal(series->npoints, 3);
    assert_true(series->spans[0].end_ms == 30000 && series->spans[1].end_ms == 40000);
    assert_true(points[0].counted == 1 && points[1].counted == 0 && points[2].counted == 1);
    assert_near(points[0].amount, 30 * FAKE_FLOPS, 1e-6);
    assert_near(points[2].amount, 10 * FAKE_FLOPS, 1e-6);
}

static void a_restart_keeps_a_groups_extras_by_their_names(void **state)
{
    struct record record;

    strcpy(a.options, "mem");
    fake_start(&a, 1, 0, "0");
    set_busy(0, 0, true);
    fake_pass(3);
    restart(1, NULL);
    fake_pass(2);
    attribute_all(fake.node, steady_seconds());
    fill_record(fake.node, first_step(fake.node->jobs), &record);
    assert_string_equal(record.amounts.extras[0].name, "l3_misses");
    assert_amount(record.amounts.extras[0].amount, 5 * FAKE_FLOPS, "partial");
}

/* As a later release would write it: one tally's name is unknown, and there is a new entry. */
static void rename_and_add_entries(unsigned char *data, size_t *size)
{

    unsigned char *step = memmem(data, *size, "series", 7);

    memcpy(memmem(step, data + *size - step, "cycles", 7), "wheels", 7);
    memcpy(memmem(data, *size, "next_step", 10), "next_hope", 10);
    crypto_hash_sha256(data + *size - crypto_hash_sha256_BYTES, data,
                       *size - crypto_hash_sha256_BYTES);
}

static void unknown_names_in_a_checkpoint_cost_nothing_else(void **state)
{
    fake_start(&a, 1, 0, "0");
    set_busy(0, 0, true);
    fake_pass(3);
    restart(1, rename_and_add_entries);
    fake_pass(1);
    assert_amount(fake_step_amount(&a, Q_FLOPS), 4 * FAKE_FLOPS, "partial");
    assert_near(fake_step_amount(&a, Q_FLOPS).coverage, 0.8, 1e-6);
    assert_amount(fake_step_amount(&a, Q_CYCLES), 2e9, "partial");
    assert_near(fake_step_amount(&a, Q_CYCLES).coverage, 0.2, 1e-6);
}

static void flip_a_bit(unsigned char *data, size_t *size)
{
    data[*size - 100] ^= 1;
}

static void cut_short(unsigned char *data, size_t *size)
{
    *size = 5;
}

static void a_corrupt_checkpoint_is_refused_whole(void **state)
{
    fake_start(&a, 1, 0, "0");
    restart(1, flip_a_bit);
    assert_null(first_step(fake.node->jobs));
    restart(1, cut_short);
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

static void cpu_time_from_while_the_agent_was_away_makes_no_spike(void **state)
{
    struct live_rates live;

    fake_start(&a, 1, STEP_BATCH, "0");
    restart(90, NULL);
    live_rates_init(&live, fake.node);
    fake_pass(10);
    first_step(fake.node->jobs)->tasks.family.descendants.user = 100;
    first_step(fake.node->jobs)->use.scanned_at = steady_seconds();
    attribute_sample(fake.node, steady_seconds());
    live_rates_sample(&live, fake.node);

    const struct job *job = first_job(fake.node->jobs);
    const struct series_point *points = series_find(&job->series, Q_CPU_TIME, NULL)->points;

    assert_int_equal(job->series.npoints, 2);
    assert_near(points[0].amount, 90, 1e-3);
    assert_near(points[1].amount, 10, 1e-3);
    assert_near(job_rate(job, Q_CPU_TIME)->last.value, 1, 1e-3);
    assert_near(live.rates[Q_CPU_TIME], 1, 1e-3);
}

/* Its cgroup's file has 2 s of CPU time, until the test empties it as if the cgroup had gone. */
static FILE *give_cgroup(struct step *step)
{
    FILE *file = tmpfile();

    fputs("usage_usec 2000000\n", file);
    fflush(file);
    step->tasks.cgroup.folders[CGROUP_UNIFIED] = strdup("/nonexistent");
    step->tasks.cgroup.cpu_time_fd = dup(fileno(file));
    fake_pass(2);
    attribute_sample(fake.node, steady_seconds());
    return file;
}

static void slurmstepd_gives_the_cpu_time_only_if_the_cgroup_went_before_the_stop(void **state)
{
    struct step *early = fake_start(&a, 1, 0, "0"), *late = fake_start(&b, 2, 0, "1");
    FILE *files[] = {give_cgroup(early), give_cgroup(late)};

    step_stop(fake.node, early, &a);
    for (int i = 0; i < 2; i++)
        assert_int_equal(ftruncate(fileno(files[i]), 0) | fclose(files[i]), 0);
    a.cpu_time_us = b.cpu_time_us = 9000000;
    fake_pass(7);
    fake_end(&a);
    fake_end(&b);
    assert_amount(fake_step_amount(&a, Q_CPU_TIME), 2, "measured");
    assert_amount(fake_step_amount(&b, Q_CPU_TIME), 9, "measured");
}

static void orphans_that_no_scan_saw_at_the_end_make_the_cpu_time_partial(void **state)
{
    fake_start(&a, 1, 0, "0")->tasks.family.orphans.user = 3;
    fake_pass(5);
    fake_end(&a);
    assert_amount(fake_step_amount(&a, Q_CPU_TIME), 3, "partial");
}

/* As when Slurm runs the hook in a process of its own. This program stands in for slurmstepd. */
static void a_stop_that_tells_no_cpu_time_has_that_of_slurmstepds_children(void **state)
{
    struct step *step = fake_start(&a, 1, 0, "0");
    pid_t task = fork();

    while (task == 0)
        if (clock() > CLOCKS_PER_SEC / 10)
            _exit(0);
    waitpid(task, NULL, 0);
    fake_pass(1);
    step_stop(fake.node, step, &a);
    assert_true(fake_step_amount(&a, Q_CPU_TIME).value > 0.05);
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
        FAKE_TEST(a_restart_costs_a_marked_gap_and_nothing_that_was_learnt),
        FAKE_TEST(a_job_that_turned_out_to_be_unmeasured_stays_so_after_a_restart),
        FAKE_TEST(a_restart_keeps_a_groups_extras_by_their_names),
        FAKE_TEST(unknown_names_in_a_checkpoint_cost_nothing_else),
        FAKE_TEST(a_corrupt_checkpoint_is_refused_whole),
        FAKE_TEST(a_reload_loses_nothing_and_the_off_switch_frees_every_counter),
        FAKE_TEST(an_extern_step_on_the_wrong_cpus_is_moved_to_those_of_its_job),
        FAKE_TEST(a_requeued_job_starts_afresh),
        FAKE_TEST(work_on_cpus_that_no_step_holds_is_not_charged_to_the_neighbours),
        FAKE_TEST(a_step_on_cores_that_the_node_lacks_has_no_counts),
        FAKE_TEST(what_a_changed_group_counts_anew_is_partial),
        FAKE_TEST(groups_that_jobs_once_asked_for_keep_no_later_job_from_its_own),
        FAKE_TEST(cpu_time_from_while_the_agent_was_away_makes_no_spike),
        FAKE_TEST(slurmstepd_gives_the_cpu_time_only_if_the_cgroup_went_before_the_stop),
        FAKE_TEST(orphans_that_no_scan_saw_at_the_end_make_the_cpu_time_partial),
        FAKE_TEST(a_stop_that_tells_no_cpu_time_has_that_of_slurmstepds_children),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
