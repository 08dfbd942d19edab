/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Formulas, arch files and groups: the shipped ones, and a site's as people write them. */
#include "t/counters/rig.h"

#include <stdlib.h>

#include "libcounters/files/check.h"
#include "libcounters/files/formula.h"

static double evaluate(const char *text)
{
    static const char *const names[] = {"a", "b.c", "missing"};
    struct formula *formula = formula_bind(text, names, COUNT_OF(names), NULL);
    assert_non_null(formula);
    double value = formula_evaluate(formula, (double[]){2, 3, NAN});
    formula_destroy(formula);
    return value;
}

static void formulas_follow_the_rules_of_arithmetic(void **state)
{
    assert_close(evaluate("1 + A * b.c - 8 / 2 / 2"), 5, 0);
    assert_close(evaluate("-(a - -1) * 1.5e1"), -45, 0);
    assert_close(evaluate("max(a, min(b.c, 0x10)) + (a + 1 == 3)"), 4, 0);
    assert_true(isnan(evaluate("a / (b.c - 3)")));
    assert_true(isnan(evaluate("max(a, missing)")));
}

static void a_formula_past_a_limit_is_refused(void **state)
{
    char text[2000] = "";
    struct counters_error error;
    memset(text, '(', 500);
    assert_null(formula_parse(text, &error));
    assert_contains(error.text, "32 deep");
    memset(text, '1', sizeof(text) - 1);
    assert_null(formula_parse(text, &error));
    assert_contains(error.text, "1024 characters");
}

static void every_shipped_file_is_sound_with_every_other(void **state)
{
    struct counters_error error;
    rig_machine(ICX, ONE_SOCKET);
    rig_node();
    assert_null(counters_node_problem(rig.node, 0));
    const struct catalog *catalog = &rig.node->catalog;
    for (const struct datafile *arch = catalog->archs; arch; arch = arch->next) {
        if (check_arch(catalog->archs, arch, &error) < 0)
            fail_msg("%s", error.text);
        struct counters_options options = {.arch = arch->name, .offline = true};
        struct counters_node *node = counters_node_open(&options, NULL);
        assert_non_null(node);
        for (const struct datafile *group = catalog->groups; group; group = group->next) {
            struct counters_plan *plan = NULL;
            if (check_group(&node->arch, datafile_whole(&node->arena, group, NULL), &error) < 0 ||
                !(plan = counters_plan_open(node, group->name, COUNTERS_PLAN_SHARING, &error)))
                fail_msg("%s", error.text);
            counters_plan_close(plan);
        }
        counters_node_close(node);
    }
}

static void each_cpu_finds_its_arch(void **state)
{
    static const char *const cpus[][2] = {
        {"GenuineIntel 6 85 4", "skx"},
        {"GenuineIntel 6 85 5", "clx"},
        {"GenuineIntel 6 108 1", "icx"},
        {"GenuineIntel 6 207 2", "emr"},
        {"GenuineIntel 6 174 1", "gnr"},
        {"GenuineIntel 6 175 3", "srf"},
        {"GenuineIntel 19 1 0", "generic"},
        {"AuthenticAMD 23 1 2", "generic"},
        {"AuthenticAMD 25 48 1", "zen3"},
        {"AuthenticAMD 25 160 2", "zen4"},
        {"AuthenticAMD 26 17 0", "zen5"},
        {"AuthenticAMD 26 80 0", "zen6"},
        {"AuthenticAMD 25 144 1", "mi300a"},
        {"AuthenticAMD 26 255 0", "generic"},
        {"arm 0x6d 0xd49", "n2"},
        {"arm 0x41 0xd4f", "v2"},
        {"arm 0x48 0xd01", "generic"},
    };
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        rig_machine(cpus[i][0], ONE_SOCKET);
        assert_string_equal(rig_node()->arch, cpus[i][1]);
    }
    rig_machine(V2, ONE_SOCKET);
    rig_pmu("arm_cmn_0", "0", "type=config:0-15");
    assert_string_equal(rig_node()->arch, "graviton4");
    rig_machine(V2, ONE_SOCKET);
    rig_pmu("nvidia_scf_pmu_0", "0", "event=config:0-32");
    assert_string_equal(rig_node()->arch, "grace");
    rig_machine(V2, ONE_SOCKET);
    rig_file("sys/bus/soc/devices/soc0/soc_id", "jep106:036b:0241\n");
    assert_string_equal(rig_node()->arch, "grace");
}

