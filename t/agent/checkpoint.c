/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the agent's books keep across a restart. */
#include "t/agent/books_fixture.h"

#include <string.h>

#include <sodium.h>

#include "agent/attribute/by_socket.h"
#include "agent/jobs/checkpoint.h"
#include "agent/records/live_rates.h"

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

static void a_restart_keeps_what_a_step_has_shared_with_others(void **state)
{
    struct step *step = fake_start(&a, 1, 0, "0");

    set_busy(0, 0, true);
    fake_pass(3);
    step->others_activity[ACTIVITY_FLOPS] = FAKE_FLOPS;
    step->shared_time = 2;
    step->late_gpu_seconds = 1;
    restart(1, NULL);
    step = first_step(fake.node->jobs);
    assert_true(step->shared_time == 2 && step->late_gpu_seconds == 1);
    struct amount flops = fake_step_amount(&a, Q_FLOPS);

    assert_true(amount_is_estimate(&flops, false));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_job_that_turned_out_to_be_unmeasured_stays_so_after_a_restart),
        FAKE_TEST(a_restart_costs_a_marked_gap_and_nothing_that_was_learnt),
        FAKE_TEST(a_restart_keeps_what_a_step_has_shared_with_others),
        FAKE_TEST(a_restart_keeps_a_groups_extras_by_their_names),
        FAKE_TEST(unknown_names_in_a_checkpoint_cost_nothing_else),
        FAKE_TEST(a_corrupt_checkpoint_is_refused_whole),
        FAKE_TEST(cpu_time_from_while_the_agent_was_away_makes_no_spike),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
