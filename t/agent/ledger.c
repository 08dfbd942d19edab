/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/agent/near.h"

#include "agent/attribute/ledger/ledger.h"

#define CORES 16
#define HZ 2.5e9
#define STATIC_WATTS 80.0

/* Ten seconds on so many cores, of which a share is busy. */
static struct claim claim_of(uint32_t job, double cores, double busy, double flops_per_cycle,
                             double bytes)
{
    double cycles = cores * busy * 10 * HZ;

    return (struct claim){
        job, cores, {cycles / HZ, cycles, cycles, cycles * flops_per_cycle, bytes, NAN}};
}

static void drop_counters(struct claim *claim)
{
    for (int activity = ACTIVITY_CYCLES; activity < NACTIVITIES; activity++)
        claim->activity[activity] = NAN;
}

static void split(struct ledger *ledger, double bytes, double joules, struct claim *claims,
                  size_t count, double idle[NMETERS])
{
    struct interval interval = {10, CORES, {NAN, NAN, bytes, joules, NAN}};

    ledger_split(ledger, &interval, claims, count, idle);
}

static double dynamic_joules(const struct claim *claim)
{
    return 1e-9 * claim->activity[ACTIVITY_CYCLES] + 1e-10 * claim->activity[ACTIVITY_FLOPS];
}

/* An hour of mixed jobs on a socket that sleeps, at half its static power, when it is empty. */
static void teach(struct ledger *ledger)
{
    double idle[NMETERS];

    split(ledger, 0, STATIC_WATTS * 10 / 2, NULL, 0, idle);
    for (int i = 0; i < 360; i++) {
        struct claim claim = claim_of(1, floor(uniform(1, CORES)), 1, uniform(0, 16), 0);

        split(ledger, 0, STATIC_WATTS * 10 + dynamic_joules(&claim), &claim, 1, idle);
    }
}

static double random_count(void)
{
    double dice = drand48();

    return dice < 0.1 ? NAN : dice < 0.25 ? 0 : exp(uniform(-5, 30));
}

static size_t random_claims(struct claim *claims, size_t room, double cores)
{
    size_t count = (size_t)uniform(0, (double)room + 1);
    bool one_job = drand48() < 0.3;

    for (size_t i = 0; i < count; i++) {
        bool takes_rest = i + 1 == count && drand48() < 0.5;

        claims[i].job = one_job ? 1 : (uint32_t)uniform(1, 30);
        claims[i].cores = takes_rest ? cores : drand48() < 0.2 ? 0 : uniform(0, cores / 2);
        cores -= claims[i].cores;
        for (int activity = 0; activity < NACTIVITIES; activity++)
            claims[i].activity[activity] = random_count();
    }
    return count;
}

static void check_meter(double total, const struct claim *claims, size_t count, int meter,
                        double idle)
{
    double forwards = idle;
    double backwards = 0;

    assert_true(isnan(total) ? isnan(idle) : idle >= 0);
    for (size_t i = 0; i < count; i++) {
        assert_true(isnan(total) ? isnan(claims[i].shares[meter]) : claims[i].shares[meter] >= 0);
        assert_true(!claims[i].whole[meter] || claims[i].shares[meter] == total);
        forwards += claims[i].shares[meter];
        backwards += claims[count - 1 - i].shares[meter];
    }
    assert_true(isnan(total) || (forwards == total && backwards + idle == total));
}

static void shares_and_idle_equal_the_meter_to_the_last_bit_whatever_the_input(void **state)
{
    (void)state;
    for (long seed = 1; seed <= 100; seed++) {
        struct ledger ledger = {0};

        srand48(seed);
        ledger.pinned_watts = seed % 5 ? 0 : uniform(1, 200);
        double cores = floor(uniform(1, 129));

        for (int i = 0; i < 300; i++) {
            struct interval interval = {exp(uniform(-9, 4)), cores, {0}};
            struct claim claims[24];
            size_t count = random_claims(claims, 24, cores);
            double idle[NMETERS];

            for (int meter = 0; meter < NMETERS; meter++)
                interval.meters[meter] = random_count();
            ledger_split(&ledger, &interval, claims, count, idle);
            for (int meter = 0; meter < NMETERS; meter++)
                check_meter(interval.meters[meter], claims, count, meter, idle[meter]);
        }
    }
}