static void a_mesh_tells_neither_the_chips_maker_nor_its_peaks(void **state)
{
    static const char *const cpus[] = {N1, V1, V2};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        rig_machine(cpus[i], ONE_SOCKET);
        rig_pmu("arm_cmn_0", "0", "type=config:0-15");
        assert_contains(rig_node()->model, "Arm Neoverse");
        assert_true(rig_node()->clock_hz == 0 && rig_node()->mem_bytes_per_s == 0);
    }
}

static void without_cpufreq_the_nominal_clock_is_the_tscs(void **state)
{
    rig_machine(ZEN4, ONE_SOCKET);
    rig_file("proc/cpuinfo", "cpu MHz\t\t: 3712.1\nbogomips\t: 4800.00\n");
    assert_close(rig_node()->clock_hz, 2.4e9, 0);
}

static void a_new_cpu_is_three_lines(void **state)
{
    rig_machine("GenuineIntel 19 1 0", "pack:1 core:1 pu:1");
    rig_file("archs/dmr.ini", "[cpu]\nextends = gnr\nmatch = GenuineIntel 19 1\n");
    rig_start("flops");
    rig_count("cpu", 0, 0x80c7, 10);
    rig_read(1);
    assert_value("flops", 160, COUNTERS_MEASURED);
    assert_string_equal(rig_node()->evidence, "none");
}

static void a_group_saved_on_windows_gives_the_same(void **state)
{
    rig_machine(ICX, "pack:1 core:1 pu:1");
    rig_file("groups/Div.INI",
             "\xef\xbb\xbf# divisions\r\n[ Group ]\r\n  Quantities = DIVIDER, Cycles  # two\r\n\r\n"
             "[EVENTS]\r\n\tArith = CPU Event=0x14 UMASK=9\r\n[quantities]\r\ndivider=arith\r\n"
             "[Metrics]\r\nbusy = 100*divider/CYCLES [%%]");
    rig_start("dIV");
    assert_null(counters_node_problem(rig.node, 0));
    rig_count("cpu", 0, 0x914, 25);
    rig_count("cpu", 0, 0x3c, 100);
    rig_read(1);
    assert_value("busy", 25, COUNTERS_MEASURED);
    assert_string_equal(counters_plan_metric(rig.plan, 0)->unit, "%");
}

static void a_group_for_other_archs_is_not_offered(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_file("groups/a.ini", "[group]\rarchs\xc2\xa0= \"spr, icx\"\rquantities = 'cycles'");
    rig_file("groups/b.ini", "[group]\narchs = zen4\nquantities = cycles\n");
    rig_node();
    assert_non_null(counters_node_find_group(rig.node, "A"));
    assert_null(counters_node_find_group(rig.node, "b"));
    assert_null(counters_node_problem(rig.node, 0));
}

