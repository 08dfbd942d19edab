/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the agent hands over for delivery, as the hours pass and the wall clock steps. */
#include "t/agent/near.h"

#include <sys/socket.h>
#include <unistd.h>

#include "agent/hooks/serve.h"
#include "agent/records/live_rates.h"
#include "agent/records/sampler.h"
#include "t/agent/fake_node.h"

#define HOUR_MS 3600000
#define MAX_RECORDS 128

/* The latest of each key. */
static struct record records[MAX_RECORDS];
static size_t nrecords;
static size_t puts_of_jobs;
static bool checkpoint_lacks_a_step;
static struct series last_series;
static struct node_report last_report; /* as the server reads it */
static struct sampler *sampler;
static struct request request;

int __wrap_clock_gettime(clockid_t clock, struct timespec *time);

/* So that libevent's timers keep the fake node's time too. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    return __wrap_clock_gettime(clock, time);
}

void delivery_put_record(struct delivery *delivery, const struct record *record)
{
    struct record *slot = records;

    while (slot < records + nrecords &&
           (slot->origin.job_id != record->origin.job_id || slot->step_id != record->step_id ||
            slot->origin.start_ms != record->origin.start_ms))
        slot++;
    nrecords += slot == records + nrecords;
    assert_true(nrecords < MAX_RECORDS && record->revision > slot->revision);
    assert_true(record->end_ms >= record->origin.start_ms);
    *slot = *record;
    puts_of_jobs += record->origin.job_id != JOB_IDLE;
    checkpoint_lacks_a_step |= record->state == RECORD_RUNNING && record->revision == 1;
}

void delivery_put_series(struct delivery *delivery, const struct packed_series *series)
{
    series_release(&last_series);
    assert_int_equal(
        series_unpack(&last_series, (struct bytes){series->packed.data, series->packed.size}), 0);
}

void delivery_put_report(struct delivery *delivery, const struct node_report *report)
{
    json_t *json = report_to_json(report);

    report_release(&last_report);
    assert_int_equal(report_from_json(&last_report, json, NULL), 0);
    json_decref(json);
}

void delivery_put_checkpoint(struct delivery *delivery, const void *data, size_t size)
{
    checkpoint_lacks_a_step = false;
}

void delivery_commit(struct delivery *delivery)
{
}

void delivery_status(struct delivery *delivery, struct delivery_status *status)
{
}

json_t *delivery_take_calibration(struct delivery *delivery)
{
    return NULL;
}

static int open_fake_node(void **state)
{
    while (nrecords > 0)
        records[--nrecords] = (struct record){0};
    series_release(&last_series);
    request = (struct request){0};
    fake_open("pack:1 core:4 pu:1");
    fake.busy[0] = true;
    return (sampler = sampler_create(fake.node, NULL)) ? 0 : -1;
}

static int close_fake_node(void **state)
{
    sampler_destroy(sampler);
    fake_close();
    return 0;
}

static void run_for(int seconds)
{
    for (int i = 0; i < seconds; i += 10) {
        fake_pass(10);
        sampler_report(sampler);
    }
}

static const struct record *record_of_job(void)
{
    const struct record *record = records;

    while (record->origin.job_id != request.job_id)
        assert_true(++record < records + nrecords);
    return record;
}

static void check_idle_records(size_t expected)
{
    double joules = 0;
    size_t idle = 0;

    for (const struct record *record = records; record < records + nrecords; record++) {
        joules += record->amounts.of[Q_ENERGY].value;
        if (record->origin.job_id != JOB_IDLE)
            continue;
        idle++;
        assert_true(record->end_ms <= (record->origin.start_ms / HOUR_MS + 1) * HOUR_MS);
    }
    assert_int_equal(idle, expected);
    assert_near(joules, fake.metered[METER_PACKAGE], 1e-12);
}

static void idle_records_end_on_the_hour_and_lose_nothing(void **state)
{
    run_for(2 * 3600);
    check_idle_records(3);
}

static void a_wall_clock_that_steps_either_way_changes_no_amount_and_no_rate(void **state)
{
    fake_start(&request, 1, STEP_BATCH, "0");
    run_for(100);
    fake.wall_step = 7200;
    run_for(100);
    fake.wall_step = -86400;
    run_for(100);
    fake_end(&request);
    sampler_report(sampler);
    assert_int_equal(record_of_job()->state, RECORD_ENDED);
    assert_near(record_of_job()->elapsed, 300, 1e-9);
    assert_near(record_of_job()->amounts.of[Q_FLOPS].value, 300 * FAKE_FLOPS, 1e-9);
    assert_in_range(series_length_ms(&last_series), 300000, 300001);
    check_idle_records(3);
}

static void a_long_jobs_series_sums_to_its_total(void **state)
{
    double joules = 0;

    fake_start(&request, 1, STEP_BATCH, "0");
    run_for(3000);
    fake_pass(3);
    fake_end(&request);
    sampler_report(sampler);
    for (uint32_t i = 0; i < last_series.npoints; i++)
        joules += series_find(&last_series, Q_ENERGY, NULL)->points[i].amount;
    assert_near(joules, record_of_job()->amounts.of[Q_ENERGY].value, 1e-6);
    assert_near(series_find(&last_series, Q_ENERGY, NULL)->total,
                record_of_job()->amounts.of[Q_ENERGY].value, 1e-9);
    assert_in_range(series_length_ms(&last_series), 3003000, 3003001);
    assert_null(first_job(fake.node->jobs));
}

static void a_job_shorter_than_two_samples_has_no_series(void **state)
{
    fake_start(&request, 1, STEP_BATCH, "0");
    run_for(10);
    fake_pass(5);
    fake_end(&request);
    sampler_report(sampler);
    assert_int_equal(record_of_job()->state, RECORD_ENDED);
    assert_int_equal(last_series.npoints, 0);
}

static void run_timers_for(int seconds)
{
    for (int i = 0; i < seconds * 4; i++) {
        fake_pass(0.25);
        event_base_loop(fake.base, EVLOOP_NONBLOCK);
    }
}

static void many_running_steps_take_turns_and_none_is_left_out(void **state)
{
    fake.stepd = 0;
    for (uint32_t job = 1; job <= 96; job++)
        fake_start(&request, job, 0, "0");
    sampler_note_change(sampler);
    run_timers_for(5);
    assert_int_equal(nrecords, 96 + 1); /* with the idle line's */
    puts_of_jobs = 0;
    run_timers_for(95);
    assert_int_equal(puts_of_jobs, 96);
    for (const struct record *record = records; record < records + nrecords; record++)
        assert_true(record->elapsed > 25);
}

