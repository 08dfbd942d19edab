/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Energy meters. A comment names the public fault that a test keeps out. */
#include "t/counters/rig.h"

#define JOULE (1ULL << 32) /* in perf_event's counts */

static void intel_with_rapl(const char *identity)
{
    rig_machine(identity, ONE_SOCKET);
    rig_msr(0, 0x606, 0xa0e03);
    rig_msr(0, 0x611, 1);
    rig_msr(0, 0x619, 1);
}

/* RRZE-HPC/likwid#646, and #144 for the time. */
static void a_long_job_keeps_every_wrap_and_all_its_time(void **state)
{
    intel_with_rapl(ICX);
    rig_start("energy_package");
    for (int i = 1; i <= 100; i++) {
        rig_msr(0, 0x611, (uint32_t)(1 + 292955ULL * 16384 * i / 100));
        rig_read(17.95);
    }
    assert_value("energy_package", 292955, COUNTERS_MEASURED);
    assert_close(counters_total(rig.counters)->seconds, 1795, 1e-9);
}

static void the_same_job_read_only_at_its_end_is_withheld(void **state)
{
    intel_with_rapl(ICX);
    rig_start("energy_package");
    rig_msr(0, 0x611, (uint32_t)(1 + 292955ULL * 16384));
    rig_read(1795);
    assert_unavailable("energy_package", "wrapped");
}

static void so_it_is_on_an_unknown_cpu(void **state)
{
    rig_machine("AuthenticAMD 23 1 2", ONE_SOCKET);
    rig_power("0", false);
    rig_start("energy_package");
    rig_count("power", 0, 2, 30000 * JOULE);
    rig_read(1795);
    assert_unavailable("energy_package", "wrapped");
}

/* hubblo-org/scaphandre#280 */
static void powercap_wraps_at_its_own_range(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_zone("intel-rapl:0", "package-0", 262143000000, 262143328850);
    rig_start("energy");
    rig_zone("intel-rapl:0", "package-0", 99671150, 262143328850);
    rig_read(1);
    assert_value("energy", 100, COUNTERS_MEASURED);
    assert_string_equal(rig_quantity("energy")->backend, "powercap");
}

/* mlco2/codecarbon#1309 */
static void a_wrap_of_unknown_range_loses_only_its_interval(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_zone("intel-rapl:0", "package-0", 4000000000, 0);
    rig_start("energy");
    rig_zone("intel-rapl:0", "package-0", 10000, 0);
    rig_read(1);
    assert_unavailable("energy", "backwards");
    rig_zone("intel-rapl:0", "package-0", 300010000, 0);
    rig_read(3);
    assert_value("energy", 300, COUNTERS_PARTIAL);
    assert_close(rig_value("energy").coverage, 0.75, 1e-9);
}

static void powercap_zones_are_chosen_by_name_and_counted_once(void **state)
{
    rig_machine(ICX, TWO_SOCKETS);
    for (uint64_t i = 0; i < 2; i++) {
        rig_zone("intel-rapl:0", "psys", i * 900000000, 0);
        rig_zone("intel-rapl:1", "package-1", i * 100000000, 0);
        rig_zone("intel-rapl:1:0", "core", i * 50000000, 0);
        rig_zone("intel-rapl:1:1", "dram", i * 10000000, 0);
        rig_zone("intel-rapl:2", "package-0", i * 200000000, 0);
        rig_zone("intel-rapl:2:0", "dram", i * 20000000, 0);
        rig_zone("intel-rapl-mmio:0", "package-0", i * 200000000, 0);
        if (i == 0)
            rig_start("energy_package,energy");
    }
    rig_read(1);
    assert_value("energy", 330, COUNTERS_MEASURED);
    const struct counters_part *first_socket = counters_get_part(rig.counters, 8);
    assert_close(first_socket->values[0].value, 200, 1e-9);
}

