/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the agent makes of GPU readings and scans of /proc that come late, or never. The test stands
 * in for the helper process, so it decides when each round of readings ends. */
#include "t/agent/near.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_step.h"
#include "agent/records/live_rates.h"
#include "agent/sources/helper.h"
#include "t/agent/fake_node.h"

#define GPUS 4
#define GPU_WATTS 100
#define PACKAGE_WATTS 20

static struct helper {
    const struct helper_calls *calls;
    void *arg;
    const struct gpu_request *request;
    double asking_at, asked_at, read_at;
    bool asks_again;
    bool cannot_start;
    int stops;
    bool includes_cpu;
    double joules_more; /* than GPU_WATTS gives, on each meter */
    double card_read_at[GPUS];
    int idle_readings;
} nvml;

static struct request a, b;
static struct live_rates live;

struct helper *helper_create(struct event_base *base, const struct source *source,
                             const struct helper_calls *calls, void *arg)
{
    nvml = (struct helper){.calls = calls, .arg = arg};
    return &nvml;
}

void helper_set_request(struct helper *helper, const void *request, size_t size)
{
    helper->request = request;
}

void helper_ask(struct helper *helper, const char *setting)
{
    struct amount lack = amount_unavailable("it could not be started");

    if (helper->cannot_start) {
        helper->asked_at = fake.now;
        helper->calls->done(&lack, helper->arg);
    } else if (helper->asking_at > 0) {
        helper->asks_again = true;
    } else {
        helper->asking_at = fake.now;
    }
}

void helper_stop(struct helper *helper)
{
    helper->stops++;
    helper->asking_at = helper->read_at = 0;
    helper->asks_again = false;
}

double helper_asked_at(const struct helper *helper)
{
    return helper->asked_at;
}

bool helper_is_busy(const struct helper *helper)
{
    return helper->asking_at > 0;
}

double helper_cpu_time(const struct helper *helper)
{
    return 0;
}

void helper_await(struct helper *helper, double seconds)
{
}

void helper_destroy(struct helper *helper)
{
}

static void read_gpu(int gpu)
{
    bool is_wanted = nvml.request->wanted >> gpu & 1;
    struct reading reading = {
        .device = {"gpu", intern((char[]){(char)('0' + gpu), 0}), "", .gpu = gpu}};

    reading.device.meter = (struct gpu_meter){gpu,
                                              GPU_WATTS * fake.now + nvml.joules_more,
                                              1,
                                              GPU_WATTS,
                                              nvml.read_at == 0,
                                              nvml.includes_cpu && gpu == 0,
                                              -1};
    reading_put(&reading, Q_ENERGY_GPU,
                nvml.read_at > 0
                    ? amount_of(GPU_WATTS * (fake.now - nvml.card_read_at[gpu]), QUALITY_MEASURED)
                    : amount_unavailable("it had not yet started"));
    if (is_wanted)
        reading_put(&reading, Q_GPU_BUSY_TIME, amount_of(0, QUALITY_MEASURED));
    nvml.idle_readings += !is_wanted;
    nvml.card_read_at[gpu] = fake.now;
    nvml.calls->reading(&reading, fake.now, nvml.arg);
}

static void read_gpus(void)
{
    for (int gpu = 0; gpu < GPUS; gpu++)
        if (nvml.read_at == 0 || nvml.request->wants_all || nvml.request->wanted >> gpu & 1)
            read_gpu(gpu);
    nvml.read_at = fake.now;
}

static void end_round(void)
{
    nvml.asked_at = nvml.asking_at;
    nvml.asking_at = nvml.asks_again ? fake.now : 0;
    nvml.asks_again = false;
    nvml.calls->done(NULL, nvml.arg);
}

static void answer(void)
{
    event_base_loop(fake.base, EVLOOP_NONBLOCK);
    while (helper_is_busy(&nvml)) {
        read_gpus();
        end_round();
    }
}

static void reconfigure(const char *library, bool enabled)
{
    struct error error;

    fake.config.agent_nvml_library = (char *)library;
    fake.config.agent_enabled = enabled;
    assert_int_equal(node_reconfigure(fake.node, &fake.config, &error), 0);
}

static int open_fake_node(void **state)
{
    a = b = (struct request){0};
    fake_open("pack:1 core:4 pu:1");
    fake.stepd = 0;
    reconfigure("libnvml", true);
    answer();
    live_rates_init(&live, fake.node);
    return 0;
}

static int close_fake_node(void **state)
{
    fake_close();
    return 0;
}

static struct step *start(struct request *request, uint32_t job, const char *gpus)
{
    snprintf(request->gpus, sizeof request->gpus, "%s", gpus);
    return fake_start(request, job, 0, "0-3");
}

static void sample_after(double seconds, bool gpus_answer)
{
    fake_pass(seconds);
    devices_ask(fake.node);
    if (gpus_answer)
        answer();
    attribute_sample(fake.node, fake.now);
    live_rates_sample(&live, fake.node);
}

static const struct series_point *point_of(const struct step *step, enum quantity quantity, int i)
{
    return &series_find(&step->job->series, quantity, NULL)->points[i];
}