static void a_running_step_is_reported_only_with_a_checkpoint_that_has_it(void **state)
{
    fake.stepd = 0;
    for (uint32_t job = 1; job <= 20; job++) {
        fake_start(&request, job, STEP_BATCH, "0");
        sampler_note_change(sampler);
        fake_pass(0.25);
        event_base_loop(fake.base, EVLOOP_NONBLOCK);
        assert_false(checkpoint_lacks_a_step);
    }
    run_timers_for(2);
    assert_int_equal(record_of_job()->state, RECORD_RUNNING);
}

/* With so many steps, the first records wait a moment for the checkpoint. */
static void a_record_that_waited_has_no_cpu_time_from_after_its_end(void **state)
{
    struct step *step = NULL;

    fake.stepd = 0;
    sampler_report(sampler);
    for (uint32_t job = 1; job <= 15; job++)
        step = fake_start(&request, job, 0, "0");
    sampler_note_change(sampler);
    for (int i = 1; i <= 8; i++) {
        step->tasks.family.descendants.user = 0.25 * i;
        fake_pass(0.25);
        event_base_loop(fake.base, EVLOOP_NONBLOCK);
    }
    assert_near(record_of_job()->amounts.of[Q_CPU_TIME].value, record_of_job()->elapsed, 1e-6);
}

static void a_jobs_rates_reach_the_server_with_their_qualities(void **state)
{
    fake_start(&request, 1, STEP_BATCH, "0");
    run_for(10);
    const struct amount *rates = last_report.jobs[0].rates;

    assert_near(rates[Q_FLOPS].value, FAKE_FLOPS, 1e-9);
    assert_int_equal(rates[Q_FLOPS].quality, QUALITY_MEASURED);
    assert_int_equal(rates[Q_ENERGY].quality, QUALITY_APPORTIONED);
    assert_int_equal(rates[Q_CPU_TIME].quality, QUALITY_UNAVAILABLE); /* nothing has scanned it */
}

static double watts_for_slurmd(void)
{
    struct service service = {.node = fake.node, .sampler = sampler};
    struct reply reply;
    int fds[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds), 0);
    serve_request(&service, NULL, &(struct request){.type = REQUEST_NODE_ENERGY}, fds[0]);
    assert_int_equal(read(fds[1], &reply, sizeof(reply)), sizeof(reply));
    close(fds[0]);
    close(fds[1]);
    return reply.flags & REPLY_HAS_ENERGY ? reply.watts : NAN;
}

static void the_nodes_power_is_not_known_before_the_first_sample(void **state)
{
    assert_true(isnan(watts_for_slurmd()));
    run_for(10);
    assert_near(watts_for_slurmd(), 4 * 5 + 3, 1e-9);
}