/* amd/amd_energy#12 */
static void a_wide_register_gives_the_same_through_its_low_half(void **state)
{
    rig_machine(ZEN4, ONE_SOCKET);
    rig_msr(0, 0xc0010299, 0xa1003);
    rig_msr(0, 0xc001029b, (7ULL << 32) + 4289021270);
    rig_start("energy");
    rig_msr(0, 0xc001029b, (8ULL << 32) + 1696099);
    rig_read(1);
    assert_value("energy", 7642125 / 65536.0, COUNTERS_MEASURED);
    /* RRZE-HPC/likwid#181 */
    assert_unavailable("energy_dram", "do not meter");
}

/* RRZE-HPC/likwid#642 and TACC/HPCPerfStats#9 */
static void the_unit_of_dram_energy_goes_by_the_cpu(void **state)
{
    static const struct {
        const char *identity;
        double joules;
    } cpus[] = {{HSX, 10}, {BDX, 10}, {SKX, 10}, {ICX, 10}, {SPR, 40}, {GNR, 40}};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        intel_with_rapl(cpus[i].identity);
        rig_start("energy_dram");
        rig_msr(0, 0x619, 1 + 10 * 65536);
        rig_read(1);
        assert_value("energy_dram", cpus[i].joules, COUNTERS_MEASURED);
    }
}

/* mlco2/codecarbon#950 and sustainable-computing-io/kepler#156 */
static void energy_adds_dram_to_the_package_and_nothing_that_overlaps(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_power("0", true);
    rig_start("ENERGY");
    rig_count("power", 0, 5, 961 * JOULE / 100);
    rig_count("power", 0, 2, 378 * JOULE / 100);
    rig_count("power", 0, 1, 84 * JOULE / 100);
    rig_count("power", 0, 3, JOULE);
    rig_read(1);
    assert_value("energy", 4.78, COUNTERS_MEASURED);
    assert_value("energy_cores", 0.84, COUNTERS_MEASURED);
}

static void a_perf_count_that_steps_back_has_wrapped(void **state)
{
    rig_machine(GNR, ONE_SOCKET);
    rig_power("0", false);
    rig_start("energy");
    rig_count("power", 0, 2, 300 * JOULE);
    rig_read(1);
    rig_count("power", 0, 2, (400 - 262144ULL) * JOULE); /* to below 0, as the driver does */
    rig_read(1);
    rig_count("power", 0, 2, 262000 * JOULE / 1000);
    rig_read(1);
    assert_value("energy", 962, COUNTERS_MEASURED);
}

static void a_dead_dram_meter_leaves_the_package_standing(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_power("0", true);
    rig_start("energy");
    rig_count("power", 0, 2, 200 * JOULE);
    rig_read(2);
    assert_value("energy_package", 200, COUNTERS_MEASURED);
    assert_unavailable("energy_dram", "does not move");
    assert_value("energy", 200, COUNTERS_PARTIAL);
}

static void a_read_before_the_meter_first_steps_loses_nothing(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_power("0", false);
    rig_start("energy");
    rig_read(0.0002);
    assert_unavailable("energy", "too short");
    rig_count("power", 0, 2, 200 * JOULE);
    rig_read(2);
    assert_value("energy", 200, COUNTERS_MEASURED);
}

static void a_node_without_a_meter_has_no_energy_and_says_what_to_do(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_start("energy");
    rig_read(1);
    assert_unavailable("energy", "no PMU named power");
    assert_contains(rig_quantity("energy")->fix, "modprobe");
}

static void hwmon_gives_amd_energy_by_socket(void **state)
{
    rig_machine(ZEN3, ONE_SOCKET);
    rig_file("sys/class/hwmon/hwmon3/energy1_label", "Ecore000\n");
    rig_file("sys/class/hwmon/hwmon3/energy1_input", "5\n");
    rig_file("sys/class/hwmon/hwmon3/energy65_label", "Esocket0\n");
    rig_file("sys/class/hwmon/hwmon3/energy65_input", "90000000000000\n");
    rig_start("energy");
    rig_file("sys/class/hwmon/hwmon3/energy65_input", "90000250000000\n");
    rig_read(1);
    assert_value("energy", 250, COUNTERS_MEASURED);
}

static void draw(double watts)
{
    rig_file("sys/class/hwmon/hwmon2/device/power1_average", "%.0f\n", 1e6 * watts);
}