static void gpus_that_miss_a_sample_leave_a_gap_and_no_spike(void **state)
{
    const struct step *step = start(&a, 1, "0");

    answer();
    sample_after(10, true);
    sample_after(10, false);
    assert_true(isnan(live.rates[Q_ENERGY]));
    sample_after(10, true);
    assert_true(isnan(live.rates[Q_ENERGY]));
    assert_false(amount_has_value(&job_rate(step->job, Q_ENERGY)->last));
    sample_after(10, true);
    assert_near(live.rates[Q_ENERGY], PACKAGE_WATTS + GPUS * GPU_WATTS, 1e-9);
    assert_near(job_rate(step->job, Q_ENERGY)->last.value, PACKAGE_WATTS + GPU_WATTS, 1e-9);
    assert_true(point_of(step, Q_ENERGY, 1)->counted == 0 &&
                point_of(step, Q_ENERGY, 2)->counted == 0);
    assert_near(point_of(step, Q_ENERGY, 3)->amount, 10 * (PACKAGE_WATTS + GPU_WATTS), 1e-6);
    assert_near(fake_step_amount(&a, Q_ENERGY_GPU).value, 40 * GPU_WATTS, 1e-9);
}

static void scan_and_sample_after(double seconds, const struct step *step, double cpu_time)
{
    struct scanned_family found = {step->tasks.family, true};

    found.family.descendants.user = cpu_time;
    fake_pass(seconds);
    by_step_take_scan(&found, 1, fake.now, fake.node);
    sample_after(0, true);
}

static void a_scan_that_misses_a_sample_leaves_a_gap_and_no_spike(void **state)
{
    fake.stepd = getpid();
    const struct step *step = start(&a, 1, "");

    scan_and_sample_after(10, step, 10);
    sample_after(10, true);
    assert_false(amount_has_value(&job_rate(step->job, Q_CPU_TIME)->last));
    assert_true(isnan(live.rates[Q_CPU_TIME]));
    scan_and_sample_after(10, step, 30);
    assert_true(isnan(live.rates[Q_CPU_TIME]));
    scan_and_sample_after(10, step, 40);
    assert_near(job_rate(step->job, Q_CPU_TIME)->last.value, 1, 1e-9);
    assert_near(live.rates[Q_CPU_TIME], 1, 1e-9);
    assert_true(point_of(step, Q_CPU_TIME, 1)->counted == 0 &&
                point_of(step, Q_CPU_TIME, 2)->counted == 0);
    assert_near(point_of(step, Q_CPU_TIME, 3)->amount, 10, 1e-6);
}

static void a_short_step_whose_gpu_was_never_read_has_no_energy_of_zero(void **state)
{
    start(&a, 1, "0");
    fake_pass(0.05);
    fake_end(&a);
    assert_int_equal(fake_step_amount(&a, Q_ENERGY_GPU).quality, QUALITY_UNAVAILABLE);
}

static void work_that_a_late_reading_shared_out_for_most_of_a_step_is_an_estimate(void **state)
{
    start(&a, 1, "0");
    answer();
    fake_pass(10);
    fake_end(&a);
    start(&b, 2, "0");
    fake_pass(0.6);
    fake_end(&b);
    answer();
    assert_int_equal(fake_step_amount(&a, Q_GPU_BUSY_TIME).quality, QUALITY_APPORTIONED);
    assert_int_equal(fake_step_amount(&b, Q_GPU_BUSY_TIME).quality, QUALITY_ESTIMATED);
    assert_int_equal(fake_job_amount(&b, Q_GPU_BUSY_TIME).quality, QUALITY_ESTIMATED);
}

static void unread_time_is_missing_from_each_of_a_steps_gpus(void **state)
{
    start(&a, 1, "0-3");
    answer();
    sample_after(10, true);
    sample_after(10, false);
    assert_near(fake_step_amount(&a, Q_ENERGY_GPU).coverage, 0.5, 1e-9);
}

static void time_with_the_agent_switched_off_is_missing_only_once(void **state)
{
    start(&a, 1, "0");
    answer();
    sample_after(10, true);
    reconfigure("libnvml", false);
    sample_after(15, true);
    fake_pass(5);
    reconfigure("libnvml", true);
    answer();
    sample_after(10, true);
    assert_near(fake_step_amount(&a, Q_ENERGY_GPU).value, 20 * GPU_WATTS, 1e-9);
    assert_near(fake_step_amount(&a, Q_ENERGY_GPU).coverage, 0.5, 1e-9);
}

/* The step ends while the round for its start is under way, and the next round hangs. */
static void the_energy_of_a_step_that_has_gone_is_not_given_to_the_idle_line(void **state)
{
    struct step *step = start(&a, 1, "0");

    start(&b, 2, "1");
    event_base_loop(fake.base, EVLOOP_NONBLOCK);
    fake_pass(0.01);
    read_gpus();
    fake_pass(0.05);
    fake_end(&a);
    event_base_loop(fake.base, EVLOOP_NONBLOCK);
    end_round();
    fake_pass(5);
    devices_forget_step(fake.node, step);
    step_destroy(fake.node->jobs, step);
    read_gpus();
    end_round();
    sample_after(1, true);
    assert_int_equal(tally_result(&node_tallies(fake.node)->idle[Q_ENERGY_GPU]).quality,
                     QUALITY_PARTIAL);
    assert_int_equal(fake_step_amount(&b, Q_ENERGY_GPU).quality, QUALITY_MEASURED);
}

