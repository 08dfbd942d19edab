/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A cgroup's pressure and OOM files, as others captured them. */
#include "t/unit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/sources/source.h"

extern const struct source pressure_source, oom_source;

static const char *const files[][2] = {
    {"psi/memory", "memory.pressure"},
    {"cgroup-v2/memory.events", "memory.events"},
    {"cgroup-v2/memory.stat", "io.pressure"},
};

static void captured_files_give_their_values_and_a_wrong_one_gives_none(void **state)
{
    const char *data = getenv("JOBMETER_TEST_DATA");
    char folder[] = "/tmp/jobmeter.XXXXXX", sample[PATH_MAX], links[3][PATH_MAX];
    struct step_tasks tasks = {.cgroup.folders[CGROUP_UNIFIED] = folder, .ncpus = 2, .elapsed = 9};
    struct sink sink = {0};

    snprintf(sample, sizeof sample, "%s/samples", data ? data : "/nowhere");
    if (access(sample, F_OK) < 0)
        skip();
    assert_non_null(mkdtemp(folder));
    for (size_t i = 0; i < 3; i++) {
        snprintf(sample, sizeof sample, "%s/samples/%s", data, files[i][0]);
        snprintf(links[i], PATH_MAX, "%s/%s", folder, files[i][1]);
        assert_int_equal(symlink(sample, links[i]), 0);
    }
    pressure_source.read(&tasks, &sink);
    oom_source.read(&tasks, &sink);
    for (size_t i = 0; i < 3; i++)
        unlink(links[i]);
    rmdir(folder);
    const struct amount *of = sink.reading.amounts.of;

    assert_float_equal(of[Q_MEMORY_STALL_TIME].value, 2 * 4.121665, 1e-6);
    assert_true(sink.reading.set & BIT(Q_OOM_KILLS));
    assert_true(amount_is_whole(&of[Q_OOM_KILLS]) && of[Q_OOM_KILLS].value == 0);
    assert_false(amount_has_value(&of[Q_IO_STALL_TIME]));
    assert_false(amount_has_value(&of[Q_CPU_STALL_TIME]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captured_files_give_their_values_and_a_wrong_one_gives_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
