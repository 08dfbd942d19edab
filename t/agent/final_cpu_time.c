/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a step's CPU time comes from when it ends. */
#include "t/agent/books_fixture.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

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
        FAKE_TEST(slurmstepd_gives_the_cpu_time_only_if_the_cgroup_went_before_the_stop),
        FAKE_TEST(orphans_that_no_scan_saw_at_the_end_make_the_cpu_time_partial),
        FAKE_TEST(a_stop_that_tells_no_cpu_time_has_that_of_slurmstepds_children),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