static void a_reload_leaves_a_driver_that_is_starting_alone(void **state)
{
    reconfigure("another", true);
    nvml.stops = 0;
    fake_pass(1);
    reconfigure("another", true);
    assert_int_equal(nvml.stops, 0);
}

/* The cards draw more than is estimated for a while, and then less. */
static void idle_gpus_are_read_rarely_and_the_estimates_add_up_to_their_meters(void **state)
{
    double before = node_tallies(fake.node)->idle[Q_ENERGY_GPU].value;

    nvml.idle_readings = 0;
    for (int sample = 0; sample < 360; sample++) {
        nvml.joules_more += sample < 60 ? 300 : 0;
        sample_after(10, true);
        assert_false(isnan(live.rates[Q_ENERGY]));
    }
    assert_int_equal(nvml.idle_readings, 6 * GPUS);
    assert_near(node_tallies(fake.node)->idle[Q_ENERGY_GPU].value - before,
                GPUS * (3600 * GPU_WATTS + 60 * 300), 1e-6);
}

static void a_meter_that_covers_the_cpu_gives_each_joule_once(void **state)
{
    nvml.includes_cpu = true;
    start(&b, 2, "0");
    answer();
    sample_after(10, true);
    fake_end(&b);
    answer();
    start(&a, 1, "0");
    answer();
    sample_after(10, true);
    assert_near(fake_step_amount(&a, Q_ENERGY_GPU).value, 10 * (GPU_WATTS - PACKAGE_WATTS), 1e-9);
    assert_near(fake_step_amount(&a, Q_ENERGY).value, 10 * GPU_WATTS, 1e-9);
}

static void gpus_whose_energy_is_never_read_leave_the_cpus_power_in_the_series(void **state)
{
    nvml.cannot_start = true;
    reconfigure("another", true);
    const struct step *step = start(&a, 1, "0");

    sample_after(10, true);
    sample_after(10, true);
    assert_true(point_of(step, Q_ENERGY, 1)->counted == 1);
    assert_near(point_of(step, Q_ENERGY, 1)->amount, 10 * PACKAGE_WATTS, 1e-6);
    assert_int_equal(job_rate(step->job, Q_ENERGY)->last.quality, QUALITY_PARTIAL);
}

static void each_gpu_has_tracks_of_its_own(void **state)
{
    const struct step *step = start(&a, 1, "1,2");

    answer();
    sample_after(10, true);
    sample_after(10, true);
    assert_null(series_find(&step->job->series, Q_ENERGY_GPU, "0"));
    assert_near(series_find(&step->job->series, Q_ENERGY_GPU, "2")->points[1].amount,
                10 * GPU_WATTS, 1e-6);
    assert_near(series_find(&step->job->series, Q_GPU_TIME, NULL)->total, 40, 1e-6);
}

static void count_call(bool is_fresh, void *calls)
{
    ++*(int *)calls;
}

/* A callback may publish records and destroy steps, which whoever asked still points to. */
static void a_round_that_fails_at_once_calls_back_only_from_the_event_loop(void **state)
{
    int calls = 0;

    start(&a, 1, "0");
    fake_pass(1);
    attribute_refresh(fake.node, SLOW_DEVICES, 1, count_call, &calls);
    nvml.cannot_start = true;
    reconfigure("another", true);
    assert_int_equal(calls, 0);
    event_base_loop(fake.base, EVLOOP_NONBLOCK);
    assert_int_equal(calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(gpus_that_miss_a_sample_leave_a_gap_and_no_spike),
        FAKE_TEST(a_scan_that_misses_a_sample_leaves_a_gap_and_no_spike),
        FAKE_TEST(a_short_step_whose_gpu_was_never_read_has_no_energy_of_zero),
        FAKE_TEST(work_that_a_late_reading_shared_out_for_most_of_a_step_is_an_estimate),
        FAKE_TEST(unread_time_is_missing_from_each_of_a_steps_gpus),
        FAKE_TEST(time_with_the_agent_switched_off_is_missing_only_once),
        FAKE_TEST(the_energy_of_a_step_that_has_gone_is_not_given_to_the_idle_line),
        FAKE_TEST(idle_gpus_are_read_rarely_and_the_estimates_add_up_to_their_meters),
        FAKE_TEST(a_meter_that_covers_the_cpu_gives_each_joule_once),
        FAKE_TEST(gpus_whose_energy_is_never_read_leave_the_cpus_power_in_the_series),
        FAKE_TEST(each_gpu_has_tracks_of_its_own),
        FAKE_TEST(a_reload_leaves_a_driver_that_is_starting_alone),
        FAKE_TEST(a_round_that_fails_at_once_calls_back_only_from_the_event_loop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