static void a_broken_file_names_its_line_and_the_rest_is_still_counted(void **state)
{
    static const char *const cases[][3] = {
        {"archs/icx.ini", "[cpu]\nextends = icx", "icx.ini:2: \"icx\" extends itself"},
        {"archs/intel.ini", "[cpu]\nextends = spr", "extends itself"},
        {"archs/a.ini", "[cpu]\nextends = nothing", "a.ini:2: there is no arch"},
        {"archs/a.ini", "[cpu]\nmatch = GenuineIntel 6 6a", "a.ini:2: write match as"},
        {"archs/a.ini", "[cpu]\ncolour = red", "a.ini:2: [cpu] has no key \"colour\""},
        {"archs/a.ini", "[cpu]\ndomain = rack", "must be one of"},
        {"archs/a.ini", "[pmu core]\ncounters = -1", "whole number"},
        {"archs/a.ini", "[cpu]\ntitle = a\ntitle = b", "again on line 3"},
        {"archs/a.ini", "\n\nwords", "a.ini:3: expected [section]"},
        {"archs/a.ini", "", "no entries"},
        {"archs/a.ini", "[cpu]\nextends = icx", "a.ini: it has no match, and no arch extends it"},
        {"archs/icx.ini", "[cpu]\nclock_hz = 2e9", "whole shipped file, but lacks match"},
        {"archs/icx.ini", "[cpu]\nmatch = GenuineIntel 6 0x6a", "but lacks instructions"},
        {"archs/intel.ini", "[pmu core]\ncounters = 4", "but lacks instructions"},
        {"groups/default.ini", "[group]\nquantities = flopz", "default.ini:2: no quantity"},
        {"groups/a.ini", "[group]\r\rarchs = sapphire", "a.ini:3: there is no arch \"sapphire\""},
        {"groups/off.ini", "[group]\nquantities = flops", "not on, off or summary"},
        {"groups/a.ini", "[events]\nX = core event=c7", "a.ini:2: \"c7\" is not a number"},
        {"groups/a.ini", "[events]\nX = cpu/event=0xc7/", "write an event as"},
        {"groups/a.ini", "[quantities]\nx = x", "defined by itself"},
        {"groups/a.ini", "[quantities]\nx = flops / cycles", "weighted sum"},
        {"groups/a.ini", "[quantities]\nx = flops + 1", "weighted sum"},
        {"groups/a.ini", "[quantities]\nx = max(flops, cycles)", "weighted sum"},
        {"groups/a.ini", "[metrics]\nx = (time", "a.ini:2: expected \")\" at the end"},
        {"groups/a.ini", "[group]\nmetrics = ipk", "no shipped formula \"ipk\""},
        {"groups/a.ini", "[group]\nmetrics = mem_bw", "\"mem_bytes\" is not among the group's"},
        {"groups/a.ini", "[metrics]\nx = flops", "not among the group's quantities"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_machine(ICX, ONE_SOCKET);
        rig_file(cases[i][0], "%s", cases[i][1]);
        rig_plan("default", 0);
        assert_contains(counters_node_problem(rig.node, 0), cases[i][2]);
        assert_null(counters_node_problem(rig.node, 1));
        assert_null(rig_quantity("flops")->reason);
    }
}

static void quantities_that_define_each_other_lose_only_themselves(void **state)
{
    rig_machine(ICX, ONE_SOCKET);
    rig_imcs(1, "0");
    rig_file("groups/g.ini",
             "[group]\nquantities = a mixed wide cycles\n[quantities]\na = b\nb = a\n"
             "mixed = cycles + mem_bytes\nwide = W\n[events]\nW = core umask=0x100\n");
    rig_plan("g", 0);
    assert_contains(rig_quantity("a")->reason, "defined by each other");
    assert_contains(rig_quantity("mixed")->reason, "do not add up");
    assert_contains(rig_quantity("wide")->reason, "too few bits");
    assert_null(rig_quantity("cycles")->reason);
}

static void an_unknown_name_lists_the_groups(void **state)
{
    struct counters_error error;
    rig_machine(ICX, ONE_SOCKET);
    rig_node();
    assert_null(counters_plan_open(rig.node, "flops,MEMORY\n", 0, &error));
    assert_contains(error.text, "\"MEMORY?\": the groups are default, BRANCH,");
    rig.options.backends = "perf";
    assert_null(counters_node_open(&rig.options, &error));
    assert_contains(error.text, "no backend \"perf\"");
}

static void libpfm_gives_native_events_by_name(void **state)
{
#ifndef __x86_64__
    skip(); /* libpfm4 holds only the tables of the architecture that it was built for */
#endif
    setenv("LIBPFM_FORCE_PMU", "skx", 1);
    rig_machine(SKX, "pack:1 core:1 pu:1");
    rig_file("groups/g.ini",
             "[group]\nquantities = wide typo\n[quantities]\nwide = 8 * A\ntypo = B\n"
             "[events]\nA = libpfm FP_ARITH:512B_PACKED_DOUBLE\nB = libpfm FP_ARIT\n");
    rig_start("g");
    rig_count("cpu", 0, 0x40c7, 5);
    rig_read(1);
    assert_value("wide", 40, COUNTERS_MEASURED);
    assert_unavailable("typo", "knows no core event FP_ARIT");
}

static void a_groups_events_reach_neither_another_group_nor_the_arch(void **state)
{
    rig_machine(ZEN4, "pack:1 core:1 pu:1");
    rig_file("groups/a.ini", "[group]\nquantities = x flops\n[quantities]\nx = EV\n[events]\n"
                             "EV = core event=0x11\nRETIRED_FLOPS = core event=0x33\n");
    rig_file("groups/b.ini", "[group]\nquantities = y\n[quantities]\ny = EV + RETIRED_FLOPS\n"
                             "[events]\nEV = core event=0x22\n");
    rig_start("a,b");
    rig_count("cpu", 0, 0x11, 1);
    rig_count("cpu", 0, 0x22, 20);
    rig_count("cpu", 0, 0x1f03, 300);
    rig_read(1);
    assert_value("x", 1, COUNTERS_MEASURED);
    assert_value("y", 320, COUNTERS_MEASURED);
    assert_value("flops", 300, COUNTERS_MEASURED);
}

static void groups_that_define_the_same_quantity_or_pmu_are_not_counted_together(void **state)
{
    struct counters_error error;
    rig_machine(ICX, ONE_SOCKET);
    rig_file("groups/a.ini",
             "[group]\nquantities = x\n[quantities]\nx = cycles\n[pmu p]\nsysfs = a");
    rig_file("groups/b.ini", "[group]\nquantities = x\n[quantities]\nx = flops\n");
    rig_file("groups/c.ini", "[group]\nquantities = cycles\n[pmu p]\nsysfs = c\n");
    rig_plan("a,A,default,MEM_DP", 0);
    assert_null(counters_plan_open(rig.node, "a,b", 0, &error));
    assert_contains(error.text, "b.ini:4: the group a also defines x");
    assert_null(counters_plan_open(rig.node, "a,c", 0, &error));
}

static void copy_shipped(const char *name)
{
    char path[64];
    rig_node();
    const struct datafile *file = datafile_named(rig.node->catalog.archs, name);
    stpcpy(stpcpy(stpcpy(path, "archs/"), name), ".ini");
    rig_file(path, "%s", file->text);
    counters_node_close(rig.node);
    rig.node = NULL;
}

static void unchanged_copies_of_shipped_archs_change_nothing(void **state)
{
    static const char *const names[] = {"v2", "graviton4", "base", "generic", "arm", "grace"};
    rig_machine(V2, ONE_SOCKET);
    rig_pmu("nvidia_scf_pmu_0", "0", "event=config:0-32");
    rig_pmu("arm_cmn_0", "0", "type=config:0-15");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        copy_shipped(names[i]);
        assert_string_equal(rig_node()->arch, "grace");
        assert_null(counters_node_problem(rig.node, 0));
    }
}

