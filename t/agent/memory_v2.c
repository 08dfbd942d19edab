/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's memory from the files of cgroup v2, which few machines that run the tests can offer. */
#include "t/agent/near.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/sources/source.h"

#define GB 1e9

extern const struct source memory_source;

static const char *const files[] = {"memory.current", "memory.stat", "memory.peak"};
static char folder[32];
static struct step_tasks tasks;

static FILE *create(const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "we");

    assert_non_null(file);
    return file;
}

/* With a peak of 0, the kernel has no such file. */
static struct amount sample(double anon, double shmem, double cache, double peak)
{
    FILE *current = create(files[0]), *stat = create(files[1]);
    struct sink sink;

    fprintf(current, "%.0f\n", anon + shmem + cache);
    fprintf(stat, "anon %.0f\nfile %.0f\nshmem %.0f\nfile_mapped %.0f\ninactive_anon 7\n", anon,
            cache + shmem, shmem, shmem);
    fclose(current);
    fclose(stat);
    if (peak > 0) {
        FILE *file = create(files[2]);

        fprintf(file, "%.0f\n", peak);
        fclose(file);
    }
    tasks.memory.nsamples++;
    return source_read(&memory_source, &tasks, &sink)->amounts.of[Q_MEMORY_PEAK];
}

static int make_folder(void **state)
{
    snprintf(folder, sizeof folder, "/tmp/jobmeter.XXXXXX");
    tasks = (struct step_tasks){.cgroup.folders[CGROUP_UNIFIED] = mkdtemp(folder)};
    return tasks.cgroup.folders[CGROUP_UNIFIED] ? 0 : -1;
}

static int remove_folder(void **state)
{
    char path[64];

    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        snprintf(path, sizeof path, "%s/%s", folder, files[i]);
        unlink(path);
    }
    return rmdir(folder);
}

static void assert_peak(struct amount peak, double bytes, const char *quality)
{
    assert_near(peak.value, bytes, 1e-6);
    assert_string_equal(quality_name(peak.quality), quality);
}

static void without_memory_peak_the_samples_give_all_processes_and_a_mark(void **state)
{
    assert_peak(sample(60 * GB, 4 * GB, 0, 0), 64 * GB, "partial");
    tasks.end = (struct step_end){.is_final = true, .ntasks = 1, .max_resident = 1 * GB};
    assert_peak(sample(0, 0, 0, 0), 64 * GB, "estimated");
}

static void files_that_were_read_are_not_the_steps_memory(void **state)
{
    assert_peak(sample(2 * GB, 1 * GB, 0, 3 * GB), 3 * GB, "measured");
    assert_peak(sample(2 * GB, 1 * GB, 50 * GB, 53 * GB), 3 * GB, "estimated");
}

static void a_peak_between_samples_is_measured_only_if_the_tasks_account_for_it(void **state)
{
    assert_peak(sample(1 * GB, 0, 0, 8 * GB), 8 * GB, "estimated");
    tasks.end = (struct step_end){.is_final = true, .ntasks = 4, .max_resident = 2 * GB};
    assert_peak(sample(0, 0, 0, 8 * GB), 8 * GB, "measured");
}

static void a_captured_cgroup_gives_its_anonymous_and_shared_pages(void **state)
{
    const char *data = getenv("JOBMETER_TEST_DATA");
    char captured[PATH_MAX];
    struct sink sink;

    snprintf(captured, sizeof captured, "%s/samples/cgroup-v2", data ? data : "/nowhere");
    if (access(captured, F_OK) < 0)
        skip();
    tasks.cgroup.folders[CGROUP_UNIFIED] = captured;
    tasks.memory.nsamples = 2;
    assert_peak(source_read(&memory_source, &tasks, &sink)->amounts.of[Q_MEMORY_PEAK], 4098592768,
                "estimated");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(without_memory_peak_the_samples_give_all_processes_and_a_mark),
        TEST(files_that_were_read_are_not_the_steps_memory),
        TEST(a_peak_between_samples_is_measured_only_if_the_tasks_account_for_it),
        TEST(a_captured_cgroup_gives_its_anonymous_and_shared_pages),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