static void a_job_that_holds_the_socket_gets_all_of_it_and_its_steps_a_share(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(7, 12, 1, 0, 3e9), claim_of(7, 4, 1, 0, 1e9)};
    double idle[NMETERS];

    (void)state;
    split(&ledger, 8e9, 2000, claims, 2, idle);
    assert_true(idle[METER_MEM] == 0 && idle[METER_PACKAGE] == 0);
    assert_true(claims[0].job_whole[METER_PACKAGE] && !claims[0].whole[METER_PACKAGE]);
    assert_near(claims[0].shares[METER_MEM], 6e9, 1e-9);

    claims[0].cores = CORES;
    split(&ledger, 8e9, 2000, claims, 1, idle);
    assert_true(claims[0].whole[METER_PACKAGE] && claims[0].whole[METER_MEM]);
    claims[0].cores = CORES - 1;
    split(&ledger, 8e9, 2000, claims, 1, idle);
    assert_false(claims[0].job_whole[METER_PACKAGE] || claims[0].job_whole[METER_MEM]);
}

static void the_fit_finds_static_power_that_no_quiet_interval_shows(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, 4, 1, 16, 0), claim_of(2, 4, 1, 0, 0),
                             claim_of(3, 4, 0, 0, 0)};
    double quarter = STATIC_WATTS * 10 / 4;
    double idle[NMETERS];

    (void)state;
    teach(&ledger);
    split(&ledger, 0, 4 * quarter + dynamic_joules(&claims[0]) + dynamic_joules(&claims[1]), claims,
          3, idle);
    for (int i = 0; i < 3; i++)
        assert_near(claims[i].shares[METER_PACKAGE], quarter + dynamic_joules(&claims[i]), 0.02);
    assert_near(idle[METER_PACKAGE], quarter, 0.02);
}

static void a_power_sensor_teaches_nothing_of_an_interval_in_which_work_began(void **state)
{
    struct ledger ledger = {0};
    struct interval interval = {
        10, CORES, {NAN, NAN, NAN, 2000, NAN}, .sampled[METER_PACKAGE] = true};
    struct claim half = claim_of(1, 8, 0.5, 0, 0);
    struct claim full = claim_of(1, 8, 1, 0, 0);
    double idle[NMETERS];

    (void)state;
    ledger_split(&ledger, &interval, &half, 1, idle);
    ledger_split(&ledger, &interval, &full, 1, idle);
    ledger_split(&ledger, &interval, &full, 1, idle);
    assert_true(ledger.calibration.fits[0].seconds == 10);
}

static void a_new_ledger_takes_the_lowest_power_for_static_and_the_rest_by_cycles(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, 8, 1, 0, 0), claim_of(2, 4, 0, 0, 0)};
    double idle[NMETERS];

    (void)state;
    split(&ledger, 0, 800, NULL, 0, idle);
    split(&ledger, 0, 1400, claims, 2, idle);
    assert_near(claims[0].shares[METER_PACKAGE], 400 + 600, 0.01);
    assert_near(claims[1].shares[METER_PACKAGE], 200, 0.01);
}

static void
a_new_ledger_does_not_charge_a_scalar_job_as_much_as_one_that_fills_the_vectors(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, 2, 1, 0, 0), claim_of(2, 14, 1, 24, 0)};
    double scalar = dynamic_joules(&claims[0]), idle[NMETERS];

    (void)state;
    split(&ledger, 0, STATIC_WATTS * 10, NULL, 0, idle);
    split(&ledger, 0, STATIC_WATTS * 10 + scalar + dynamic_joules(&claims[1]), claims, 2, idle);
    assert_near(claims[0].shares[METER_PACKAGE], STATIC_WATTS * 10 * 2 / CORES + scalar, 0.35);
}