static void the_nodes_power_is_not_known_while_its_gpus_cannot_be_read(void **state)
{
    struct amount lost = amount_unavailable("the driver is not loaded");

    run_for(10);
    attribute_metered(fake.node, Q_ENERGY_GPU, &lost, 10);
    run_for(10);
    assert_true(isnan(watts_for_slurmd()));
}

/* The mean rate between two times, or NAN if any of that was not counted. */
static double rate_between(enum quantity quantity, double from_ms, double until_ms)
{
    const struct series_point *points = series_find(&last_series, quantity, NULL)->points;
    double amount = 0;

    for (uint32_t i = 0; i < last_series.npoints; i++) {
        double start = (double)series_start_ms(&last_series, i),
               end = (double)last_series.spans[i].end_ms;
        double within = fmin(end, until_ms) - fmax(start, from_ms);

        if (within > 0)
            amount += points[i].counted == 1 ? points[i].amount * within / (end - start) : NAN;
    }
    return 1000 * amount / (until_ms - from_ms);
}

static void run_step(uint32_t id, const char *options, bool is_busy, int seconds)
{
    struct request step = {0};

    strcpy(step.options, options);
    fake_start(&step, 1, id, "0");
    sampler_note_change(sampler);
    fake.busy[0] = is_busy;
    run_timers_for(seconds);
    fake_end(&step);
    sampler_note_change(sampler);
    fake.busy[0] = false;
}

static void a_series_has_the_edges_of_steps_and_of_gaps_where_they_were(void **state)
{
    fake.stepd = 0;
    fake_start(&request, 1, STEP_BATCH, "0");
    run_step(0, "", false, 23);
    run_step(1, "", true, 35);
    run_step(2, "mem", true, 8);
    run_step(3, "", false, 17);
    fake_end(&request);
    sampler_report(sampler);

    assert_true(rate_between(Q_FLOPS, 0, 23000) == 0);
    assert_near(rate_between(Q_FLOPS, 23000, 24000), FAKE_FLOPS, 1e-3);
    assert_near(rate_between(Q_FLOPS, 57000, 58000), FAKE_FLOPS, 1e-3);
    assert_true(isnan(rate_between(Q_FLOPS, 58000, 58001)) &&
                isnan(rate_between(Q_FLOPS, 65999, 66000)));
    assert_near(rate_between(Q_CYCLES, 58000, 66000), 2e9, 1e-3);
    assert_true(rate_between(Q_FLOPS, 66000, 83000) == 0);
}

static void time_under_another_group_is_missing_from_the_jobs_coverage(void **state)
{
    fake.stepd = 0;
    fake_start(&request, 1, STEP_BATCH, "0");
    run_step(0, "", true, 25);
    run_step(1, "mem", true, 8);
    assert_near(fake_job_amount(&request, Q_FLOPS).coverage, 25.0 / 33, 1e-3);
}

static void the_sample_in_which_a_meter_comes_gives_the_node_no_power(void **state)
{
    struct error error;

    sampler_destroy(sampler);
    fake_pass(1);
    fake.no_energy = true;
    assert_int_equal(node_reconfigure(fake.node, &fake.config, &error), 0);
    sampler = sampler_create(fake.node, NULL);
    fake_pass(30);
    fake.no_energy = false;
    assert_int_equal(node_reconfigure(fake.node, &fake.config, &error), 0);
    run_for(10);
    assert_true(isnan(watts_for_slurmd()));
    run_for(10);
    assert_near(watts_for_slurmd(), 4 * 5 + 3, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(idle_records_end_on_the_hour_and_lose_nothing),
        FAKE_TEST(a_wall_clock_that_steps_either_way_changes_no_amount_and_no_rate),
        FAKE_TEST(a_long_jobs_series_sums_to_its_total),
        FAKE_TEST(a_job_shorter_than_two_samples_has_no_series),
        FAKE_TEST(time_under_another_group_is_missing_from_the_jobs_coverage),
        FAKE_TEST(a_series_has_the_edges_of_steps_and_of_gaps_where_they_were),
        FAKE_TEST(many_running_steps_take_turns_and_none_is_left_out),
        FAKE_TEST(a_running_step_is_reported_only_with_a_checkpoint_that_has_it),
        FAKE_TEST(a_record_that_waited_has_no_cpu_time_from_after_its_end),
        FAKE_TEST(a_jobs_rates_reach_the_server_with_their_qualities),
        FAKE_TEST(the_nodes_power_is_not_known_before_the_first_sample),
        FAKE_TEST(the_nodes_power_is_not_known_while_its_gpus_cannot_be_read),
        FAKE_TEST(the_sample_in_which_a_meter_comes_gives_the_node_no_power),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
