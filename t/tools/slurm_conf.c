/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/unit.h"

#include <string.h>

#include "cli/hardware/doctor/plugin_version.h"
#include "common/slurm_conf.h"

static struct slurm_file *parse(const char *text)
{
    FILE *stream = fmemopen((void *)text, strlen(text), "r");
    struct slurm_file *file = slurm_file_parse(stream, NULL);

    assert_non_null(file);
    fclose(stream);
    return file;
}

static void settings_are_read_as_slurm_reads_them(void **state)
{
    struct slurm_file *file = parse("# PrologFlags=X11\r\n"
                                    "  prologflags = Alloc,\\\r\n"
                                    "Contain # why\r\n"
                                    "A=1 B=\"two words\" C=x\\#y\n"
                                    "A=3");

    assert_string_equal(slurm_file_get(file, "PrologFlags", SLURM_VALUE), "Alloc,Contain");
    assert_string_equal(slurm_file_get(file, "A", SLURM_VALUE), "3");
    assert_string_equal(slurm_file_get(file, "B", SLURM_VALUE), "two words");
    assert_string_equal(slurm_file_get(file, "C", SLURM_VALUE), "x#y");
    assert_string_equal(slurm_file_get(file, "Prolog", SLURM_VALUE), "");
    slurm_file_destroy(file);
}

static void a_plugin_is_named_with_or_without_its_type(void **state)
{
    assert_true(slurm_list_has("task/affinity,task/cgroup", "cgroup"));
    assert_true(slurm_list_has("CGROUP", "cgroup"));
    assert_false(slurm_list_has("task/cgroup2", "cgroup"));
    assert_false(slurm_list_has("", "cgroup"));
}

static void a_host_is_found_by_its_node_name_or_host_name(void **state)
{
    struct slurm_file *file = parse("NodeName=DEFAULT CPUs=4\n"
                                    "NodeName=c[01-20]\n"
                                    "NodeName=gpu[1-3] NodeHostname=a.site,b.site,c.site\n");

    assert_string_equal(slurm_node_of_host(file, "c07", SLURM_VALUE), "c07");
    assert_string_equal(slurm_node_of_host(file, "b", SLURM_VALUE), "gpu2");
    assert_string_equal(slurm_node_of_host(file, "login", SLURM_VALUE), "");
    slurm_file_destroy(file);
}

static void a_version_needs_all_three_numbers(void **state)
{
    char text[VERSION_TEXT_SIZE];

    assert_int_equal(version_parse("slurm-wlm 22.05.8\n"), 0x160508);
    assert_int_equal(version_parse("25.11.0-0rc1"), 0x190b00);
    assert_int_equal(version_parse("24.11"), 0);
    assert_int_equal(version_parse("24.11.300"), 0);
    assert_string_equal(version_format(text, 0x160508), "22.05.8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_are_read_as_slurm_reads_them),
        cmocka_unit_test(a_plugin_is_named_with_or_without_its_type),
        cmocka_unit_test(a_host_is_found_by_its_node_name_or_host_name),
        cmocka_unit_test(a_version_needs_all_three_numbers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