static void a_meter_that_was_read_late_does_not_lower_the_static_power(void **state)
{
    struct interval late = {0.4,
                            CORES,
                            {NAN, NAN, 0, STATIC_WATTS * 0.3, NAN},
                            .extra_seconds = -0.05,
                            .doubt_seconds = 0.05};
    struct claim claims[] = {claim_of(1, CORES / 2.0, 0, 0, 0), claim_of(2, CORES / 2.0, 1, 0, 0)};
    struct ledger ledger = {0};
    double idle[NMETERS];

    (void)state;
    ledger_split(&ledger, &late, NULL, 0, idle);
    split(&ledger, 0, STATIC_WATTS * 10 + dynamic_joules(&claims[1]), claims, 2, idle);
    assert_float_equal(claims[0].shares[METER_PACKAGE], STATIC_WATTS * 5, STATIC_WATTS * 0.1);
}

static void static_power_of_the_time_by_which_a_meter_was_late_goes_by_cores(void **state)
{
    struct claim claims[] = {claim_of(1, 1, 0.1, 0, 0), claim_of(2, 1, 0, 0, 0)};
    double joules = 1.5 * dynamic_joules(&claims[0]);
    struct interval late = {
        10, CORES, {NAN, NAN, 0, STATIC_WATTS * 13 + joules, NAN}, .extra_seconds = 3};
    struct ledger ledger = {0};
    double idle[NMETERS];

    (void)state;
    split(&ledger, 0, STATIC_WATTS * 10, NULL, 0, idle);
    ledger_split(&ledger, &late, claims, 2, idle);
    assert_near(claims[0].shares[METER_PACKAGE], STATIC_WATTS * 13 / CORES + joules, 0.001);
    assert_near(claims[1].shares[METER_PACKAGE], STATIC_WATTS * 13 / CORES, 0.001);
}

static void a_small_job_on_a_socket_never_seen_at_rest_does_not_get_half_its_power(void **state)
{
    struct claim claim = claim_of(1, 1, 1, 0, 0);
    struct ledger ledger = {0};
    double idle[NMETERS];

    (void)state;
    for (int i = 0; i < 30; i++) {
        split(&ledger, 0, STATIC_WATTS * 10 + dynamic_joules(&claim), &claim, 1, idle);
        assert_near(claim.shares[METER_PACKAGE], STATIC_WATTS * 10 / CORES + dynamic_joules(&claim),
                    0.2);
    }
}

static void static_power_that_the_admin_has_pinned_wins_over_the_fit(void **state)
{
    struct ledger ledger = {.pinned_watts = 48};
    struct claim claims[] = {claim_of(1, 8, 1, 8, 0), claim_of(2, 8, 0, 0, 0)};
    double idle[NMETERS];

    (void)state;
    teach(&ledger);
    split(&ledger, 0, STATIC_WATTS * 10 + dynamic_joules(&claims[0]), claims, 2, idle);
    assert_near(claims[1].shares[METER_PACKAGE], 240, 0.01);
}

static void a_sleeping_job_is_not_charged_for_what_the_system_does_beside_it(void **state)
{
    struct ledger ledger = {0};
    struct claim claim = claim_of(1, 1, 1e-4, 0, 1e3);
    double idle[NMETERS];

    (void)state;
    split(&ledger, 0, 800, NULL, 0, idle);
    split(&ledger, 5e10, 960, &claim, 1, idle);
    assert_near(claim.shares[METER_PACKAGE], 960.0 / CORES, 0.01);
    assert_true(claim.shares[METER_MEM] < 1e5);
}

static void a_neighbour_without_counters_takes_none_of_a_jobs_traffic(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, 4, 1, 0, 1e11), claim_of(2, 8, 1, 0, 0)};
    double idle[NMETERS];

    (void)state;
    split(&ledger, 1.5e11, 1000, claims, 1, idle);
    drop_counters(&claims[1]);
    split(&ledger, 1.6e11, 2000, claims, 2, idle);
    assert_near(claims[0].shares[METER_MEM], 1.5e11, 0.001);
    assert_near(claims[1].shares[METER_MEM], 1e10, 0.01);
    assert_true(claims[1].shares[METER_PACKAGE] > claims[0].shares[METER_PACKAGE]);
}