static void start_grace(void)
{
    rig_machine(V2, "pack:1(indexes=36) core:4 pu:1");
    rig_file("sys/bus/soc/devices/soc1/soc_id", "jep106:036b:0241\n");
    rig_file("sys/class/hwmon/hwmon1/device/power1_oem_info", "Module Power Socket 0\n");
    rig_file("sys/class/hwmon/hwmon1/device/power1_average", "700000000\n");
    rig_file("sys/class/hwmon/hwmon2/device/power1_oem_info", "Grace Power Socket 0\n");
    draw(40);
    rig_start("energy");
    assert_int_equal(rig_node()->domains[0].package, 36);
}

static void a_burst_between_two_reads_of_a_power_sensor_is_caught_by_polling(void **state)
{
    start_grace();
    for (int i = 0; i < 50; i++) {
        draw(i >= 10 && i < 20 ? 240 : 40);
        rig_pass(counters_plan_poll_interval(rig.plan));
        counters_poll(rig.counters);
    }
    rig_read(0);
    assert_value("energy", 10 * 40 + 2 * 200, COUNTERS_SCALED);
}

static void power_that_changed_unseen_is_not_guessed(void **state)
{
    start_grace();
    draw(200);
    rig_read(10);
    assert_unavailable("energy", "too seldom");
    rig_read(30);
    assert_value("energy", 30 * 200, COUNTERS_PARTIAL);
    assert_close(rig_value("energy").coverage, 0.75, 1e-9);
    rig_read(120);
    assert_value("energy", 30 * 200, COUNTERS_PARTIAL);
}

static void an_amd_socket_whose_meter_is_offered_for_each_chiplet_counts_once(void **state)
{
    rig_machine(ZEN4, "pack:1 die:2 core:2 pu:1");
    rig_power("0,2", false);
    rig_start("energy");
    rig_count("power", 0, 2, 100 * JOULE);
    rig_count("power", 2, 2, 100 * JOULE);
    rig_read(1);
    assert_value("energy", 100, COUNTERS_MEASURED);

    rig_machine(ZEN4, "pack:1 die:2 core:2 pu:1");
    for (uint64_t i = 0; i < 2; i++) {
        rig_zone("intel-rapl:0", "package-0-die-0", i * 100000000, 0);
        rig_zone("intel-rapl:1", "package-0-die-1", i * 100000000, 0);
        if (i == 0)
            rig_start("energy");
    }
    rig_read(1);
    assert_value("energy", 100, COUNTERS_MEASURED);
}

static void graces_memory_is_within_its_package(void **state)
{
    start_grace();
    rig_read(1);
    assert_value("energy", 40, COUNTERS_SCALED);
    assert_unavailable("energy_dram", "within energy_package");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_long_job_keeps_every_wrap_and_all_its_time),
        RIG_TEST(the_same_job_read_only_at_its_end_is_withheld),
        RIG_TEST(so_it_is_on_an_unknown_cpu),
        RIG_TEST(powercap_wraps_at_its_own_range),
        RIG_TEST(a_wrap_of_unknown_range_loses_only_its_interval),
        RIG_TEST(powercap_zones_are_chosen_by_name_and_counted_once),
        RIG_TEST(a_wide_register_gives_the_same_through_its_low_half),
        RIG_TEST(the_unit_of_dram_energy_goes_by_the_cpu),
        RIG_TEST(energy_adds_dram_to_the_package_and_nothing_that_overlaps),
        RIG_TEST(a_perf_count_that_steps_back_has_wrapped),
        RIG_TEST(a_dead_dram_meter_leaves_the_package_standing),
        RIG_TEST(a_read_before_the_meter_first_steps_loses_nothing),
        RIG_TEST(a_node_without_a_meter_has_no_energy_and_says_what_to_do),
        RIG_TEST(hwmon_gives_amd_energy_by_socket),
        RIG_TEST(a_burst_between_two_reads_of_a_power_sensor_is_caught_by_polling),
        RIG_TEST(power_that_changed_unseen_is_not_guessed),
        RIG_TEST(an_amd_socket_whose_meter_is_offered_for_each_chiplet_counts_once),
        RIG_TEST(graces_memory_is_within_its_package),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