static void a_sites_arch_has_the_groups_of_the_nearest_shipped_one(void **state)
{
    rig_machine("GenuineIntel 19 1 0", ONE_SOCKET);
    copy_shipped("spr");
    rig_file("archs/common.ini", "[cpu]\nextends = spr\n");
    rig_file("archs/next.ini", "[cpu]\nextends = common\nmatch = GenuineIntel 19 1\n");
    rig_file("groups/a.ini", "[group]\narchs = spr\nquantities = cycles\n");
    rig_file("groups/b.ini", "[group]\narchs = icx\nquantities = cycles\n");
    rig_node();
    assert_non_null(counters_node_find_group(rig.node, "a"));
    assert_null(counters_node_find_group(rig.node, "b"));
    assert_null(counters_node_problem(rig.node, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(formulas_follow_the_rules_of_arithmetic),
        RIG_TEST(a_formula_past_a_limit_is_refused),
        RIG_TEST(every_shipped_file_is_sound_with_every_other),
        RIG_TEST(each_cpu_finds_its_arch),
        RIG_TEST(a_mesh_tells_neither_the_chips_maker_nor_its_peaks),
        RIG_TEST(without_cpufreq_the_nominal_clock_is_the_tscs),
        RIG_TEST(a_new_cpu_is_three_lines),
        RIG_TEST(a_group_saved_on_windows_gives_the_same),
        RIG_TEST(a_group_for_other_archs_is_not_offered),
        RIG_TEST(a_broken_file_names_its_line_and_the_rest_is_still_counted),
        RIG_TEST(quantities_that_define_each_other_lose_only_themselves),
        RIG_TEST(an_unknown_name_lists_the_groups),
        RIG_TEST(libpfm_gives_native_events_by_name),
        RIG_TEST(a_groups_events_reach_neither_another_group_nor_the_arch),
        RIG_TEST(groups_that_define_the_same_quantity_or_pmu_are_not_counted_together),
        RIG_TEST(unchanged_copies_of_shipped_archs_change_nothing),
        RIG_TEST(a_sites_arch_has_the_groups_of_the_nearest_shipped_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