static void where_no_core_has_events_traffic_goes_by_cpu_time(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, 4, 0.75, 0, 0), claim_of(2, 4, 0.25, 0, 0)};
    double idle[NMETERS];

    (void)state;
    drop_counters(&claims[0]);
    drop_counters(&claims[1]);
    split(&ledger, 4e10, 1000, claims, 2, idle);
    assert_near(claims[0].shares[METER_MEM], 3e10, 1e-9);
}

static void events_that_read_zero_on_cores_without_cycles_are_not_believed(void **state)
{
    struct ledger ledger = {0};
    struct claim claim = claim_of(1, 4, 1, 0, 0);
    double idle[NMETERS];

    (void)state;
    split(&ledger, 4e10, 1000, &claim, 1, idle);
    assert_true(claim.shares[METER_MEM] == 0);
    claim.activity[ACTIVITY_CYCLES] = NAN;
    split(&ledger, 4e10, 1000, &claim, 1, idle);
    assert_near(claim.shares[METER_MEM], 4e10, 1e-9);
}

static void traffic_from_another_socket_goes_to_its_cause_and_energy_stays_measured(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, CORES, 1, 0, 1e10), claim_of(2, 0, 0, 0, 3e10)};
    double idle[NMETERS];

    (void)state;
    split(&ledger, 6e10, 2000, claims, 2, idle);
    assert_near(claims[1].shares[METER_MEM], 4.5e10, 0.001);
    assert_false(claims[0].job_whole[METER_MEM]);
    assert_true(claims[0].whole[METER_PACKAGE]);
}

/* The cores' events cannot show that the second job writes more, so each job is 4e10 off. */
static void traffic_goes_by_the_cores_events_alone_whatever_a_job_did_before(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, 4, 1, 0, 1e11), claim_of(2, 8, 1, 0, 1e11)};
    double idle[NMETERS];

    (void)state;
    for (int i = 0; i < 30; i++)
        split(&ledger, 1.1e11, 1000, claims, 1, idle);
    for (int i = 0; i < 30; i++) {
        split(&ledger, 1.1e11 + 1.9e11, 1000, claims, 2, idle);
        assert_near(claims[0].shares[METER_MEM], 1.5e11, 1e-9);
        assert_near(claims[1].shares[METER_MEM], 1.5e11, 1e-9);
    }
}

static void writes_go_by_write_events_if_every_job_has_them_and_else_by_reads(void **state)
{
    struct ledger ledger = {0};
    struct interval interval = {10, CORES, {4e10, 2e10, 6e10, NAN, NAN}};
    struct claim claims[] = {claim_of(1, 4, 1, 0, 2.7e10), claim_of(2, 4, 1, 0, 0.9e10)};
    double idle[NMETERS];

    (void)state;
    claims[0].activity[ACTIVITY_WRITE_BYTES] = 1e9;
    ledger_split(&ledger, &interval, claims, 2, idle);
    assert_near(claims[0].shares[METER_MEM_WRITE], 1.5e10, 1e-9);

    claims[1].activity[ACTIVITY_WRITE_BYTES] = 9e9;
    ledger_split(&ledger, &interval, claims, 2, idle);
    assert_near(claims[0].shares[METER_MEM_READ], 3e10, 1e-9);
    assert_near(claims[0].shares[METER_MEM_WRITE], 2e9, 1e-9);
    assert_near(claims[0].shares[METER_MEM], 3.2e10, 1e-9);
}

static void the_traffic_of_a_socket_at_rest_goes_to_the_idle_line(void **state)
{
    struct ledger ledger = {0};
    struct claim claims[] = {claim_of(1, 4, 1, 0, 3e9), claim_of(2, 4, 1, 0, 1e9)};
    double idle[NMETERS];

    (void)state;
    split(&ledger, 2e9, 800, NULL, 0, idle);
    split(&ledger, 2e9 + 8e9, 1000, claims, 2, idle);
    assert_near(idle[METER_MEM], 2e9, 1e-9);
    assert_near(claims[0].shares[METER_MEM], 6e9, 1e-9);
}

static void traffic_is_guessed_between_jobs_that_work_without_events(void **state)
{
    enum {
        COUNTED,
        BUSY,
        ASLEEP
    };
    static const struct {
        uint32_t other_job;
        int other;
        bool guessed, job_guessed;
    } cases[] = {{2, COUNTED}, {2, ASLEEP}, {2, BUSY, true, true}, {1, BUSY, true, false}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        struct claim claims[] = {
            claim_of(1, 4, 1, 0, 0),
            claim_of(cases[i].other_job, 4, cases[i].other == ASLEEP ? 1e-4 : 1, 0, 1e10)};
        double idle[NMETERS];

        drop_counters(&claims[0]);
        if (cases[i].other != COUNTED)
            drop_counters(&claims[1]);
        split(&(struct ledger){0}, 1e11, 1000, claims, 2, idle);
        assert_int_equal(claims[0].guessed[METER_MEM], cases[i].guessed);
        assert_int_equal(claims[0].job_guessed[METER_MEM], cases[i].job_guessed);
        assert_int_equal(claims[1].guessed[METER_MEM], cases[i].other != COUNTED);
        assert_false(claims[0].guessed[METER_PACKAGE]);
    }
}

static void or_if_it_is_the_little_that_counted_jobs_leave_of_the_meter(void **state)
{
    struct claim claims[] = {claim_of(1, 4, 1, 0, 0), claim_of(2, 4, 1, 0, 6e10)};
    double idle[NMETERS];

    drop_counters(&claims[0]);
    split(&(struct ledger){0}, 1e11, 1000, claims, 2, idle);
    assert_true(claims[0].guessed[METER_MEM] && claims[0].job_guessed[METER_MEM]);
    assert_false(claims[1].guessed[METER_MEM]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traffic_is_guessed_between_jobs_that_work_without_events),
        cmocka_unit_test(or_if_it_is_the_little_that_counted_jobs_leave_of_the_meter),
        cmocka_unit_test(shares_and_idle_equal_the_meter_to_the_last_bit_whatever_the_input),
        cmocka_unit_test(a_job_that_holds_the_socket_gets_all_of_it_and_its_steps_a_share),
        cmocka_unit_test(the_fit_finds_static_power_that_no_quiet_interval_shows),
        cmocka_unit_test(a_power_sensor_teaches_nothing_of_an_interval_in_which_work_began),
        cmocka_unit_test(a_new_ledger_takes_the_lowest_power_for_static_and_the_rest_by_cycles),
        cmocka_unit_test(
            a_new_ledger_does_not_charge_a_scalar_job_as_much_as_one_that_fills_the_vectors),
        cmocka_unit_test(a_meter_that_was_read_late_does_not_lower_the_static_power),
        cmocka_unit_test(static_power_of_the_time_by_which_a_meter_was_late_goes_by_cores),
        cmocka_unit_test(a_small_job_on_a_socket_never_seen_at_rest_does_not_get_half_its_power),
        cmocka_unit_test(static_power_that_the_admin_has_pinned_wins_over_the_fit),
        cmocka_unit_test(a_sleeping_job_is_not_charged_for_what_the_system_does_beside_it),
        cmocka_unit_test(a_neighbour_without_counters_takes_none_of_a_jobs_traffic),
        cmocka_unit_test(where_no_core_has_events_traffic_goes_by_cpu_time),
        cmocka_unit_test(events_that_read_zero_on_cores_without_cycles_are_not_believed),
        cmocka_unit_test(traffic_from_another_socket_goes_to_its_cause_and_energy_stays_measured),
        cmocka_unit_test(traffic_goes_by_the_cores_events_alone_whatever_a_job_did_before),
        cmocka_unit_test(writes_go_by_write_events_if_every_job_has_them_and_else_by_reads),
        cmocka_unit_test(the_traffic_of_a_socket_at_rest_goes_to_the_idle_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
